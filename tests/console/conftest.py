import os
from collections.abc import Iterator

import pytest

from browser import DESKTOP, Browser, Chromium, Firefox
from harness import PENGUINS
from site_server import Site


@pytest.fixture(scope="session", autouse=True)
def own_settings() -> Iterator[None]:
    """The user's server, token and proxy stay out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            theirs = name.startswith("LINSERVE_") and not name.startswith("LINSERVE_TEST_")
            if theirs or name.lower().endswith("_proxy"):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def chromium(own_settings: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    started = Chromium(tmp_path_factory.mktemp("chromium"))
    yield started
    started.driver.quit()


@pytest.fixture(scope="session")
def firefox(own_settings: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    started = Firefox(tmp_path_factory.mktemp("firefox"))
    yield started
    started.driver.quit()


@pytest.fixture
def browser(request: pytest.FixtureRequest) -> Iterator[Browser]:
    """Fails the test on any script's error, and on anything that the page's policy refused."""
    chosen = request.getfixturevalue(getattr(request, "param", "chromium"))
    chosen.resize(DESKTOP)
    yield chosen
    assert chosen.complaints() == []


@pytest.fixture(scope="session")
def site(own_settings: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Site]:
    """`flipper` has a plain version and a staged one with curves. `species` is a classifier."""
    with Site(tmp_path_factory.mktemp("site")) as started:
        flipper = ("train", "flipper", PENGUINS, "--target", "flipper_length_mm")
        started.cli(*flipper, "--drop", "species")
        started.cli(
            *flipper, "--drop=species", "--features=auto", "--no-promote", "--alias=staging"
        )
        started.cli("train", "species", PENGUINS, "--target", "species")
        yield started
