"""Every later release must read the files of format 2, and predict as recorded."""

import io

import pandas as pd
import pytest

from harness import ROOT

FOLDER = ROOT / "tests/e2e/format-2"
# Each model's rows, and the flags that its predictions were recorded with.
RECORDED = {
    "curves": ["curves-rows.csv"],
    "tables": ["curves-rows.csv"],
    "rates": ["responses-rows.csv", "--interval", "0.8"],
    "logged": ["responses-rows.csv", "--interval", "0.8"],
}


@pytest.mark.parametrize("model", sorted(path.stem for path in FOLDER.glob("*.model")))
def test_a_stored_model_keeps_its_predictions(server, name, model):
    assert (FOLDER / f"{model}.model").read_bytes()[8] == 2
    server.cli("import", name, FOLDER / f"{model}.model")
    rows, *flags = RECORDED[model]
    printed = pd.read_csv(io.StringIO(server.cli("predict", name, FOLDER / rows, *flags)))
    pd.testing.assert_frame_equal(printed, pd.read_csv(FOLDER / f"{model}.csv"), rtol=1e-11)
