"""One row gets one answer, whichever client trained the model and whichever sends the row."""

import json
import random
import unicodedata
import urllib.request
import warnings
from io import StringIO

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import INPUTS, Server

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


class Clients:
    """The three ways in. Each trains "m" on x and y without a penalty, and predicts from x."""

    def __init__(self, server, folder):
        self.server, self.file = server, folder / "rows.csv"
        self.python = linserve.Client(server.address)
        self.url = f"http://{server.logged('http_address')}/linserve.v1.ModelService/"

    def post(self, method, body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + method, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def train(self, way, cells, targets):
        rows = pd.DataFrame({"x": pd.Series(cells, dtype=object), "y": targets})
        if way == "python":
            self.python.train("m", rows, target="y", categorical="x", task="regression", lambda_=0)
        elif way == "cli":
            rows.to_csv(self.file, index=False)
            flags = ["--target", "y", "--categorical", "x", "--task", "regression", "--lambda", "0"]
            self.server.cli("train", "m", self.file, *flags)
        else:
            inputs = {"columns": [{"name": "x", "type": "COLUMN_TYPE_CATEGORY"}]}
            spec = {
                "targets": ["y"],
                "task": "TASK_REGRESSION",
                "inputs": inputs,
                "penalty": {"lambdas": [0]},
            }
            records = [{"x": x, "y": y} for x, y in zip(cells, targets, strict=True)]
            self.post("Train", {"name": "m", "spec": spec, "rows": records})

    def predict(self, cells):
        """The predictions, which all three must agree on."""
        rows = pd.DataFrame({"x": pd.Series(cells, dtype=object), "unused": 0})
        rows.to_csv(self.file, index=False)
        by_cli = pd.read_csv(StringIO(self.server.cli("predict", "m", self.file))).prediction
        by_http = self.post("Predict", {"model": "m", "rows": [{"x": x} for x in cells]})["values"]
        assert list(self.python.predict("m", rows)) == pytest.approx(list(by_cli))
        assert by_http == pytest.approx(list(by_cli))
        return by_http


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    with Server(folder, "--http-listen", "127.0.0.1:0") as server:
        every = Clients(server, folder)
        with every.python:
            yield every


# Each level, with other spellings that mean it while it has no twin among the levels.
SPELLINGS = {
    "2.0": ["2", "2.00", "+2"],
    "7": ["7.0", "07", " 7 "],
    "00501": ["501", "501.0"],
    "0.1": [".1", "0.10", "0.10000000149011612"],
    "9007199254740993": ["9007199254740992"],
    "True": ["true", "TRUE", "1"],
    "beta": ["Beta", "BETA ", "ｂｅｔａ"],  # noqa: RUF001
    "Café": [unicodedata.normalize("NFD", "Café"), "CAFÉ"],
    "Straße": ["STRASSE"],
    "two\nlines": ["two\r\nlines"],
    'say "hi", =now': ['Say "hi", =NOW'],
    "東京": [" 東京"],
}
# Levels that training tells apart, and which must stay so.
TWINS = [("3.1", "3.10"), ("us", "US"), ("08", "8"), ("NA", None), ("A+", "A-")]


@pytest.mark.parametrize("way", ["cli", "python", "http"])
@pytest.mark.parametrize("seed", range(4))
def test_awkward_levels_mean_the_same_to_every_client(clients, way, seed):
    draw = random.Random(seed)
    single = draw.sample(sorted(SPELLINGS), 8)
    levels = [
        "x1",
        "x2",
        "x3",
        "x4",
        *single,
        *(level for pair in draw.sample(TWINS, 3) for level in pair),
    ]
    effects = {level: 10.0 * i + 0.5 for i, level in enumerate(levels)}
    cells = draw.sample(2 * levels, 2 * len(levels))
    clients.train(way, cells, [effects[cell] for cell in cells])
    respelled = {other: effects[level] for level in single for other in SPELLINGS[level]}
    expected = effects | respelled
    assert clients.predict(list(expected)) == pytest.approx(list(expected.values()))


@pytest.mark.parametrize("way", ["cli", "python", "http"])
def test_numbers_and_booleans_find_levels_that_were_strings(clients, way):
    clients.train(way, ["00501", "0.1", "9007199254740993", "True", "other"], [1, 2, 3, 4, 5.5])
    assert clients.predict([501.0, float(np.float32(0.1))]) == pytest.approx([1, 2])
    assert clients.predict([9007199254740993]) == pytest.approx([3])
    assert clients.predict([True]) == pytest.approx([4])


def test_a_cell_that_fits_two_levels_or_a_neighbouring_id_is_unseen(clients):
    clients.train("python", ["us", "US", "123456789", "1" * 25, "Na"], [1, 2, 3, 4, 5.5])
    for cell in ("Us", "123456792", "1" * 24 + "2", "NA"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            clients.python.predict("m", pd.DataFrame({"x": [cell]}))
        assert [each.message.reason for each in caught] == [
            "MISSING_VALUE" if cell == "NA" else "UNSEEN_LEVEL"
        ]


def test_the_usual_spellings_of_missing_are_missing_to_every_client(clients):
    clients.train("cli", ["a", "b", "NA"], [1, 2, 7.5])
    assert clients.predict(["NA", "null", "", None]) == pytest.approx([7.5] * 4)
    clients.python.train(
        "m", pd.DataFrame({"x": [0, 1, 5], "y": [0.5, 1.5, 5.5]}), target="y", lambda_=0
    )
    assert clients.predict(["NA", "true", "3"]) == pytest.approx([2.5, 1.5, 3.5])


def test_lowercase_applies_to_every_client(clients):
    clients.file.write_text("x,y\nOslo,1.5\nOSLO,1.5\nRome,3\n")
    clients.server.cli(
        "train", "m", clients.file, *["--target", "y", "--lowercase", "x", "--lambda", "0"]
    )
    assert clients.predict(["Oslo", "ROME"]) == pytest.approx([1.5, 3])


def test_booleans_of_a_file_are_those_of_json_and_pandas(clients):
    clients.server.cli("train", "m", INPUTS / "booleans.csv", "--target", "y")
    rows = [{"member": True, "x": 0}, {"member": False, "x": 0}]
    clients.file.write_text("member,x\ntrue,0\nfalse,0\n")
    for predictions in (
        clients.post("Predict", {"model": "m", "rows": rows})["values"],
        clients.python.predict("m", pd.DataFrame(rows)),
        pd.read_csv(StringIO(clients.server.cli("predict", "m", clients.file))).prediction,
    ):
        assert list(predictions) == pytest.approx([10, 0], abs=0.1)


def test_a_boolean_target_is_evaluated_by_the_other_client(clients):
    file = INPUTS / "boolean-target.csv"
    for way in ("cli", "python"):
        if way == "cli":
            clients.server.cli("train", "m", file, "--target", "y", "--positive", "true")
        else:
            clients.python.train("m", pd.read_csv(file), target="y")
        by_cli = json.loads(clients.server.cli("evaluate", "m", file, "--json"))["evaluation"]
        by_python = clients.python.evaluate("m", pd.read_csv(file)).evaluation
        assert by_cli["classification"]["accuracy"] == by_python.classification.accuracy > 0.8
