"""The public data sets for counts, costs and quantiles."""

import pandas as pd

from harness import data_file


def read(name):
    return pd.read_csv(data_file(f"glm/{name}.csv"))


def policies():
    rows = read("motorcycles").astype({"zon": str, "mcklass": str})
    return rows[rows.duration > 0].reset_index(drop=True)
