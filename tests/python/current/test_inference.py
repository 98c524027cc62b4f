"""Estimates, errors and tests, against statsmodels."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.stats import t, ttest_ind

import linserve
from glm_data import policies, read
from harness import PENGUINS

LOG = sm.families.links.Log()
CLASSICAL = {"lambda_": 0, "errors": "classical"}
VISITS = ["visits", "health", "chronic", "gender", "school", "insurance"]


def our_name(name):
    return "(intercept)" if name == "Intercept" else re.sub(r"\[T\.(.*)\]", r"=\1", name)


def formula(rows, target, *others):
    return f"{target} ~ " + " + ".join(c for c in rows if c != target and c not in others)


def fit_by_newton(model):
    """Reweighting alone cycles on the motorcycles. Its one last step gives the usual errors."""
    start = np.eye(len(model.exog_names))[0] * np.log(model.endog.mean())
    near = model.fit(start, method="bfgs", max_start_irls=0, maxiter=500, scale=1.0).params
    best = model.fit(near, method="newton", max_start_irls=0, tol=1e-12, scale=1.0).params
    return model.fit(best, maxiter=1, use_t=True)


def assert_matches(client, estimates, errors, output=None):
    ours = client.inference("m")
    ours = (ours[ours.output == output] if output else ours).set_index("feature")
    names = [our_name(name) for name in estimates.index]
    assert sorted(ours.index) == sorted(names)
    np.testing.assert_allclose(ours.estimate[names], estimates, rtol=1e-6)
    np.testing.assert_allclose(ours.std_error[names], errors, rtol=1e-6)
    return ours.loc[names]


def assert_same_fit(client, theirs, *statistics):
    ours = assert_matches(client, theirs.params, theirs.bse)
    np.testing.assert_allclose(ours.statistic, theirs.tvalues, rtol=1e-5)
    np.testing.assert_allclose(ours.p_value, theirs.pvalues, rtol=1e-4, atol=1e-30)
    np.testing.assert_allclose(ours[["lower", "upper"]], theirs.conf_int(), rtol=1e-5, atol=1e-8)
    names = {"log_likelihood": "llf", "dispersion": "scale", "adjusted_r2": "rsquared_adj"}
    fit = client.fit_statistics("m").iloc[0]
    for name in statistics:
        assert fit[name] == pytest.approx(getattr(theirs, names.get(name, name)), rel=1e-6), name
    return ours


@pytest.mark.parametrize("errors", ["classical", "hc0", "hc1", "hc3"])
def test_least_squares_with_each_kind_of_errors(client, errors):
    rows = read("doctor_visits")[VISITS]
    client.train("m", rows, target="visits", lambda_=0, errors=errors)
    kind = "nonrobust" if errors == "classical" else errors.upper()
    theirs = smf.ols(formula(rows, "visits"), rows).fit(cov_type=kind, use_t=True)
    assert_same_fit(client, theirs, "log_likelihood", "aic", "adjusted_r2", "dispersion")
    ours = client.joint_tests("m").set_index("column").loc["health"]
    test = theirs.wald_test_terms(scalar=True).table.loc["health"]
    assert (ours.statistic, ours.degrees_of_freedom) == (pytest.approx(test.statistic), 2)
    assert ours.p_value == pytest.approx(test.pvalue, rel=1e-5)


def test_the_default_is_hc2_and_two_levels_get_about_welchs_test(client):
    rows = read("engel")
    client.train("m", rows, target="foodexp", lambda_=0)
    theirs = smf.ols("foodexp ~ income", rows).fit(cov_type="HC2")
    assert_matches(client, theirs.params, theirs.bse)
    # The usual degrees of freedom would be 233, and the thin level's own are 4.
    rows = rows[["foodexp"]].assign(kind=np.where(rows.index < 5, "thin", "common"))
    client.train("m", rows, target="foodexp", lambda_=0)
    welch = ttest_ind(rows.foodexp[:5], rows.foodexp[5:], equal_var=False)
    ours = client.inference("m").iloc[1]
    assert ours.statistic == pytest.approx(welch.statistic)
    assert ours.p_value == pytest.approx(2 * t.sf(abs(welch.statistic), 4), rel=0.15)


@pytest.mark.parametrize("cluster", ["firm", "year"])
def test_clustered_errors(client, cluster):
    rows = read("petersen")[["x", "y", cluster]]
    client.train("m", rows, target="y", lambda_=0, cluster=cluster)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": rows[cluster]}}
    assert_same_fit(client, smf.ols("y ~ x", rows).fit(**options, use_t=True))
    rows = rows.assign(y=(rows.y > 0).astype(int))
    client.train("m", rows, target="y", lambda_=0, cluster=cluster)
    theirs = smf.logit("y ~ x", rows).fit(**options, disp=0, use_t=True)
    assert_same_fit(client, theirs, "log_likelihood", "aic")


def test_poisson_with_exposure_and_its_rating_table(client):
    rows = read("car_claims").astype({"District": str})
    options = {"loss": "poisson", "categorical": "District", **CLASSICAL}
    client.train("m", rows, target="Claims", exposure="Holders", **options)
    terms = formula(rows, "Claims", "Holders")
    theirs = smf.glm(terms, rows, family=sm.families.Poisson(), exposure=rows.Holders).fit(
        tol=1e-13
    )
    ours = assert_same_fit(client, theirs, "log_likelihood", "aic", "deviance", "dispersion")
    np.testing.assert_allclose(ours.ratio_lower, np.exp(theirs.conf_int()[0]), rtol=1e-6)
    np.testing.assert_allclose(client.predict("m", rows), theirs.fittedvalues, rtol=1e-8)
    test = theirs.wald_test_terms(scalar=True).table.loc["Age"]
    assert client.joint_tests("m").set_index("column").statistic["Age"] == pytest.approx(
        test.statistic
    )

    table = client.rating_table("m").set_index(["column", "level"]).loc["District"]
    totals = rows.groupby("District")[["Holders", "Claims"]].sum()
    np.testing.assert_allclose(table[["exposure", "claims"]], totals, rtol=1e-12)
    assert table.relativity["1"] == 1
    assert table.relativity["4"] == pytest.approx(np.exp(theirs.params["District[T.4]"]))
    assert table.upper["4"] == pytest.approx(np.exp(theirs.conf_int()[1]["District[T.4]"]))

    logged = rows.assign(Holders=np.log(rows.Holders))
    client.train("m", logged, target="Claims", offset="Holders", **options)
    assert_same_fit(client, theirs)


def test_overdispersed_counts_are_warned_of_and_get_robust_errors(client):
    rows = read("doctor_visits")[VISITS]
    with pytest.warns(linserve.ModelWarning, match="overdispersion.*errors=.hc1"):
        client.train("m", rows, target="visits", loss="poisson", **CLASSICAL)
    assert not client.train("m", rows, target="visits", loss="poisson", lambda_=0).warnings
    model = smf.glm(formula(rows, "visits"), rows, family=sm.families.Poisson())
    theirs = model.fit(cov_type="HC0", tol=1e-13)
    assert not client.train(
        "m", rows, target="visits", loss="poisson", lambda_=0, errors="hc0"
    ).warnings
    assert_same_fit(client, theirs)
    # statsmodels has no HC3 for counts. This is its definition in R's sandwich package.
    client.train("m", rows, target="visits", loss="poisson", lambda_=0, errors="hc3")
    x, mean = model.exog, theirs.mu
    bread = np.linalg.inv(x.T * mean @ x)
    scores = x * ((model.endog - mean) / (1 - mean * (x @ bread * x).sum(axis=1)))[:, None]
    assert_matches(client, theirs.params, np.sqrt(np.diag(bread @ scores.T @ scores @ bread)))


@pytest.mark.parametrize("meaning", ["frequency", "precision"])
def test_gamma_severity_with_either_kind_of_weights(client, meaning):
    rows = policies().query("antskad > 0")
    rows = rows.assign(cost=rows.skadkost / rows.antskad)[
        ["cost", "kon", "zon", "fordald", "antskad"]
    ]
    options = {"loss": "gamma", "categorical": "zon", "weights_are": meaning, **CLASSICAL}
    client.train("m", rows, target="cost", weight="antskad", **options)
    weights = {"freq_weights" if meaning == "frequency" else "var_weights": rows.antskad}
    model = smf.glm(
        formula(rows, "cost", "antskad"), rows, family=sm.families.Gamma(LOG), **weights
    )
    likelihood = ["log_likelihood", "aic"] if meaning == "frequency" else []
    theirs = fit_by_newton(model)
    assert_same_fit(client, theirs, "deviance", "dispersion", *likelihood)


def test_tweedie_cost_with_exposure(client):
    rows = policies()[["skadkost", "agarald", "kon", "zon", "fordald", "duration"]]
    rows = rows[(rows.skadkost > 0) | (rows.index % 10 == 0)]
    options = {"loss": "tweedie", "power": 1.6, "categorical": "zon", **CLASSICAL}
    client.train("m", rows, target="skadkost", exposure="duration", **options)
    family = sm.families.Tweedie(LOG, var_power=1.6)
    model = smf.glm(
        formula(rows, "skadkost", "duration"), rows, family=family, exposure=rows.duration
    )
    theirs = fit_by_newton(model)
    assert_same_fit(client, theirs, "deviance", "dispersion")


def test_huber_with_its_default_delta(client):
    rows = read("stackloss").set_axis(["air", "water", "acid", "loss"], axis=1)
    model = client.train("m", rows, target="loss", loss="huber", **CLASSICAL)
    theirs = smf.rlm(formula(rows, "loss"), rows).fit(tol=1e-13, conv="coefs", maxiter=500)
    assert_matches(client, theirs.params, theirs.bse)
    assert model.spec.loss.delta == pytest.approx(1.345 * theirs.scale, rel=1e-6)


def test_a_log_target_is_smeared_and_has_exact_intervals(client):
    rows = read("engel")
    client.train("m", rows, target="foodexp", log_target=True, **CLASSICAL)
    theirs = smf.ols("np.log(foodexp) ~ income", rows).fit()
    assert_same_fit(client, theirs, "log_likelihood", "adjusted_r2")
    ours = client.predict_table("m", rows, interval=0.9)
    smeared = np.exp(theirs.fittedvalues) * np.exp(theirs.resid).mean()
    np.testing.assert_allclose(ours.prediction, smeared, rtol=1e-10)
    ends = theirs.get_prediction(rows).conf_int(obs=True, alpha=0.1)
    np.testing.assert_allclose(ours[["lower", "upper"]], np.exp(ends), rtol=1e-9)


@pytest.mark.parametrize("errors", ["classical", "hc0"])
def test_softmax_contrasts_each_class_with_the_first(client, errors):
    rows = read("doctor_visits")[["health", "chronic", "gender", "region", "age"]]
    client.train("m", rows, target="health", lambda_=0, errors=errors)
    coded = rows.assign(health=rows.health.astype("category").cat.codes)
    kind = "nonrobust" if errors == "classical" else "HC0"
    theirs = smf.mnlogit(formula(rows, "health"), coded).fit(disp=0, tol=1e-12, cov_type=kind)
    for k, label in enumerate(["excellent", "poor"]):
        ours = assert_matches(client, theirs.params[k], theirs.bse[k], output=label)
        assert ours.reference["gender=male"] == "health=average, gender=female"
    assert client.fit_statistics("m").aic[0] == pytest.approx(theirs.aic)
    assert client.joint_tests("m").set_index("column").degrees_of_freedom["region"] == 6


@pytest.mark.parametrize("errors", ["classical", "hc1", "hc3"])
def test_frequencies_are_rows_and_precisions_are_not(client, errors):
    rows = read("engel").assign(w=lambda frame: 1 + frame.index % 3)
    options = {"target": "foodexp", "weight": "w", "lambda_": 0, "errors": errors}
    kind = {"cov_type": "nonrobust" if errors == "classical" else errors.upper(), "use_t": True}
    client.train("m", rows, weights_are="frequency", **options)
    repeated = rows.loc[rows.index.repeat(rows.w)].reset_index(drop=True)
    assert_same_fit(client, smf.ols("foodexp ~ income", repeated).fit(**kind), "aic", "adjusted_r2")
    theirs = smf.wls("foodexp ~ income", rows, weights=rows.w).fit(**kind)
    for unit in (1, 1e-3):
        client.train("m", rows.assign(w=unit * rows.w), weights_are="precision", **options)
        assert_same_fit(client, theirs, "aic", "adjusted_r2")


def test_class_weights_are_never_observations(client):
    rows = pd.read_csv(PENGUINS)[["sex", "bill_length_mm", "island"]].dropna()
    client.train("m", rows, target="sex", lambda_=0)
    plain = client.inference("m")
    client.train("m", rows, target="sex", class_weight={"male": 100, "female": 100}, **CLASSICAL)
    np.testing.assert_allclose(client.inference("m").p_value, plain.p_value, rtol=1e-8)


def test_the_reference_level_is_chosen_or_follows_an_ordered_categorical(client, server, tmp_path):
    rows = pd.DataFrame({"size": ["small", "medium", "large"] * 2, "y": [1, 11, 31, 3, 13, 33.0]})
    client.train("m", rows, target="y", lambda_=0, reference={"size": "medium"})
    ours = client.inference("m").set_index("feature")
    assert ours.estimate.to_dict() == pytest.approx(
        {"(intercept)": 12, "size=large": 20, "size=small": -10}
    )
    assert set(ours.reference) == {"size=medium"}

    rows.to_csv(tmp_path / "rows.csv", index=False)
    server.cli(
        "train",
        "c",
        tmp_path / "rows.csv",
        "--target",
        "y",
        "--lambda",
        "0",
        "--reference",
        "size=medium",
    )
    printed = pd.read_csv(io.StringIO(server.cli("show", "c", "--inference")))
    pd.testing.assert_frame_equal(printed, client.inference("m"), check_dtype=False)

    ordered = pd.CategoricalDtype(["tiny", "small", "medium", "large"], ordered=True)
    client.train("m", rows.astype({"size": ordered}), target="y", lambda_=0)
    assert list(client.inference("m").feature) == ["(intercept)", "size=medium", "size=large"]
    with pytest.raises(linserve.InvalidArgumentError, match="'huge'"):
        client.train("m", rows, target="y", reference={"size": "huge"})


def test_a_penalised_model_says_how_to_get_errors(client):
    client.train("m", read("engel"), target="foodexp")
    with pytest.raises(linserve.InvalidArgumentError, match="lambda_=0"):
        client.inference("m")
