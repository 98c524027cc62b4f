"""Finds each side's quickest accurate setting for a case, and compares their median times."""

import math
from dataclasses import dataclass
from statistics import median

from .cases import CASES
from .contender import Case, Contender, Outcome, in_turn
from .process import MEGABYTE
from .server import linserve_server
from .settings import Settings


@dataclass
class Entry:
    contender: Contender
    tolerance: float
    outcomes: list[Outcome]

    @property
    def seconds(self) -> float:
        return median(outcome.seconds for outcome in self.outcomes)

    def __str__(self) -> str:
        setting = f"{self.contender.knob} {self.tolerance:g}" if self.tolerance else "direct"
        peaks = [outcome.peak_bytes for outcome in self.outcomes if outcome.peak_bytes is not None]
        peak = f"{max(peaks) / MEGABYTE:6.0f} MB" if peaks else ""
        return (
            f"  {self.contender.name:32} {self.seconds:7.3f} s {peak}"
            f"  {setting}, gap {self.outcomes[-1].gap:.1e}"
        )


def _loosened(entry: Entry, failed: float, allowed_gap: float) -> Entry:
    """Halves the step between two tolerances, twice, while the fit is needlessly exact."""
    for _ in range(2):
        if entry.outcomes[0].gap > allowed_gap / 5:
            break
        between = float(f"{math.sqrt(failed * entry.tolerance):.2g}")
        outcome = entry.contender.fit(between)
        if outcome.gap <= allowed_gap:
            entry = Entry(entry.contender, between, [outcome])
        else:
            failed = between
    return entry


def _beyond_the_first(entry: Entry, allowed_gap: float, loosest: float) -> Entry:
    """Where the first tolerance passes, tries ten times that, and so on until one fails."""
    while 0 < 10 * entry.tolerance <= loosest and entry.contender.knob == "tolerance":
        looser = float(f"{10 * entry.tolerance:.2g}")
        outcome = entry.contender.fit(looser)
        if outcome.gap > allowed_gap:
            return _loosened(entry, looser, allowed_gap)
        entry = Entry(entry.contender, looser, [outcome])
    return entry


def _qualify(
    contender: Contender, allowed_gap: float, to_beat: float, loosest: float = 1000
) -> Entry | None:
    failed = 0.0
    for tolerance in contender.tolerances:
        outcome = contender.fit(tolerance)
        if outcome.gap < -allowed_gap:
            raise RuntimeError(f"{contender.name} beats linserve's optimum by {-outcome.gap:.1e}")
        if outcome.gap <= allowed_gap:
            entry = Entry(contender, tolerance, [outcome])
            if not failed:
                return _beyond_the_first(entry, allowed_gap, loosest)
            hopeless = outcome.seconds > 2 * to_beat
            return entry if hopeless else _loosened(entry, failed, allowed_gap)
        failed = tolerance
        if outcome.seconds > to_beat:
            break
    print(f"  ({contender.name}: gap {outcome.gap:.1e} after {outcome.seconds:.1f} s)")
    return None


def compare(case: Case, settings: Settings) -> None:
    print(f"\n{case.title} (table {case.table_bytes / MEGABYTE:.0f} MB)", flush=True)
    peers: list[Entry] = []
    for peer in case.peers:
        to_beat = min((entry.seconds for entry in peers), default=math.inf)
        if entry := _qualify(peer, case.allowed_gap, to_beat):
            peers.append(entry)
    ours = _qualify(case.ours, case.allowed_gap, math.inf, loosest=0.1)
    if ours is None or not peers:
        raise RuntimeError(f"{case.title}: the two sides do not reach the same objective")
    fastest = min(peers, key=lambda entry: entry.seconds)
    for turn in range(1, settings.repeats):
        for entry in in_turn([fastest, ours], turn):
            entry.outcomes.append(entry.contender.fit(entry.tolerance))
    print(*peers, ours, sep="\n")
    print(f"  ratio {fastest.seconds / ours.seconds:.1f}x", flush=True)


def run(name: str, settings: Settings) -> None:
    with linserve_server(settings) as server:
        if case := CASES[name](server, settings):
            compare(case, settings)
