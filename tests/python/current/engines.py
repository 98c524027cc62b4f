"""Runs an exported model over a frame or a file, in ONNX Runtime and in real databases."""

import csv
import io
import json
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from postgres_server import program

TABLE = 'some "rows"; --'


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def in_onnx(model: onnx.ModelProto, frame: pd.DataFrame) -> list[Any]:
    session = onnx_session(model)
    outputs: list[Any] = session.run(None, _feeds(session, frame))
    return outputs


def each_in_onnx(model: onnx.ModelProto, frame: pd.DataFrame) -> pd.DataFrame:
    """The outputs side by side. Each row has a run of its own, and is missing where that fails."""
    session, rows = onnx_session(model), []
    feeds = _feeds(session, frame)
    for i in range(len(frame)):
        try:
            outputs = session.run(None, {name: cells[i : i + 1] for name, cells in feeds.items()})
            rows.append([cell for output in outputs for cell in output.ravel().tolist()])
        except InvalidArgument as error:
            if "would refuse one of these rows" not in str(error):
                raise
            rows.append([None])
    return pd.DataFrame(rows)


def onnx_session(model: onnx.ModelProto) -> Any:
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _feeds(session: Any, frame: pd.DataFrame) -> dict[str, Any]:
    feeds = {}
    for tensor in session.get_inputs():
        column: Any = frame[tensor.name]
        if tensor.type == "tensor(string)":
            cells = (
                column.astype(object)
                .replace({True: "true", False: "false"})
                .fillna("")
                .to_numpy(object)
            )
        elif column.dtype.kind == "M":
            cells = ((column - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()
        else:
            cells = np.array(column.tolist(), np.float64)
        feeds[tensor.name] = cells.reshape(len(frame), tensor.shape[1])
    return feeds


def _plain_rows(frame: pd.DataFrame, brackets: str) -> Iterator[list[Any]]:
    def plain(cell: Any) -> Any:
        if isinstance(cell, list):
            numbers = json.dumps([None if np.isnan(x) else x for x in cell])
            return brackets[0] + numbers[1:-1] + brackets[1]
        return None if pd.isna(cell) else str(cell) if isinstance(cell, pd.Timestamp) else cell

    return ([plain(cell) for cell in row] for row in frame.astype(object).to_numpy().tolist())


def _create(frame: pd.DataFrame, **declared: str) -> str:
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}
    found = {str(name): types[cells.dtype.kind] for name, cells in frame.items()}
    found |= {"vector": "float8[]"} if "vector" in found else {}
    return _table(found | declared)


def _table(types: Mapping[str, str]) -> str:
    columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
    return f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({columns})"


def in_sqlite(query: str, frame: pd.DataFrame, **types: str) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_create(frame, **types))
        places = ", ".join("?" * frame.shape[1])
        database.executemany(
            f"INSERT INTO {quoted(TABLE)} VALUES ({places})", _plain_rows(frame, "[]")
        )
        return pd.read_sql(query, database)


def in_duckdb(query: str, frame: pd.DataFrame, **types: str) -> pd.DataFrame:
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(_create(frame, **types))
        database.register("source", frame)
        database.execute(f"INSERT INTO {quoted(TABLE)} SELECT * FROM source")
        result: pd.DataFrame = database.execute(query).df()
    return result


def file_in_sqlite(
    query: str, path: Path, separator: str, types: Mapping[str, str]
) -> pd.DataFrame:
    """By the sqlite3 program's .import."""
    script = f"""{_table(types).replace(quoted(TABLE), "loaded")};
.mode csv
.separator "{separator}"
.import --skip 1 --schema temp '{path}' loaded
ALTER TABLE loaded RENAME TO {quoted(TABLE)};
.mode json
{query};"""
    done = subprocess.run(["sqlite3", "-bail"], input=script, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return pd.DataFrame(json.loads(done.stdout))


def file_in_duckdb(query: str, path: Path, **options: Any) -> pd.DataFrame:
    """By read_csv, which guesses the separator and the types."""
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("SET TimeZone = 'Asia/Tokyo'")
        database.read_csv(str(path), header=True, **options).to_table("loaded")
        database.execute(f"ALTER TABLE loaded RENAME TO {quoted(TABLE)}")
        result: pd.DataFrame = database.execute(query).df()
    return result


class Postgres:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __call__(self, query: str, frame: pd.DataFrame, **types: str) -> pd.DataFrame:
        rows = io.StringIO()
        csv.writer(rows).writerows(_plain_rows(frame, "{}"))
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_text(rows.getvalue())
            return self._run(_create(frame, **types), f"'{file.name}' CSV", query)

    def file(
        self, query: str, path: Path, separator: str, types: Mapping[str, str]
    ) -> pd.DataFrame:
        """By COPY."""
        return self._run(_table(types), f"'{path}' CSV HEADER DELIMITER '{separator}'", query)

    def _run(self, create: str, source: str, query: str) -> pd.DataFrame:
        script = f"""SET standard_conforming_strings = off; SET TimeZone = 'Asia/Tokyo';
            SET DateStyle = 'SQL, DMY'; {create};
            \\copy {quoted(TABLE)} FROM {source}
            SELECT json_agg(result) FROM ({query}) AS result;"""
        psql = [
            program("psql"),
            "-XqAt",
            "-vON_ERROR_STOP=1",
            "-h",
            self._folder,
            "-Utester",
            "postgres",
        ]
        done = subprocess.run(psql, input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[:2000]
        return pd.DataFrame(json.loads(done.stdout))
