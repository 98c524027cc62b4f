import os
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pytest

import linserve
import postgres_server
from harness import BIN, PENGUINS, Server


@pytest.fixture(scope="session", autouse=True)
def own_settings() -> Iterator[None]:
    """The user's server and token stay out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("LINSERVE_") and not name.startswith("LINSERVE_TEST_"):
                patch.delenv(name)
        patch.setenv("PATH", str(BIN), prepend=os.pathsep)  # for linserve.local()
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    # The limit proves that every large input is cut into small messages.
    with Server(tmp_path_factory.mktemp("server"), "--max-message-bytes", "4MiB") as started:
        yield started


@pytest.fixture
def client(server: Server) -> Iterator[linserve.Client]:
    with linserve.Client(server.address) as connected:
        yield connected


@pytest.fixture
def name(request: pytest.FixtureRequest) -> str:
    """A model name that no other test has."""
    return re.sub("[^A-Za-z0-9]", "-", request.node.name)[:128]


@pytest.fixture
def penguins() -> pd.DataFrame:
    return pd.read_csv(PENGUINS)


@pytest.fixture(scope="session")
def databases() -> Iterator[dict[str, Any]]:
    """By dialect, what runs a query over a frame. It needs the current libraries."""
    import engines

    with postgres_server.running() as folder:
        postgres = engines.Postgres(folder)
        yield {"postgresql": postgres, "sqlite": engines.in_sqlite, "duckdb": engines.in_duckdb}
