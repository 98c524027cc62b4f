"""The terms on which fits are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# Loosest first. Each contender is timed at the first that is accurate enough.
TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
# For glum and LinearSVC, whose gradients may still be large near the optimum.
LOOSE_TOLERANCES = (10, 3, 1, 0.3, *TOLERANCES)
DIRECT = (0.0,)
MANY = 10_000  # iterations: only the tolerance may stop a peer


@dataclass(frozen=True)
class Outcome:
    seconds: float
    # The table, plus the most that the fit added to its process. Not known across processes.
    peak_bytes: float | None
    # How far the objective is above the best one, as a share of it.
    gap: float


@dataclass(frozen=True)
class Contender:
    name: str
    fit: Callable[[float], Outcome]
    tolerances: Sequence[float] = TOLERANCES
    # What those numbers set.
    knob: str = "tolerance"


@dataclass(frozen=True)
class Case:
    title: str
    table_bytes: float
    ours: Contender
    # The likeliest winner comes first, since a peer is dropped once it is slower than another.
    peers: Sequence[Contender]
    allowed_gap: float = 1e-6


def in_turn(sides: Sequence[T], turn: int) -> Sequence[T]:
    """Every other turn goes backwards, so that no side always runs on what another has left."""
    return sides[::-1] if turn % 2 else sides
