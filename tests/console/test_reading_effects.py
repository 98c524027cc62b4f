"""A chart says what changes, and by how much, in the reader's terms."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

import linserve
from browser import Browser
from harness import PENGUINS
from site_server import Site

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("effects")) as site, linserve.Client(site.address) as one:
        one.site = site
        yield one


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": random.uniform(1000, 1001, 600),
            "zip": random.choice(["01001", "94105", "constructor"], 600, p=[0.6, 0.2, 0.2]),
            "years": random.uniform(2, 3, 600),
        }
    )
    score = 2 * (frame.x - 1000.5) + (frame.zip == "94105")
    return frame.assign(
        price=30_000 * score + random.normal(size=600),
        claims=random.poisson(frame.years * np.exp(score)),
        churn=np.where(score + random.logistic(size=600) > 0, "Yes", "No"),
    )


def number_in(text):
    return float(text.rsplit(", ", 1)[1].strip("× %").replace(",", ""))  # noqa: RUF001


@pytest.mark.parametrize(
    ("options", "subject", "of_score"),
    [
        ({"target": "price"}, "price", lambda effect: effect),
        ({"target": "churn"}, "odds of churn = Yes", np.exp),
        ({"target": "churn", "positive": "No"}, "odds of churn = No", np.exp),
        ({"target": "churn", "loss": "hinge"}, "margin for churn = Yes", lambda effect: effect),
        (
            {"target": "claims", "loss": "poisson", "exposure": "years"},
            "claims per years",
            lambda effect: 100 * np.expm1(effect),
        ),
        (
            {"target": "price", "loss": "quantile", "quantile": 0.9},
            "0.9 quantile of price",
            lambda effect: effect,
        ),
    ],
)
def test_a_value_is_read_by_keyboard_and_pointer(browser, client, rows, options, subject, of_score):
    model = client.train("m", rows, only=["x", "zip"], categorical="zip", lambda_=0.01, **options)
    parts = client.predict_table(model, rows, contributions=True)
    browser.open(client.site.page(f"models/m/{model.version}/effects"))
    browser.canvas("Effect of zip").send_keys(Keys.ARROW_DOWN)
    level, text = browser.readout()
    assert (level, text.rsplit(", ", 1)[0]) == ("94105", subject)
    expected = of_score(parts.contribution_zip[rows.zip == "94105"].iloc[0])
    assert number_in(text) == pytest.approx(expected, rel=5e-3)

    browser.script("document.activeElement.blur()")
    curve = browser.canvas("Effect of x")
    ActionChains(browser.driver).move_to_element_with_offset(curve, 150, 0).perform()
    expected = of_score(parts.contribution_x[rows.x.idxmax()])
    assert number_in(browser.readout()[1]) == pytest.approx(expected, rel=5e-3)


def test_a_heat_map_names_its_levels_and_shares_its_colours(browser: Browser, client, rows):
    options = {"target": "claims", "only": ["x", "zip"], "categorical": "zip", "lambda_": 0.01}
    client.train("pair", rows, interact="x:zip", **options)
    client.train("pair", rows.assign(claims=3 * rows.claims), interact="zip:x", **options)
    browser.open(client.site.page("models/pair/1/effects?with=2"))
    colours = browser.texts(".colours")
    assert len(colours) == 2 == colours.count(colours[0])
    ticks = browser.script(
        """const {scales} = Object.values(Chart.instances).find(
             ({canvas}) => canvas.ariaLabel.endsWith("zip:x"));
           return [scales.x, scales.y].map(({ticks}) => ticks.map(({label}) => label));"""
    )
    assert len(set(ticks[0])) == len(ticks[0]) > 3
    assert [label.strip("\u200b") for label in ticks[1]] == ["01001", "94105", "constructor"]
    browser.canvas("Effect of x:zip").send_keys(Keys.ARROW_UP)
    assert browser.readout()[1] == "zip: 94105"


def test_twins_with_opposite_positive_classes_are_compared(browser: Browser, client, rows):
    for positive in ("Yes", "No"):
        client.train("twin", rows, target="churn", only="x", positive=positive, lambda_=0.01)
    browser.open(client.site.page("models/twin/1/effects?with=2"))
    chart = browser.chart("Effect of x")
    own, other = ([point["y"] for point in chart[f"version {i}"]] for i in (1, 2))
    assert own == pytest.approx(other, abs=1e-6)
    browser.open(client.site.page("models/twin/1/effects?with=9"))
    assert browser.texts(".warning") == ["There is no other version 9 to compare with."]


def test_every_level_can_be_reached(browser: Browser, client, rows):
    levels = rows.assign(zip=[f"z{i % 40}" for i in range(600)])
    client.train("levels", levels, target="price", only="zip", lambda_=0.01)
    browser.open(client.site.page("models/levels/1/effects"))
    assert len(browser.chart("Effect of zip")["labels"]) == 16
    browser.click("Show more")
    assert len(browser.chart("Effect of zip")["labels"]) == 40


def test_numbers_have_the_digits_that_tell_them_apart(browser: Browser, client):
    browser.open(client.site.page())
    assert browser.script(
        "return [span(37.81, 37.84), percent(0.99975), percent(1), figure(1.93e9), figure(2008)]"
    ) == ["37.81 to 37.84", "99.975%", "100%", "1,930,000,000", "2008"]


def test_a_model_has_its_live_error_and_its_shadow(browser: Browser, client, rows):
    for only in ("x", ["x", "zip"]):
        client.train("live", rows, target="churn", only=only, categorical="zip")
    client.set_alias("live", "default", 2, candidate=1, share=0.05)
    browser.open(client.site.page("?search=live"))
    browser.click("live")
    assert browser.texts("h1") == ["live@2"]

    client.set_alias("live", "default", 1, shadow=2)
    client.log("live", start=True, id="years")
    client.predict("live", rows)
    client.label("live", rows[:300])
    (day,), report = client.log("live", status=True).days, client.shadows("live")["default"]
    browser.open(client.site.page("models/live"))
    chart = browser.chart("Live error by day")
    assert (chart["live"][0]["y"], chart["validation"][0]["y"]) == (day.error, day.validation_error)
    browser.canvas("Live error by day").send_keys(Keys.ARROW_LEFT)
    assert browser.readout()[2] == "50% of 600 rows labelled"
    facts = dict(zip(browser.texts("dt"), browser.texts("dd"), strict=True))
    assert facts["Another class"] == f"{report.disagreements / 6:.3g}%"
    assert ["default", "version 1, shadowed by version 2"] in browser.rows()


def test_a_dossier_has_each_terms_picture_and_table_and_the_edits(browser, site, tmp_path):
    counts = ("--target=body_mass_g", "--loss=poisson", "--spline=bill_length_mm")
    triple = ("--interact=sex:island:bill_depth_mm", "--increasing=flipper_length_mm")
    site.cli("train", "mass", PENGUINS, *counts, *triple)
    site.cli("edit", "mass", PENGUINS, "--drop-term=year", "--reason=<b>no trend</b>")
    for model in ("species", "flipper@2", "mass@2"):
        site.cli("show", model, "--report", tmp_path / f"{model}.html")
        browser.driver.get((tmp_path / f"{model}.html").as_uri())
        assert browser.script("return document.body.dataset.drawn")
        terms = [effect["term"] for effect in site.json("show", model, "--effects")["effects"][1:]]
        panels = browser.all(".panels:last-of-type > section")
        assert [panel.text.splitlines()[0] for panel in panels] == [f"Effect of {t}" for t in terms]
        for part in ("canvas", "table, details"):
            assert all(panel.find_elements("css selector", part) for panel in panels)
    text = browser.one("body").text
    facts = site.json("show", "mass@2")
    for shown in ("<b>no trend</b>", "Edit of mass@1", facts["data_fingerprint"], "relativity"):
        assert shown in text
