"""What sharing a server costs: many scoped tokens, and a small fit behind another team's flood."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

import linserve

from . import python_server
from .load import compare_capacities
from .server import Server, linserve_server
from .serving import request_for, train_classifier
from .settings import Settings


def run(settings: Settings) -> None:
    tokens = [secrets.token_hex(32) for _ in range(1000)]
    many = [f"train {x} name=team{i} models=shared,team{i}-*" for i, x in enumerate(tokens)]
    x, y = python_server.training_rows()
    with ExitStack() as stack:
        servers = []
        for lines in (many, [f"train {tokens[0]}"]):
            path = settings.scratch / f"tokens-{len(lines)}"
            path.write_text("\n".join(lines))
            started = linserve_server(settings, flags=["--tokens", str(path)], token=tokens[0])
            servers.append(stack.enter_context(started))
            train_classifier(servers[-1], "team0-model", {"x": x, "y": y})
        print("\nOne row, with 1,000 scoped tokens and with one that has no scope")
        request = request_for("team0-model", {"x": x}, 1)
        compare_capacities(settings, *((server, request) for server in servers))
        _flood(settings, servers[0], tokens[1])


def _flood(settings: Settings, server: Server, other_token: str) -> None:
    fits, rows = (8, 500) if settings.quick else (24, 5000)
    x = np.random.default_rng(0).normal(size=(rows, 8))
    slow = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": np.sin(x).sum(axis=1)}

    def flood_fit(_: int) -> float:
        server.client.train("team0-flood", slow, target="y", features="auto")
        return time.perf_counter()

    with (
        ThreadPoolExecutor(fits) as pool,
        linserve.Client(server.listener.address, token=other_token, tls=False) as other,
    ):
        calls = [pool.submit(flood_fit, i) for i in range(fits)]
        while not any(call.done() for call in calls):
            time.sleep(0.001)
        start = time.perf_counter()
        other.train("team1-small", {"x": x[:100, 0], "y": x[:100, :2].sum(axis=1)}, target="y")
        end = time.perf_counter()
        ends = np.array([call.result() for call in calls])
    print(f"\nA small fit, while another team has sent {fits} at once")
    print(f"  {((ends > start) & (ends < end)).sum()} of those ended while it waited and ran")
    print(f"  {(ends > end).sum()} ended after it; it took {end - start:.2f} s", flush=True)
