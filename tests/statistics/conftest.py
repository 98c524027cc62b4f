import pandas as pd
import pytest

import linserve
from harness import Server, data_file


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--http-listen", "127.0.0.1:0") as started:
        yield started


@pytest.fixture
def client(server):
    with linserve.Client(server.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def read():
    """Reads one of the data sets for regression families."""
    return lambda name: pd.read_csv(data_file(f"glm/{name}.csv"))


@pytest.fixture(scope="session")
def policies(read):
    rows = read("motorcycles").astype({"zon": str, "mcklass": str})
    return rows[rows.duration > 0].reset_index(drop=True)
