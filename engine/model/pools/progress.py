"""How far a scan really is, how fast it has gone lately, and when it will end."""

from __future__ import annotations

import math
import re
from collections import deque
from typing import NamedTuple

from baytop.engine.compat import pairwise
from baytop.engine.samples.pools import Scan, Vdev
from baytop.engine.units import format_duration

_WINDOW = 45.0
_SHORTEST_WINDOW = 8.0
_LONGEST_WINDOW = 3 * 3600.0
_STEPS_NEEDED = 8
_GOOD_FOR = 20.0
_STALLED_AFTER = 30.0
_RESTART_SHOWN_FOR = 120.0
_MOST_IN_FLIGHT_PER_DISK = 128 << 20
_ALMOST = 99.9


class _Point(NamedTuple):
    time: float
    done: float


def _resolution(size: int | None) -> float:
    """The step of a size that was printed with three digits."""
    if not size or size < 1024:
        return 1.0
    unit = 1024.0 ** int(math.log2(size) // 10)
    return unit / (100 if size < 10 * unit else 10 if size < 100 * unit else 1)


def _counted(scan: Scan) -> int | None:
    """The counter that ends at the total. A ZFS rebuild's `issued` stops well short of it."""
    return scan.scanned if scan.kind == "rebuild" and scan.scanned is not None else scan.issued


def _has_restarted(last: Scan, scan: Scan) -> bool:
    """A rebuild, and anything of md's, starts over without a new starting time."""
    before, now = _counted(last), _counted(scan)
    fell = before is not None and now is not None and now < 0.8 * before
    return last.state == "running" and (fell or last.started != scan.started)


def bytes_done(scan: Scan, vdev: Vdev | None) -> float | None:
    total = scan.total
    if not total:
        return None
    counted = _counted(scan)
    if scan.rounded and scan.reported_percent is not None and total / 10_000 < _resolution(counted):
        counted = round(total * scan.reported_percent / 100)  # the percentage has more digits
    if counted is None or scan.kind != "rebuild" or scan.processed is None or vdev is None:
        return counted
    # A rebuild counts what it has only queued as scanned. What it has written tells what is done: each new
    # disk of a mirror gets everything, and one of a dRAID gets its share.
    members = max(1, len(vdev.children))
    targets = [it for it in vdev.walk() if re.match(r"(spare|replacing)-\d", it.name)]
    receiving = sum(it.children[-1].resilvering for it in targets if it.children) or 1
    written = scan.processed / receiving * (members if vdev.name.startswith("draid") else 1)
    return min(counted, max(written, counted - _MOST_IN_FLIGHT_PER_DISK * members * members))


class Progress:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.percent: float | None = None
        self.bytes_per_s: float | None = None
        self.eta_s: float | None = None
        self.eta_range: tuple[float, float] | None = None
        self.stalled_for = 0.0
        self.restarted_at: float | None = None
        self.suspended = False
        self.read_at = 0.0
        self._is_old = False
        self._points: deque[_Point] = deque()
        self._moved_at: float | None = None
        self._pace: float | None = None
        """The rate when the counters last moved, which tells how soon coarse ones should move again."""

    @property
    def active(self) -> bool:
        return self.scan.state in ("running", "paused")

    @property
    def title(self) -> str:
        return self.scan.note if self.scan.note.endswith("scrub") else self.scan.kind

    def age(self, now: float, interval: float) -> None:
        """A rate or a time left is not kept up while the pool does not answer."""
        self._is_old = self.scan.state == "running" and 0 < self.read_at < now - _GOOD_FOR - interval
        if self._is_old:
            self.bytes_per_s = self.eta_s = self.eta_range = None

    def outlook(self, now: float) -> str:
        """The time left, or the reason why there is none."""
        if self.suspended:
            return "no end in sight: the pool is suspended"
        if self.scan.state != "running":
            return self.scan.note or self.scan.state
        if self._is_old:
            return f"not heard of for {format_duration(now - self.read_at)}"
        if self.stalled_for:
            return f"stalled for {format_duration(self.stalled_for)}"
        restarted = self.restarted_at is not None and now - self.restarted_at < _RESTART_SHOWN_FOR
        if self.eta_range is None:
            words = "finishing" if self.percent == _ALMOST else "estimating"
        else:
            low, high = map(format_duration, self.eta_range)
            words = f"{low} left" if low == high else f"{low} to {high} left"
        return f"restarted, {words}" if restarted else words

    def take(self, scan: Scan, vdev: Vdev | None, at: float) -> None:
        last, self.scan, self.read_at = self.scan, scan, at
        done = bytes_done(scan, vdev)
        if scan.state != "running":
            self._forget()
            if scan.state != "paused":
                self.percent = 100.0 if scan.state == "finished" else None
            elif done and scan.total:  # a paused scrub may read zero, whatever it has done
                self.percent = min(_ALMOST, 100 * done / scan.total)
            return
        points = self._points
        if _has_restarted(last, scan):
            self.restarted_at = at
            self._forget()
        if self._moved_at is None or _counters(scan) != _counters(last):
            self._moved_at = at
            self._pace = self.bytes_per_s or scan.reported_bytes_per_s
        if done is None or not scan.total:
            self.percent = None
            return
        done = max(done, points[-1].done) if points else done
        self.percent = min(_ALMOST, 100 * done / scan.total)
        step = min(_resolution(round(done)), scan.total / 10_000) if scan.rounded else 0.0
        self._add(_Point(at, done), step)
        self._estimate(max(0.0, scan.total - done), step, at - self._moved_at)

    def suspend(self, suspended: bool) -> None:
        self.suspended = suspended and self.active
        if self.suspended:
            self._forget()

    def _forget(self) -> None:
        self._points.clear()
        self.bytes_per_s = self.eta_s = self.eta_range = self._moved_at = None
        self.stalled_for = 0.0

    def _add(self, point: _Point, step: float) -> None:
        """The window grows until a coarse counter has moved often enough to give a rate."""
        points = self._points
        if len(points) > 100 and point.time - points[-2].time < (point.time - points[0].time) / 100:
            points.pop()
        if not points or point.time > points[-1].time:
            points.append(point)
        while len(points) > 2 and (age := point.time - points[1].time) >= _WINDOW:
            if point.done - points[1].done < _STEPS_NEEDED * step and age < _LONGEST_WINDOW:
                break
            points.popleft()

    def _estimate(self, left: float, step: float, still_for: float) -> None:
        points = list(self._points)
        stall_after = max(_STALLED_AFTER, 3 * step / self._pace if self._pace else 0.0)
        self.stalled_for = still_for if still_for >= stall_after else 0.0
        moved, span = points[-1].done - points[0].done, points[-1].time - points[0].time
        self.eta_s = self.eta_range = None
        if self.stalled_for:
            self.bytes_per_s = 0.0
        elif span < _SHORTEST_WINDOW or moved <= 0 or moved < 3 * step:
            self.bytes_per_s = None
        else:
            self.bytes_per_s = rate = _slope(points)
            if rate > 0 and self.percent != _ALMOST:
                fast, slow = _rate_range(points, rate)
                self.eta_s, self.eta_range = left / rate, (left / fast, left / slow)


def _rate_range(points: list[_Point], rate: float) -> tuple[float, float]:
    """The fastest and the slowest third of the window, kept within bounds around the rate."""
    marks = [points[round((len(points) - 1) * third / 3)] for third in range(4)]
    rates = [(b.done - a.done) / (b.time - a.time) for a, b in pairwise(marks) if b.time > a.time]
    return min(max(*rates, rate * 1.05), rate * 1.5), max(min(*rates, rate * 0.95), rate / 2)


def _counters(scan: Scan) -> tuple[float | None, ...]:
    return scan.scanned, scan.issued, scan.processed, scan.reported_percent


def _slope(points: list[_Point]) -> float:
    """By least squares, which steadies counters that move in bursts."""
    mean_time = sum(point.time for point in points) / len(points)
    mean_done = sum(point.done for point in points) / len(points)
    spread = sum((point.time - mean_time) ** 2 for point in points)
    return sum((point.time - mean_time) * (point.done - mean_done) for point in points) / spread
