"""What a reviewer reads: rating tables, scorecards, edits, products and the dossier."""

import io
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from browser import PHONE, Browser, in_both_browsers
from harness import PENGUINS
from site_server import Site


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    """`mass@2` raises the island Dream by a tenth, and drops the year."""
    folder = tmp_path_factory.mktemp("review")
    with Site(folder) as site:
        only = ("--only=island,year,bill_depth_mm", "--lambda=0")
        site.cli("train", "mass", PENGUINS, "--target=body_mass_g", "--loss=gamma", *only)
        site.cli("train", "sex", PENGUINS, "--target=sex", "--positive=female", *only)
        site.cli("train", "bill", PENGUINS, "--target=bill_length_mm", "--loss=gamma", *only)
        site.cli("combine", "both", "mass", "bill")
        dream = printed(site, "mass", "--effects").query("value == 'Dream'")
        dream.assign(effect=dream.effect + np.log(1.1)).to_csv(folder / "edit.csv", index=False)
        edit = ("--effects", folder / "edit.csv", "--drop-term=year", "--reason=<b>agreed</b>")
        site.cli("edit", "mass", PENGUINS, *edit)
        yield site


def printed(site: Site, *arguments: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(site.cli("show", *arguments)))


def numbers(browser: Browser, column: int) -> list[float]:
    return [float(row[column].replace(",", "")) for row in browser.rows()]


def test_the_rating_table_is_that_of_the_command_line(browser: Browser, reviewed: Site):
    browser.open(reviewed.page("models/mass/1"))
    assert "Scorecard" not in browser.texts(".tabs a")
    browser.click("Rating table")
    expected = printed(reviewed, "mass", "--rating-table")
    assert [row[0] for row in browser.rows()] == list(expected.column)
    assert numbers(browser, 2) == pytest.approx(list(expected.relativity), rel=1e-4)
    Select(browser.one("#term")).select_by_value("island")
    browser.reload()
    dream = expected.query("level == 'Dream'").iloc[0]
    assert [row[1] for row in browser.rows()] == ["", "Biscoe", "Dream", "Torgersen"]
    assert browser.rows()[2][3:5] == [f"{dream.lower:.3g} to {dream.upper:.3g}", "124"]


@in_both_browsers
def test_a_scorecard_takes_its_scale(browser: Browser, reviewed: Site):
    browser.open(reviewed.page("models/sex/1"))
    assert "Rating table" not in browser.texts(".tabs a")
    browser.click("Scorecard")
    assert "odds of 50 to 1 against sex = female" in browser.one("section p").text
    for scale in ("600:50:20", "600:50:40"):
        doubling = scale.rpartition(":")[2]
        browser.retype(browser.one("#doubling"), doubling, Keys.ENTER)
        browser.shows("section p", f"{doubling} more double")
        browser.reload()
        expected = printed(reviewed, "sex", "--points", scale).points
        assert numbers(browser, 2) == pytest.approx(list(expected), abs=0.006)
    browser.retype(browser.one("#odds"), "0", Keys.ENTER)
    browser.shows(".error", "above zero")
    assert browser.all("#odds")


def test_an_edit_stands_beside_its_source(browser: Browser, reviewed: Site):
    browser.open(reviewed.page("models/mass/2/edits"))
    facts = dict(zip(browser.texts("dt"), browser.texts("dd"), strict=True))
    assert (facts["Reason"], facts["Dropped terms"]) == ("<b>agreed</b>", "year")
    (edit,) = reviewed.json("show", "mass@2")["edits"]
    errors = f"{edit['error_before']:.4g} before and {edit['error_after']:.4g} after, on 342 rows"
    assert facts["deviance"] == errors
    ((term, level, _, _, change),) = browser.rows()
    assert (term, level, change) == ("island", "Dream", "body_mass_g, +10%")
    island = browser.chart("Effect of island")
    moved = np.subtract(island["version 2"], island["version 1"])
    assert moved - moved[0] == pytest.approx([0, np.log(1.1), 0])
    assert "version 2" not in browser.chart("Effect of year")
    browser.click("mass@1")
    assert browser.texts("h1") == ["mass@1"]
    assert "Edits" not in browser.texts(".tabs a")


def test_an_edit_is_not_drawn_beside_a_namesake_of_its_source(browser, reviewed: Site, tmp_path):
    reviewed.cli("export", "mass@2", tmp_path / "edited.model")
    with Site(tmp_path) as other:
        other.cli("train", "mass", PENGUINS, "--target=body_mass_g", "--only=island")
        other.cli("import", "mass", tmp_path / "edited.model")
        browser.open(other.page("models/mass/2/edits"))
        assert "is not on this server" in browser.texts(".nothing")[0]
        assert not browser.all("canvas")


def test_a_product_links_its_sources(browser: Browser, reviewed: Site):
    browser.open(reviewed.page("models/both/1"))
    assert browser.texts("dd a") == ["mass@1", "bill@1"]
    browser.click("bill@1")
    assert browser.texts("h1") == ["bill@1"]


@in_both_browsers
def test_the_dossier_is_downloaded_and_the_screens_fit_a_phone(browser, reviewed: Site, tmp_path):
    browser.resize(PHONE)
    for path in ("sex/1/scorecard", "mass/1/ratings", "mass/2/edits"):
        browser.open(reviewed.page(f"models/{path}"))
        assert browser.rows()
        assert not browser.overflows(), path
    browser.click("Download the dossier")
    reviewed.cli("show", "mass@2", "--report", tmp_path / "dossier.html")
    assert browser.downloaded("mass-2.html") == (tmp_path / "dossier.html").read_text()
