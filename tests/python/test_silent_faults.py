"""Inputs that invite a bad model: each gets the right one, or a warning. Clean ones get none."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from harness import INPUTS, PENGUINS, data_file

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.fixture
def train(server, name):
    """Trains by the command line, and gives the model's info."""

    def run(file, flags="--target y"):
        return json.loads(server.cli("train", name, INPUTS / file, *flags.split(), "--json"))[
            "model"
        ]

    return run


@pytest.fixture
def fresh(server, name):
    def metrics(file):
        found = json.loads(server.cli("evaluate", name, INPUTS / file, "--json"))["evaluation"]
        return found.get("classification") or found["regression"][0]

    return metrics


def reasons(model):
    return [
        warning["reason"].removeprefix("WARNING_REASON_") for warning in model.get("warnings", [])
    ]


def validated(model):
    candidates = model["summary"]["validation"]["candidates"]
    return next(each for each in candidates if each.get("chosen"))["validation_error"]


def types(model):
    return {
        each["name"]: each["type"].removeprefix("COLUMN_TYPE_")
        for each in model["schema"]["inputs"]
    }


@pytest.mark.parametrize(
    ("file", "column"), [("region-na.csv", "region"), ("releases.csv", "release")]
)
def test_declared_levels_stay_apart(train, fresh, file, column):
    train(file, f"--target y --categorical {column}")
    assert fresh(file)["r2"] > 0.9


def test_the_libsvm_base_is_the_models(server, train, name, tmp_path):
    train("one-based.svm", "--lambda 0 --task regression")
    (tmp_path / "one.svm").write_text("0 1:1\n")
    assert float(server.cli("predict", name, tmp_path / "one.svm").split()[1]) == pytest.approx(10)
    with pytest.raises(AssertionError, match=r"line 2.*index 0.*--zero-based"):
        server.cli("predict", name, INPUTS / "one-based-new.svm")


def test_an_empty_row_is_named_or_scored(server, train, name, tmp_path):
    (tmp_path / "fit.csv").write_text("a,b,y\n0,0,0.5\n1,0,1.5\n2,3,2.5\n")
    train(tmp_path / "fit.csv", "--target y --lambda 0")
    (rows := tmp_path / "rows.csv").write_text("a,b\n1,1\n,\n5,1\n")
    assert "line 3" in (said := server.warnings("predict", name, rows))
    assert "--keep-empty-rows" in said
    kept = pd.read_csv(StringIO(server.cli("predict", name, rows, "--keep-empty-rows")))
    assert list(kept.prediction) == pytest.approx([1.5, 1.5, 5.5])
    rows.write_text("a,b\n1,1\n\n5,1\n,\n")
    assert server.warnings("predict", name, rows) == ""


def test_one_wild_cell_is_named_and_does_not_decide_lambda(train, fresh):
    model = train("wild-cell.csv")
    assert fresh("wild-cell-new.csv")["log_loss"] == pytest.approx(0.34, abs=0.02)
    assert reasons(model) == ["WILD_CELL"]
    assert "column 'x3', row 3: 99999" in model["warnings"][0]["message"]


@pytest.mark.parametrize("folds", [None, 5])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_wild_cell_leaves_the_other_columns_of_a_regression_alone(client, name, folds, as_matrix):
    draw = np.random.default_rng(0)
    x = draw.normal(size=(400, 4))
    y = x @ [3, 3, 3, 0.5] + draw.normal(size=400)
    x[7, 3] = 5000
    rows = {"x": x} if as_matrix else {f"x{j}": x[:, j] for j in range(4)}
    model = client.train(name, rows | {"y": y}, target="y", folds=folds)
    assert [warning.row for warning in model.warnings] == [8]
    chosen = next(each for each in model.summary.validation.candidates if each.chosen)
    assert chosen.validation_error == pytest.approx(1 + 0.5**2, rel=0.2)


@pytest.mark.parametrize("flags", ["", "--folds 5", "--l1-ratio 0.5"])
def test_repeated_rows_are_held_out_together(train, fresh, flags):
    model = train("repeated.csv", f"--target y {flags}")
    assert 4 < validated(model) < 9
    assert 4 < fresh("repeated-new.csv")["mse"] < 9


def test_rows_that_agree_by_chance_are_not_held_out_together(client, name):
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(draw.integers(0, 2, size=(2000, 5)), columns=list("abcde"))
    rows["y"] = draw.random(2000) < 0.2 + 0.6 * rows.a
    model = client.train(name, rows, target="y")
    chosen = next(each for each in model.summary.validation.candidates if each.chosen)
    assert chosen.validation_error == pytest.approx(
        -0.2 * np.log(0.2) - 0.8 * np.log(0.8), abs=0.03
    )


def test_the_lasso_search_reaches_rare_levels(client, name):
    draw = np.random.default_rng(0)
    level = draw.integers(0, 5000, 60_000)
    rows = pd.DataFrame(draw.normal(size=(60_000, 5)), columns=list("abcde"))
    rows["y"] = rows.sum(axis=1) + draw.normal(size=5000)[level] + draw.normal(size=60_000)
    rows["level"] = pd.Categorical(level)
    client.train(name, rows[:50_000], target="y", l1_ratio=1)
    assert client.evaluate(name, rows[50_000:]).evaluation.regression[0].mse < 1.2


def test_the_figure_of_a_constant_hinge_describes_it(train, fresh):
    model = train("rare-hinge.csv", "--target y --loss hinge --calibrate")
    assert validated(model) == pytest.approx(
        model["summary"]["training_metrics"]["log_loss"], abs=0.01
    )
    assert validated(model) == pytest.approx(fresh("rare-hinge-new.csv")["log_loss"], abs=0.04)
    assert reasons(model) == ["NO_BETTER_THAN_CONSTANT"]


@pytest.mark.parametrize(
    "flags", ["--loss hinge", "--lambda 1e6", "--task regression --lambda 1e6"]
)
def test_any_constant_model_gets_a_warning(train, flags):
    assert reasons(train("rare-hinge.csv", f"--target y {flags}")) == ["NO_BETTER_THAN_CONSTANT"]


def test_weights_change_no_columns_type(train):
    weighted, plain = (
        types(train("survey.csv", f"--target y {flag} w")) for flag in ("--weight", "--drop")
    )
    assert weighted == plain == {"note": "TEXT"}


def test_chinese_sentences_are_text(train, fresh):
    assert types(train("chinese.csv"))["review"] == "TEXT"
    assert fresh("chinese.csv")["accuracy"] > 0.9


@pytest.mark.parametrize(
    "words",
    [
        [
            "とても良い",
            "ひどい",
            "この商品は",
            "配送が",
            "値段も",
            "サービス",
            "今日は",
            "箱の中に",
        ],
        ["ดีมาก", "แย่จัง", "สินค้า", "ราคา", "บริการ", "วันนี้", "กล่อง", "จัดส่ง"],
    ],
    ids=["japanese", "thai"],
)
def test_other_unspaced_sentences_are_text_that_predicts(client, name, words):
    draw = np.random.default_rng(0)
    labels = draw.integers(0, 2, 300)
    texts = ["".join(draw.permutation([words[k], *draw.choice(words[2:], 5)])) for k in labels]
    rows = pd.DataFrame({"review": texts, "y": labels})
    client.train(name, rows[:200], target="y")
    assert client.evaluate(name, rows[200:]).evaluation.classification.accuracy > 0.95


def test_a_code_for_missing_is_named_with_its_flag(server, train, name):
    assert "--missing -200" in server.warnings(
        "train", name, INPUTS / "sentinel.csv", "--target", "y"
    )
    assert reasons(train("sentinel.csv", "--target y --missing -200")) == []


@pytest.mark.parametrize("code", [-999, -99.9, -1, 999, 9999])
def test_other_codes_are_noticed(client, name, code):
    draw = np.random.default_rng(0)
    age = draw.integers(18, 90, 300).astype(float)
    rows = pd.DataFrame(
        {"age": np.where(draw.random(300) < 0.05, code, age), "y": age + draw.normal(size=300)}
    )
    remedies = [
        each.value
        for warning in client.train(name, rows, target="y").warnings
        for each in warning.remedies
    ]
    assert remedies == [str(code)]


def test_air_quality_gets_one_warning_for_its_code(server, name):
    flags = ["--target", "C6H6(GT)", "--drop", "Time"]
    said = server.warnings("train", name, data_file("tabular/AirQualityUCI.csv"), *flags)
    assert said.count("--missing -200") == 1


def test_the_century_can_be_settled_and_is_recalled(server, train, fresh, name):
    assert "--years-from" in server.warnings("train", name, INPUTS / "born.csv", "--target", "y")
    train("born.csv", "--target y --years-from 1930")
    assert fresh("born.csv")["r2"] > 0.99


def test_a_target_named_like_its_label_suggests_no_header(server, name):
    assert "--no-header" in server.warnings(
        "train", name, INPUTS / "no-header.tsv", "--target", "ok"
    )


@pytest.mark.parametrize(("odd", "warned"), [("Oslo.", True), ("Ｏｓｌｏ", True), ("Oslo+", False)])  # noqa: RUF001
def test_near_identical_levels_get_a_warning(client, name, odd, warned):
    rows = pd.DataFrame({"city": ["Oslo", "Rome"] * 20 + [odd], "y": [1.5, 3] * 20 + [1.4]})
    said = [warning.message for warning in client.train(name, rows, target="y").warnings]
    assert any(f"'{odd}'" in message and "look like one" in message for message in said) == warned


@pytest.mark.parametrize(
    "flags", ["", "--folds 5", "--order-by dteday", "--l1-ratio 1", "--lambda 0.01", "--solver sgd"]
)
def test_the_leak_warning_does_not_depend_on_the_fit(train, flags):
    model = train(data_file("tabular/bike_day.csv"), f"--target cnt --drop instant {flags}")
    leaks = [each["columns"] for each in model["warnings"] if each["reason"].endswith("LEAK")]
    assert leaks == [["casual", "registered"]]


def test_a_number_far_outside_its_range_is_counted(server, train, name, tmp_path):
    train("booleans.csv")
    (rows := tmp_path / "rows.csv").write_text("member,x\nTrue,5\nTrue,6000\nTrue,-7000\n")
    assert "column 'x' has 2 cells far outside" in server.warnings("predict", name, rows)


def test_leaving_one_out_of_a_wide_table_has_a_finite_error(train):
    model = train("wide.svm", "--folds loo --lambda 1e-12,1e-8")
    errors = [each["validation_error"] for each in model["summary"]["validation"]["candidates"]]
    assert errors == pytest.approx(
        [2.7868, 2.7868], abs=0.01
    )  # by 25 refits with numpy.linalg.pinv


def test_summaries_name_the_validation_and_the_rule(server, name):
    said = server.cli("train", name, PENGUINS, "--target", "sex", "--group-by", "island")
    assert "folds, grouped by island)" in said
    assert "in the order of year)" in server.cli(
        "train", name, PENGUINS, "--target", "sex", "--order-by", "year"
    )
    assert "male from a probability of 0.3" in server.cli(
        "evaluate", name, PENGUINS, "--threshold", "0.3"
    )
    assert "female:male=4" in server.cli("evaluate", name, PENGUINS, "--cost", "female:male=4")


def test_a_holdout_overrides_the_folds_of_a_resolved_spec(train, tmp_path):
    (spec := tmp_path / "spec.json").write_text(json.dumps(train("boolean-target.csv")["spec"]))
    model = train("boolean-target.csv", f"--spec {spec} --holdout 0.3")
    assert model["summary"]["validation"]["method"] == "VALIDATION_METHOD_HOLDOUT"


def test_an_alias_can_follow_another(server, train, name):
    train("booleans.csv")
    train("booleans.csv", "--target y --no-promote --alias staging")
    server.cli("alias", f"{name}@default", "staging")
    assert json.loads(server.cli("show", name, "--json"))["version"] == "2"


def test_export_and_import_name_the_format(server, train, name, tmp_path):
    train("booleans.csv")
    with pytest.raises(AssertionError, match="to_onnx"):
        server.cli("export", name, tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()
    server.cli("export", name, tmp_path / "m.json", "--json")
    pd.DataFrame().to_pickle(tmp_path / "m.pkl")
    assert "Imported" in server.cli("import", name, tmp_path / "m.json")
    with pytest.raises(AssertionError, match="is a Python pickle"):
        server.cli("import", name, tmp_path / "m.pkl")


CLEAN = {
    "tabular/adult_train.csv": "target",
    "tabular/auto-mpg.csv": "mpg",
    "tabular/bank.csv": "y",
    "tabular/bike_day.csv": "cnt --drop casual,registered",
    "tabular/california_housing.csv": "median_house_value",
    "tabular/concrete.csv": "compressive_strength",
    "tabular/deliveries.csv": "time_to_delivery",
    "tabular/faithful.csv": "eruptions",
    "tabular/geyser.csv": "duration",
    "tabular/hotel_rates.csv": "avg_price_per_room",
    "tabular/hpc.csv": "class",
    "tabular/linnerud.csv": "Weight",
    "tabular/meats.csv": "fat",
    "tabular/mlc_churn.csv": "churn",
    "tabular/penguins.csv": "species",
    "tabular/telco_churn.csv": "Churn",
    "tabular/winequality-white.csv": "quality",
    "glm/car_claims.csv": "Claims --loss poisson --exposure Holders",
    "glm/doctor_visits.csv": "visits",
    "glm/engel.csv": "foodexp",
    "glm/motorcycles.csv": "antskad",
    "glm/petersen.csv": "y",
    "glm/stackloss.csv": "stack.loss",
    "libsvm/a9a": "label",
    "libsvm/heart_scale": "label",
    "text/SMSSpamCollection.tsv": "label --columns label,text",
}
DOUBTS = {
    "TARGET_LEAK",
    "MISSING_CODE",
    "WILD_CELL",
    "SIMILAR_LEVELS",
    "HEADER_IS_DATA",
    "NO_BETTER_THAN_CONSTANT",
}


@pytest.mark.parametrize("file", CLEAN)
def test_a_clean_table_gets_no_false_warning(server, name, file):
    target, *flags = CLEAN[file].split()
    said = server.run("train", name, data_file(file), "--target", target, *flags, "--json")
    model = json.loads(said.stdout)["model"]
    assert not DOUBTS.intersection(reasons(model)), said.stderr
    assert said.stderr.count("warning:") == len(reasons(model)), said.stderr
    assert "far outside" not in server.warnings(
        "predict", name, data_file(file), *(flags if "--columns" in flags else [])
    )
