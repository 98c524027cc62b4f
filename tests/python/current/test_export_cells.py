"""An export reads a cell as linserve does, or gives its row no prediction."""

import csv
import io
import os
import random
import unicodedata

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import engines
from office_hours import office_hours

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

SEEDS = int(os.environ.get("LINSERVE_TEST_SEEDS", "4"))
NONE = np.nan


def in_databases(model, cells, databases, **types):
    """By dialect, the prediction for each cell of the column x."""
    rows = pd.DataFrame({"x": cells, "key": range(len(cells))})
    return {
        dialect: execute(model.to_sql(dialect, engines.TABLE, keep="key"), rows, **types)
        .sort_values("key")
        .prediction.to_numpy(float)
        for dialect, execute in databases.items()
    }


def in_engines(model, cells, databases):
    in_onnx = engines.each_in_onnx(model.to_onnx(), pd.DataFrame({"x": cells}))
    return in_databases(model, cells, databases) | {"onnx": in_onnx[0].to_numpy(float)}


def assert_predictions(found, cells, expected):
    for engine, predictions in found.items():
        same = np.isclose(predictions, expected, 1e-9, 1e-7, equal_nan=True)
        wrong = [(cells[i], predictions[i], expected[i]) for i in np.flatnonzero(~same)]
        assert not wrong, engine


class Files:
    """Trains and predicts on a column x through the command line, whose reading is the rule."""

    def __init__(self, server, client, name, folder):
        self.server, self.client, self.name, self.path = server, client, name, folder / "rows.csv"

    def write(self, cells, targets):
        with self.path.open("w", newline="") as file:
            csv.writer(file).writerows([("x", "y"), *zip(cells, targets, strict=True)])
        return self.path

    def train(self, cells, targets, *flags):
        options = ["--target", "y", "--task", "regression", "--lambda", "1e-9", *flags]
        self.server.cli("train", self.name, self.write(cells, targets), *options)
        return self.client.model(self.name)

    def predict(self, cells, *flags):
        printed = self.server.cli("predict", self.name, self.write(cells, [0] * len(cells)), *flags)
        return pd.read_csv(io.StringIO(printed)).prediction.to_numpy(float)

    def assert_read(self, model, read, unread, databases, *flags):
        """Beyond the lists, a garbled cell gets the command line's answer or none."""
        expected = [*self.predict(read, *flags), *[NONE] * len(unread)]
        assert_predictions(in_databases(model, read + unread, databases), read + unread, expected)
        cells = garbled(read + unread, 300 * SEEDS)
        for dialect, found in in_databases(model, cells, databases).items():
            kept = [cell for cell, x in zip(cells, found, strict=True) if not np.isnan(x)]
            assert len(kept) > len(cells) / 20
            assert_predictions({dialect: found[~np.isnan(found)]}, kept, self.predict(kept, *flags))


@pytest.fixture
def files(server, client, name, tmp_path):
    return Files(server, client, name, tmp_path)


def garbled(cells, count):
    """Cells with a character or two added, dropped or changed."""
    chance, alphabet = random.Random(0), "".join(cells)
    found = []
    for cell in chance.choices(cells, k=count):
        for _ in range(chance.randint(1, 2)):
            at = chance.randint(0, len(cell))
            cell = (
                cell[:at]
                + chance.choice(["", *chance.choices(alphabet, k=2)])
                + cell[at + chance.randint(0, 1) :]
            )
        found.append(cell)
    return found


MISSING = ["", " ", "NA", " null ", "?", "\\N", "NaN", "none"]
NUMBERS = ["7", " 7.5 ", "+.5", "5.", "007", "-1.5e3", "1E-2", "TRUE", "false", "-999", "-999.0"]
NUMBERS += ["$512.30", "-$3", "$-3", "($3)", "$(3)", "(4.5)", "€ 3", "3 €", "3\u00a0£", "¥1,000"]
NUMBERS += ["12.5%", "(3 %)", "\u22125", "1,234", "1,234,567.25", "1 234", "1'234.5", "1\u202f234"]
NOT_NUMBERS = ["abc", "inf", "-Infinity", "1e999", "12,34", "0,123", "1,2345"]
NOT_NUMBERS += ["3 mm", "$", "-", "."]
NOT_NUMBERS += ["0x10", "1_000", "--3", "(-3)", "$3%", "1e", "1.2.3", "2024-01-01", "yes"]


@pytest.mark.parametrize("mark", ["point", "comma"])
def test_sql_reads_numbers_as_files_spell_them(files, databases, mark):
    def local(cells):
        return [x.translate({44: ".", 46: ","}) for x in cells] if mark == "comma" else cells

    flags = ["--decimal-mark", mark]
    training = local(["1.5", "2", "4", "none"])
    model = files.train(training, [3, 4, 8, -50], "--missing", "none", "--missing=-999", *flags)
    if mark == "point":
        files.assert_read(model, NUMBERS + MISSING, NOT_NUMBERS, databases, *flags)
        return
    # With decimal commas, a number that only a point can explain is read as the server reads it.
    read, unread = local(NUMBERS + MISSING), ["abc", "1,2,3", "1.23,5", "$1.5"]
    cells = [*read, *unread, "12.34"]
    expected = [*files.predict(read, *flags), *[NONE] * len(unread), *model.predict({"x": [12.34]})]
    assert_predictions(in_databases(model, cells, databases), cells, expected)


def test_sql_does_not_guess_what_a_comma_is(files, databases):
    model = files.train(["1", "2", "4"], [1, 2, 4])
    cells = ["1,234", "1,5", "1,234.5", "1.234"]
    assert_predictions(in_databases(model, cells, databases), cells, [NONE, NONE, 1234.5, 1.234])


def test_a_marker_does_not_apply_to_booleans(client, name, databases):
    cells = [True, False, True]
    model = client.model(client.train(name, {"x": cells}, [5, 2, 5], missing=0, lambda_=0))
    assert_predictions(in_engines(model, cells, databases), cells, [5, 2, 5])


TIMES = ["2024-01-31", " 2024/1/31 ", "2024-01", "2024-02-29T10:30:00.123456Z", "1969-12-31 23:59"]
TIMES += ["2024-03-01t01:02:03+05:30", "2024-03-01 01:02:03 -0800", "2024-03-01 1:02+01"]
TIMES += [
    "31 Jan 2024",
    "1-SEP-24",
    "January 31st, 2024",
    "Wed, 31 Jan 2024 10:30 EST",
    "Sept 2024",
]
TIMES += ["2024-01-31 12:05 AM", "2024-01-31 1:05:09pm", "2024年1月31日", "2024년 1월 31일 10:30"]
TIMES += ["1900-03-01", "2000-02-29", "03/04/05", "11.4.30", "11-12-29"]
NOT_TIMES = [
    "1706659200",
    "20240131",
    "2023-02-29",
    "1900-02-29",
    "2024-13-01",
    "2024-04-31",
    "now",
]
NOT_TIMES += ["2024-01-31 25:00", "2024-01-31 10:61", "2024-01-31 13:00 pm", "1234-01", "10:30"]
NOT_TIMES += ["2024-01-31 10:30 CET", "2024-01-31x", "2024-01/31", "infinity"]


@pytest.mark.parametrize("order", ["dmy", "mdy", "ymd"])
def test_sql_reads_times_as_files_spell_them(files, databases, order):
    training = ["2024-01-01", "2024-01-02", "2024-01-04", "none"]
    flags = ["--date-order", order]
    options = ["--missing", "none", "--years-from", "1930", *flags]
    model = files.train(training, [0, 1000, 3000, 7], *options)
    files.assert_read(model, TIMES + MISSING, NOT_TIMES, databases, *flags)


def test_a_number_is_no_time_and_an_order_is_not_guessed(files, databases):
    model = files.train(["2024-01-01", "2024-01-02", "2024-01-04"], [0, 1, 3])
    for cells in ([1706659200], [2460340.5], ["03/04/2024"]):
        assert_predictions(in_databases(model, cells, databases), cells, [NONE])


@pytest.mark.parametrize("options", [{"lambda_": 0}, {"features": "auto"}], ids=["plain", "auto"])
def test_exports_follow_a_columns_zone(client, name, databases, options):
    rows = office_hours().rename(columns={"t": "x"})
    model = client.model(client.train(name, rows, target="y", **options))
    # The clocks skip an hour on the first of these days, and repeat one on the second.
    starts = pd.to_datetime(["2031-03-09", "2031-11-02", "2031-07-04 08:00"], format="ISO8601")
    clocks = pd.Series([t + pd.Timedelta(minutes=30 * i) for t in starts for i in range(8)])
    instants = (clocks + pd.Timedelta(hours=4)).dt.tz_localize("UTC")
    typed = {dialect: databases[dialect] for dialect in ("postgresql", "duckdb")}
    for times, kind in ((clocks, "timestamp"), (instants, "timestamptz")):
        cells, expected = [time.isoformat() for time in times], model.predict({"x": times})
        assert_predictions(in_databases(model, cells, databases), cells, expected)
        assert_predictions(in_databases(model, cells, typed, x=kind), cells, expected)
    found = engines.in_onnx(model.to_onnx(), pd.DataFrame({"x": instants.dt.tz_convert(None)}))
    assert_predictions({"onnx": found[0].ravel()}, cells, expected)


@pytest.mark.parametrize("unknown", ["ignore", "error"])
def test_an_imported_encoder_matches_and_refuses_as_it_did(client, name, databases, unknown):
    rows = pd.DataFrame({"x": ["red", "blue", "2"]})
    fitted = make_pipeline(OneHotEncoder(handle_unknown=unknown), Ridge()).fit(rows, [1, 5, 20])
    model = client.model(client.import_sklearn(name, fitted))
    others = pd.DataFrame({"x": ["RED", " red", "2.0"]})
    rest = fitted.predict(others) if unknown == "ignore" else [NONE] * 3
    cells = [*rows.x, *others.x]
    assert_predictions(in_engines(model, cells, databases), cells, [*fitted.predict(rows), *rest])

    fitted = Ridge().fit(pd.DataFrame({"x": [1.0, 2.0]}), [3, 3])
    model = client.model(client.import_sklearn(name, fitted))
    assert_predictions(in_engines(model, [1.0, NONE], databases), [1.0, NONE], [3, NONE])


def test_sql_takes_only_vectors_of_the_width(files, databases):
    model = files.train(["[1, 0]", "[0, 1]", "[1, 1]", "[2, 5]", ""], [1, 2, 3, 12, 40])
    read = ["[3, 4]", " [1e1,-2.5] ", "[nan, 1]", "", "NA"]
    unread = ["[1]", "[1, 2, 3]", "[]", "3", "[1, 1e999]", '[1, "a"]', "[[1], [2]]", "[1, 2", "x"]
    expected = [*files.predict(read), *[NONE] * len(unread)]
    assert_predictions(in_databases(model, read + unread, databases), read + unread, expected)
    cells = [[3.0, 4.0], [1.0], [1.0, 2.0, 3.0], [1.0, np.inf]]
    found = in_databases(model, cells, databases, x="float8[]")
    assert_predictions(found, cells, [expected[0], NONE, NONE, NONE])


def by_level(client, name, levels, **options):
    """A model in which each level, a missing cell and an unseen one predict differently."""
    cells, targets = [*levels, None], np.sqrt(np.arange(len(levels) + 1) + 2) * 100
    return client.model(
        client.train(name, {"x": cells}, targets, categorical="x", lambda_=0.01, **options)
    )


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (
            ["red", "dark blue"],
            [" red", "RED\t", " Dark Blue ", "darkblue", "Zürich", "東京", " NA"],
        ),
        (["a", "A", "bb", "BB"], ["a", " A", "Bb", "BB "]),
        (["NA", "Null", " x"], ["NA", "na", " NA", "null", "x", "X", ""]),
        (["münchen", "straße"], ["MÜNCHEN", "Mu\u0308nchen", "STRASSE", "Straße", "Évry"]),
        (["ростов-на-дону", "οδός"], ["Ростов-на-Дону", "ΟΔΌΣ", "Москва"]),
        (["00501", "2", "3+"], ["501", "501.0", " 2.0", "2,00", "+2", "2e0", "2.00000001", "4"]),
        (["0.7", "0.3", "x"], [".70", "0.699999988079071", "0.5"]),
        (["True", "False"], ["true", "1", "0.0", " FALSE", "yes"]),
        (["two\nlines"], ["two\r\nlines", "Two\nLines"]),
    ],
)
def test_a_level_is_found_in_other_spellings(client, name, databases, levels, cells):
    model = by_level(client, name, levels)
    assert_predictions(in_engines(model, cells, databases), cells, model.predict({"x": cells}))


def test_a_form_that_only_the_server_can_fold_gets_no_prediction(client, name, databases):
    model = by_level(client, name, ["red", "fine", "12"])
    cells = ["\uff52ed", "\ufb01ne", "re\u200bd", "\uff11\uff12"]
    assert list(model.predict({"x": cells})) == list(
        model.predict({"x": ["red", "fine", "red", "12"]})
    )
    assert_predictions(in_engines(model, cells, databases), cells, [NONE] * 4)


@pytest.mark.parametrize(
    ("levels", "kind", "cells", "meant"),
    [
        (["Yes", "No"], "boolean", [True, False], ["Yes", "No"]),
        (["t", "Y", "f"], "boolean", [True, False], [None, "f"]),
        (["00501", "10001"], "bigint", [501, 10001, 7], ["00501", "10001", "unseen"]),
        (["007", "7", "8"], "bigint", [7, 8], [None, "8"]),
        (["3.1", "3.10", "2"], "float8", [3.1, 2.0], [None, "2"]),
        ([0.7, 0.1, 2], "float4", [0.7, 0.1, 2.0], [0.7, 0.1, 2]),
        (["9007199254740993", "9007199254740992"], "bigint", [2**53 + 1], ["9007199254740993"]),
        (["2024-01-31", "1/2/2024"], "date", ["2024-01-31", "2024-02-01"], ["2024-01-31", None]),
    ],
)
def test_a_typed_column_finds_its_level_unless_the_type_lost_it(
    client, name, databases, levels, kind, cells, meant
):
    model = by_level(client, name, levels)
    if kind in ("boolean", "date"):  # SQLite has no such types.
        databases = {dialect: databases[dialect] for dialect in ("postgresql", "duckdb")}
    expected = [NONE if x is None else model.predict({"x": [x]})[0] for x in meant]
    assert_predictions(in_databases(model, cells, databases, x=kind), cells, expected)


def test_onnx_finds_a_level_that_passed_through_a_float(client, name):
    model = by_level(client, name, [0.7, float(np.float32(0.1)), 2, 0.3])
    cells = [float(np.float32(0.7)), 0.1, 2.00000001, 0.1 + 0.2, 5]
    found = engines.in_onnx(model.to_onnx(), pd.DataFrame({"x": cells}))[0].ravel()
    assert_predictions({"onnx": found}, cells, model.predict({"x": cells}))


WORDS = ["a", "b c", "NA", "nan", "null", "true", "False"]
WORDS += ["é", "ǆ", "ß", "ſ", "İz", "ıi", "Σς", "K"]  # noqa: RUF001
WORDS += ["한국", "ที่", "がき", "ａｂ", "ﬁ", "x\ny", "a.b", "[a]", "it's", "%", "\\", "①", "ệ"]  # noqa: RUF001
WORDS += ["0", "1", "01", "-0", "2.5", "2.50", "0.1"]
WORDS += ["1e3", "1000", "1,0", "16777217", "1e20", "inf"]
WORDS += ["0.10000000149011612", "9007199254740993", "9007199254740992", "1" + "0" * 20]
RESPELLINGS = [str, str.upper, str.lower, str.title, str.swapcase, str.casefold, " {}".format]
RESPELLINGS += ["{} \t".format, "{}.0".format, "{},0".format, "0{}".format, "+{}".format]
RESPELLINGS += ["{}\u00a0".format, "\ufeff{}".format, lambda text: text.replace("\n", "\r")]
RESPELLINGS += [lambda x, form=form: unicodedata.normalize(form, x) for form in ("NFD", "NFKC")]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_spelling_gets_another_level_than_the_server_gives(client, name, databases, seed):
    chance = random.Random(seed)

    def respelled(words):
        return [chance.choice(RESPELLINGS)(word) for word in words]

    words = chance.sample(WORDS, 12)
    model = by_level(client, name, list(dict.fromkeys(words[:9] + respelled(words[6:]))))
    cells = respelled(respelled(chance.choices(words * 10 + WORDS, k=400)))
    expected = np.array(model.predict({"x": cells}))
    for engine, found in in_engines(model, cells, databases).items():
        assert np.isnan(found).mean() < 0.5, engine
        assert_predictions({engine: found}, cells, np.where(np.isnan(found), NONE, expected))
