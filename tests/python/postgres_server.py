"""A real PostgreSQL for the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import run


def program(name: str) -> str:
    """Debian keeps the server's programs off PATH."""
    return str(next(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), name))


@contextmanager
def running() -> Iterator[str]:
    """Gives the private folder of its socket. The user is tester. It refuses to run as root."""
    unprivileged = ["setpriv", "--pdeathsig=QUIT"]
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            unprivileged += ["--reuid=65534", "--regid=65534", "--clear-groups"]
            shutil.chown(folder, 65534, 65534)
        data = ["-D", f"{folder}/data"]
        run(
            *unprivileged,
            program("initdb"),
            *data,
            "--no-sync",
            "-Utester",
            "-EUTF8",
            "--locale=C",
            cwd=Path(folder),
        )
        command = [*unprivileged, program("postgres"), *data, "-F", "-h", "", "-k", folder]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                while subprocess.run([program("pg_isready"), "-qh", folder]).returncode != 0:
                    assert server.poll() is None
                    time.sleep(0.05)
                yield folder
            finally:
                server.send_signal(signal.SIGQUIT)
