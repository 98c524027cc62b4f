"""From a file to a model and its predictions, with no terminal."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from browser import PHONE, Browser, in_both_browsers
from harness import PENGUINS, eventually
from site_server import Site


@pytest.fixture
def empty(tmp_path: Path) -> Iterator[Site]:
    with Site(tmp_path) as started:
        yield started


def offered(browser: Browser) -> list[str]:
    browser.until(lambda: browser.all("#target option") and not browser.all(".progress"))
    return browser.texts("#target option")[1:]


def train(browser: Browser, target: str, features: str = "plain") -> None:
    Select(browser.one("#target")).select_by_value(target)
    Select(browser.one("#features")).select_by_value(features)
    browser.click("Train")


@in_both_browsers
def test_two_dropped_files_give_a_model_and_predictions_on_a_phone(browser, empty, tmp_path):
    penguins = pd.read_csv(PENGUINS)
    penguins.drop(columns="species").assign(island="Mars").to_csv(tmp_path / "new.csv", index=False)
    browser.resize(PHONE)
    browser.open(empty.page())
    browser.drop(PENGUINS)
    assert offered(browser) == list(penguins.columns)
    browser.one("#training summary").click()
    browser.one(".ticks [value=year]").click()
    assert not browser.overflows()
    train(browser, "species", "auto")
    browser.shows("h1", "penguins@1")
    spec = empty.json("show", "penguins")["spec"]
    assert (spec["targets"], spec["inputs"]["drop"]) == (["species"], ["year"])
    assert spec["features"]["automatic"]

    browser.drop(tmp_path / "new.csv")
    browser.shows("button", "Download the predictions")
    assert "Mars" in browser.texts(".warning")[0]
    assert not browser.overflows()
    browser.click("Download the predictions")
    assert "traffic" not in empty.post("ListModels", {})["models"][0]
    expected = empty.cli("predict", "penguins", tmp_path / "new.csv")
    assert browser.downloaded("new-predictions.csv") == expected


@in_both_browsers
def test_the_keyboard_trains_a_version_that_is_served_only_if_asked(browser: Browser, empty: Site):
    empty.cli("train", "penguins", PENGUINS, "--target", "sex")
    for version, served in ((2, 1), (3, 3)):
        browser.open(empty.page())
        browser.tab_to("Train a model")
        browser.press(Keys.ENTER)
        browser.tab_to("file")
        browser.one("#file").send_keys(str(PENGUINS))  # in place of the system's dialog
        offered(browser)
        browser.press("island")
        if served == version:
            browser.tab_to("serve")
            browser.press(Keys.SPACE)
        browser.tab_to("Train")
        browser.press(Keys.ENTER)
        browser.shows("h1", f"penguins@{version}")
        assert empty.json("show", f"penguins@{version}")["spec"]["targets"] == ["island"]
        assert int(empty.json("show", "penguins")["version"]) == served


@in_both_browsers
def test_each_refusal_offers_the_setting_that_settles_it(browser: Browser, empty: Site, tmp_path):
    rows = [
        f"{'<b>none' if i == 7 else i % 9};0{1 + i % 9}/0{1 + i % 4}/2024;{i}" for i in range(60)
    ]
    text = "\n".join(["größe;day;<i>y", *rows])
    (tmp_path / "My sales (2).csv").write_text(text, encoding="windows-1252")
    browser.open(empty.page("train"))
    browser.drop(tmp_path / "My sales (2).csv")
    browser.shows(".error", "UTF-8")
    for encoding in ("no-such-thing", "windows-1252"):
        browser.shows(".refusal button", "Set encoding")
        browser.one(".refusal input").send_keys(encoding, Keys.ENTER)
    assert offered(browser) == ["größe", "day", "<i>y"]

    train(browser, "<i>y")
    browser.shows(".refusal button", "Set date-order")
    Select(browser.one(".refusal select")).select_by_value("dmy")
    browser.click("Set date-order")
    browser.shows(".refusal button", "Set missing")
    assert "<b>none" in browser.texts(".error")[0]
    assert not browser.all(".refusal b, #training i")
    browser.click("Set missing = <b>none")
    browser.shows("h1", "My-sales-2@1")
    inputs = empty.json("show", "My-sales-2")["spec"]["inputs"]
    assert (inputs["missing_markers"], inputs["date_order"]) == (["<b>none"], "DATE_ORDER_DMY")


def test_a_setting_can_be_added_and_taken_back(browser: Browser, empty: Site, tmp_path):
    rows = "".join(f"{i % 5}\t{i % 7}\n" for i in range(50))
    (tmp_path / "counts.tsv.gz").write_bytes(gzip.compress(rows.encode()))
    browser.open(empty.page("train"))
    browser.one("#file").send_keys(str(tmp_path / "counts.tsv.gz"))
    browser.one("section > details summary").click()
    browser.one("#setting").send_keys("colums=x,n", Keys.ENTER)
    browser.shows(".error", "no parameter 'colums'")
    browser.click("colums = x,n ✕")
    for setting in ("--loss poisson", "features=plain", "columns=x,n"):
        browser.one("#setting").send_keys(setting, Keys.ENTER)
    assert offered(browser) == ["x", "n"]
    train(browser, "n", "auto")
    browser.shows("h1", "counts@1")
    spec = empty.json("show", "counts")["spec"]
    assert spec["loss"]["kind"] == "LOSS_POISSON"
    assert not spec["features"].get("automatic")


def test_a_file_to_predict_is_offered_only_settings_for_reading(browser, empty: Site, tmp_path):
    empty.cli("train", "m", PENGUINS, "--target", "species", "--only", "body_mass_g")
    (tmp_path / "wrong.csv").write_text("id,mass\n1,3000\n")
    (tmp_path / "rows.csv").write_text("id,body_mass_g\n1,3000\n2,unweighed\n3,5000\n")
    browser.open(empty.page("models/m/1/file"))
    browser.drop(tmp_path / "wrong.csv")
    browser.shows(".error", "body_mass_g")
    browser.drop(tmp_path / "rows.csv")
    browser.shows(".error", "unweighed")
    assert browser.texts(".refusal button") == ["Set missing = unweighed", "Set ignore-lines = 3"]
    browser.click("Set missing = unweighed")
    browser.shows("button", "Download the predictions")
    browser.press(Keys.ENTER)
    expected = empty.cli("predict", "m", tmp_path / "rows.csv", "--missing", "unweighed")
    assert browser.downloaded("rows-predictions.csv") == expected


def test_a_large_file_shows_its_progress_and_can_be_cancelled(browser, empty: Site, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100_000, 20)).round(3)).add_prefix("x")
    frame["y"] = np.sin(frame.x0 * frame.x1) + np.cos(frame.sum(axis=1))
    frame.to_csv(tmp_path / "large.csv", index=False)
    browser.open(empty.page("train"))
    browser.drop(tmp_path / "large.csv")
    assert offered(browser) == list(frame.columns)
    train(browser, "y", "auto")
    browser.shows(".progress span", "Comparing candidates")
    browser.until(lambda: 0 < browser.one("progress").get_property("position") < 1)
    browser.click("Cancel")
    assert browser.texts(".hint") == ["Cancelled."]
    assert eventually(lambda: '"code":"CANCELLED"' in (tmp_path / "log").read_text())
    assert empty.post("ListModels", {}) == {}
