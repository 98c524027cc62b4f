"""Each screen shows what the command line says."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from browser import PHONE, Browser, in_both_browsers
from harness import PENGUINS, ROOT, run
from site_server import Site


def test_the_readme_leads_from_an_empty_registry_to_curves(browser: Browser, tmp_path):
    with Site(tmp_path) as site:
        browser.open(f"{site.origin}/ui")
        assert browser.texts("h2") == ["There are no models yet"]
        run("bash", "-c", browser.texts("pre")[0], cwd=ROOT)
        assert "penguins" in site.cli("list")
        command = re.search(r"linserve (train .*auto.*)", (ROOT / "README.md").read_text())[1]
        site.cli(*command.replace("examples/penguins.csv", str(PENGUINS)).split())
        browser.reload()
        browser.click(command.split()[1])
        assert len(browser.chart("Effect of body_mass_g")[""]) > 10


def test_the_search_finds_names_aliases_and_targets(browser: Browser, site: Site):
    for words, name in (("SPEC", "species"), ("staging length", "flipper")):
        browser.open(site.page())
        browser.one("#search").send_keys(words)
        browser.reload()
        assert [row[0] for row in browser.rows()] == [name]
    assert browser.rows()[0][2:4] == ["2 versions", "default → 1staging → 2"]
    browser.one("#search").send_keys("nothing")
    assert browser.texts(".nothing") == ["No model matches."]


def test_an_overview_has_the_warnings_and_the_validation_curve(browser: Browser, site: Site):
    model = site.json("show", "flipper@1")
    model = model.get("model", model)
    browser.open(site.page("models/flipper/default"))
    assert browser.texts("h1") == ["flipper@1"]
    assert model["warnings"]
    for shown, warning in zip(browser.texts(".warning"), model["warnings"], strict=True):
        assert shown.startswith(warning["cause"])
        assert all(remedy["advice"] in shown for remedy in warning["remedies"])
    drawn = browser.chart("Training and validation error by λ")["validation"]
    assert {point["x"]: point["y"] for point in drawn} == {
        one["lambda"]: one["validation_error"]
        for one in model["summary"]["validation"]["candidates"]
    }


def test_two_versions_effects_share_a_plot(browser: Browser, site: Site):
    browser.open(site.page("models/flipper/2/effects"))
    effects = pd.read_csv(io.StringIO(site.cli("show", "flipper@2", "--effects")))
    curve = browser.chart("Effect of bill_depth_mm")[""]
    listed = effects.query("term == 'bill_depth_mm' and value != '(missing)'")
    listed = listed.effect[listed.value.astype(float).between(13.1, 21.5)]  # less any far knot
    assert np.diff([point["y"] for point in curve]) == pytest.approx(np.diff(listed))

    Select(browser.one("#with")).select_by_value("1")
    browser.reload()
    both = browser.chart("Effect of bill_depth_mm")
    assert len(both["version 2"]) == len(curve)
    least, mean, most = both["version 1"]
    coefficients = pd.read_csv(io.StringIO(site.cli("show", "flipper@1", "--coefficients")))
    slope = coefficients.set_index("feature").coefficient["bill_depth_mm"]
    assert (least["x"], most["x"], mean["y"]) == (13.1, 21.5, 0)
    assert most["y"] - least["y"] == pytest.approx(slope * (21.5 - 13.1))


def test_coefficients_are_listed_by_effect(browser: Browser, site: Site):
    browser.open(site.page("models/species/1/coefficients"))
    printed = pd.read_csv(io.StringIO(site.cli("show", "species", "--coefficients")))
    shown = {(feature, output): float(value) for feature, output, value, _ in browser.rows()}
    assert shown == pytest.approx(
        printed.set_index(["feature", "output"]).coefficient.to_dict(), rel=5e-3
    )
    sizes = [abs(float(row[3])) for row in browser.rows()]
    assert sizes == sorted(sizes, reverse=True)


@in_both_browsers
def test_every_screen_fits_a_phone_and_survives_a_reload(browser: Browser, site: Site):
    browser.resize(PHONE)
    browser.open(site.page())
    steps = (
        "2 versions",
        "Version 2",
        "Effects",
        "Coefficients",
        "Drift",
        "Try a row",
        "Predict a file",
        "Models",
        "Train a model",
    )
    for step in steps:
        browser.click(step)
        before = browser.texts("h1, h2, [aria-current]")
        browser.reload()
        assert browser.texts("h1, h2, [aria-current]") == before
        assert not browser.all(".error")
        assert not browser.overflows(), step


@in_both_browsers
def test_the_keyboard_alone_reaches_a_prediction(browser: Browser, site: Site):
    browser.open(site.page())
    browser.tab_to("search")
    browser.press("spec")
    for text in ("species", "Try a row", "Predict"):
        browser.tab_to(text)
        browser.press(Keys.ENTER)
    assert browser.texts(".answer")[0] in ("Adelie", "Chinstrap", "Gentoo")


@pytest.mark.parametrize("path", ["models/none", "models/flipper/9", "models/flipper/1/none"])
def test_a_wrong_address_says_so(browser: Browser, site: Site, path: str):
    browser.open(site.page(path))
    assert browser.texts("h1") == ["Not found"]


def test_a_stopped_server_is_reported(browser: Browser, tmp_path):
    with Site(tmp_path) as site:
        browser.open(site.page())
    browser.script("location.hash = '#/models/m'")
    browser.until(lambda: browser.texts(".error") == ["The server does not answer."])
