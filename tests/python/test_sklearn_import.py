"""import_sklearn gives scikit-learn's answers, or refuses."""

import io
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import feature_selection as fs
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import NMF, PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import linserve
from harness import PENGUINS, Server

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBERS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]
RANDOM = np.random.default_rng(1)
# With one decimal, many cells lie exactly on a quantile.
X = pd.DataFrame(RANDOM.uniform(1, 5, (300, 3)).round(1), columns=["a", "b", "c"])
Y = X.a * X.b + RANDOM.random(300)
NEW = pd.concat([X, X * 3, X / 7], ignore_index=True)
LOG = pre.FunctionTransformer(np.log)


def assert_same(client: linserve.Client, name: str, fitted: Any, rows: Any) -> None:
    model = client.import_sklearn(name, fitted)
    if not model.schema.classes:
        expected = fitted.predict(rows)
        np.testing.assert_allclose(client.predict(model, rows), expected, rtol=1e-9, atol=1e-9)
        return
    assert client.predict(model, rows).tolist() == fitted.predict(rows).tolist()
    assert model.schema.has_probabilities == hasattr(fitted, "predict_proba")
    if model.schema.has_probabilities:
        expected = fitted.predict_proba(rows)
        np.testing.assert_allclose(client.predict_proba(model, rows), expected, rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (lm.LogisticRegression(), "species"),
        (lm.LogisticRegression(solver="liblinear"), "heavy"),
        (lm.LogisticRegressionCV(Cs=2, cv=2), "year"),
        (lm.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0), "species"),
        (lm.RidgeClassifier(), "species"),
        (lm.Perceptron(), "heavy"),
        (LinearSVC(), "species"),
        (LinearDiscriminantAnalysis(), "species"),
        (lm.Ridge(fit_intercept=False), "mass"),
        (lm.Ridge(), ["mass", "year"]),
        (lm.Lasso(), "mass"),
        (lm.HuberRegressor(), "mass"),
        (lm.PoissonRegressor(), "mass"),
        (lm.GammaRegressor(), "mass"),
        (lm.TweedieRegressor(power=1.5), "mass"),
        (lm.TweedieRegressor(), "mass"),
    ],
    ids=str,
)
def test_estimators_predict_the_same_alone_and_in_a_pipeline(
    client: linserve.Client, name: str, penguins: pd.DataFrame, estimator: Any, target: Any
) -> None:
    mass = penguins.body_mass_g.fillna(4000)
    y = penguins.assign(mass=mass / 1000, heavy=mass > 4000)[target]
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler()), NUMBERS),
        (pre.OneHotEncoder(handle_unknown="ignore"), ["island", "sex"]),
        sparse_threshold=0,
    )
    rows = penguins.assign(island=penguins.island.replace("Dream", "Atlantis"))
    assert_same(client, name, make_pipeline(steps, estimator).fit(penguins, y), rows)
    matrix = pre.scale(penguins[NUMBERS].fillna(40))
    assert_same(client, name, estimator.fit(matrix, y), matrix)


@pytest.mark.parametrize(
    "numbers",
    [
        make_pipeline(pre.MinMaxScaler((-1, 3)), SimpleImputer(strategy="median")),
        make_pipeline(SimpleImputer(strategy="constant"), pre.RobustScaler(), pre.MaxAbsScaler()),
        make_pipeline(pre.StandardScaler(with_mean=False), "passthrough", SimpleImputer()),
    ],
    ids=range(3),
)
@pytest.mark.parametrize(
    "levels",
    [
        pre.OneHotEncoder(drop="first", handle_unknown="ignore"),
        pre.OneHotEncoder(min_frequency=60, handle_unknown="infrequent_if_exist"),
        pre.OneHotEncoder(max_categories=2, drop="if_binary", handle_unknown="infrequent_if_exist"),
        make_pipeline(
            SimpleImputer(strategy="most_frequent"),
            pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            pre.StandardScaler(),
        ),
    ],
    ids=range(4),
)
def test_steps_are_followed_through_missing_and_unseen_cells(
    client: linserve.Client, name: str, penguins: pd.DataFrame, numbers: Any, levels: Any
) -> None:
    frame = penguins.assign(offset=1e9 + np.arange(len(penguins)), half=penguins.year / 2)
    frame = frame.astype({"island": object, "sex": object}).drop(columns="species")
    steps = make_column_transformer(
        (numbers, make_column_selector("_mm")),
        (levels, ["island", "sex"]),
        (levels, ["half"]),
        (pre.StandardScaler(), ["offset"]),
        ("drop", ["body_mass_g"]),
        remainder="passthrough",
    )
    fitted = make_pipeline(steps, lm.Ridge()).fit(frame, penguins.body_mass_g.fillna(0))
    rows = frame.copy()
    rows.loc[::3, "island"], rows.loc[::7, "island"], rows.loc[::5, "half"] = "New", np.nan, 0.25
    assert_same(client, name, fitted, rows)


def test_pipelines_of_matrices(client: linserve.Client, name: str) -> None:
    x = np.random.default_rng(0).integers(0, 3, size=(50, 4)).astype(float)
    y = x @ [1, 2, 3, 4] + 100
    sparse = scipy.sparse.csr_matrix(x)
    assert_same(client, name, make_pipeline(pre.MaxAbsScaler(), lm.Ridge()).fit(sparse, y), sparse)
    steps = make_column_transformer((pre.OneHotEncoder(drop="first"), [2]), ("passthrough", [3, 0]))
    assert_same(client, name, make_pipeline(steps, lm.Ridge()).fit(x, y), x)
    with pytest.raises(linserve.InvalidArgumentError, match="never saw"):  # as the encoder does
        client.predict(name, x + 5)
    x[::4, 1] = np.nan
    fitted = make_pipeline(SimpleImputer(), pre.StandardScaler(), lm.LinearRegression()).fit(x, y)
    assert_same(client, name, fitted, x)
    client.import_sklearn(name, fitted, target="y")
    assert client.evaluate(name, {"features": x, "y": y}).evaluation.regression[0].r2 > 0.9


def label(value: Any) -> str:
    return "-".join(map(label, value)) if isinstance(value, list) else type(value).__name__


@pytest.mark.parametrize(
    "steps",
    [
        [pre.PolynomialFeatures(3)],
        [pre.StandardScaler(), pre.PolynomialFeatures((2, 3), interaction_only=True)],
        [pre.PolynomialFeatures(), pre.StandardScaler(), fs.SelectKBest(fs.f_regression, k=3)],
        [pre.SplineTransformer()],
        [pre.SplineTransformer(degree=1), pre.StandardScaler()],
        [pre.StandardScaler(), pre.SplineTransformer(7, 2, knots="quantile", include_bias=False)],
        [LOG, pre.SplineTransformer(degree=4)],
        [pre.KBinsDiscretizer()],
        [pre.StandardScaler(), pre.KBinsDiscretizer(9, encode="ordinal")],
        [LOG, pre.MinMaxScaler(), pre.KBinsDiscretizer(17)],
        [pre.KBinsDiscretizer(3), pre.PolynomialFeatures(2)],
        [pre.RobustScaler(), pre.Binarizer()],
        [LOG],
        [pre.MaxAbsScaler(), pre.FunctionTransformer(np.log10), pre.PolynomialFeatures()],
        [pre.MinMaxScaler(), pre.FunctionTransformer(np.square)],
        [pre.MinMaxScaler((-1, 2), clip=True)],
        [fs.SelectKBest(fs.f_regression, k=2)],
        [fs.SelectFromModel(lm.Lasso(0.1))],
        [pre.StandardScaler(), PCA(2, whiten=True)],
        [TruncatedSVD(2)],
        [make_union(PCA(1), LOG, pre.KBinsDiscretizer(encode="onehot-dense"))],
    ],
    ids=label,
)
def test_steps_that_the_maps_express(client: linserve.Client, name: str, steps: Any) -> None:
    assert_same(client, name, make_pipeline(*steps, lm.Ridge()).fit(X, Y), NEW)
    gaps = NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.1).to_numpy()
    filled = make_pipeline(SimpleImputer(strategy="median"), *steps, lm.LogisticRegression())
    assert_same(client, name, filled.fit(gaps[: len(X)], Y > 8), gaps)


@pytest.mark.parametrize("degree", [1, 3])
def test_splines_whose_knots_repeat(client: linserve.Client, name: str, degree: int) -> None:
    fitted = make_pipeline(pre.SplineTransformer(9, degree, knots="quantile"), lm.Ridge())
    assert_same(client, name, fitted.fit(X // 1, Y), pd.concat([NEW, X // 1]))


@pytest.mark.parametrize("encode", ["onehot", "ordinal"])
def test_bins_in_single_precision(client: linserve.Client, name: str, encode: str) -> None:
    x, bins = X.astype(np.float32), pre.KBinsDiscretizer(encode=encode)
    fitted = make_pipeline(bins, lm.Ridge()).fit(x, Y)
    client.import_sklearn(name, fitted)
    np.testing.assert_allclose(client.predict(name, x), fitted.predict(x), atol=1e-5)
    with pytest.raises(linserve.InvalidArgumentError, match="computed in float32"):
        client.import_sklearn(name, make_pipeline(pre.StandardScaler(), bins, lm.Ridge()).fit(x, Y))


def test_a_fit_in_single_precision_passes_the_proof(client: linserve.Client, name: str) -> None:
    fitted = make_pipeline(PCA(2, whiten=True, svd_solver="full"), lm.Ridge()).fit(
        (X + 1e4).astype(np.float32), Y
    )
    client.import_sklearn(name, fitted)
    np.testing.assert_allclose(client.predict(name, X + 1e4), fitted.predict(X + 1e4), atol=1e-5)


def test_splines_of_numbers_on_both_sides_of_zero(client: linserve.Client, name: str) -> None:
    fitted = make_pipeline(pre.SplineTransformer(), lm.Ridge()).fit(X - 2.2, Y)
    assert_same(client, name, fitted, NEW - 2.2)


@pytest.mark.parametrize(
    ("fitted", "y"),
    [
        (GridSearchCV(lm.Ridge(), {"alpha": [1, 2]}), Y),
        (RandomizedSearchCV(lm.LogisticRegression(), {"C": [1, 2]}, n_iter=2), Y // 8),
        (make_pipeline(LOG, GridSearchCV(make_pipeline(PCA(), lm.Ridge()), {})), Y),
        (TransformedTargetRegressor(lm.Ridge(), func=np.log, inverse_func=np.exp), Y),
        (TransformedTargetRegressor(lm.Ridge(), func=np.log2, inverse_func=np.exp2), X[["a", "b"]]),
        (
            TransformedTargetRegressor(
                make_pipeline(LOG, lm.Ridge()), transformer=pre.MinMaxScaler()
            ),
            Y,
        ),
        (lm.RANSACRegressor(random_state=0), Y),
        (fs.RFE(lm.LogisticRegression(), n_features_to_select=2), Y > 8),
        (OneVsRestClassifier(lm.LogisticRegression()), Y // 8),
        (MultiOutputRegressor(lm.PoissonRegressor()), X[["a", "b"]]),
        (lm.LogisticRegression(solver="newton-cholesky"), Y // 8),
        (lm.QuantileRegressor(quantile=0.9, alpha=0, solver="highs"), Y),
    ],
    ids=label,
)
def test_searches_and_other_wrappers(
    client: linserve.Client, name: str, fitted: Any, y: Any
) -> None:
    assert_same(client, name, fitted.fit(X, y), NEW)
    assert_same(client, name, fitted.fit(X.to_numpy(), y), NEW.to_numpy())


ENCODERS = [
    pre.OneHotEncoder(),
    pre.OneHotEncoder(handle_unknown="ignore"),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=7),
    pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-2, encoded_missing_value=9
    ),
    *([pre.TargetEncoder(target_type="continuous")] if hasattr(pre, "TargetEncoder") else []),
]


def assert_same_or_both_refuse(client: linserve.Client, model: Any, fitted: Any, row: Any) -> None:
    try:
        expected = fitted.predict(row)
    except (ValueError, TypeError):
        with pytest.raises(linserve.InvalidArgumentError):
            client.predict(model, row)
    else:
        np.testing.assert_allclose(
            client.predict(model, row), expected, rtol=1e-9, err_msg=str(row)
        )


@pytest.mark.parametrize("encoder", ENCODERS, ids=range(len(ENCODERS)))
@pytest.mark.parametrize(
    ("gaps", "imputed"),
    [
        *product([[], [np.nan], [None], [np.nan, None], ["?", ""]], ["nothing", np.nan]),
        ([None], None),
    ],
    ids=str,
)
def test_a_level_is_the_very_cell(
    client: linserve.Client, name: str, encoder: Any, gaps: Any, imputed: Any
) -> None:
    cells = ["red"] * 9 + ["blue"] * 8 + ["2"] * 2 + gaps * 3
    imputer = SimpleImputer(missing_values=imputed, strategy="constant", fill_value="blue")
    fitted = make_pipeline(*[imputer] * (imputed != "nothing"), encoder, lm.Ridge())
    fitted.fit(pd.DataFrame({"colour": cells}, dtype=object), np.arange(len(cells)) ** 1.5)
    model = client.import_sklearn(name, fitted)
    for cell in ["red", "RED", " red", "2.0", "?", "NA", "null", "", "green", None, np.nan]:
        assert_same_or_both_refuse(
            client, model, fitted, pd.DataFrame({"colour": [cell]}, dtype=object)
        )


def test_each_column_refuses_what_its_own_steps_refuse(client: linserve.Client, name: str) -> None:
    frame = X.assign(open=X.a // 2, closed=(X.b // 2).astype(int), flag=X.c > 3, d=X.a + X.c)
    frame.loc[::9, ["a", "d"]] = np.nan
    steps = make_column_transformer(
        (SimpleImputer(), ["a"]),
        (pre.StandardScaler(), ["b"]),
        (LOG, ["c"]),
        (MissingIndicator(), ["d"]),
        (pre.OneHotEncoder(handle_unknown="ignore"), ["open"]),
        (pre.OneHotEncoder(), ["closed", "flag"]),
    )
    fitted = make_pipeline(steps, lm.Ridge()).fit(frame, Y)
    model = client.import_sklearn(name, fitted)
    assert_same(client, name, fitted, frame)
    for column in frame:
        for cell in (np.nan, -7):
            assert_same_or_both_refuse(client, model, fitted, frame[1:2].assign(**{column: cell}))
    with pytest.raises(linserve.InvalidArgumentError, match="'b', row 2: a value is missing"):
        client.predict(model, frame[:2].assign(b=[1, np.nan]))


def test_files_are_read_as_pandas_reads_them(
    server: Server, client: linserve.Client, name: str, penguins: pd.DataFrame
) -> None:
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder())
    steps = make_column_transformer((SimpleImputer(), NUMBERS), (levels, ["island", "sex"]))
    fitted = make_pipeline(steps, lm.Ridge()).fit(penguins, penguins.year - 2000)
    client.import_sklearn(name, fitted)
    printed = pd.read_csv(io.StringIO(server.cli("predict", name, PENGUINS)))
    for predictions in (printed.prediction, client.predict(name, PENGUINS)):
        np.testing.assert_allclose(predictions, fitted.predict(penguins), rtol=1e-9)


@pytest.mark.parametrize("unit", ["ns", "us", "s"])
def test_times_and_durations_count_in_their_own_unit(
    client: linserve.Client, name: str, unit: str
) -> None:
    took = pd.to_timedelta((X.a * 1000).round(), "s")
    frame = X.assign(
        took=took.to_numpy().astype(f"m8[{unit}]"), end=pd.Timestamp("2024") + took * X.b
    )
    steps = make_column_transformer(*((pre.StandardScaler(), [c]) for c in ("took", "end", "c")))
    fitted = make_pipeline(steps, lm.Ridge()).fit(frame, Y)
    assert_same(client, name, fitted, frame)
    with pytest.raises(linserve.InvalidArgumentError, match="'took' has a missing time"):
        client.predict(name, frame.assign(took=frame.took.shift()))


def test_a_name_that_moves_between_imported_and_trained_versions(
    client: linserve.Client, name: str
) -> None:
    frame = pd.DataFrame({"took": pd.to_timedelta((X.a * 1000).round(), "s").astype("m8[ns]")})
    fitted = make_pipeline(pre.StandardScaler(), lm.LinearRegression()).fit(frame, Y)
    imported = client.import_sklearn(name, fitted, target="y")
    trained = client.train(name, frame.assign(y=Y), target="y", lambda_=0)
    for version in (imported, trained, imported):
        client.set_alias(version, "default")
        np.testing.assert_allclose(client.predict(name, frame), fitted.predict(frame), rtol=1e-9)
    with pytest.raises(linserve.InvalidArgumentError, match=r"'took'.* reads differently"):
        client.compare(imported, trained, frame.assign(y=Y))


@pytest.mark.parametrize(
    "step",
    [
        "passthrough",
        pre.PolynomialFeatures(),
        fs.SelectKBest(fs.f_regression, k=2),
        make_column_transformer((pre.MaxAbsScaler(), [0, 1])),
    ],
    ids=label,
)
def test_a_matrix_must_have_the_same_width(client: linserve.Client, name: str, step: Any) -> None:
    x = X.to_numpy()
    fitted = make_pipeline(step, lm.Ridge()).fit(pd.DataFrame(x), Y)
    numbered = pd.DataFrame(x, index=range(7, 307), columns=[2, 0, 1])
    for rows in (x, numbered, scipy.sparse.csr_matrix(x)):
        assert_same(client, name, fitted, rows)
    assert client.predict(name, numbered).index.equals(numbered.index)
    for wrong in (x[:, :2], np.c_[x[:, :1], x], np.c_[x, 0 * Y]):
        for form in (np.asarray, pd.DataFrame, scipy.sparse.csr_matrix):
            with pytest.raises(linserve.InvalidArgumentError, match=r"(on|needs) 3$"):
                client.predict(name, form(wrong))


def test_a_wide_sparse_matrix_stays_sparse(client: linserve.Client, name: str) -> None:
    x = scipy.sparse.random(100, 20_000, 0.01, "csr", random_state=0)
    fitted = make_pipeline(fs.SelectKBest(fs.chi2, k=5000), lm.LogisticRegression())
    assert_same(client, name, fitted.fit(x, Y[:100] > 8), x)
    assert client.get_model(name).schema.inputs[0].sparse


class Doubled(lm.Ridge):  # type: ignore[misc]
    def predict(self, x: Any) -> Any:
        return 2 * super().predict(x)


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([NMF(1), lm.Ridge()], "NMF"),
        ([make_column_transformer((pre.Normalizer(), [0])), lm.Ridge()], "Normalizer"),
        ([pre.FunctionTransformer(np.log1p), lm.Ridge()], r"FunctionTransformer\(log1p\)"),
        ([pre.MinMaxScaler((1, 2)), LOG, lm.Ridge()], "shifted"),
        ([pre.SplineTransformer(extrapolation="linear"), lm.Ridge()], "extrapolation='linear'"),
        ([PCA(1), pre.KBinsDiscretizer(2), lm.Ridge()], "KBinsDiscretizer takes"),
        (
            [
                make_column_transformer((pre.OneHotEncoder(), [0]), remainder="passthrough"),
                pre.PolynomialFeatures(),
                lm.Ridge(),
            ],
            "PolynomialFeatures multiplies a number by a level",
        ),
        ([SimpleImputer(missing_values=-1), lm.Ridge()], "missing_values=-1"),
        ([pre.StandardScaler(), pre.OneHotEncoder(), lm.Ridge()], "after a scaler"),
        ([TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1)], "log1p"),
        ([GridSearchCV(lm.Ridge(), {}, cv=2, refit=False)], "no best_estimator_"),
        ([DecisionTreeRegressor()], "DecisionTreeRegressor"),
        ([Doubled()], "Doubled"),
        ([lm.SGDClassifier(loss="modified_huber")], "modified_huber"),
    ],
)
def test_other_steps_are_refused_by_name(client: linserve.Client, steps: Any, named: str) -> None:
    fitted = make_pipeline(*steps).fit(np.arange(1.0, 9).reshape(4, 2), [0, 1, 0, 1])
    with pytest.raises(linserve.InvalidArgumentError, match=named):
        client.import_sklearn("refused", fitted)
    with pytest.raises(linserve.InvalidArgumentError, match="not fitted"):
        client.import_sklearn("refused", lm.Ridge())


@pytest.mark.parametrize(
    ("method", "fault", "message"),
    [
        ("predict_proba", lambda rows, p: p**2, "ordinary cells, the probability is"),
        ("predict", lambda rows, labels: ~labels, "the label is"),
        ("decision_function", lambda rows, z: z + (rows.level == "L77") / 1e3, "the score is"),
        ("decision_function", lambda rows, z: z + rows.a.isna(), "missing cells"),
        ("decision_function", lambda rows, z: z + ~rows.level.str.match("L", na=True), "unseen"),
        ("decision_function", lambda rows, z: z + (rows.b > 100), "beyond the range"),
        ("decision_function", lambda rows, z: z + rows.a.astype(int) * 0, "scikit-learn refuses"),
    ],
)
def test_a_difference_is_refused_and_leaves_nothing(
    tmp_path: Path, method: str, fault: Any, message: str
) -> None:
    """Each fault stands for a release of scikit-learn that predicts in a way of its own."""
    frame = X.assign(level=[f"L{i % 100}" for i in range(len(X))])
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), pre.StandardScaler()), ["a", "b"]),
        (pre.OneHotEncoder(handle_unknown="ignore"), ["level"]),
    )
    fitted = make_pipeline(steps, lm.LogisticRegression()).fit(frame, Y > 8)
    with Server(tmp_path) as server, linserve.Client(server.address) as client:
        client.import_sklearn("m", fitted)
        sound = getattr(fitted, method)
        setattr(fitted, method, lambda rows: fault(rows, sound(rows)))
        with pytest.raises(linserve.InvalidArgumentError, match=message):
            client.import_sklearn("m", fitted, alias="staging")
        assert [(model.name, model.version) for model in client.list_models()] == [("m", 1)]
        assert list(client.list_aliases("m")) == ["default"]


def test_what_the_steps_hide_is_found_by_the_probes(client: linserve.Client) -> None:
    wrong_inverse = TransformedTargetRegressor(func=np.log, inverse_func=np.expm1)
    with pytest.raises(linserve.InvalidArgumentError, match="the prediction is"):
        client.import_sklearn("refused", wrong_inverse.fit(X, Y))
    # The logarithm of a negative number is NaN, which this imputer fills and linserve refuses.
    with pytest.raises(linserve.InvalidArgumentError, match=r"only scikit-learn .* with -1\.0"):
        client.import_sklearn("refused", make_pipeline(LOG, SimpleImputer(), lm.Ridge()).fit(X, Y))
