"""A timestamp column's zone as arithmetic, as TimeZone in features.proto defines it."""

from dataclasses import dataclass
from itertools import pairwise

from linserve._export.nodes import Node, apply, search, take


@dataclass(frozen=True)
class Zone:
    #: Seconds since 1970.
    changes: tuple[int, ...]
    #: Seconds ahead of UTC: before the first change, and from each on.
    offsets: tuple[int, ...]

    def local(self, instant: Node) -> Node:
        return instant + self._offset(self.changes, instant)

    def instant(self, local: Node) -> Node:
        steps = zip(self.changes, pairwise(self.offsets), strict=True)
        return local - self._offset(tuple(change + max(pair) for change, pair in steps), local)

    def _offset(self, changes: tuple[int, ...], seconds: Node) -> Node:
        return take(self.offsets, search(changes, apply("first", seconds, 0)))
