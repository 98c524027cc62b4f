"""Every kind of data reaches the server with its values intact."""

import datetime
import decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import linserve
from linserve import messages
from linserve._tables import open_source

MARCH_4 = 1_583_280_000_000_000  # 2020-03-04T00:00:00Z, in microseconds


def sent_cells(column: Any) -> tuple[str, list[Any]]:
    """The kind and cells of a column, as protobuf's own parser reads them. None is missing."""
    ((table, _),) = open_source({"c": column}).tables()
    (sent,) = messages.Table.FromString(b"".join(table)).columns
    kind = str(sent.WhichOneof("values"))
    cells: list[Any]
    if kind == "dictionary":
        cells = [sent.dictionary.values[i] if i >= 0 else None for i in sent.dictionary.codes]
    elif kind == "timestamps":
        cells = list(sent.timestamps.unix_micros)
    elif kind == "dense_vectors":
        dense = sent.dense_vectors
        rows = np.reshape([*dense.doubles, *dense.floats], (-1, dense.width))
        cells = [None if np.isnan(row).all() else row.tolist() for row in rows]
    else:
        cells = [None if cell != cell else cell for cell in getattr(sent, kind).values]
    return kind, [None if i in sent.missing_rows else cell for i, cell in enumerate(cells)]


@pytest.mark.parametrize(
    ("column", "kind", "cells"),
    [
        ([1.5, np.nan], "numbers", [1.5, None]),
        (np.array([1.5, 2], ">f4"), "numbers", [1.5, 2]),
        (
            [0, 127, 128, -1, 2**63 - 1, -(2**63)],
            "integers",
            [0, 127, 128, -1, 2**63 - 1, -(2**63)],
        ),
        (np.array([-3, 4], np.int8), "integers", [-3, 4]),
        (np.ma.masked_array([1.0, 2.0], [False, True]), "numbers", [1, None]),
        ([True, False], "booleans", [True, False]),
        ([True, None], "booleans", [True, None]),
        (pd.Series([2**60 + 1, None], dtype=object), "integers", [2**60 + 1, None]),
        (pd.array([2**60 + 1, None], "Int64"), "integers", [2**60 + 1, None]),
        (pd.array([0.5, None], "Float32"), "numbers", [0.5, None]),
        (pd.array([True, None], "boolean"), "booleans", [True, None]),
        (pd.array(["é", None, ""], "string"), "dictionary", ["é", None, ""]),
        (np.array(["a\0b", "a\0c", None], object), "dictionary", ["a\0b", "a\0c", None]),
        (np.array(["007", "NA"]), "dictionary", ["007", "NA"]),
        ([None, *map(str, range(300))], "dictionary", [None, *map(str, range(300))]),
        (pd.Categorical(["b", None, "a"], ["z", "a", "b"]), "dictionary", ["b", None, "a"]),
        (pd.Categorical([7, None, 3]), "integers", [7, None, 3]),
        (pd.cut([1, 3], [0, 2, 4]), "dictionary", ["(0, 2]", "(2, 4]"]),
        (pd.to_datetime(pd.Series(["2020-03-04", None])), "timestamps", [MARCH_4, None]),
        (pd.Series([pd.Timestamp("2020-03-04 09:00", tz="Asia/Tokyo")]), "timestamps", [MARCH_4]),
        (pd.period_range("2020-03-04", periods=1), "timestamps", [MARCH_4]),
        ([datetime.date(2020, 3, 4), None], "timestamps", [MARCH_4, None]),
        (np.array(["1969-12-31"], "datetime64[D]"), "timestamps", [-86_400_000_000]),
        ([datetime.timedelta(minutes=1.5), None], "numbers", [90, None]),
        ([decimal.Decimal("1.25"), None], "numbers", [1.25, None]),
        (pd.arrays.SparseArray([0.0, 2.0], fill_value=0.0), "numbers", [0, 2]),
        ([None, None], "numbers", [None, None]),
        ([[1, 2], None, np.array([3, 4])], "dense_vectors", [[1, 2], None, [3, 4]]),
        (np.asfortranarray([[1, 2], [3, 4]], np.uint8), "dense_vectors", [[1, 2], [3, 4]]),
    ],
)
def test_cells_keep_their_values(column: Any, kind: str, cells: list[Any]) -> None:
    assert sent_cells(column) == (kind, cells)


def test_arrow_cells_keep_their_values() -> None:
    pa = pytest.importorskip("pyarrow")
    day = datetime.date(2020, 3, 4)
    cases = [
        (pa.array([0.5, None], pa.float32()), "numbers", [0.5, None]),
        (pa.chunked_array([[2**60 + 1], [None]]), "integers", [2**60 + 1, None]),
        (pa.array([False, True, None])[1:], "booleans", [True, None]),
        (pa.chunked_array([["b", None], ["a", "b"]]), "dictionary", ["b", None, "a", "b"]),
        (pa.array(["b", None], pa.string_view()), "dictionary", ["b", None]),
        (pa.array([None], pa.string()), "dictionary", [None]),
        (
            pa.DictionaryArray.from_arrays([1, 0, None], ["a", None]),
            "dictionary",
            [None, "a", None],
        ),
        (
            pa.chunked_array([pa.array([text]).dictionary_encode() for text in "ab"]),
            "dictionary",
            ["a", "b"],
        ),
        (pa.array([7, None]).dictionary_encode(), "integers", [7, None]),
        (pa.array([day, None]), "timestamps", [MARCH_4, None]),
        (pa.array([MARCH_4 * 1000 + 1], pa.timestamp("ns", "Asia/Tokyo")), "timestamps", [MARCH_4]),
        (pa.array([decimal.Decimal("1.25"), None]), "numbers", [1.25, None]),
        (pa.array([1500, None], pa.duration("ms")), "numbers", [1.5, None]),
        (pa.nulls(1), "numbers", [None]),
        (pa.array([[9, 9], [1, 2], None])[1:], "dense_vectors", [[1, 2], None]),
        (pa.array([None, [1, 2]], pa.list_(pa.float32(), 2)), "dense_vectors", [None, [1, 2]]),
        (pd.Series([3, None], dtype="int32[pyarrow]"), "integers", [3, None]),
    ]
    for column, kind, cells in cases:
        assert sent_cells(column) == (kind, cells), column


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({"x": ["a", 1]}, "column 'x': it holds int and str"),
        ({"x": [1j, 2j]}, "column 'x': its cells are complex128"),
        ({"x": [[1], [1, 2]]}, "column 'x': its vectors have from 1 to 2 elements"),
        ({"x": np.array([2**63, 0], np.uint64)}, "column 'x': .* does not fit"),
        ({"x": np.array(["\ud800", "a"], object)}, "column 'x'"),
        ({"x": [1, 2], "z": [1]}, "column 'z' has 1 rows, but column 'x' has 2"),
        ({"x": [1, 2, 3]}, "column 'target' has 2 rows, but the data has 3"),
        ({"x": [1, np.inf]}, "row 2: the value is infinite"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["x", "x"]), "2 columns named 'x'"),
        (np.zeros((2, 2, 2)), "3-dimensional"),
        ([[1], [2]], "the data is a list"),
    ],
)
def test_bad_data_is_refused_by_name(client: linserve.Client, data: Any, complaint: str) -> None:
    with pytest.raises(linserve.InvalidArgumentError, match=complaint):
        client.train("refused", data, [1.5, 2.5])


def test_targets_on_another_index_are_refused(
    client: linserve.Client, penguins: pd.DataFrame
) -> None:
    with pytest.raises(linserve.InvalidArgumentError, match="another index"):
        client.train("refused", penguins[["year"]], penguins.species.iloc[::-1])


def test_arrow_and_parquet_are_the_same_data_as_pandas(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    pa = pytest.importorskip("pyarrow")
    frame = penguins.sample(70_000, replace=True, random_state=0).astype({"island": "category"})
    frame.to_parquet(tmp_path / "p.parquet", row_group_size=9_000)
    table = pa.Table.from_pandas(frame)
    inputs, y = frame.drop(columns="year"), frame.year.to_numpy()
    first = client.train(name, inputs, y, lambda_=1)
    expected = client.predict(name, frame).to_numpy()
    for data in (table, table.combine_chunks().to_batches()[0], tmp_path / "p.parquet"):
        np.testing.assert_array_equal(client.predict(name, data).to_numpy(), expected)
    inputs.to_parquet(tmp_path / "p.parquet")
    for data in (table.drop_columns("year"), str(tmp_path / "p.parquet")):
        assert client.train(name, data, y, lambda_=1).data_fingerprint == first.data_fingerprint


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_matrix, scipy.sparse.coo_array])
def test_large_matrices_recover_an_exact_line(
    client: linserve.Client, name: str, form: Any
) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(150_000, 4)) * (random.random((150_000, 4)) < 0.8)
    y = x @ [1, -2, 3, 0.5] + 7
    client.train(name, form(x), y, lambda_=0)
    np.testing.assert_allclose(client.coefficients(name).coefficient, [7, 1, -2, 3, 0.5], atol=1e-6)
    np.testing.assert_allclose(client.predict(name, form(x)), y, atol=1e-5)
    assert client.evaluate(name, form(x), y).evaluation.rows == len(y)


def test_repeated_sparse_entries_add_up_in_a_copy() -> None:
    matrix = scipy.sparse.csr_matrix(([1.0, 2.0], [1, 1], [0, 2]), shape=(1, 3))
    ((table, _),) = open_source(matrix).tables()
    sent = messages.Table.FromString(b"".join(table)).columns[0].sparse_vectors
    assert (sent.width, list(sent.indices), list(sent.values)) == (3, [1], [3])
    assert matrix.nnz == 2


def test_messages_stay_small_where_a_few_cells_are_long() -> None:
    texts = ["short"] * 50_000 + [f"{i} " + "long " * 100_000 for i in range(20)]
    tables = [
        messages.Table.FromString(b"".join(table))
        for table, _ in open_source({"t": texts}).tables()
    ]
    assert max(table.ByteSize() for table in tables) < 2.1 * 2**20
    parts = [table.columns[0].dictionary for table in tables]
    assert [part.values[code] for part in parts for code in part.codes] == texts


def test_categoricals_are_categories_whatever_they_hold(client: linserve.Client, name: str) -> None:
    frame = pd.DataFrame({"zone": [10, 20, 30] * 10, "code": ["1", "2", "x"] * 10})
    frame["grade"] = [5, 6, 7] * 10
    model = client.train(name, frame.astype("category"), target="grade", lambda_=0.01)
    assert [column.type for column in model.schema.inputs] == [messages.COLUMN_TYPE_CATEGORY] * 2
    assert client.predict(name, frame).tolist() == frame["grade"].tolist()


def test_dropped_and_unused_columns_are_never_read(client: linserve.Client, name: str) -> None:
    frame = pd.DataFrame({"x": [0, 1, 2], "junk": [object(), 1, "a"], "y": [1.5, 3.5, 5.5]})
    client.train(name, frame, target="y", drop="junk", lambda_=0)
    np.testing.assert_allclose(client.predict(name, frame), frame.y)
