"""to_onnx and to_sql give the server's predictions, in the real engines."""

import json
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import engines
import linserve
from harness import ROOT, run
from linserve._export import formula, known

ODD = 'it\'s "odd"); DROP TABLE t; -- \\ %s $1 é'
LEVELS = ["plain", ODD, "back\\", "line\nbreak", "Ünï"]


def sample(seed: int, rows: int, spread: float = 1) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows)) * spread
    start = pd.Timestamp("2021-01-01") + pd.to_timedelta(
        random.normal(size=rows) * 4e7 * spread, "s"
    ).round("us")
    frame = pd.DataFrame(
        {
            "x": x,
            "z": z.round(1) + 1e6,
            "size": np.exp(z / spread),
            ODD: random.choice(LEVELS, rows),
            "code": random.choice([1, 2.5, -3, 1e20], rows),
            "count": random.integers(0, 4, rows),
            "flag": x > z,
            "start": start,
            "end": start + pd.to_timedelta(random.integers(0, 9999, rows), "s"),
            "vector": np.where(
                random.random((rows, 3)) < 0.1, np.nan, random.random((rows, 3))
            ).tolist(),
        }
    )
    signal = np.sin(2 * x) + x * z / 2 + (frame[ODD] == ODD) + random.normal(size=rows) / 2
    for column in ("x", ODD, "code", "start"):
        frame[column] = frame[column].mask(random.random(rows) < 0.1)
    return frame.assign(
        y=signal,
        y2=signal**2,
        share=1 / (1 + np.exp(-signal)),
        two=signal > 0,
        three=np.array(LEVELS[:3])[np.digitize(signal, [-0.3, 0.8])],
        rank=np.digitize(signal, [-0.3, 0.8]) * 5,
    )


TRAINING = sample(0, 400)
# Beyond the training range, with unseen levels and with gaps where training had none.
NEW = pd.concat([TRAINING[:60], sample(1, 60, spread=4)], ignore_index=True)
NEW.loc[::7, ODD], NEW.loc[::9, "code"], NEW.loc[::11, "z"] = "unseen", 7, np.nan
NEW.loc[::13, ODD], NEW.loc[::17, ODD] = "?", "null"
TARGETS = ["y", "y2", "share", "two", "three", "rank"]
NUMBERS = ["x", "z"]
CASES: dict[str, dict[str, Any]] = {
    "regression": {"target": "y"},
    "several targets": {"target": ["y", "y2"], "missing": [2, "plain"]},
    "no weights": {"target": "three", "l1_ratio": 1, "lambda_": 1e3},
    "two classes": {"target": "two", "categorical": ["code", "flag", "count"]},
    "threshold": {"target": "two", "positive": False, "threshold": 0.3, "loss": "exponential"},
    "softmax": {"target": "three", "cost": {(ODD, "plain"): 5, ("plain", ODD): 0}},
    "one against all": {"target": "rank", "multiclass": "one-vs-all", "task": "classification"},
    "hinge": {"target": "three", "loss": "hinge"},
    "calibrated": {"target": "rank", "loss": "squared-hinge", "calibrate": True},
    "polynomial": {
        "target": "y",
        "spec": {
            "features": {"maps": [{"columns": ["x", "size"], "polynomial": {"degrees": [5]}}]}
        },
    },
    "gaussians": {"target": "two", "gaussian": 30},
    "curves": {"target": "three", "spline": ["x", "z", "start"], "bins": {"count": [1, 3]}},
    "bins": {"target": "y", "bins": {"x": 40, "z": 20, "end": 5}},
    "pairs": {
        "target": "two",
        "categorical": "code",
        "interact": [("x", "z"), ("x", ODD), ("code", ODD), ("start", "flag")],
    },
    "three and four columns": {
        "target": "three",
        "interact": [("x", "z", ODD), "x:flag:start:size"],
    },
    "automatic": {"target": "y", "features": "auto", "lambda_": None},
    "counts": {"target": "rank", "loss": "poisson", "exposure": "size", "offset": "count"},
    "costs": {"target": "y2", "loss": "tweedie", "spline": "x"},
    "negative binomial": {"target": "rank", "loss": "negative-binomial", "exposure": "size"},
    "proportions": {"target": "share", "loss": "logistic", "offset": "count"},
    "absorbed": {"target": "y", "absorb": [ODD, "code"], "lambda_": 0},
    "absorbed counts": {"target": "rank", "loss": "poisson", "absorb": "count", "lambda_": 0},
    "log target": {"target": "y2", "log_target": True, "exposure": "size"},
    "quantile": {"target": "y", "loss": "quantile", "quantile": 0.8, "offset": "size"},
    "offset of a classifier": {"target": "two", "offset": "count"},
    "derived": {
        "target": "y",
        "derive": {"took": "end-start", "a": "log(size)", "b": "x/size", "c": "a*b", "d": "c+x"},
    },
}


def fit(client: linserve.Client, name: str, options: dict[str, Any]) -> linserve.Model:
    drop = [target for target in TARGETS if target not in np.atleast_1d(options["target"])]
    return client.model(client.train(name, TRAINING, **{"lambda_": 0.01, "drop": drop, **options}))


def assert_same(found: Any, expected: pd.DataFrame, engine: str) -> None:
    for position, (title, cells) in enumerate(expected.items()):
        if cells.dtype.kind == "f":
            np.testing.assert_allclose(
                np.array(found[position], np.float64),
                cells,
                1e-9,
                1e-9,
                err_msg=f"{engine} {title}",
            )
        else:
            assert list(found[position]) == cells.tolist(), engine


def assert_exports_agree(model: linserve.Model, rows: pd.DataFrame, databases: Any) -> None:
    expected = model.predict_table(rows)
    outputs = engines.in_onnx(model.to_onnx(), rows)
    assert_same([c for o in outputs for c in o.reshape(len(rows), -1).T], expected, "ONNX")
    keyed = rows.assign(key=range(len(rows)))
    for dialect, execute in databases.items():
        result = execute(model.to_sql(dialect, table=engines.TABLE, keep="key"), keyed)
        assert list(result.columns) == ["key", *expected.columns]
        assert_same(
            [cells for _, cells in result.sort_values("key").items()][1:], expected, dialect
        )


@pytest.mark.parametrize("case", CASES)
def test_exports_match_the_server(
    client: linserve.Client, name: str, databases: Any, case: str
) -> None:
    assert_exports_agree(fit(client, name, CASES[case]), NEW, databases)


def test_a_wide_model_with_many_classes_and_levels(
    client: linserve.Client, name: str, databases: Any
) -> None:
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(1500, 250))).add_prefix("x")
    wide = wide.assign(level=[f"l{i % 1200}" for i in range(1500)])
    model = client.train(name, wide, wide.x0.to_numpy() * 1000, categorical="level", lambda_=1)
    assert_exports_agree(client.model(model), wide[::50], databases)
    model = client.train(
        name, wide[["x0"]], np.arange(1500) % 130, task="classification", lambda_=1
    )
    assert_exports_agree(client.model(model), wide[["x0"]][:20] * 1e5, databases)


@pytest.mark.parametrize(
    ("options", "column", "cell"),
    [
        ({"target": "two", "offset": "size"}, "size", np.nan),
        ({"refuse_unseen": True}, ODD, "unseen"),
        ({"derive": {"a": "log(size)"}}, "size", 0),
        ({"derive": {"a": "z/size"}}, "size", 0),
        ({}, "size", np.inf),
        ({"categorical": "code"}, "code", -np.inf),
        ({"target": "y", "derive": {"a": "z*size"}, "spline": "a"}, "size", 1e305),
        ({"target": "y2", "loss": "gamma", "offset": "size"}, "size", 800),
        ({"target": "two", "poly": 2}, "size", 1e200),
    ],
)
def test_a_row_that_the_server_refuses_gets_no_prediction(
    client: linserve.Client, name: str, databases: Any, options: Any, column: str, cell: Any
) -> None:
    model = fit(client, name, {"target": "three", **options})
    rows = TRAINING[:3].copy()
    assert_exports_agree(model, rows, databases)
    rows.loc[1, column] = cell
    with pytest.raises(linserve.InvalidArgumentError):
        model.predict(rows)
    with pytest.raises(Exception, match="would refuse one of these rows"):
        engines.in_onnx(model.to_onnx(), rows)
    for dialect, execute in databases.items():
        result = execute(model.to_sql(dialect, table=engines.TABLE), rows)
        assert result.isna().mean(axis=1).tolist() == [0, 1, 0]


def test_a_score_that_overflows_gets_no_prediction(client, name, databases):
    model = client.model(client.train(name, {"x": [0, 1, 2.5]}, [0, 100, 250], lambda_=0))
    rows = pd.DataFrame({"x": [1e100, 1e307, -1e307]})
    with pytest.raises(linserve.InvalidArgumentError, match="overflows"):
        model.predict(rows)
    found = [
        execute(model.to_sql(kind, engines.TABLE), rows) for kind, execute in databases.items()
    ]
    for result in [*found, engines.each_in_onnx(model.to_onnx(), rows)]:
        np.testing.assert_allclose(result.iloc[:, 0].astype(float), [1e102, np.nan, np.nan])


def test_onnx_makes_no_matrix_of_rows_by_levels_or_knots(client, name):
    codes = np.arange(6000) % 3000
    rows = pd.DataFrame({"code": codes, "x": codes / 7})
    trained = client.train(
        name, rows, np.sin(codes), categorical="code", bins={"x": 200}, lambda_=1
    )
    model = client.model(trained)
    graph = onnx.shape_inference.infer_shapes(model.to_onnx(), data_prop=True).graph
    shapes = [value.type.tensor_type.shape.dim for value in graph.value_info]
    assert max(shape[1].dim_value for shape in shapes if len(shape) > 1) == 1
    assert_same(engines.in_onnx(model.to_onnx(), rows)[0].T, model.predict_table(rows), "ONNX")


def test_sqlite_reads_an_imported_file_and_misses_no_absent_column(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    model = client.model(client.train(name, penguins, target="body_mass_g", drop="sex"))
    as_text = penguins.astype(object).fillna("NA").astype(str)
    query = model.to_sql("sqlite", table=engines.TABLE)
    assert query.startswith("SELECT")
    assert_same([engines.in_sqlite(query, as_text).prediction], model.predict_table(penguins), "")
    with pytest.raises(Exception, match="no such column") as raised:
        engines.in_sqlite(query, penguins.drop(columns="island"))
    assert isinstance(raised.value.__cause__, sqlite3.Error)


def test_what_has_no_exact_equivalent_is_refused_by_name(
    client: linserve.Client, name: str
) -> None:
    def trained(columns: dict[str, Any], **options: Any) -> linserve.Model:
        return client.model(client.train(name, columns, [0, 1, 2, 4], lambda_=1, **options))

    words = trained({"note": ["a cat", "cats", "a dog", "dogs"]}, text="note", stem="english")
    for export in (words.to_onnx, lambda: words.to_sql("duckdb")):
        with pytest.raises(linserve.InvalidArgumentError, match=r"'note'.*english stemmer"):
            export()
    with pytest.raises(linserve.InvalidArgumentError, match="'a' and 'A' are one to SQLite"):
        trained({"a": [1, 2, 3, 5], "A": [2, 1, 1, 0]}).to_sql("sqlite")
    with pytest.raises(linserve.InvalidArgumentError, match="NUL"):
        trained({"a": ["x\0", "x\0", "y", "y"]}).to_sql("postgresql")
    with pytest.raises(linserve.InvalidArgumentError, match="not 'mysql'"):
        trained({"a": [1, 2, 3, 5]}).to_sql("mysql")  # type: ignore[arg-type]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"LOSS_SQUARED"', '"LOSS_NEWER"', "LOSS_NEWER"),
        ('"number":', '"wavelet":', "wavelet"),
        ('"offsets":', '"clamp":1,"offsets":', "clamp"),
        ('"levels":', '"fuzzy":true,"levels":', "one_hot.fuzzy"),
    ],
)
def test_what_a_newer_server_adds_is_refused_by_name(
    client: linserve.Client, name: str, tmp_path: Any, old: str, new: str, named: str
) -> None:
    model = fit(client, name, {"target": "y"})
    model.export(tmp_path / "m", json=True)
    document = json.loads((tmp_path / "m").read_text().replace(old, new)) | {"format": 2}
    with pytest.raises(linserve.InvalidArgumentError, match=named):
        formula.describe(document, model.info)


def test_the_exports_know_every_field_that_may_change_a_prediction(tmp_path: Path) -> None:
    source = ROOT / "proto/linserve/storage/v1/model.proto"
    run("protoc", f"-I{ROOT}/proto", "--include_imports", f"-o{tmp_path}/set", source)
    files = FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    kinds = {f".{file.package}.{kind.name}": kind for file in files for kind in file.message_type}
    for path, names in known.KNOWN_FIELDS.items():
        kind = kinds[".linserve.storage.v1.Model"]
        for step in filter(None, path.split(".")):
            kind = kinds[next(field.type_name for field in kind.field if field.name == step)]
        new = {field.name for field in kind.field} - set(names.split())
        assert not new, (
            f"describe {new} of {kind.name} in linserve/_export, and list it in known.py"
        )


@pytest.mark.parametrize(
    ("truth", "options", "part"),
    [
        (lambda r: np.tanh(2 * (r.a + r.b - r.c - r.d)), {"link": "logit"}, "summands"),
        (lambda r: np.exp(np.sin(r.a / r.b)), {"link": "log"}, "positive_divisor"),
        (lambda r: 1.0 * ((r.a > 1) & (r.b > 1) & (r.g == "g3")), {}, "listed"),
        (lambda r: np.sin(4 * r.v.str[1]), {}, "element"),
    ],
)
def test_every_kind_of_automatic_term_is_exported(
    client, name, databases, tmp_path, truth, options, part
):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.uniform(0.3, 2.3, (4000, 4)), columns=list("abcd"))
    rows["g"] = random.choice([f"g{j}" for j in range(25)], len(rows))
    rows["v"] = random.random((len(rows), 2)).tolist()
    y = np.abs(truth(rows).to_numpy() + random.normal(0, 0.03, len(rows)) + 1)
    model = client.model(client.train(name, rows, y, features="auto", **options))
    model.export(tmp_path / "model.json", json=True)
    assert f'"{part}"' in (tmp_path / "model.json").read_text()
    new = rows[:90].assign(a=rows.a * 4 - 3, b=rows.b - 0.5, c=rows.c.mask(rows.index % 7 == 0))
    new.loc[::9, "g"], new.loc[::11, "a"] = "unseen", np.nan
    assert_exports_agree(model, new, databases)
