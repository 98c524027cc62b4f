"""The server's handlers inside this process, behind the same interface as a connection.

The native library is server/engine/engine.cc. ctypes releases the GIL for each call into it.
"""

import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

import grpc

from linserve._api import Connection, Request, reply_parser, serialize
from linserve._errors import Error, ResourceExhaustedError, UnavailableError, error_for
from linserve._settings import Settings

LIBRARY_NAME = "liblinserve-engine-1.so"

# Python handles Ctrl-C only between two waits.
_WAIT_MILLISECONDS = 50
_REPLY, _ENDED = 1, 2
_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}


class _Loan(ctypes.Structure):
    _fields_ = (
        ("column", c_size_t),
        ("data", c_void_p),
        ("item_bytes", c_size_t),
        ("rows", c_size_t),
        ("width", c_size_t),
        ("row_stride", c_ssize_t),
        ("item_stride", c_ssize_t),
    )


class _Event(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("code", c_int),
        ("busy", c_int),
        ("data", c_void_p),
        ("size", c_size_t),
        ("details", c_void_p),
        ("details_size", c_size_t),
    )


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "linserve_open": (c_void_p, POINTER(c_char_p), c_size_t, c_char_p, c_size_t),
    "linserve_close": (None, c_void_p),
    "linserve_start": (c_void_p, c_void_p, c_char_p),
    "linserve_send": (c_int, c_void_p, c_char_p, c_size_t, POINTER(_Loan), c_size_t),
    "linserve_await": (None, c_void_p, c_int, POINTER(_Event)),
    "linserve_end": (None, c_void_p),
    "linserve_free": (None, c_void_p),
}


@functools.cache
def _load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def _in_owner(owner: int, function: Callable[..., None], *arguments: Any) -> None:
    """A forked child has none of the threads that freeing would wait for."""
    if os.getpid() == owner:
        function(*arguments)


class Call:
    def __init__(self, library: ctypes.CDLL, handle: int) -> None:
        self._library, self._handle = library, handle
        self._lent: list[Any] = []
        self._lock = threading.Lock()
        self._failure: BaseException | None = None
        # At exit a daemon thread may still be inside the call.
        free = weakref.finalize(self, _in_owner, os.getpid(), library.linserve_free, handle)
        free.atexit = False  # type: ignore[misc]

    def send(self, request: Request) -> bool:
        """Returns whether the call goes on."""
        loans = []
        for column, arrays in enumerate(getattr(request, "loans", ())):
            self._lent += arrays
            for array in arrays:
                matrix = array if array.ndim == 2 else array[:, None]
                loans.append(
                    _Loan(
                        column, matrix.ctypes.data, matrix.itemsize, *matrix.shape, *matrix.strides
                    )
                )
        data = serialize(request)
        sent = self._library.linserve_send(
            self._handle, data, len(data), (_Loan * len(loans))(*loans), len(loans)
        )
        if sent < 0:
            raise MemoryError("the engine has no room for the request")
        return bool(sent)

    def _send_all(self, requests: Iterable[Request]) -> None:
        try:
            if all(map(self.send, requests)):
                self._library.linserve_send(self._handle, None, 0, None, 0)
        except BaseException as failure:
            # An orderly end would train on the rows sent so far.
            self._failure = failure
            self.end()

    def exchange(self, requests: Iterable[Request]) -> Generator[bytes, None, None]:
        """Another thread draws the requests. Closing the generator cancels the call."""
        try:
            threading.Thread(target=self._send_all, args=[requests], daemon=True).start()
            yield from self.replies()
        finally:
            self.end()

    def replies(self) -> Generator[bytes, None, None]:
        event = _Event()
        while event.kind != _ENDED:
            self._library.linserve_await(self._handle, _WAIT_MILLISECONDS, event)
            if event.kind == _REPLY:
                yield ctypes.string_at(event.data, event.size)
        if self._failure is not None:
            raise self._failure
        if event.code != 0:
            message = ctypes.string_at(event.data, event.size).decode()
            details = ctypes.string_at(event.details, event.details_size)
            raise Refusal(_CODE_NAMES[event.code], message, details, bool(event.busy))

    def end(self) -> None:
        with self._lock:
            self._library.linserve_end(self._handle)


class Refusal(Exception):
    """A call's status, as a server would send it."""

    def __init__(self, code: str, message: str, details: bytes, busy: bool) -> None:
        self.code, self.message, self.details, self.busy = code, message, details, busy

    def typed(self) -> Error:
        error = error_for(self.code, self.message, "", self.details)
        error.busy = self.busy
        return error


class Engine(Connection):
    """Threads may share it. `flags` are the server's."""

    lends = True

    def __init__(self, path: Path, flags: Sequence[str]) -> None:
        self.settings = Settings("this process", retries=0)
        self._library = _load(path)
        self._lock = threading.Lock()
        self._calls: weakref.WeakSet[Call] = weakref.WeakSet()
        self._owner = os.getpid()
        error = ctypes.create_string_buffer(4096)
        texts = (c_char_p * len(flags))(*map(os.fsencode, flags))
        self._handle = self._library.linserve_open(texts, len(flags), error, len(error))
        if not self._handle:
            said = error.value.decode(errors="replace").strip()
            raise UnavailableError(f"the engine did not start: {said}")
        self._close = weakref.finalize(
            self, _in_owner, self._owner, _shut, self._library, self._handle, self._calls
        )

    @property
    def running(self) -> bool:
        return self._close.alive and os.getpid() == self._owner

    def close(self) -> None:
        with self._lock:
            self._close()

    def call(self, method: str, request: Request) -> Any:
        call = self.start(method)
        try:
            call.send(request)
            (reply,) = call.replies()
        except Refusal as refusal:
            raise refusal.typed() from None
        finally:
            call.end()
        return reply_parser(method)(reply)

    def stream(self, method: str, requests: Iterable[Request]) -> Generator[Any, None, None]:
        try:
            with closing(self.start(method).exchange(requests)) as replies:
                yield from map(reply_parser(method), replies)
        except Refusal as refusal:
            raise refusal.typed() from None

    def start(self, method: str) -> Call:
        if os.getpid() != self._owner:
            raise UnavailableError("the engine belongs to another process; call linserve.local()")
        with self._lock:
            if not self._close.alive:
                raise ValueError("the client is closed")
            handle = self._library.linserve_start(self._handle, method.encode())
            if not handle:
                raise ResourceExhaustedError(f"the engine cannot start a call of {method}")
            self._calls.add(call := Call(self._library, handle))
        return call


def _shut(library: ctypes.CDLL, handle: int, calls: Iterable[Call]) -> None:
    for call in list(calls):
        call.end()
    library.linserve_close(handle)
