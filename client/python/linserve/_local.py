"""A private server for one process."""

import importlib.util
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linserve._client import Client
from linserve._errors import UnavailableError
from linserve._progress import Report
from linserve._settings import Settings

_POLL_SECONDS = 0.005
_KEEPERS: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()


def local(*, progress: bool | Report | None = None, **settings: Any) -> "LocalClient":
    """Starts a server that only this user can reach, and returns a client of it.

    The server ends when the client is closed or the process ends, and its models with it unless
    `data_dir` names a folder for them. Settings are the server's flags, such as `threads=2`.
    """
    return LocalClient(settings, progress)


def server_program() -> str | None:
    """The server of the wheel linserve-server, or else the one on PATH."""
    wheel = importlib.util.find_spec("linserve_server")
    if wheel is not None and wheel.origin is not None:
        return str(Path(wheel.origin).with_name("bin") / "linserve-server")
    return shutil.which("linserve-server")


class LocalClient(Client):
    """A client that owns its server. `address` is what other clients of this user connect to."""

    def __init__(self, settings: Mapping[str, Any], progress: bool | Report | None) -> None:
        program = server_program()
        if program is None:
            raise UnavailableError(
                "a local server needs the wheel linserve-server, or linserve-server on PATH"
            )
        folder = _private_folder()
        self.address = f"unix:{folder}/socket"
        flags = {"data_dir": f"{folder}/data", "log_level": "error"}
        flags |= {name: value for name, value in settings.items() if value is not None}
        command = [program, f"--listen={self.address}"]
        command += [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with tempfile.TemporaryFile() as log:
            self._keeper = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    "-S",
                    Path(__file__).with_name("_keeper.py"),
                    folder,
                    *command,
                ],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # These variables describe another server.
                env={k: v for k, v in os.environ.items() if not k.startswith("LINSERVE_")},
                start_new_session=True,  # so that Ctrl-C cancels a call, and spares the server
            )
            _KEEPERS.add(self._keeper)
            self._stop = weakref.finalize(self, _stop, self._keeper)
            while not _accepts(f"{folder}/socket"):
                if not self.running:
                    log.seek(0)
                    said = log.read().decode(errors="replace").strip()
                    raise UnavailableError(f"{program} did not start: {said}")
                time.sleep(_POLL_SECONDS)
        self._connect(Settings(self.address, retries=0), progress)

    @property
    def running(self) -> bool:
        """Whether the server is alive, and this process's."""
        return self._keeper.poll() is None

    def close(self) -> None:
        """Ends the connection and the server."""
        super().close()
        self._stop()


def _private_folder() -> str:
    """Only its owner can enter it. A socket's path is at most 107 bytes, and part of a URI."""
    suits = re.fullmatch(r"[\w./-]{1,80}", tempfile.gettempdir(), re.ASCII)
    return tempfile.mkdtemp(prefix="linserve-", dir=None if suits else "/tmp")


def _accepts(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def _release(keeper: "subprocess.Popen[bytes]") -> None:
    assert keeper.stdin is not None
    keeper.stdin.close()


def _stop(keeper: "subprocess.Popen[bytes]") -> None:
    _release(keeper)
    keeper.wait()


def _release_all() -> None:
    """A forked child must not keep its parent's servers alive."""
    for keeper in _KEEPERS:
        _release(keeper)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_release_all)
