"""What counting traffic for drift costs: one-row throughput with it, over that without."""

from contextlib import ExitStack

from . import python_server
from .load import compare_capacities
from .server import linserve_server
from .serving import request_for, train_classifier
from .settings import Settings


def run(settings: Settings) -> None:
    x, y = python_server.training_rows()
    named = {f"x{j}": column for j, column in enumerate(x.T.astype(float))}
    with ExitStack() as stack:
        counting = stack.enter_context(linserve_server(settings))
        plain = stack.enter_context(linserve_server(settings, flags=["--drift-window-seconds=0"]))
        for name, columns in (("vector", {"x": x}), ("named", named)):
            print(f"\nOne row, {name}, while counting for drift and without")
            for server in (counting, plain):
                train_classifier(server, name, {**columns, "y": y})
            request = request_for(name, columns, 1)
            calls = compare_capacities(settings, (counting, request), (plain, request))
            if counting.client.drift(name).rows < calls:
                raise RuntimeError("the server did not count every call")
