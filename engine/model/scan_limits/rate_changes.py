"""When a scan's rate changed, and what else changed at that time."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.pools.time_left import Point
from baytop.engine.model.scan_limits.limit import LimitKind
from baytop.engine.model.usage.consumer import Consumer

_SIDE_S = 20.0
"""A rate must hold for this long before and after a change."""
_KEPT_S = 3 * _SIDE_S
_LEAST_RATIO = 1.4
_LEAST_STEPS = 8
_NEAR_S = 12.0
"""Tunables are read every 10 s."""
_MOST_CHANGES = 5
_MOST_EVENTS = 2


class Moment(NamedTuple):
    point: Point
    limit: LimitKind
    settings: dict[str, int]
    user: Consumer | None
    """The pool's busiest, if it is of any weight."""
    scanned_pools: frozenset[str]


class RateChange(NamedTuple):
    time: float
    before_bytes_per_s: float
    after_bytes_per_s: float
    before: Moment
    after: Moment
    events: tuple[LogEntry, ...]

    @property
    def settings(self) -> list[tuple[str, int, int]]:
        """The name of each setting that changed, with its old value and its new one."""
        old, new = self.before.settings, self.after.settings
        return [(name, value, new[name]) for name, value in old.items() if new.get(name, value) != value]


class RateChanges:
    def __init__(self) -> None:
        self.found: deque[RateChange] = deque(maxlen=_MOST_CHANGES)
        """Oldest first."""
        self._moments: list[Moment] = []

    def add(self, moment: Moment, step_bytes: float, log: Sequence[LogEntry], disks: Sequence[str]) -> None:
        """Take in a moment. `step_bytes` is the step of a counter that is rounded."""
        moments = self._moments
        if moments and moment.point.time <= moments[-1].point.time:
            return
        moments.append(moment)
        while len(moments) > 8 and moment.point.time - moments[1].point.time >= _KEPT_S:
            del moments[0]
        points = [each.point for each in moments]
        if (bend := _find_bend(points, step_bytes)) is None:
            return
        time = points[bend].time
        before = moments[max(0, sum(point.time <= time - _NEAR_S / 2 for point in points) - 1)]
        near = [
            entry
            for entry in log
            if abs(entry.time - time) <= _NEAR_S
            and (entry.source in ("note", "stress") or not set(entry.disks).isdisjoint(disks))
        ]
        rates = _rate(points[: bend + 1]), _rate(points[bend:])
        self.found.append(RateChange(time, *rates, before, moment, tuple(near[:_MOST_EVENTS])))
        del moments[:bend]


def _rate(points: Sequence[Point]) -> float:
    return (points[-1].done - points[0].done) / (points[-1].time - points[0].time)


def _halves(points: Sequence[Point]) -> tuple[float, float]:
    middle = len(points) // 2
    return _rate(points[: middle + 1]), _rate(points[middle:])


def _find_bend(points: Sequence[Point], step_bytes: float) -> int | None:
    """Return the point that is farthest from the straight line, if the rates on its two sides are apart."""
    if len(points) < 5 or points[-1].done - points[0].done <= _LEAST_STEPS * step_bytes:
        return None
    first, mean = points[0], _rate(points)
    bend = max(
        range(2, len(points) - 2),
        key=lambda index: abs(points[index].done - first.done - mean * (points[index].time - first.time)),
    )
    before, after = points[: bend + 1], points[bend:]
    if before[-1].time - first.time < _SIDE_S / 2 or points[-1].time - after[0].time < _SIDE_S:
        return None
    slower, faster = sorted((_halves(before), _halves(after)), key=sum)
    blur = 4 * step_bytes / _SIDE_S
    return bend if min(faster) > _LEAST_RATIO * max(slower) + blur else None
