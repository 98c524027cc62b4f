"""Lets other clients of this user reach an engine, over gRPC on a Unix socket."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import grpc

from linserve._api import SERVICE
from linserve._engine import Engine, Refusal

_MOST_CALLS = 64


def listen(engine: Engine, address: str) -> Any:
    """Returns the server, which is running. On the wire every call is a stream of bytes."""
    handlers = {
        name: grpc.stream_stream_rpc_method_handler(partial(_forward, engine, name))
        for name in SERVICE.methods_by_name
    }
    server = grpc.server(
        ThreadPoolExecutor(_MOST_CALLS),
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)],
        options=[
            ("grpc.max_receive_message_length", -1),
            # Clients ping during a long fit.
            ("grpc.http2.max_ping_strikes", 0),
        ],
    )
    server.add_insecure_port(address)
    server.start()
    return server


def _forward(
    engine: Engine, method: str, requests: Iterator[bytes], context: Any
) -> Iterator[bytes]:
    def whole() -> Iterator[bytes]:
        yield from requests
        # An upload that was cut off can look like one that ended, until something is sent to it.
        with suppress(ValueError):
            context.send_initial_metadata(())
        if not context.is_active():
            raise Refusal("CANCELLED", "the call was cancelled", b"", False)

    call = engine.start(method)
    context.add_callback(call.end)
    try:
        yield from call.exchange(whole())
    except Refusal as refusal:
        trailers: dict[str, bytes | str] = {}
        if refusal.details:
            trailers["grpc-status-details-bin"] = refusal.details
        if refusal.busy:
            trailers["grpc-retry-pushback-ms"] = "1000"
        context.set_trailing_metadata(tuple(trailers.items()))
        context.abort(grpc.StatusCode[refusal.code], refusal.message)
