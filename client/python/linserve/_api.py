"""Calls any method of the service by name, with typed errors and retries."""

import os
import random
import re
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Self, TypeAlias, TypeVar

import grpc
from google.protobuf.message import Message

from linserve._descriptors import DEFINITIONS, PACKAGE, PACKED_REPLIES, POOL
from linserve._errors import Error, UnavailableError, error_for
from linserve._settings import Settings

#: A message, or one that is serialized already.
Request: TypeAlias = Message | bytes
T = TypeVar("T")

SERVICE = POOL.FindServiceByName(f"{PACKAGE}.ModelService")
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8.0
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # gRPC's own retries would keep a copy of each upload.
    ("grpc.enable_retries", 0),
    # By default a channel that has failed waits for up to two minutes before it tries again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A fit may be silent for hours, so only pings tell a server that works from one that is frozen.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_LOOPBACK = re.compile(r"(dns:/*|ipv[46]:)?(localhost|127(\.\d+){3}|\[::1\])([:,].*)?", re.I)


def _channel_options(server: str) -> list[tuple[str, int | str]]:
    options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
    if _LOOPBACK.fullmatch(server):
        options.append(("grpc.enable_http_proxy", 0))
    if server.startswith(("dns:///", "ipv4:", "ipv6:")):
        options.append(("grpc.lb_policy_name", "round_robin"))
    return options


def _system_authorities() -> bytes | None:
    """Those that Python's own TLS trusts. With None, grpcio takes its variable or its own list."""
    if "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH" in os.environ:
        return None
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    return "".join(map(ssl.DER_cert_to_PEM_cert, certificates)).encode() or None


def message_class(name: str) -> Any:
    """The class of a message such as "Spec". `linserve.messages` has the same ones, with types."""
    return DEFINITIONS[name]


class Connection:
    """A channel to one server. Threads may share it."""

    #: Whether a request may lend its arrays in place of a copy.
    lends = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._closed = False
        options = _channel_options(settings.server)
        if settings.tls:
            credentials = grpc.ssl_channel_credentials(
                settings.ca_cert or _system_authorities(), settings.client_key, settings.client_cert
            )
            self._channel = grpc.secure_channel(settings.server, credentials, options)
        else:
            self._channel = grpc.insecure_channel(settings.server, options)
        self._call_options = {
            "timeout": settings.timeout,
            "metadata": [("authorization", f"Bearer {settings.token}")] if settings.token else [],
        }

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, method: str, request: Request) -> Any:
        """Makes one attempt at a unary method."""
        try:
            return self._channel.unary_unary(*_signature(method))(request, **self._call_options)
        except grpc.RpcError as error:
            raise self._typed(error) from None

    def read(self, method: str, request: Request) -> Any:
        """Calls a unary method that is safe to repeat."""
        return self.retrying(lambda: self.call(method, request))

    def pages(self, method: str, request: Any) -> Iterator[Any]:
        """Every page of a listing. It advances the request's `page_token`."""
        while True:
            page = self.read(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def stream(self, method: str, requests: Iterable[Request]) -> Generator[Any, None, None]:
        """Makes one attempt at a method that streams either way or both, and yields its replies.

        Another thread draws the requests as the server takes them. An exception from `requests`
        cancels the call and is raised here. Closing the generator cancels the call too.
        """
        # On the wire, a side that does not stream is a stream of one message.
        upload = _Upload(requests)
        replies = self._channel.stream_stream(*_signature(method))(
            upload.requests(), **self._call_options
        )
        try:
            upload.belongs_to(replies)
            yield from replies
        except grpc.RpcError as error:
            raise upload.failure or self._typed(error) from None
        finally:
            replies.cancel()

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Repeats `attempt`, after growing pauses, while the server is unavailable or busy."""
        pause = _FIRST_PAUSE_SECONDS
        for _ in range(self.settings.retries):
            try:
                return attempt()
            except Error as error:
                # A server that begins to stop cancels the calls that have just reached it.
                stopping = error.code == "CANCELLED" and not self._closed
                if not (isinstance(error, UnavailableError) or error.busy or stopping):
                    raise
                time.sleep(pause * random.uniform(0.8, 1.2))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return attempt()

    def _typed(self, error: Any) -> Error:
        code, text = error.code().name, error.details()
        trailers = dict(error.trailing_metadata() or ())
        # A server that answers, with an id for its log, is speaking of its disk or database.
        if code == UnavailableError.code and "x-request-id" not in trailers:
            text = f"the server at {self.settings.server} is not available: {text}"
        details = trailers.get("grpc-status-details-bin", b"")
        typed = error_for(code, text, trailers.get("x-request-id", ""), details)
        typed.busy = "grpc-retry-pushback-ms" in trailers
        return typed


class _Upload:
    """Keeps the exception of a stream's requests, which gRPC would only log."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self.failure: BaseException | None = None
        self._requests = requests
        self._call: Any = None
        self._call_known = threading.Event()

    def belongs_to(self, call: Any) -> None:
        self._call = call
        self._call_known.set()

    def requests(self) -> Iterator[Request]:
        try:
            yield from self._requests
        except GeneratorExit:
            raise
        except BaseException as failure:
            # Cancel before returning: an orderly end would train on the rows sent so far.
            self.failure = failure
            self._call_known.wait()
            self._call.cancel()


def _signature(method: str) -> tuple[str, Callable[[Request], bytes], Callable[[bytes], Any]]:
    return f"/{SERVICE.full_name}/{method}", serialize, reply_parser(method)


def reply_parser(method: str) -> Callable[[bytes], Any]:
    name = SERVICE.methods_by_name[method].output_type.name
    parse: Callable[[bytes], Any] = (PACKED_REPLIES.get(name) or message_class(name)).FromString
    return parse


def serialize(request: Request) -> bytes:
    return request if isinstance(request, bytes) else request.SerializeToString()
