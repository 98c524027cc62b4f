"""A file gives the same outcome from the command line, from Python and over HTTP."""

import bz2
import gzip
import io
import json
import lzma
import re
import socket
import unicodedata
import urllib.error
import urllib.parse
import urllib.request
import zipfile

import numpy as np
import pandas as pd
import pytest

import linserve
from harness import INPUTS, PENGUINS, Server, eventually
from linserve import messages

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["--http-listen", "127.0.0.1:0", "--max-message-bytes", "4MiB"]
    with Server(tmp_path_factory.mktemp("files"), *flags) as started:
        yield started


def post(server, path, body, headers=(), **options):
    """The status, the text and the headers of a call under /csv."""
    pairs = [(key.rstrip("_").replace("_", "-"), value) for key, value in options.items()]
    query = urllib.parse.urlencode([(k, "true" if v is True else v) for k, v in pairs], doseq=True)
    url = f"http://{server.logged('http_address')}/csv/{path}?{query}"
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, body, dict(headers)))
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read().decode(), reply.headers


def flags_of(options):
    for key, value in options.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        for one in value if isinstance(value, list) else [value]:
            yield flag if one is True else f"{flag}={one}"


class Routes:
    """Each method takes a file by all three routes, and checks that they agree."""

    def __init__(self, server, client, name, folder):
        self.server, self.client, self.name, self.folder = server, client, name, folder

    def file(self, content):
        if not isinstance(content, str | bytes):
            return content
        path = self.folder / "rows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def train(self, content, **options):
        """The coefficients by feature. `warned` then has the command line's warnings."""
        path, options = self.file(content), {"target": "y", "lambda_": 0, **options}
        self.warned = self.server.warnings("train", self.name, path, *flags_of(options))
        from_python = self.client.train(self.name, path, **options)
        status, text, _ = post(self.server, f"{self.name}/train", path.read_bytes(), **options)
        assert status == 200, text
        causes = [w.cause or w.message for w in from_python.warnings]
        over_http = json.loads(text)["model"].get("warnings", [])
        assert [w.get("cause", w["message"]) for w in over_http] == causes
        assert all(cause in self.warned.replace(str(path), "the file") for cause in causes)
        assert len(self.warned.splitlines()) == len(causes)

        versions = [f"{self.name}@{from_python.version + step}" for step in (-1, 0, 1)]
        models = [self.client.get_model(version) for version in versions]
        tables = [self.client.coefficients(version) for version in versions]
        for model, table in zip(models, tables, strict=True):
            assert model.data_fingerprint == from_python.data_fingerprint
            assert (model.spec, model.schema) == (from_python.spec, from_python.schema)
            assert dict(model.tags) == dict(from_python.tags)
            assert table.equals(tables[0])
        return dict(zip(tables[0].feature, tables[0].coefficient, strict=True))

    def refusals(self, content, **options):
        """The messages of the command line, Python and HTTP, which differ only in their flags."""
        path, options = self.file(content), {"target": "y", **options}
        printed = self.server.attempt("train", self.name, path, *flags_of(options))
        with pytest.raises(linserve.InvalidArgumentError) as raised:
            self.client.train(self.name, path, **options)
        status, text, _ = post(self.server, f"{self.name}/train", path.read_bytes(), **options)
        assert (printed.returncode, status) == (1, 400)
        said = printed.stderr.replace(str(path), "the file"), json.loads(text)["message"]
        assert raised.value.faults
        assert all(fault.cause in one for fault in raised.value.faults for one in said)
        return said[0], str(raised.value), said[1]

    def predict(self, content, **options):
        path = self.file(content)
        printed = self.server.cli("predict", self.name, path, *flags_of(options))
        assert post(self.server, f"{self.name}/predict", path.read_bytes(), **options)[:2] == (
            200,
            printed,
        )
        table = self.client.predict_table(self.name, path, **options)
        kept = {column: str for column in table if table[column].dtype.kind not in "fi"}
        expected = pd.read_csv(io.StringIO(printed), dtype=kept, float_precision="round_trip")
        assert table.to_dict("list") == expected.to_dict("list")
        return table


@pytest.fixture
def routes(server, client, name, tmp_path):
    return Routes(server, client, name, tmp_path)


def clean_table():
    random = np.random.default_rng(1)
    days = pd.Timestamp("2023-01-13") + pd.to_timedelta(random.integers(0, 300, 40), "D")
    table = pd.DataFrame(
        {
            "town": random.choice(["Orléans", "New York", "Bonn"], 40),
            "day": days.strftime("%Y-%m-%d"),
            "area": random.integers(10_000, 50_000, 40) / 10,
        }
    )
    return table.assign(y=(table.area / 10 + random.normal(0, 9, 40)).round(2))


TABLE = clean_table()
CLEAN = TABLE.to_csv(index=False)
HEADER, _, BODY = CLEAN.partition("\n")
TOTALS = f"Insgesamt,,{TABLE.area.sum():.1f},{TABLE.y.sum():.2f}\n"


def with_days(form):
    return TABLE.assign(day=pd.to_datetime(TABLE.day).dt.strftime(form)).to_csv(index=False)


def with_areas(spell, **options):
    return TABLE.assign(area=TABLE.area.map(spell)).to_csv(index=False, **options)


def german(area):
    return f"{area:,.1f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons and decimal commas": (TABLE.to_csv(index=False, sep=";", decimal=","), {}),
    "thousands points": (with_areas(german, sep=";", decimal=","), {}),
    "thousands commas and currency": (with_areas("${:,.1f}".format), {}),
    "tabs": (TABLE.to_csv(index=False, sep="\t"), {}),
    "a sep line": ("sep=:\n" + TABLE.to_csv(index=False, sep=":"), {}),
    "a mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "all quoted": (TABLE.to_csv(index=False, quoting=1), {}),
    "trailing commas": (CLEAN.replace("\n", ",\n"), {}),
    "a title": ("Sales by town,,,\n,,,\n" + CLEAN, {}),
    "notes": (CLEAN + '\nSource: the census, 2024\n"Provisional" figures\n1) estimated\n', {}),
    "padded notes": (CLEAN + ",,,\nSource: the census,,,\n", {}),
    "decomposed accents": (HEADER + "\n" + unicodedata.normalize("NFD", BODY), {}),
    "days first": (with_days("%d/%m/%Y"), {}),
    "months first": (with_days("%m/%d/%y"), {}),
    "named months": (with_days("%d %b %Y"), {}),
    "gzip": (gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()), {}),
    "JSON Lines": (TABLE.to_json(orient="records", lines=True), {}),
    "windows-1252": (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "aligned": (
        TABLE.to_csv(index=False, sep="\t", quoting=2).replace("\t", "  \t "),
        {"delimiter": "whitespace"},
    ),
    "units": (f"{HEADER}\n,,m²,EUR\n{BODY}", {"ignore_lines": 2}),
    "totals": (CLEAN + TOTALS, {"ignore_lines": 42}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_model(routes, form):
    routes.client.train(routes.name, routes.file(CLEAN), target="y", lambda_=0)
    expected = routes.client.coefficients(routes.name)
    content, options = FORMS[form]
    assert routes.train(content, **options) == dict(
        zip(expected.feature, expected.coefficient, strict=True)
    )
    assert routes.predict(content, **options).equals(routes.predict(CLEAN))


def test_thousands_are_settled_by_another_columns_decimal_mark(routes):
    whole = TABLE.assign(area=TABLE.area.round().astype(int))
    expected = routes.train(whole.to_csv(index=False))
    parted = whole.assign(area=whole.area.map("{:,}".format))
    assert routes.train(parted.to_csv(index=False)) == expected
    parted = parted.assign(area=parted.area.str.replace(",", "."))
    assert routes.train(parted.to_csv(index=False, sep=";", decimal=",")) == expected


def test_a_spreadsheets_serial_days_are_noticed_and_can_be_read(routes):
    expected = routes.train(CLEAN)
    days = (pd.to_datetime(TABLE.day) - pd.Timestamp("1899-12-30")).dt.days
    content = TABLE.assign(day=days).to_csv(index=False)
    routes.train(content)
    assert "--timestamp day" in routes.warned
    assert routes.train(content, timestamp="day") == expected
    assert routes.predict(content).equals(routes.predict(CLEAN))


def test_a_header_in_capitals_matches_the_options(routes):
    assert "AREA" in routes.train(f"{HEADER.upper()}\n{BODY}", drop="day")


# A file, and what each route names to settle it.
UNCLEAR = {
    "thousands": (
        INPUTS / "thousands.csv",
        ["--decimal-mark comma", "decimal_mark='comma'", "decimal-mark=comma"],
    ),
    "a marker": (
        INPUTS / "missing-marker.csv",
        ["--missing '***'", "missing='***'", "missing=%2A%2A%2A"],
    ),
    "aligned": (
        INPUTS / "aligned-columns.csv",
        ["--delimiter whitespace", "delimiter='whitespace'", "delimiter=whitespace"],
    ),
    "letter case": (
        CLEAN.replace("Bonn", "bonn", 1),
        ["--lowercase town", "lowercase='town'", "lowercase=town"],
    ),
    "totals": (CLEAN + TOTALS, ["--ignore-lines 42", "ignore_lines=42", "ignore-lines=42"]),
    "encoding": (CLEAN.encode("cp1252"), ["(--encoding)", "(encoding=...)", "(encoding)"]),
    "date order": ("t,y\n03/04/2020,1\n", ["(--date-order)", "(date_order=...)", "(date-order)"]),
    "a short row": (
        CLEAN + "New York,2023-0",
        ["--ignore-lines 42", "ignore_lines=42", "ignore-lines=42"],
    ),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_a_refusal_gives_the_line_and_each_clients_own_option(routes, case):
    content, settings = UNCLEAR[case]
    for message, setting in zip(routes.refusals(content), settings, strict=True):
        assert re.search(r"line \d+", message)
        assert setting in message
    with pytest.raises(linserve.NotFoundError):
        routes.client.get_model(routes.name)


def test_a_fault_that_training_finds_gives_the_line_too(routes):
    content = "Claims\n\nx,y\n1,2\n2,-1\n3,4\n"
    assert all("line 5" in said for said in routes.refusals(content, loss="poisson"))


def least_squares(frame):
    inputs = np.column_stack([np.ones(len(frame)), frame.drop(columns="y")])
    return pytest.approx(list(np.linalg.lstsq(inputs, frame.y, rcond=None)[0]))


@pytest.mark.parametrize(
    ("file", "options", "reading"),
    [
        ("thousands", {"decimal_mark": "comma"}, {"sep": ";", "thousands": ".", "decimal": ","}),
        ("decimal-comma", {}, {"decimal": ","}),
        ("title-lines", {}, {"skiprows": 2}),
        ("footnotes", {}, {"sep": ";", "nrows": 60}),
        ("aligned-columns", {"delimiter": "whitespace"}, {"sep": r"\s+"}),
        ("totals-row", {"ignore_lines": 2, "drop": "region"}, {"skiprows": [1], "usecols": [1, 2]}),
    ],
)
def test_published_forms_give_the_fit_of_their_numbers(routes, file, options, reading):
    path = INPUTS / f"{file}.csv"
    fitted = routes.train(path, **options)
    assert list(fitted.values()) == least_squares(pd.read_csv(path, **reading))


def test_dates_with_named_months_are_times(routes):
    routes.train(INPUTS / "dates-with-names.csv")
    later = INPUTS / "dates-with-names-new.csv"
    errors = routes.predict(later).prediction - pd.read_csv(later).y
    assert np.sqrt(np.mean(errors**2)) < 1


def test_numbers_beside_common_markers_are_numbers_and_all_markers_are_named(routes):
    text = (INPUTS / "mostly-marker.csv").read_text()
    printed, raised, replied = routes.refusals(text.replace("<5", "ND", 40).replace("<5", "..", 40))
    assert "--missing ND --missing .. --missing '<5'" in printed
    assert "missing=['ND', '..', '<5']" in raised
    assert "missing=ND&missing=..&missing=%3C5" in replied
    routes.train(text, missing="<5")
    assert (
        routes.client.evaluate(routes.name, INPUTS / "mostly-marker-new.csv")
        .evaluation.regression[0]
        .r2
        > 0.97
    )


def test_ranges_are_levels_and_bounds_among_numbers_are_refused(routes):
    levels = {"staff=0", "staff=1", "staff=2-9", "staff=50 or more"}
    assert levels <= set(routes.train(INPUTS / "ranges.csv", lambda_=0.01))
    for cell in ("<1", "66.71K"):
        rows = "".join(f"{cell if i % 9 == 4 else i % 7},{i % 5}\n" for i in range(40))
        assert all(f"'{cell}'" in said for said in routes.refusals("x,y\n" + rows))


@pytest.mark.parametrize("labelled", [0, 3])
def test_texts_without_labels_are_rows_and_not_notes(routes, labelled):
    texts = ["Thanks", "where is my new card", "the fee is too high", "Note: it was lost"] * 5
    rows = [f"{text},{'ab'[i % 2]}\n" for i, text in enumerate(texts)]
    routes.train("text,y\n" + "".join(rows), text="text", lambda_=1)
    rows[labelled:] = [f"{text},\n" for text in texts[labelled:]]
    assert list(routes.predict("text,y\n" + "".join(rows), keep="text").text) == texts
    noted = "text,y\n" + "".join(rows) + "\nSource: the help desk,\n"
    assert len(routes.predict(noted)) == len(texts)


@pytest.mark.parametrize("line", [2, 20, 42])
def test_totals_are_noticed_in_any_place(routes, line):
    lines = CLEAN.splitlines(keepends=True)
    lines.insert(line - 1, TOTALS)
    content = "".join(lines) + "\nStand: 1. März\n"
    assert f"--ignore-lines {line})" in routes.refusals(content, drop="town")[0]
    routes.train(content, keep_totals=True)
    assert routes.client.get_model(routes.name).summary.rows == 41


@pytest.mark.parametrize(
    ("training", "options", "later", "x"),
    [
        ("x;y\n1,5;3\n2,5;5\n1.000;2000\n", {}, "x;z\n1.404;a\n2,000;b\n", [1404, 2]),
        ('x,y\n"1,5",3\n"2,5",5\n1.000,2000\n', {}, "x,z\n1.404,a\n2.000,b\n", [1404, 2000]),
        ("x;y\n1.5;3\n2.5;5\n1,000;2000\n", {}, "x;z\n1.404;a\n2,000;b\n", [1.404, 2000]),
        ("x   y\n1   2\n2   4\n 4  8\n", {"delimiter": "whitespace"}, "z  x\na  7\nb 9\n", [7, 9]),
        ("x,y\n1,2\n2,4\n3,6\n-,4\n", {"missing": "-"}, "x\n-\n5\n", [2, 5]),
    ],
)
def test_a_later_file_of_two_rows_is_read_as_training_was(routes, training, options, later, x):
    routes.train(training, task="regression", **options)
    assert list(routes.predict(later).prediction) == pytest.approx([2 * one for one in x])


@pytest.mark.parametrize(
    ("form", "days"), [("%d/%m/%Y", "04-03 06-05"), ("%m/%d/%Y", "03-04 05-06")]
)
def test_the_order_of_day_and_month_is_remembered(routes, form, days):
    routes.train(with_days(form), only="day")
    expected = routes.predict("day\n" + "".join(f"2023-{day}\n" for day in days.split()))
    assert routes.predict("day\n03/04/2023\n05/06/2023\n").equals(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"weight": "area", "drop": "day"},
        {"offset": "area", "drop": "day"},
        {"loss": "poisson", "exposure": "area", "drop": "day"},
        {"group_by": "town", "drop": "day", "lambda_": "auto", "folds": 3},
        {"order_by": "day", "lambda_": "auto"},
        {"features": "auto", "drop": "day", "lambda_": "auto"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_columns_with_roles_are_read_alike_on_every_route(routes, options):
    options = {"lambda_": 0, **options}
    routes.client.train(routes.name, TABLE, target="y", **options)
    from_frame = routes.client.predict(routes.name, TABLE)
    content = FORMS["thousands points"][0]
    routes.train(content, **options)
    assert list(routes.predict(content).prediction) == pytest.approx(list(from_frame))


def test_like_repeats_the_reading_and_the_options(routes):
    content = CLEAN.replace("Bonn", "BONN", 1).replace(",", ":")
    first = routes.train(content, delimiter=":", lowercase="town", drop="day")
    assert routes.train(content, like=f"{routes.name}@1") == first


def test_formulas_are_split_by_the_header(routes):
    rows = "a-b,c,y\n" + "".join(f"{i},{i * i % 7},{3 * (i - i * i % 7)}\n" for i in range(30))
    model = routes.client.train(
        routes.name, routes.file(rows), target="y", derive={"d": "a-b-c"}, only="d", lambda_=0
    )
    query = {"target": "y", "derive": "d=a-b-c", "only": "d", "lambda_": 0}
    assert post(routes.server, f"{routes.name}/train", rows.encode(), **query)[0] == 200
    assert routes.client.get_model(routes.name).spec == model.spec
    assert routes.client.coefficients(model).coefficient.iloc[-1] == pytest.approx(3)


def test_every_option_of_predict_and_its_warnings(routes):
    routes.train(PENGUINS, target="species", lambda_=0.1)
    table = routes.predict(PENGUINS, keep=["island", "year"], top=2, scores=True)
    assert list(table.columns[:3]) == ["island", "year", "prediction"]
    content = "Birds\n\n" + PENGUINS.read_text().replace("Dream", "=Réve\x1b")
    status, text, headers = post(
        routes.server, f"{routes.name}/predict", content.encode(), keep="island"
    )
    assert (status, headers["Linserve-Model"]) == (200, f"{routes.name}@3")
    assert "\n'=Réve\\x1b," in text
    said = "\n".join(json.loads(headers["Linserve-Warnings"]))
    assert all(words in said for words in ("never saw", "formula", "line 3 is taken as the header"))
    with pytest.warns(linserve.ModelWarning, match="line 3 is taken as the header"):
        routes.client.predict(routes.name, routes.file(content))


def test_measuring_a_file_gives_the_command_lines_figures(routes):
    client, name = routes.client, routes.name
    for options in ({"categorical": "area"}, {}):  # the versions want `area` in different forms
        client.train(
            name, routes.file(CLEAN), target="y", drop="day", no_promote=not options, **options
        )
    content = FORMS["thousands points"][0].encode("cp1252")
    path, reading = routes.file(content), {"encoding": "cp1252"}

    def printed(*words):
        return json.loads(routes.server.cli(*words, "--json", "--encoding", "cp1252"))

    expected = printed("evaluate", f"{name}@2", path, "--by", "TOWN", "--weight", "area")
    options = {"by": "TOWN", "weight": "area", **reading}
    evaluated = client.evaluate(f"{name}@2", path, **options)
    replied = json.loads(post(routes.server, f"{name}@2/evaluate", content, **options)[1])
    mse = expected["evaluation"]["regression"][0]["mse"]
    assert (
        evaluated.evaluation.regression[0].mse
        == replied["evaluation"]["regression"][0]["mse"]
        == mse
    )
    assert len(evaluated.segments) == len(replied["segments"]) == 3
    difference = printed("compare", name, f"{name}@2", path)["comparison"]["difference"]
    assert client.compare(name, f"{name}@2", path, **reading).comparison.difference == difference
    assert client.promote(f"{name}@2", path, **reading).result.comparison.difference == difference
    assert client.drift(f"{name}@2", path, **reading).rows == 40


def test_targets_and_weights_may_come_beside_a_large_file(client, name, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200_000, 2)).round(3), columns=["a", "b"])
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    y, weight = (
        frame.a.to_numpy() + random.normal(size=len(frame)) > 0,
        random.uniform(size=len(frame)),
    )
    models = [client.train(name, data, y, weight=weight, lambda_=0) for data in (path, frame)]
    assert models[0].data_fingerprint == models[1].data_fingerprint
    assert client.predict(name, path).equals(client.predict(name, frame))
    losses = [
        client.evaluate(name, data, y, weight=weight).evaluation.mean_loss for data in (path, frame)
    ]
    assert losses[0] == pytest.approx(losses[1])
    for rows in (5, len(frame) + 1):
        with pytest.raises(linserve.InvalidArgumentError, match=f"'target' has {rows} rows"):
            client.train(name, path, np.arange(rows))
    with pytest.raises(linserve.InvalidArgumentError, match="has a column 'a' already"):
        client.train(name, path, frame.a)


def test_word_vectors_may_follow_a_file(client, name, tmp_path):
    (path := tmp_path / "rows.csv").write_text("note,y\n" + "very good,1\nso bad,0\n" * 10)
    vectors = {"good": [1.0], "fine": [1.0], "bad": [-1.0]}
    client.train(name, path, target="y", text="note", vectors=vectors)
    assert list(client.predict(name, {"note": ["fine", "bad"]})) == [1, 0]


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("rows.csv", content)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_python_takes_compressed_files(client, name, tmp_path, suffix, compress):
    (path := tmp_path / f"rows.csv.{suffix}").write_bytes(compress(PENGUINS.read_bytes()))
    packed, plain = (client.train(name, data, target="species") for data in (path, PENGUINS))
    assert packed.data_fingerprint == plain.data_fingerprint
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(linserve.InvalidArgumentError, match=r"incomplete gzip|cannot read"):
        client.train(name, path, target="species")
    assert client.get_model(name).version == plain.version


def test_no_option_is_ignored(server, client, name, tmp_path):
    with pytest.raises(linserve.InvalidArgumentError, match="encoding= is only for the path"):
        client.train(name, TABLE, target="y", encoding="utf-16")
    with pytest.raises(linserve.InvalidArgumentError, match="the choices are 'point', 'comma'"):
        client.train(name, PENGUINS, target="species", decimal_mark=",")
    with pytest.raises(TypeError, match="Did you mean 'delimiter'"):
        client.predict(name, PENGUINS, delimeter=";")
    # The server opens no file that a query names.
    (spec := tmp_path / "spec.json").write_text('{"targets": ["y"]}')
    for options, words in [
        ({"taget": "y"}, "no parameter 'taget'. Did you mean 'target'?"),
        ({"target": "y", "lambda": "much"}, "lambda: 'much' is not a finite number"),
        ({"target": "y", "no_header": "maybe"}, "no-header: 'maybe' is not one of"),
        ({"target": "y", "vectors": spec}, "needs a second file"),
        ({"spec": spec}, "spec: "),
    ]:
        status, text, _ = post(server, f"{name}/train", CLEAN.encode(), **options)
        assert status == 400
        assert words in json.loads(text)["message"]
    assert post(server, f"{name}/train", CLEAN.encode(), spec=spec.read_text())[0] == 200
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "--data-binary" in post(server, f"{name}/predict", CLEAN.encode(), form)[1]
    request = messages.PredictRequest(model=name, file=messages.FilePart(data=CLEAN.encode()))
    with pytest.raises(linserve.InvalidArgumentError, match="a file needs a stream"):
        client._connection.call("Predict", request)


def test_a_form_on_another_site_cannot_post_a_file(server, client, name):
    # Browsers send this type without asking the server first.
    page = {"Content-Type": "text/plain", "Origin": "https://shop.example"}
    assert post(server, f"{name}/train", CLEAN.encode(), page, target="y")[0] == 403
    client.train(name, TABLE, target="y")
    assert post(server, f"{name}/predict", CLEAN.encode(), page)[0] == 403
    assert client.get_model(name).version == 1


def test_a_file_may_be_cut_into_parts_anywhere(client, name, tmp_path):
    content = gzip.compress(FORMS["utf-16"][0])
    first = messages.FilePart(options=messages.FileOptions(encoding="utf-16"))
    start = messages.TrainRequest(name=name, spec=messages.Spec(targets=["y"]), file=first)
    requests = [messages.TrainStreamRequest(start=start)]
    for at in range(len(content)):
        requests.append(
            messages.TrainStreamRequest(file=messages.FilePart(data=content[at : at + 1]))
        )
    *_, last = client._connection.stream("TrainStream", requests)
    (path := tmp_path / "rows.csv").write_text(CLEAN)
    assert (
        last.result.model.data_fingerprint == client.train(name, path, target="y").data_fingerprint
    )


def test_a_late_cell_settles_a_file_on_every_route(routes):
    rows = "".join(f"{1 + i % 9}.{i % 1000:03};{i % 13};{'a' * 200}\n" for i in range(15_000))
    routes.train("x;y;z\n" + rows + "1,5;2;a\n", task="regression", drop="z")
    assert list(routes.client.get_model(routes.name).schema.inputs[0].range) == [1.5, 9999]


PAST_LIMITS = {
    "a row is longer than 16 MiB": lambda: b"x,y\n1," + b"2" * (18 << 20),
    "--max-cell-bytes allows": lambda: b"x,y\n" + b"a" * (5 << 20) + b",1\n",
    "more than 100000 columns": lambda: b"y" + b",x" * 100_000 + b"\n",
    "column 2 is longer than 65536 bytes": lambda: b"y," + b"x" * 70_000 + b"\n1,2\n",
    "expands to over 500 times": lambda: gzip.compress(b"x,y\n1,2\n" + (b" " * 2**20 + b"\n") * 80),
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused(server, client, name, tmp_path, limit):
    (path := tmp_path / "rows.csv").write_bytes(PAST_LIMITS[limit]())
    with pytest.raises(linserve.ResourceExhaustedError, match=limit):
        client.train(name, path, target="y")
    status, text, _ = post(server, f"{name}/train", path.read_bytes(), target="y")
    assert status == 429
    assert limit in text


def reserved(server):
    with urllib.request.urlopen(f"http://{server.logged('http_address')}/metrics") as reply:
        return float(
            re.search(r"^linserve_training_memory_bytes (\S+)", reply.read().decode(), re.M)[1]
        )


def test_the_readers_memory_counts_and_a_broken_upload_stores_nothing(server, client, name):
    before, body = reserved(server), (HEADER + "\n" + BODY * 3000).encode()
    host, port = server.logged("http_address").split(":")
    with socket.create_connection((host, int(port))) as connection:
        head = f"POST /csv/{name}/train?target=y HTTP/1.1\r\nHost: {host}\r\n"
        connection.sendall(f"{head}Content-Length: {len(body) + 1}\r\n\r\n".encode() + body)
        assert eventually(lambda: reserved(server) > before + (16 << 20))
    assert eventually(lambda: reserved(server) <= before)
    cut = gzip.compress(body)[:-4]
    status, text, _ = post(server, f"{name}/train", cut, {"Content-Encoding": "gzip"}, target="y")
    assert (status, "incomplete gzip" in text) == (400, True)
    assert name not in [listing.name for listing in client.list_models()]


def test_a_file_that_the_budget_cannot_hold_is_refused(tmp_path):
    flags = ["--http-listen", "127.0.0.1:0", "--max-training-memory", "8MiB"]
    with Server(tmp_path, *flags) as small:
        assert post(small, "m/train", CLEAN.encode(), target="y")[0] == 200
        status, text, _ = post(small, "m/train", (CLEAN + BODY * 3000).encode(), target="y")
        assert (status, "reading the file" in text) == (429, True)
