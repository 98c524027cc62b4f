"""The programs of linserve, as the wheel linserve-server installs them.

scripts/make-wheels makes this the package's __init__.py. `linserve.local()` looks beside it.
"""

import os
import signal
import sys
from pathlib import Path


def _become(name: str) -> None:
    # Python ignores this signal, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / name, [name, *sys.argv[1:]])


def command_line() -> None:
    _become("linserve")


def server() -> None:
    _become("linserve-server")
