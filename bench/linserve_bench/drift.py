"""What counting traffic for drift costs: one-row throughput with it, over that without."""

from contextlib import ExitStack
from statistics import median

from . import python_server
from .load import Load
from .server import linserve_server
from .serving import request_for, train_classifier
from .settings import Settings


def run(settings: Settings) -> None:
    x, y = python_server.training_rows()
    named = {f"x{j}": column for j, column in enumerate(x.T.astype(float))}
    seconds, turns = (0.3, 1) if settings.quick else (1, 7 * settings.repeats)
    with ExitStack() as stack:
        counting = stack.enter_context(linserve_server(settings))
        plain = stack.enter_context(linserve_server(settings, flags=["--drift-window-seconds=0"]))
        print("\nOne-row throughput while counting for drift")
        for name, columns in (("vector", {"x": x}), ("named", named)):
            loads = []
            for server in (counting, plain):
                train_classifier(server, name, {**columns, "y": y})
                loads.append(Load(settings, server.listener.address, request_for(name, columns, 1)))
            # Short turns in pairs, with each side first in half, so a slow spell falls on both.
            pairs = []
            for turn in range(turns):
                order = (1, -1)[turn % 2]
                pairs.append([load.calls_per_second(seconds) for load in loads[::order]][::order])
            if counting.client.drift(name).rows < seconds * sum(on for on, _ in pairs):
                raise RuntimeError("the server did not count every call")
            ratios = sorted(on / off for on, off in pairs)
            print(
                f"  {name:8} {median(on for on, _ in pairs):8.0f} calls/s, and without counting"
                f" {median(off for _, off in pairs):.0f}  ratio {median(ratios):.3f}x"
                f" (quartiles {ratios[turns // 4]:.3f} to {ratios[3 * turns // 4]:.3f})",
                flush=True,
            )
