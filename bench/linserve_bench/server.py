"""A real linserve server, and the few calls that the benchmark makes to it."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse

import linserve
from linserve import messages

from .process import Listener, held_port, listening
from .settings import Settings

SERVICE = "/linserve.v1.ModelService/"
# Each value is a 1-D or 2-D array, a Categorical, a list of strings or a CSR matrix.
Columns = Mapping[str, Any]


def bytes_of(columns: Columns) -> float:
    """The size of the cells: 8 bytes a number, 4 a level or a sparse index."""

    def size(cells: Any) -> int:
        if scipy.sparse.issparse(cells):
            return int(12 * cells.nnz + 8 * cells.shape[0])
        if isinstance(cells, list):
            return sum(map(len, cells))
        return int(4 * len(cells) if isinstance(cells, pd.Categorical) else cells.nbytes)

    return sum(map(size, columns.values()))


@dataclass(frozen=True)
class Server:
    listener: Listener
    client: linserve.Client
    url: str
    token: str = ""

    def train(self, name: str, columns: Columns, **spec: Any) -> messages.FitSummary:
        """Trains on the column "y"."""
        return self.client.train(name, columns, target="y", spec=spec).summary

    def train_command(self, settings: Settings, path: Path) -> list[str]:
        """The CLI's command that trains "model" on the column "y" of a file."""
        program = [str(settings.programs / "linserve"), "--server", self.listener.address]
        return [*program, "train", "model", str(path), "--target", "y"]

    def weights(self, name: str) -> tuple[Any, Any]:
        """features x outputs, and the intercepts."""
        table = self.client.coefficients(name)
        values = table["coefficient"].to_numpy().reshape(table["output"].nunique(), -1).T
        return values[1:], values[0]


@contextmanager
def linserve_server(
    settings: Settings, folder: Path | None = None, flags: Sequence[str] = (), token: str = ""
) -> Iterator[Server]:
    folder = folder or Path(tempfile.mkdtemp(dir=settings.scratch))
    program = settings.programs / "linserve-server"
    command = [program, "--data-dir", folder, "--log-level", "error", *flags, "--http-listen"]
    with (
        held_port() as port,
        listening([*command, http := f"127.0.0.1:{port}", "--listen"]) as listener,
        linserve.Client(listener.address, token=token, tls=False, progress=False) as client,
    ):
        yield Server(listener, client, f"http://{http}", token)
