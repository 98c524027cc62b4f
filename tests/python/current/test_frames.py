"""Polars frames, and folders of Parquet files."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import linserve
from linserve.sklearn import LinserveClassifier
from office_hours import naive, office_hours, zone_of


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


@pytest.mark.parametrize(
    "form",
    [
        pa.table,
        pl.from_pandas,
        lambda rows: pa.table(rows).to_pandas(types_mapper=pd.ArrowDtype),
        "file",
        "folder",
    ],
)
def test_zoned_times_are_read_as_from_pandas(client, name, tmp_path, form):
    def convert(rows):
        if callable(form):
            return form(rows)
        pq.write_table(pa.table(rows), tmp_path / "rows.parquet")
        return tmp_path if form == "folder" else tmp_path / "rows.parquet"

    # In January, only the name tells Toronto from Bogota or New York.
    rows, summer = (
        office_hours("America/Toronto", days=30),
        office_hours(start="2023-07-01", days=30),
    )
    expected = client.predict(client.train(name, rows, target="y", lambda_=0), summer)
    model = client.train(name, convert(rows), target="y", lambda_=0)
    assert zone_of(model) == "America/Toronto"
    for new in (summer, naive(summer), summer.assign(t=summer.t.dt.tz_convert("UTC"))):
        np.testing.assert_allclose(client.predict(model, convert(new)), expected, atol=1e-9)
    client.train(name, convert(naive(rows)), target="y", lambda_=0)
    with pytest.warns(linserve.ModelWarning, match="have an offset"):
        client.predict(name, convert(summer))


def test_a_fixed_offset_from_arrow_is_read_as_its_text_is(client, name):
    rows = office_hours("America/St_Johns", rows=100, days=30)
    times = pa.array(rows.t).cast(pa.timestamp("us", "-03:30"))
    with pytest.warns(linserve.ModelWarning, match="UTC-03:30 and America/St_Johns"):
        client.train(name, {"t": times, "y": rows.y}, target="y")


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
