"""The pictures of terms over several columns, against what the model predicts."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import linserve
from browser import PHONE, Browser, in_both_browsers
from site_server import Site

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

ROWS = 2000


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    random = np.random.default_rng(0)
    x, z, u = random.normal(size=(3, ROWS))
    debt, income = random.lognormal(9, 0.6, size=(2, ROWS))
    age, power = random.integers(18, 80, ROWS), random.integers(40, 200, ROWS)
    zone = random.choice(["east", "north", "south", "west"], ROWS)
    days = pd.date_range("2023-01-01", periods=ROWS, freq="6h")
    risky = (age < 35) & (power > 120) & (zone == "west")
    trend = np.linspace(0, 3, ROWS) * (zone == "east")
    tables = {
        "sum": ({"a - b": x, "2*z": z}, np.sin(2.5 * (x - 0.42 * z))),
        "longer": ({"x": x, "z": z, "u": 100 * u}, np.sin(2 * (x - 0.5 * z + 0.7 * u))),
        "ratio": ({"debt/month": debt, "income": income}, np.sin(3 * np.log(debt / income))),
        "triple": ({"age": age, "power": power, "zone": zone}, 3 * risky),
        "dated": ({"zone": zone, "day": days}, trend),
    }
    with Site(tmp_path_factory.mktemp("pictures")) as site, linserve.Client(site.address) as one:
        for name, (inputs, y) in tables.items():
            noisy = y + random.normal(scale=0.1, size=ROWS)
            one.train(name, {**inputs, "y": noisy}, target="y", features="auto")
        one.site = site
        yield one


def effect_of(client, model: str, wanted) -> dict:
    """The strongest term whose name is wanted."""
    effects = client.site.post("ListEffects", {"model": model})["effects"]
    return next(effect for effect in effects if wanted(effect["term"]))


def centred(effect: dict) -> np.ndarray:
    values = np.array(effect["values"])
    shape = [len(axis["labels"]) for axis in effect["axes"]]
    return (values - values @ effect["shares"]).reshape(shape)


def readings(browser: Browser) -> list[float]:
    return [float(line.rsplit(" ", 1)[1].replace(",", "")) for line in browser.readout()]


def ticks(browser: Browser, canvas) -> list[list[str]]:
    return browser.script(
        """const {x, y} = Chart.getChart(arguments[0]).scales;
           return [x, y].map(({options, ticks}) =>
               [options.title.text, ...ticks.map(({label}) => label)]);""",
        canvas,
    )


@in_both_browsers
@pytest.mark.parametrize("model", ["sum", "ratio"])
def test_a_formula_of_two_columns_is_a_map_in_their_units(browser: Browser, client, model):
    left, right = ("a - b", "2*z") if model == "sum" else ("debt/month", "income")
    effect = effect_of(
        client, model, lambda term: left in term and right in term and ":" not in term
    )
    term, (axis,) = effect["term"], effect["axes"]
    browser.open(client.site.page(f"models/{model}/1"))
    canvas = browser.canvas(f"Effect of {term}. The same, by {left} and {right}")
    assert [axis[0] for axis in ticks(browser, canvas)] == [left, right]
    browser.script("arguments[0].scrollIntoView({block: 'center'})", canvas)
    ActionChains(browser.driver).move_to_element_with_offset(canvas, 30, -20).click().perform()
    if model == "sum":
        factor = float(term.removeprefix("a - b - ").removesuffix("*2*z"))
        words = f"Take a - b, subtract {factor} × 2*z, and look the sum up on the curve."  # noqa: RUF001
    else:
        words = "Divide debt/month by income, and look the ratio up on the curve."
    assert words in browser.texts("p")
    for key in (Keys.ARROW_RIGHT, Keys.ARROW_UP):
        x, z, shown = readings(browser)
        at = x - factor * z if model == "sum" else x / z
        assert shown == pytest.approx(np.interp(at, axis["knots"], centred(effect)), rel=5e-3)
        browser.press(key)
        assert readings(browser)[:2] != [x, z]


def test_a_longer_sum_shows_what_moves_it_whatever_the_units(browser: Browser, client):
    term = effect_of(client, "longer", lambda term: term.count("*") == 2)["term"]
    browser.open(client.site.page("models/longer/1/effects"))
    chart = browser.chart(f"Effect of {term}. What moves the sum")
    assert chart["labels"] == ["x", "z", "u"]
    assert np.divide(chart[""], chart[""][0]) == pytest.approx([1, -0.5, 0.7], abs=0.12)


@in_both_browsers
def test_three_columns_are_maps_side_by_side(browser: Browser, client):
    effect = effect_of(client, "triple", lambda term: term == "age:power:zone")
    browser.open(client.site.page("models/triple/1"))
    assert "These 3 of the 4 differ most" in browser.one("section:has(.parts)").text
    assert len(browser.all("section:has(.parts) .colours")) == 1
    menus = [Select(menu) for menu in browser.all(".parts select")]
    zones = [menu.first_selected_option.text for menu in menus]
    assert zones[-1] == "west"
    (hidden,) = set(effect["axes"][2]["labels"]) - set(zones)
    menus[0].select_by_visible_text(hidden)
    for zone in ("west", hidden):
        canvas = browser.canvas(f"Effect of age:power:zone. Where zone is {zone}")
        assert {axis[0] for axis in ticks(browser, canvas)} == {"age", "power"}
        canvas.send_keys(Keys.ARROW_LEFT * 60)
        *place, text = browser.readout()[:3]
        assert all(": under " in line for line in place)
        expected = centred(effect)[0, 0, effect["axes"][2]["labels"].index(zone)]
        assert float(text.removeprefix("y, ")) == pytest.approx(expected, rel=5e-3)


def test_a_map_over_time_keeps_to_the_training_rows(browser: Browser, client):
    effect = effect_of(client, "dated", lambda term: term == "zone:day")
    far = effect["axes"][1]["labels"][-1][:10]
    assert far > "2024-05-15"
    browser.open(client.site.page("models/dated/1"))
    browser.canvas("Effect of zone:day").send_keys(Keys.ARROW_RIGHT * 4, Keys.ARROW_UP * 70)
    zone, day, _ = browser.readout()
    assert (zone, day[:15]) == ("zone: west", "day: 2024-05-14")
    assert f"Beyond the rows it goes on, as far as day = {far}." in browser.one("main").text


@pytest.mark.parametrize("model", ["sum", "longer", "ratio", "triple"])
def test_a_phone_and_the_dossier_have_the_same_pictures(browser: Browser, client, model, tmp_path):
    parts = "return [...document.querySelectorAll('.parts canvas')].map((one) => one.ariaLabel)"
    browser.resize(PHONE)
    browser.open(client.site.page(f"models/{model}/1/effects"))
    shown = browser.script(parts)
    assert shown
    assert not browser.overflows()
    client.site.cli("show", model, "--report", tmp_path / "dossier.html")
    browser.driver.get((tmp_path / "dossier.html").as_uri())
    assert browser.script("return document.body.dataset.drawn")
    assert browser.script(parts)[: len(shown)] == shown
