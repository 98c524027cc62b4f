"""Finds each side's quickest accurate setting for a case, and compares their median times."""

import math
from dataclasses import dataclass
from statistics import median

from .cases import CASES
from .contender import Contender, Outcome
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
        setting = f"tolerance {self.tolerance:g}" if self.tolerance else "direct"
        peak = max(outcome.peak_bytes for outcome in self.outcomes) / MEGABYTE
        return (
            f"  {self.contender.name:32} {self.seconds:7.3f} s {peak:6.0f} MB"
            f"  {setting}, gap {self.outcomes[-1].gap:.1e}"
        )


def _qualify(contender: Contender, allowed_gap: float, to_beat: float) -> Entry | None:
    for tolerance in contender.tolerances:
        outcome = contender.fit(tolerance)
        if outcome.gap < -allowed_gap:
            raise RuntimeError(f"{contender.name} beats linserve's optimum by {-outcome.gap:.1e}")
        if outcome.gap <= allowed_gap:
            return Entry(contender, tolerance, [outcome])
        if outcome.seconds > to_beat:
            break
    print(f"  ({contender.name}: gap {outcome.gap:.1e} after {outcome.seconds:.1f} s)")
    return None


def run(name: str, settings: Settings) -> None:
    with linserve_server(settings) as server:
        case = CASES[name](server, settings)
        if case is None:
            return
        print(f"\n{case.title} (table {case.table_bytes / MEGABYTE:.0f} MB)", flush=True)
        peers: list[Entry] = []
        for peer in case.peers:
            to_beat = min((entry.seconds for entry in peers), default=math.inf)
            if entry := _qualify(peer, case.allowed_gap, to_beat):
                peers.append(entry)
        ours = _qualify(case.ours, case.allowed_gap, math.inf)
        if ours is None or not peers:
            raise RuntimeError(f"{name}: the two sides do not reach the same objective")
        fastest = min(peers, key=lambda entry: entry.seconds)
        for _ in range(settings.repeats - 1):
            for entry in (fastest, ours):
                entry.outcomes.append(entry.contender.fit(entry.tolerance))
        print(*peers, ours, sep="\n")
        print(f"  ratio {fastest.seconds / ours.seconds:.1f}x", flush=True)
