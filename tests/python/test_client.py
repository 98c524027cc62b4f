"""Training, predicting and the registry, against the real server and the command line."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from google.protobuf import json_format

import linserve
from harness import BIN, PENGUINS, Server, run
from linserve import messages
from linserve._options import SpecOptions


def test_results_have_the_class_names_and_the_callers_index(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    model = client.train(name, penguins, target="species")
    rows = penguins.iloc[[300, 0, 160]].set_axis(["c", "a", "a"])
    probabilities = client.predict_proba(name, rows)
    assert probabilities.columns.tolist() == ["Adelie", "Chinstrap", "Gentoo"]
    assert probabilities.index.equals(rows.index)
    assert probabilities.attrs == {"name": name, "version": model.version}
    assert probabilities.idxmax(axis=1).tolist() == rows["species"].tolist()
    pd.testing.assert_series_equal(pd.Series(client.predict(name, rows)), rows.species)

    assert client.predict_proba(name, rows.iloc[:0]).shape == (0, 3)
    assert client.predict(name, rows.iloc[:0]).shape == (0,)
    assert client.predict_table(name, rows.iloc[:0], top=2, contributions=True).empty
    with pytest.raises(linserve.InvalidArgumentError, match="Did you mean 'sexe'"):
        client.predict(name, rows.rename(columns={"sex": "sexe"}))


@pytest.mark.parametrize(
    "labels", [[False, True], ["false", "true"], [-1, 1], [0.5, 2.5], ["01", "1"], [3, 2**60 + 1]]
)
def test_labels_come_back_in_their_own_type(
    client: linserve.Client, name: str, labels: list[Any]
) -> None:
    x, y = np.arange(20.0)[:, None], np.repeat(labels, 10)
    weights = {labels[0]: 1.01}
    client.train(name, x, y, task="classification", positive=labels[0], class_weight=weights)
    assert repr(client.predict(name, x).tolist()) == repr(y.tolist())
    assert repr(client.predict_proba(name, x).columns.tolist()) == repr(labels)
    assert set(client.predict(name, x, threshold=0)) == {labels[0]}


OPTIONS: list[tuple[str, dict[str, Any]]] = [
    (
        "--target species --drop year --categorical body_mass_g --refuse-unseen --missing 181"
        " --lambda 0.1,1 --l1-ratio 0.5 --folds 3 --seed 4 --class-weight balanced"
        " --multiclass one-vs-all --cost Adelie:Gentoo=5 --tolerance 1e-4",
        {
            "target": "species",
            "drop": "year",
            "categorical": "body_mass_g",
            "refuse_unseen": True,
            "missing": 181,
            "lambda_": np.array([0.1, 1]),
            "l1_ratio": 0.5,
            "folds": 3,
            "seed": 4,
            "class_weight": "balanced",
            "multiclass": "one-vs-all",
            "cost": {("Adelie", "Gentoo"): 5},
            "tolerance": 1e-4,
        },
    ),
    (
        "--target sex --loss squared-hinge --calibrate --positive female --threshold 0.3"
        " --class-weight male=2 --weight year --gaussian 3 --lambda 0.1 --holdout 0.3"
        " --text island --ngrams 2 --stem english --term-weighting counts",
        {
            "target": "sex",
            "loss": "squared-hinge",
            "calibrate": True,
            "positive": "female",
            "threshold": 0.3,
            "class_weight": {"male": 2},
            "weight": "year",
            "gaussian": 3,
            "lambda_": 0.1,
            "holdout": 0.3,
            "text": ["island"],
            "ngrams": 2,
            "stem": "english",
            "term_weighting": "counts",
        },
    ),
    (
        "--target body_mass_g,flipper_length_mm --task regression --poly 1,2 --number year"
        " --derive shape=bill_length_mm/bill_depth_mm --derive size=log(shape) --drop bill_depth_mm"
        " --no-intercept --no-standardize --group-by island --folds 3 --lambda auto",
        {
            "target": ["body_mass_g", "flipper_length_mm"],
            "task": "regression",
            "poly": range(1, 3),
            "number": "year",
            "derive": {"shape": "bill_length_mm / bill_depth_mm", "size": "log(shape)"},
            "drop": ["bill_depth_mm"],
            "no_intercept": True,
            "no_standardize": True,
            "group_by": "island",
            "folds": 3,
            "lambda_": "auto",
        },
    ),
    (
        "--target sex --solver sgd --learning-rate 0.1 --batch-size 8 --max-iterations 5"
        " --lambda 1 --order-by body_mass_g",
        {
            "target": "sex",
            "solver": "sgd",
            "learning_rate": 0.1,
            "batch_size": 8,
            "max_iterations": 5,
            "lambda_": 1,
            "order_by": "body_mass_g",
        },
    ),
]


@pytest.mark.parametrize(("flags", "options"), OPTIONS, ids=range(len(OPTIONS)))
def test_options_give_the_model_that_the_flags_give(
    server: Server, client: linserve.Client, name: str, flags: str, options: dict[str, Any]
) -> None:
    server.cli("train", name, PENGUINS, *flags.split())
    expected = client.get_model(name)
    expected.spec.inputs.ClearField("decimal_mark")
    model = client.train(name, pd.read_csv(PENGUINS), **options)
    assert model.spec == expected.spec
    assert model.summary.objective == pytest.approx(expected.summary.objective)


def test_every_option_is_a_flag() -> None:
    usage = run(BIN / "linserve", "train", "--help").split()
    for option in SpecOptions.__annotations__:
        assert f"--{option.strip('_').replace('_', '-')}" in usage


def test_other_options_override_a_spec(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    spec = {"targets": ["sex"], "penalty": {"lambdas": [5], "l1_ratio": 0.25}}
    first = client.train(name, penguins, lambda_=0.01, spec=spec)
    assert (first.summary.lambda_, first.spec.penalty.l1_ratio) == (0.01, 0.25)
    assert client.train(name, penguins, spec=first.spec).spec == first.spec
    assert pickle.loads(pickle.dumps(first)) == first


@pytest.mark.parametrize(
    ("options", "error", "complaint"),
    [
        ({"lambda": 1}, TypeError, "Did you mean 'lambda_'"),
        ({"loss": "log"}, ValueError, "loss='log': the choices are 'squared', 'logistic'"),
        ({"folds": -1}, ValueError, "folds=-1"),
        ({"lambda_": "big"}, ValueError, "lambda_='big'"),
        ({"cost": {"ab": 1}}, ValueError, "a pair of labels"),
        ({"derive": {"a": "year"}}, ValueError, "is not A-B"),
        ({"spec": {"target": "x"}}, ValueError, 'no field named "target"'),
        ({"target": "specie"}, ValueError, "Did you mean 'species'"),
        ({"target": None}, ValueError, "name the column to predict"),
        ({"vectors": "glove.txt"}, ValueError, "vectors must be a frame"),
    ],
)
def test_bad_options_are_refused_by_name(
    client: linserve.Client, penguins: pd.DataFrame, options: Any, error: Any, complaint: str
) -> None:
    with pytest.raises(error, match=complaint):
        client.train("refused", penguins, **{"target": "species", **options})


@pytest.mark.parametrize(
    ("training", "flags", "options"),
    [
        (
            {"target": "species"},
            "--scores --contributions",
            {"scores": True, "contributions": True},
        ),
        ({"target": "sex"}, "--top 5 --distances", {"top": 5, "distances": True}),
        ({"target": "species", "loss": "hinge"}, "--top 2", {"top": 2}),
        ({"target": ["year", "body_mass_g"], "lambda_": 0}, "--interval 0.9", {"interval": 0.9}),
    ],
)
def test_predict_table_is_what_the_command_line_prints(
    server: Server, client: linserve.Client, name: str, training: Any, flags: str, options: Any
) -> None:
    penguins = pd.read_csv(PENGUINS)
    client.train(name, penguins, **{"lambda_": 0.1, **training})
    printed = pd.read_csv(io.StringIO(server.cli("predict", name, PENGUINS, *flags.split())))
    pd.testing.assert_frame_equal(client.predict_table(name, penguins, **options), printed)


def test_evaluate_is_what_the_command_line_prints(
    server: Server, client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    client.train(name, penguins, target="sex", drop="year", lambda_=0.1)
    flags = ["--json", "--curves", "--weight", "year", "--threshold", "0.2"]
    printed = json_format.Parse(
        server.cli("evaluate", name, PENGUINS, *flags), messages.EvaluateResponse()
    )
    for weight in ("year", penguins["year"].to_numpy()):
        response = client.evaluate(name, penguins, weight=weight, threshold=0.2, curves=True)
        assert response.evaluation == printed.evaluation


def test_word_vectors_let_unseen_words_count(client: linserve.Client, name: str) -> None:
    vectors = {"good": [1, 0], "fine": [0.9, 0.1], "bad": [0, 1], "poor": [0.1, 0.9]}
    rows = {"note": ["good", "bad"] * 5, "mood": ["up", "down"] * 5}
    for table in (vectors, pd.DataFrame(vectors).T):
        client.train(name, rows, target="mood", text="note", vectors=table, lambda_=0.01)
        assert client.predict(name, {"note": ["poor", "fine"]}).tolist() == ["down", "up"]


def test_warnings_have_reasons_and_point_at_the_caller(
    client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    client.train(name, penguins, target="species", lambda_=0.1)
    with pytest.warns(linserve.ModelWarning, match="Atlantis") as caught:
        client.predict(name, penguins.head(1).assign(island="Atlantis"))
    warning = caught[0].message
    assert isinstance(warning, linserve.ModelWarning)
    assert (warning.reason, warning.columns) == ("UNSEEN_LEVEL", ("island",))
    assert caught[0].filename == __file__


def test_the_registry(client: linserve.Client, name: str, tmp_path: Path) -> None:
    x = {"x": [0, 1, 2]}
    client.train(name, x, [2.5, 3.5, 4.5], lambda_=0, tag={"by": "test"})
    client.train(name, x, [5.5, 6.5, 7.5], lambda_=0, no_promote=True, alias="next")
    assert {alias: to.version for alias, to in client.list_aliases(name).items()} == {
        "default": 1,
        "next": 2,
    }
    with pytest.raises(linserve.InvalidArgumentError, match="it is a regression"):
        client.predict_proba(name, x)

    with pytest.raises(linserve.AbortedError):
        client.set_alias(name, "default", 2, expect=0)
    client.set_alias(name, "default", 1, candidate=2, share=0.5, expect=1)
    answers = [client.predict(name, x) for _ in range(40)]
    assert {(a.attrs["version"], round(a.to_numpy()[0], 6)) for a in answers} == {
        (1, 2.5),
        (2, 5.5),
    }
    assert len({client.predict(name, x, routing_key="k").attrs["version"] for _ in range(10)}) == 1
    assert client.rollback_alias(name).target.candidate_version == 0
    assert client.list_alias_moves(name, "default")[0].cause == messages.MOVE_CAUSE_ROLLBACK

    client.export_model(name, tmp_path / "file")
    with pytest.raises(linserve.NotFoundError):
        client.export_model(f"{name}@9", tmp_path / "file")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    copy = client.import_model(name, tmp_path / "file", no_promote=True, alias="copy")
    assert (copy.version, dict(copy.tags), list(copy.aliases)) == (3, {"by": "test"}, ["copy"])
    client.export_model(name, tmp_path / "file", json=True)
    assert "x" in json.dumps(json.loads((tmp_path / "file").read_text()))

    with pytest.raises(linserve.FailedPreconditionError):
        client.delete_model(f"{name}@2")
    assert client.delete_alias(name, "next").previous.version == 2
    assert client.delete_model(f"{name}@2") == [2]
    assert [listing.version for listing in client.list_models(name)] == [1, 3]
    assert client.delete_model(name, all_versions=True) == [1, 3]


def test_coefficients_come_whole_over_several_pages(client: linserve.Client, name: str) -> None:
    x = np.random.default_rng(0).normal(size=(3, 120_000))
    client.train(name, x, [1.5, 2.5, 4], lambda_=1)
    weights = client.coefficients(name).coefficient.to_numpy()
    np.testing.assert_allclose(weights[0] + x @ weights[1:], client.predict(name, x))
