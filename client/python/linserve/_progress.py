"""Reports how far a call has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

#: Takes the name of a stage, and the share of it that is done.
Report: TypeAlias = Callable[[str, float], None]

_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 24


@contextmanager
def reporting(progress: bool | Report | None) -> Iterator[Report]:
    """The user's function, or a bar on standard error that is gone afterwards, or nothing."""
    if callable(progress):
        yield progress
    elif progress or (progress is None and _someone_watches()):
        bar = _Bar(at_once=bool(progress))
        try:
            yield bar.show
        finally:
            bar.erase()
    else:
        yield lambda stage, share: None


def _someone_watches() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Bar:
    def __init__(self, at_once: bool) -> None:
        self._next_draw = time.monotonic() + (0 if at_once else _REDRAW_SECONDS)
        self._drawn = 0

    def show(self, stage: str, share: float) -> None:
        if (now := time.monotonic()) < self._next_draw:
            return
        self._next_draw = now + _REDRAW_SECONDS
        line = f"{stage:<10} [{'#' * round(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:4.0%}"
        self._drawn = len(line)
        print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        self._next_draw = float("inf")
        if self._drawn > 0:
            print(f"\r{' ' * self._drawn}\r", end="", file=sys.stderr, flush=True)
