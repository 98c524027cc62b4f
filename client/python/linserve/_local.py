"""A private server for one process."""

import importlib.util
import os
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linserve._api import Connection
from linserve._client import Client
from linserve._engine import LIBRARY_NAME, Engine
from linserve._engine_socket import listen
from linserve._errors import UnavailableError
from linserve._private_server import PrivateSocket
from linserve._progress import Report
from linserve._settings import Settings

#: Settings that only a server with listeners has.
_OF_LISTENERS = {
    *("listen", "http_listen", "health_socket", "drain_seconds", "config"),
    *("tokens", "default_tokens", "no_auth", "tls_cert", "tls_key", "tls_client_ca"),
    *("max_message_bytes", "max_streams", "stream_idle_seconds"),
}
#: The process that has loaded the engine. Its pool of threads does not survive a fork.
_engine_owner: int | None = None


def local(*, progress: bool | Report | None = None, **settings: Any) -> "LocalClient":
    """Starts a server inside this process, and returns a client of it.

    The server ends when the client is closed or the process ends, and its models with it unless
    `data_dir` names a folder for them. Settings are the server's flags, such as `threads=2`.
    """
    return LocalClient(settings, progress)


def server_program() -> Path | None:
    """The server of the wheel linserve-server, or else the one on PATH."""
    wheel = importlib.util.find_spec("linserve_server")
    if wheel is not None and wheel.origin is not None:
        return Path(wheel.origin).with_name("bin") / "linserve-server"
    found = shutil.which("linserve-server")
    return Path(found).resolve() if found else None


class LocalClient(Client):
    """A client that owns its server."""

    def __init__(self, settings: Mapping[str, Any], progress: bool | Report | None) -> None:
        global _engine_owner
        program = server_program()
        if program is None:
            raise UnavailableError(
                "a local server needs the wheel linserve-server, or linserve-server on PATH"
            )
        given = {name: value for name, value in settings.items() if value is not None}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        library = program.parent.with_name("lib") / LIBRARY_NAME
        self._lock = threading.Lock()
        self._socket: PrivateSocket | None = None
        self._listener: Any = None
        self._server: Engine | PrivateSocket
        forked = _engine_owner not in (None, os.getpid())
        if library.exists() and _OF_LISTENERS.isdisjoint(given) and not forked:
            _engine_owner = os.getpid()
            self._server = Engine(library, flags)
            self._connect(self._server, progress)
        else:
            self._server = self._socket = PrivateSocket(program, flags)
            self._connect(Connection(Settings(self._socket.address, retries=0)), progress)

    @property
    def address(self) -> str:
        """What other clients of this user connect to."""
        with self._lock:
            if self._socket is None:
                assert isinstance(self._server, Engine)
                self._socket = PrivateSocket()
                self._listener = listen(self._server, self._socket.address)
        return self._socket.address

    @property
    def running(self) -> bool:
        """Whether the server is alive, and this process's."""
        return self._server.running

    def close(self) -> None:
        """Ends the connection and the server."""
        if self._listener is not None:
            self._listener.stop(None).wait()
        super().close()
        if self._socket is not None:
            self._socket.close()
