"""One name's fits, streams and uploads leave room for another's."""

import queue
import re
from contextlib import ExitStack

import grpc
import numpy as np
import pytest
from google.protobuf import json_format

import linserve
import teams
from harness import Server, eventually
from linserve import messages
from teams import client_of

pytestmark = pytest.mark.filterwarnings("ignore::linserve.ModelWarning")

# Its steps are too small ever to end.
ENDLESS = {
    "name": "fraud-slow",
    "rows": teams.ROWS,
    "spec": {
        "targets": ["y"],
        "penalty": {"lambdas": [0.1]},
        "solver": {
            "kind": "SOLVER_GRADIENT_DESCENT",
            "learning_rate": 1e-12,
            "max_iterations": 2e9,
        },
    },
}
SMALL = {"name": "risk-small", "rows": teams.ROWS, "spec": {"targets": ["y"]}}


class Floor:
    """A server, with calls that stay open until the test ends or cancels them."""

    def __init__(self, stack, folder, *flags):
        (folder / "tokens").write_text(teams.TOKENS)
        flags = ["--tokens", folder / "tokens", "--http-listen", "127.0.0.1:0", *flags]
        self.stack, self.server = stack, stack.enter_context(Server(folder, *flags))
        self.channel = stack.enter_context(grpc.insecure_channel(self.server.address))

    def train(self, who, request):
        body = json_format.ParseDict(request, messages.TrainRequest()).SerializeToString()
        call = self.channel.unary_unary(f"/{teams.SERVICE.full_name}/Train")
        return call.future(body, metadata=self.header(who))

    def idle_stream(self, who):
        never = queue.SimpleQueue()
        self.stack.callback(never.put, None)
        call = self.channel.stream_stream(f"/{teams.SERVICE.full_name}/PredictStream")
        stream = call(iter(never.get, None), metadata=self.header(who))
        self.stack.callback(stream.cancel)
        return stream

    def header(self, who):
        return [("authorization", f"Bearer {teams.token(who)}")]

    def reaches(self, metric, value):
        def holds():
            page = teams.http(self.server, "root", "/metrics")[1]
            return re.search(f"^{re.escape(metric)} {value}$", page, re.MULTILINE)

        return eventually(holds)


@pytest.fixture
def floor(tmp_path):
    with ExitStack() as stack:
        yield lambda *flags: Floor(stack, tmp_path, *flags)


def test_a_small_fit_waits_for_one_of_a_flood_that_fills_its_queue(floor):
    floor = floor("--max-trainings", "1", "--max-queued-trainings", "5", "--threads", "1")
    running = floor.train("fraud", ENDLESS)
    assert floor.reaches("linserve_trainings_running", 1)
    waiting = [floor.train("fraud", ENDLESS) for _ in range(5)]
    assert floor.reaches("linserve_trainings_queued", 5)
    assert "queue is full" in floor.train("fraud", ENDLESS).exception().details()
    small = floor.train("risk-train", SMALL)
    assert floor.reaches("linserve_trainings_queued", 6)
    running.cancel()
    assert messages.TrainResponse.FromString(small.result(timeout=60)).model.version == 1
    assert not any(call.done() for call in waiting)


def test_one_name_cannot_take_every_stream(floor):
    floor = floor("--max-streams", "8")
    for _ in range(6):
        floor.idle_stream("fraud")
    assert floor.reaches('linserve_caller_long_calls{name="fraud@bank"}', 6)
    assert "its share of --max-streams" in floor.idle_stream("fraud").exception().details()
    assert floor.train("risk-train", SMALL).exception() is None


def test_a_name_with_a_fit_under_way_leaves_the_last_quarter_of_the_memory(floor):
    floor = floor("--max-training-memory", "100MiB", "--threads", "1")
    running = floor.train("fraud", ENDLESS)
    assert floor.reaches("linserve_trainings_running", 1)
    large = {"x": np.zeros((100_000, 110)), "y": np.arange(100_000.0)}
    with (
        client_of(floor.server, "fraud") as client,
        pytest.raises(linserve.Error, match="kept for other names"),
    ):
        client.train("fraud-large", large, target="y")
    assert floor.train("risk-train", SMALL).exception() is None
    assert not running.done()
