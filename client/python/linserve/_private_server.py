"""A folder with a socket, and perhaps a server on it, that both end with this process."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Sequence
from pathlib import Path

from linserve._errors import UnavailableError

_POLL_SECONDS = 0.005
_KEEPERS: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()


class PrivateSocket:
    """With a `program`, that server listens on it. Models go in the folder, or as `flags` say."""

    def __init__(self, program: Path | None = None, flags: Sequence[str] = ()) -> None:
        folder = _private_folder()
        self.address = f"unix:{folder}/socket"
        command: list[str | Path] = []
        if program is not None:
            own = [f"--data-dir={folder}/data", "--log-level=error"]
            given = {flag.partition("=")[0] for flag in flags}
            own = [flag for flag in own if flag.partition("=")[0] not in given]
            command = [program, f"--listen={self.address}", *own, *flags]
        keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_keeper.py"))]
        with tempfile.TemporaryFile() as log:
            self._keeper = subprocess.Popen(
                [*keeper, folder, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # These variables describe another server.
                env={k: v for k, v in os.environ.items() if not k.startswith("LINSERVE_")},
                start_new_session=True,  # so that Ctrl-C cancels a call, and spares the server
            )
            _KEEPERS.add(self._keeper)
            self.close = weakref.finalize(self, _stop, self._keeper)
            while command and not _accepts(f"{folder}/socket"):
                if not self.running:
                    log.seek(0)
                    said = log.read().decode(errors="replace").strip()
                    raise UnavailableError(f"{program} did not start: {said}")
                time.sleep(_POLL_SECONDS)

    @property
    def running(self) -> bool:
        """Whether it is still there, and this process's."""
        return self._keeper.poll() is None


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
