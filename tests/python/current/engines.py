"""Runs an exported model over a frame, in ONNX Runtime and in real databases."""

import csv
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd

from harness import run

TABLE = 'some "rows"; --'


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def in_onnx(model: onnx.ModelProto, frame: pd.DataFrame) -> list[Any]:
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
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
    outputs: list[Any] = session.run(None, feeds)
    return outputs


def _plain_rows(frame: pd.DataFrame, brackets: str) -> Iterator[list[Any]]:
    def plain(cell: Any) -> Any:
        if isinstance(cell, list):
            numbers = json.dumps([None if np.isnan(x) else x for x in cell])
            return brackets[0] + numbers[1:-1] + brackets[1]
        return None if pd.isna(cell) else str(cell) if isinstance(cell, pd.Timestamp) else cell

    return ([plain(cell) for cell in row] for row in frame.astype(object).to_numpy().tolist())


def _create(frame: pd.DataFrame) -> str:
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}
    columns = [f"{quoted(str(name))} {types[cells.dtype.kind]}" for name, cells in frame.items()]
    columns = [column.replace('"vector" text', '"vector" float8[]') for column in columns]
    return f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({', '.join(columns)})"


def in_sqlite(query: str, frame: pd.DataFrame) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(_create(frame))
        places = ", ".join("?" * frame.shape[1])
        database.executemany(
            f"INSERT INTO {quoted(TABLE)} VALUES ({places})", _plain_rows(frame, "[]")
        )
        return pd.read_sql(query, database)


def in_duckdb(query: str, frame: pd.DataFrame) -> pd.DataFrame:
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(_create(frame))
        database.register("source", frame)
        database.execute(f"INSERT INTO {quoted(TABLE)} SELECT * FROM source")
        result: pd.DataFrame = database.execute(query).df()
    return result


class Postgres:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __call__(self, query: str, frame: pd.DataFrame) -> pd.DataFrame:
        rows = io.StringIO()
        csv.writer(rows, lineterminator="\n").writerows(_plain_rows(frame, "{}"))
        script = f"""SET standard_conforming_strings = off; SET TimeZone = 'Asia/Tokyo';
            {_create(frame)}; COPY {quoted(TABLE)} FROM STDIN CSV;\n{rows.getvalue()}\\.
            SELECT json_agg(result) FROM ({query}) AS result;"""
        psql = [
            _program("psql"),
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


def _program(name: str) -> str:
    """Debian keeps the server's programs off PATH."""
    return str(next(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), name))


@contextmanager
def postgres() -> Iterator[Postgres]:
    """A server on a socket in a private folder. It refuses to run as root."""
    unprivileged = ["setpriv", "--pdeathsig=QUIT"]
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            unprivileged += ["--reuid=65534", "--regid=65534", "--clear-groups"]
            shutil.chown(folder, 65534, 65534)
        data = ["-D", f"{folder}/data"]
        run(
            *unprivileged,
            _program("initdb"),
            *data,
            "--no-sync",
            "-Utester",
            "-EUTF8",
            "--locale=C",
            cwd=Path(folder),
        )
        command = [*unprivileged, _program("postgres"), *data, "-F", "-h", "", "-k", folder]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                while subprocess.run([_program("pg_isready"), "-qh", folder]).returncode != 0:
                    assert server.poll() is None
                    time.sleep(0.05)
                yield Postgres(folder)
            finally:
                server.send_signal(signal.SIGQUIT)
