"""What the role predict may learn: no cell of a training row, and nothing of others' rows."""

import json
import re
import sqlite3
import urllib.error
import urllib.request
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import ROOT, Server
from linserve._descriptors import POOL

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

SPECS = {
    "plain": {"lambda_": 0},
    "auto": {"features": "auto"},
    "bins": {"bins": "salary", "interact": "salary:ward", "l1_ratio": 1},
    "spline": {"spline": "salary", "lambda_": 0, "log_target": True},
    "gaussian": {"gaussian": 5},
}


def token(role):
    return f"secret-for-the-role-{role}"


def people(count, seed):
    """Every salary has six digits and ends in 17, which no round number does."""
    random = np.random.default_rng(seed)
    salary = 100 * random.choice(np.arange(1000, 3000), count, replace=False) + 17
    salary[3] = 98_765_417 if seed == 0 else salary[3]  # which a warning quotes
    ward = random.choice(["east", "west"], count)
    y = 5 + np.sin(np.minimum(salary, 4e5) / 3e4) + 0.1 * random.normal(size=count)
    return pd.DataFrame({"salary": salary, "ward": ward, "y": y})


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    lines = [f"{role} {token(role)}\n" for role in ("predict", "monitor", "admin")]
    (folder / "tokens").write_text("".join(lines))
    with Server(folder, "--tokens", folder / "tokens", "--http-listen", "127.0.0.1:0") as server:
        with linserve.Client(server.address, token=token("admin")) as admin:
            for name, options in SPECS.items():
                admin.train(name, people(800, 0), target="y", **options)
        yield server


def ask(server, role, path, body=None):
    headers = {"content-type": "application/json", "authorization": f"Bearer {token(role)}"}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://{server.logged('http_address')}{path}", data, headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def every_read(server, role, name):
    """The reply of each unary call of the service, and of each other route. Streams share their
    handlers with unary calls, but for exports and imports."""
    rows = [{"salary": 1000 * i, "ward": "east", "y": 5} for i in [*range(100, 300, 5), 10**9]]
    known = {"model": name, "name": name, "candidate": name, "rows": rows}
    replies = {}
    for method in POOL.FindServiceByName("linserve.v1.ModelService").methods:
        if "Stream" not in method.name:
            fields = method.input_type.fields_by_name
            body = {key: value for key, value in known.items() if key in fields}
            replies[method.name] = ask(
                server, role, f"/linserve.v1.ModelService/{method.name}", body
            )
    for path in ("/metrics", "/v2", f"/v2/models/{name}", f"/v2/models/{name}/ready", "/readyz"):
        replies[path] = ask(server, role, path)
    return replies


@pytest.mark.parametrize("name", SPECS)
def test_no_read_changes_with_another_callers_prediction(guarded, name):
    before = {role: every_read(guarded, role, name) for role in ("predict", "monitor")}
    with linserve.Client(guarded.address, token=token("predict")) as other:
        other.predict(name, {"salary": [83417, None], "ward": ["north", "east"]})
    assert every_read(guarded, "predict", name) == before["predict"]
    assert sum(status == 200 for status, _ in before["predict"].values()) >= 14
    after = every_read(guarded, "monitor", name)
    changed = {call for call in after if after[call] != before["monitor"][call]}
    assert changed == {"GetDrift", "ListModels", "/metrics"}


@pytest.mark.parametrize("name", SPECS)
def test_no_read_shows_a_training_cell(guarded, name):
    def cells_shown(role):
        salaries = {str(salary) for salary in people(800, 0).salary}
        return {
            call
            for call, (_, text) in every_read(guarded, role, name).items()
            if salaries.intersection(re.findall(r"(?<![\d.])\d+", text))
        }

    assert cells_shown("predict") == set()
    assert "GetModel" in cells_shown("monitor")


def test_trying_values_does_not_find_the_ends_of_the_range(guarded):
    least = people(800, 0).salary.min()
    with linserve.Client(guarded.address, token=token("predict")) as client:
        below, at = (
            client.drift("plain", {"salary": [x], "ward": ["east"]}) for x in (least - 1, least)
        )
    assert below.to_frame().out_of_range.equals(at.to_frame().out_of_range)


def test_a_comparison_does_not_tell_whether_a_row_was_trained_on(guarded):
    rows = people(800, 0)[100:140]
    for role, told in [("predict", False), ("monitor", True)]:
        with linserve.Client(guarded.address, token=token(role)) as client:
            assert ("trained" in client.compare("plain", "auto", rows).comparison.doubt) == told


def test_an_earlier_releases_edges_are_withheld(guarded, tmp_path):
    folder = ROOT / "tests/e2e/format-2"
    rows = pd.read_csv(folder / "line-rows.csv")
    with closing(
        sqlite3.connect(f"file:{folder}/registry.sqlite3?immutable=1", uri=True)
    ) as stored:
        (file,) = stored.execute("SELECT file FROM model_files WHERE name = 'line'").fetchone()
    (tmp_path / "old.model").write_bytes(file)
    with linserve.Client(guarded.address, token=token("admin")) as admin:
        model = admin.import_model("old", tmp_path / "old.model")
        assert model.summary.has_drift_baseline
        assert any(column.bins for column in admin.drift(model, rows).columns)
    with linserve.Client(guarded.address, token=token("predict")) as client:
        assert not any(column.bins for column in client.drift(model, rows).columns)
