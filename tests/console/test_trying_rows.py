"""The form, and the commands that it offers, give one answer."""

import json
import sys
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import linserve
from browser import Browser, in_both_browsers
from harness import ROOT, run
from site_server import Site

MARKUP = "<img src=x onerror=alert(1)>"
QUOTES = 'it\'s "$(exit 1)" `x` \\'


def fill(browser: Browser, cells: dict[str, str]) -> None:
    fields = dict(zip(browser.texts(".fields b"), browser.all(".fields :read-write"), strict=True))
    for name, text in cells.items():
        browser.retype(fields[name], text)
    browser.click("Predict")


def run_snippets(browser: Browser, site: Site) -> tuple[dict, dict]:
    """The answers to the page's curl and Python."""
    curl, python = browser.texts("pre")
    environment = {"LINSERVE_SERVER": site.address, "PYTHONPATH": str(ROOT / "client/python")}
    script = python + "\nprint(answer.iloc[0].to_json(double_precision=15))"
    printed = run(sys.executable, "-c", script, env=environment)
    return json.loads(run("bash", "-c", curl)), json.loads(printed.splitlines()[-1])


def test_a_classifier_with_every_kind_of_column_and_markup_for_names(browser: Browser, site: Site):
    random = np.random.default_rng(0)
    x = random.normal(size=90)
    data = {
        "__proto__": x,
        MARKUP: [QUOTES, MARKUP, "plain"] * 30,
        "note": ["a red apple", "a green pear on it"] * 45,
        "when": pd.date_range("2024-01-01", periods=90, freq="5D"),
        "pair": random.normal(size=(90, 2)),
        "gap": random.normal(size=90),
        "y": np.where(x + random.normal(size=90) > 0, MARKUP, "other"),
    }
    with linserve.Client(site.address) as client:
        client.train("kinds", data, target="y", text="note", lambda_=0.01, tag={MARKUP: MARKUP})
    for tab in ("", "/effects", "/coefficients", "/predict"):
        browser.open(site.page(f"models/kinds/1{tab}"))
        assert MARKUP in browser.one("main").text
        assert not browser.all("main img")

    cells = {"__proto__": "2.5", MARKUP: QUOTES, "note": "red\napple", "gap": ""}
    fill(browser, {**cells, "when": "2024-03-01T09:30:00Z", "pair": "0.5, -1"})
    curl, python = run_snippets(browser, site)
    assert browser.texts(".answer") == curl["labels"] == [python["prediction"]] == [MARKUP]
    assert python[f"p_{MARKUP}"] == pytest.approx(curl["probabilities"][0])
    shown = dict(zip(browser.texts("#results dt"), browser.texts("#results dd"), strict=True))
    assert float(shown["other"].rstrip("%")) == pytest.approx(100 * python["p_other"], rel=5e-3)
    assert float(shown["__proto__"][2:]) == pytest.approx(np.exp(curl["reasonValues"][0]), rel=5e-3)
    assert [warning["reason"] for warning in curl["warnings"]] == ["WARNING_REASON_MISSING_VALUE"]

    fill(browser, {"__proto__": MARKUP})
    assert "__proto__" in browser.texts(".error")[0]
    assert not browser.all("main img")


def test_a_regression_has_an_interval_and_is_no_traffic(browser: Browser, site: Site):
    def traffic() -> list[str]:
        with urlopen(f"{site.origin}/metrics") as page:
            return [line for line in page.read().decode().splitlines() if '"flipper"' in line]

    before = traffic()
    browser.open(site.page("models/flipper/2/predict"))
    fill(browser, {"body_mass_g": "5000"})
    assert traffic() == before
    curl, python = run_snippets(browser, site)
    assert traffic() != before
    assert python["prediction"] == pytest.approx(curl["values"][0])
    assert browser.texts(".answer") == [f"{python['prediction']:.5g}"]
    assert f"{python['lower']:.5g} to {python['upper']:.5g}" in browser.one("#results").text


def test_a_model_of_a_million_features(browser: Browser, site: Site, tmp_path):
    rows = tmp_path / "wide.svm"
    rows.write_text("".join(f"{i % 2} {i + 1}:1 {999_999 + i % 2}:1\n" for i in range(40)))
    site.cli("train", "wide", rows, "--lambda", "0.01")
    browser.open(site.page("models/wide/1"))
    assert "1,000,000" in browser.texts(".tile b")
    assert browser.chart("Effect of features")["labels"][0] == "features[999999]"
    browser.click("Coefficients")
    assert {row[0] for row in browser.rows()[:2]} == {"features[999998]", "features[999999]"}
    assert browser.texts(".pager span") == ["1–50 of 1,000"]  # noqa: RUF001
    browser.click("Try a row")
    fill(browser, {"features": "999999:1 3:0.5"})
    curl, python = run_snippets(browser, site)
    assert browser.texts(".answer") == curl["labels"] == ["1"]
    assert python["p_1"] == pytest.approx(curl["probabilities"][1])


@in_both_browsers
def test_the_form_sends_what_it_shows_and_keeps_it(browser: Browser, site: Site):
    def field(name: str):
        return browser.all(".fields :read-write")[browser.texts(".fields b").index(name)]

    def sent() -> dict:
        browser.click("Predict")
        return json.loads(browser.texts("pre")[0].split("--json '")[1][:-1])["rows"][0]

    browser.open(site.page("models/species/1/predict"))
    assert sent()["year"] == 2008
    level = field("island").get_attribute("value")
    field("island").click()
    assert field("island").get_attribute("value") == level
    browser.press(Keys.END, *[Keys.BACKSPACE] * len(level))
    assert not browser.all(".answer, pre")
    assert sent()["island"] is None
    Select(browser.all(".fields select")[0]).select_by_value("Torgersen")
    assert field("island").get_attribute("value") == sent()["island"] == "Torgersen"

    fill(browser, {"year": "0x10"})
    assert field("year").get_attribute("aria-invalid") == "true"
    assert field("island").get_attribute("aria-invalid") == "false"
    browser.click("Effects")
    browser.driver.back()
    browser.reload()
    assert [field(name).get_attribute("value") for name in ("island", "year")] == [
        "Torgersen",
        "0x10",
    ]
    browser.script("sessionStorage.clear()")


def test_awkward_levels_and_names_can_be_sent_and_read(browser: Browser, site: Site):
    hebrew = "\u05d2\u05d9\u05dc"
    data = {hebrew: ["two\nlines", "one"] * 20, "flat": [1.5] * 40, "years": [2, 3, 4, 5, 3] * 8}
    with linserve.Client(site.address) as client:
        options = {"target": "n", "loss": "poisson", "exposure": "years", "categorical": hebrew}
        client.train("awkward", {**data, "n": [9, 1, 2, 3] * 10}, lambda_=0.01, **options)
    browser.open(site.page("models/awkward/1/predict"))
    fill(browser, {hebrew: "two\nlines"})
    curl, _ = run_snippets(browser, site)
    assert "warnings" not in curl
    # Neither the exposure nor a column without effect is a reason, and the name is isolated.
    assert browser.texts("#results dt") == [f"\u2068{hebrew}\u2069"]
