"""Polars frames, and folders of Parquet files."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linserve
from linserve.sklearn import LinserveClassifier


def test_polars_is_the_same_data_as_pandas(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    frame = penguins.astype({"island": "category", "flipper_length_mm": "Int64"}).assign(
        tagged=pd.array([True, False, None, True] * 86),
        seen=pd.date_range("2020-01-01", periods=344, freq="7h", tz="Asia/Tokyo"),
        born=[date(2000, 1, 1) + timedelta(i) for i in range(344)],
        took=pd.to_timedelta(np.arange(344), "s"),
        vector=pd.Series([[i % 5, i % 3] for i in range(344)]),
    )
    expected = client.predict_proba(client.train(name, frame, target="species", lambda_=0.1), frame)
    polars = pl.from_pandas(frame)
    fixed = polars.cast({"sex": pl.Enum(["male", "female"]), "vector": pl.Array(pl.Float64, 2)})
    for data in (polars, fixed.lazy(), pa.table(fixed), pl.concat([polars[:9], polars[9:]])):
        model = client.train(name, data, target="species", lambda_=0.1)
        pd.testing.assert_frame_equal(client.predict_proba(model, data), expected, atol=1e-12)
    inputs, y = polars.drop("species"), polars["species"]
    assert client.predict(client.train(name, inputs, y, lambda_=0.1), inputs).name == "species"
    fitted = LinserveClassifier(lambda_=0.1).fit(inputs, y)
    np.testing.assert_allclose(fitted.predict_proba(inputs), expected, atol=1e-12)
    with pytest.raises(linserve.InvalidArgumentError, match="column 'odd'"):
        client.train(name, polars.with_columns(odd=pl.struct("year")), target="species")


def test_a_folder_of_parquet_files(
    client: linserve.Client, name: str, penguins: pd.DataFrame, tmp_path: Path
) -> None:
    frame = penguins.sort_values("island", kind="stable", ignore_index=True)
    expected = client.predict_proba(client.train(name, frame, target="species", lambda_=0.1), frame)
    frame.to_parquet(tmp_path / "hive", partition_cols=["island"])
    (parts := tmp_path / "parts").mkdir()
    with pytest.raises(linserve.InvalidArgumentError, match="has no Parquet files"):
        client.predict(name, parts)
    for i, part in enumerate([frame[:0], frame[:100], frame[100:]]):
        part.to_parquet(parts / f"part-{i}.parquet", index=False)
    (parts / "_SUCCESS").touch()
    (parts / ".part-0.parquet.crc").write_text("crc")
    for folder in (tmp_path / "hive", parts):
        model = client.train(name, folder, target="species", lambda_=0.1)
        pd.testing.assert_frame_equal(client.predict_proba(model, folder), expected, atol=1e-9)
    (parts / "notes.txt").write_text("not Parquet")
    with pytest.raises(linserve.InvalidArgumentError, match=r"notes\.txt"):
        client.predict(name, parts)
