"""The screens that follow a registry over time."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from browser import Browser
from harness import PENGUINS, ROOT
from site_server import Site


def test_ten_thousand_models(browser: Browser, site: Site, tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    (tmp_path / "rows.csv").write_text("x,y\n1,1.5\n2,2.5\n3,4.5\n")
    site.cli("train", "line", tmp_path / "rows.csv", "--target", "y", "--lambda", "0.1")
    site.cli("export", "line", tmp_path / "line.model")
    for i in range(10_000):
        (folder / f"m{i:04}.model").hardlink_to(tmp_path / "line.model")
    with Site(tmp_path, "--models", folder) as large:
        browser.open(large.page())
        assert browser.texts(".tile b")[0] == "10,000"
        browser.click("Next")
        assert [row[0] for row in browser.rows()] == [f"m{i:04}" for i in range(50, 100)]
        assert browser.driver.current_url == large.page("?page=2")
        browser.one("#search").send_keys("m9999")
        browser.click("m9999")
        assert browser.texts("h1") == ["m9999@1"]


def test_versions_have_their_figures_and_a_promotion_its_evidence(browser: Browser, tmp_path):
    with Site(tmp_path) as site:
        penguins = pd.read_csv(PENGUINS).dropna()
        penguins[::2].to_csv(tmp_path / "earlier.csv", index=False)
        penguins[1::2].to_csv(tmp_path / "later.csv", index=False)
        mass = ("train", "mass", tmp_path / "earlier.csv", "--target", "body_mass_g")
        site.cli(*mass, "--only", "bill_depth_mm")
        site.cli(*mass, "--no-promote")
        site.cli("promote", "mass@2", "--on", tmp_path / "later.csv")
        site.cli("alias", "mass@canary", "2", "--candidate", "1", "--share", "0.25")
        listed = pd.read_csv(io.StringIO(site.cli("list", "--validation")))
        browser.open(site.page("models/mass"))

    second, first, canary, _, _, promotion, stored, training = browser.rows()
    assert [row[4].split(" ± ")[0] for row in (first, second)] == [
        f"{error:,.0f}" for error in listed.validation_error
    ]
    drawn = browser.chart("Validation error by version")[""]
    assert [point["y"] for point in drawn] == pytest.approx(list(listed.validation_error))
    assert canary == ["canary", "version 2, and 25% to version 1"]
    assert training[1:] == ["default", "version 1", "training", "", "", ""]
    assert stored[1:4] == ["", "version 2", "training"]
    assert promotion[1:4] == ["default", "version 2", "promotion"]
    assert re.fullmatch(r"betterMSE [\d,]+ against [\d,]+ of mass@1, on 166 rows", promotion[4])


def test_drift_is_signed_in_the_list_and_ranked_on_its_screen(browser: Browser, tmp_path):
    penguins = pd.read_csv(PENGUINS)
    penguins.assign(body_mass_g=penguins.body_mass_g / 1000).to_csv(tmp_path / "kilograms.csv")
    with Site(tmp_path) as site:
        for name in ("calm", "shaken"):
            site.cli("train", name, PENGUINS, "--target", "species", "--lambda", "0.01")
        browser.open(site.page("models/shaken/1/drift"))
        assert browser.texts("h2") == ["This version has no recent traffic"]
        site.cli("predict", "calm", PENGUINS)
        site.cli("predict", "shaken", tmp_path / "kilograms.csv")
        browser.click("Refresh")

        printed = pd.read_csv(io.StringIO(site.cli("drift", "shaken")))
        names, verdicts, shifts, *_ = zip(*browser.rows(), strict=True)
        assert (names[0], verdicts) == ("body_mass_g", ("drifted", *["steady"] * 6))
        assert list(names) == list(printed.column)
        assert float(shifts[0][2:]) == pytest.approx(np.exp(printed.score_shift[0]), rel=5e-3)
        shares = browser.chart("body_mass_g")
        assert shares["recent"][0] == pytest.approx(100 * 342 / 344)
        assert shares["training"][0] < 15

        browser.click("Models")
        assert [row[-2:] for row in browser.rows()] == [
            ["344", "steady"],
            ["344", "1 column drifted"],
        ]
        browser.one("#drifted").click()
        assert [row[0] for row in browser.rows()] == ["shaken"]


def test_the_first_releases_models_have_every_screen(browser: Browser, tmp_path):
    files = sorted((ROOT / "tests/e2e/format-1").glob("*.model"))
    assert files
    with Site(tmp_path) as site:
        for file in files:
            site.cli("import", file.stem, file)
            browser.open(site.page(f"models/{file.stem}/1"))
            for step in ("Effects", "Coefficients", "Drift"):
                assert not browser.all(".error")
                browser.click(step)
            assert browser.texts("h2") == ["This version has no baseline for drift"]
            browser.click("Try a row")
            browser.click("Predict")
            assert browser.all(".answer"), browser.texts(".error")


def test_an_exact_name_is_first_and_back_returns_to_the_same_place(browser, site: Site, tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    site.cli("export", "species", folder / "z.model")
    for i in range(40):
        (folder / f"a{i:02}z.model").hardlink_to(folder / "z.model")
    with Site(tmp_path, "--models", folder) as many:
        browser.open(many.page("?search=z"))
        assert [row[0] for row in browser.rows()[:2]] == ["z", "a00z"]
        browser.script("scrollTo(0, 900)")
        browser.click("a25z")
        browser.driver.back()
        browser.shows("h1", "Models")
        assert browser.script("return scrollY") == 900
