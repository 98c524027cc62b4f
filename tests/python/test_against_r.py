"""Proportions, the negative binomial and absorbed columns, against what from_r/expected.R wrote."""

import io

import numpy as np
import pandas as pd
import pytest

from harness import ROOT, Server

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

FOLDER = ROOT / "tests/python/from_r"
PANEL = FOLDER / "panel.csv"
ROWS = pd.read_csv(PANEL)
ESTIMATES = pd.read_csv(FOLDER / "estimates.csv", index_col=["case", "feature"]).sort_index()
FITS = pd.read_csv(FOLDER / "fits.csv", index_col="case")

ALL = {"only": ["x", "z", "kind"]}
OFFSET = {"only": ["x", "kind"], "offset": "z"}
CLASSICAL = {"errors": "classical"}
SHARES = {"target": "share", "loss": "logistic", "weight": "trials", "lambda_": 0}
COUNTS = {"target": "count", "loss": "negative-binomial", "lambda_": 0}
TWO = {"target": "y", "absorb": ["worker", "firm"], **ALL}
POISSON = {**TWO, "target": "count", "loss": "poisson"}
CASES = {
    "binomial": SHARES | ALL | CLASSICAL,
    "binomial, default errors": SHARES | ALL,
    "binomial, clustered": SHARES | ALL | {"cluster": "firm", "loss": "binomial"},
    "binomial, offset": SHARES | OFFSET | CLASSICAL,
    "negative binomial": COUNTS | ALL | CLASSICAL | {"exposure": "years"},
    "negative binomial, default errors": COUNTS | ALL | {"exposure": "years"},
    "negative binomial, offset": COUNTS | OFFSET | CLASSICAL,
    "negative binomial, given theta": COUNTS | ALL | CLASSICAL | {"theta": 2},
    "two ways, nothing absorbed": ALL
    | {"target": "y", "lambda_": 0, "cluster": ["firm", "worker"]},
    "one absorbed": TWO | CLASSICAL | {"absorb": "worker"},
    "two absorbed": TWO | CLASSICAL,
    "two absorbed, default errors": TWO,
    "two absorbed, clustered": TWO | {"cluster": "worker"},
    "two absorbed, nested in clusters": TWO | {"cluster": "region"},
    "two absorbed, two ways": TWO | {"cluster": ["worker", "firm"]},
    "two absorbed, weighted": TWO | {"cluster": "firm", "weight": "w"},
    "three absorbed": TWO | {"absorb": ["worker", "firm", "year"], "cluster": "firm"},
    "poisson, one absorbed": POISSON | {"absorb": "worker"},
    "poisson, two ways": POISSON | {"exposure": "years", "cluster": ["worker", "firm"]},
    "poisson, weighted": POISSON | {"weight": "w", "cluster": "worker"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("r"), "--http-listen", "127.0.0.1:0") as started:
        yield started


def assert_same_estimates(table, case):
    ours = table.set_index("feature").sort_index()[["estimate", "std_error"]]
    pd.testing.assert_frame_equal(ours, ESTIMATES.loc[case], rtol=1e-6, atol=0)


def test_every_case_of_r_is_tried():
    assert list(CASES) == list(FITS.index)


@pytest.mark.parametrize("case", CASES)
def test_python_gives_the_estimates_errors_and_statistics(client, name, case):
    model = client.train(name, ROWS, **CASES[case])
    assert_same_estimates(client.inference(name), case)
    ours = {**client.fit_statistics(name).iloc[0], "theta": model.spec.loss.theta}
    for figure, value in FITS.loc[case].dropna().items():
        assert ours[figure] == pytest.approx(value, rel=1e-6), figure


@pytest.mark.parametrize("case", CASES)
def test_the_command_line_gives_the_estimates_and_errors(server, name, case):
    flags = [
        f"--{option.strip('_')}={','.join(map(str, np.atleast_1d(value)))}"
        for option, value in CASES[case].items()
    ]
    server.cli("train", name, PANEL, *flags)
    assert_same_estimates(pd.read_csv(io.StringIO(server.cli("show", name, "--inference"))), case)


@pytest.mark.parametrize(
    ("case", "spec"),
    [
        (
            "binomial, default errors",
            {"targets": ["share"], "loss": {"kind": "LOSS_LOGISTIC"}, "weight_column": "trials"},
        ),
        (
            "negative binomial, default errors",
            {
                "targets": ["count"],
                "loss": {"kind": "LOSS_NEGATIVE_BINOMIAL"},
                "exposure_column": "years",
            },
        ),
        (
            "two absorbed, two ways",
            {
                "targets": ["y"],
                "absorb_columns": ["worker", "firm"],
                "inference": {"cluster_column": "worker", "second_cluster_column": "firm"},
            },
        ),
    ],
)
def test_http_gives_the_estimates_and_errors(server, name, case, spec):
    spec = {**spec, "inputs": ALL, "penalty": {"lambdas": [0]}}
    reply = server.post("Train", {"name": name, "spec": spec, "rows": ROWS.to_dict("records")})
    assert "model" in reply, reply
    rows = server.post("GetInference", {"model": name})["estimates"]
    table = pd.DataFrame({**row, **row["inference"]} for row in rows)
    assert_same_estimates(table.rename(columns={"stdError": "std_error"}), case)


@pytest.mark.parametrize("case", ["binomial", "negative binomial, given theta"])
def test_an_update_comes_near_the_fit_to_all_rows(client, name, case):
    whole = client.predict(client.train(name, ROWS, **CASES[case]), ROWS)
    client.train(name, ROWS[:500], **CASES[case])
    updated = client.train(name, ROWS[500:], update=name)
    np.testing.assert_allclose(client.predict(updated, ROWS), whole, rtol=0.02)


@pytest.mark.parametrize("case", ["binomial", "negative binomial"])
def test_predictions_are_the_fitted_means(client, name, case):
    fitted = pd.read_csv(FOLDER / "fitted.csv")[case]
    client.train(name, ROWS, **CASES[case])
    np.testing.assert_allclose(client.predict(name, ROWS[: len(fitted)]), fitted, rtol=1e-6)
