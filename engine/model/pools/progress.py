"""How far a scan really is, how fast it has gone lately, and when it will end."""

from __future__ import annotations

import math
import re
from collections import deque

from baytop.engine.model.pools.time_left import Point, Range, estimate_range, format_range
from baytop.engine.samples.pools import Scan, Vdev
from baytop.engine.units import format_duration

_WINDOW_S = 45.0
_SHORTEST_WINDOW_S = 8.0
_LONGEST_WINDOW_S = 3 * 3600.0
_STEPS_NEEDED = 8
_GOOD_FOR_S = 20.0
_STALLED_AFTER_S = 30.0
_RESTART_SHOWN_FOR_S = 120.0
_MOST_BYTES_IN_FLIGHT_PER_DISK = 128 << 20
_ALMOST_PERCENT = 99.9


def _resolution(size: int | None) -> float:
    """Return the step of a size that was printed with three digits."""
    if not size or size < 1024:
        return 1.0
    unit = 1024.0 ** int(math.log2(size) // 10)
    return unit / (100 if size < 10 * unit else 10 if size < 100 * unit else 1)


def _counted(scan: Scan) -> int | None:
    """Return the counter that ends at the total. A ZFS rebuild's `issued` stops well short of it."""
    return scan.scanned if scan.kind == "rebuild" and scan.scanned is not None else scan.issued


def _has_restarted(last: Scan, scan: Scan) -> bool:
    """Say whether it began again. A rebuild, and anything of md's, does so without a new starting time."""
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
    targets = [child for child in vdev.walk() if re.match(r"(spare|replacing)-\d", child.name)]
    receiving = sum(pair.children[-1].resilvering for pair in targets if pair.children) or 1
    written = scan.processed / receiving * (members if vdev.name.startswith("draid") else 1)
    return min(counted, max(written, counted - _MOST_BYTES_IN_FLIGHT_PER_DISK * members * members))


class Progress:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.percent: float | None = None
        self.bytes_per_s: float | None = None
        self.eta_s: float | None = None
        self.done: float | None = None
        """In bytes, as of `read_at`."""
        self.step_bytes = 0.0
        """The least by which `done` can move, where the tool rounds it."""
        self.stalled_for = 0.0
        self.restarted_at: float | None = None
        self.suspended = False
        self.read_at = 0.0
        self._is_old = False
        self._silent_at = float("-inf")
        """When a disk of its pool was last silent."""
        self._range: Range | None = None
        """As of `read_at`."""
        self._since_read_s = 0.0
        self._first: Point | None = None
        """Where it was first seen to move."""
        self._points: deque[Point] = deque()
        self._moved_at: float | None = None
        self._pace: float | None = None
        """The rate when the counters last moved, which tells how soon coarse ones should move again."""

    @property
    def active(self) -> bool:
        return self.scan.state in ("running", "paused")

    @property
    def title(self) -> str:
        return self.scan.note if self.scan.note.endswith("scrub") else self.scan.kind

    @property
    def still_for(self) -> float:
        """The seconds between the last reading at which its counters had moved, and the latest."""
        return 0.0 if self._moved_at is None else self.read_at - self._moved_at

    @property
    def eta_range(self) -> Range | None:
        """The least and the most seconds left as of now; None if that is not known."""
        if self._range is None or self._range.high <= self._since_read_s:
            return None
        low, high = (seconds - self._since_read_s for seconds in self._range)
        # A disk that keeps falling silent may recover or be dropped, and the rest then goes in no time.
        held_back = self.read_at - self._silent_at < _WINDOW_S
        return Range(0.0 if held_back else max(0.0, low), high)

    def age(self, now: float, interval: float, disk_is_silent: bool = False) -> None:
        """Counts the time left down between readings, and drops it and the rate if the pool does not answer."""
        if disk_is_silent:
            self._silent_at = now
        self._since_read_s = max(0.0, now - self.read_at) if self.read_at else 0.0
        self._is_old = self.scan.state == "running" and 0 < self.read_at < now - _GOOD_FOR_S - interval
        if self._is_old:
            self.bytes_per_s = self.eta_s = self._range = None

    def outlook(self, now: float) -> str:
        """Return the time left, or the reason why there is none."""
        if self.suspended:
            return "no end in sight: the pool is suspended"
        if self.scan.state != "running":
            return self.scan.note or self.scan.state
        if self._is_old:
            return f"not heard of for {format_duration(now - self.read_at)}"
        if self.stalled_for:
            return f"stalled for {format_duration(self.stalled_for)}"
        restarted = self.restarted_at is not None and now - self.restarted_at < _RESTART_SHOWN_FOR_S
        if seconds := self.eta_range:
            words = f"{format_range(seconds)} left"
        elif self.percent == _ALMOST_PERCENT:
            words = "finishing"
        else:
            words = "too uneven to estimate" if self.bytes_per_s and not self._range else "estimating"
        return f"restarted, {words}" if restarted else words

    def take(self, scan: Scan, vdev: Vdev | None, at: float) -> None:
        last, self.scan, self.read_at = self.scan, scan, at
        self._since_read_s = 0.0
        done = bytes_done(scan, vdev)
        if scan.state != "running":
            self._forget()
            if scan.state != "paused":
                self.percent = 100.0 if scan.state == "finished" else None
            elif done and scan.total:  # a paused scrub may read zero, whatever it has done
                self.percent = min(_ALMOST_PERCENT, 100 * done / scan.total)
            return
        points = self._points
        if _has_restarted(last, scan):
            self.restarted_at = at
            self._forget()
        if self._moved_at is None or _counters(scan) != _counters(last):
            self._moved_at = at
            self._pace = self.bytes_per_s or scan.reported_bytes_per_s
        if done is None or not scan.total:
            self.percent = scan.reported_percent and min(
                _ALMOST_PERCENT, scan.reported_percent
            )  # graid gives nothing else
            return
        done = max(done, points[-1].done) if points else done
        self.percent = min(_ALMOST_PERCENT, 100 * done / scan.total)
        step = min(_resolution(round(done)), scan.total / 10_000) if scan.rounded else 0.0
        self.done, self.step_bytes = done, step
        self._add(Point(at, done), step)
        self._estimate(max(0.0, scan.total - done), step)

    def suspend(self, suspended: bool) -> None:
        self.suspended = suspended and self.active
        if self.suspended:
            self._forget()

    def _forget(self) -> None:
        self._points.clear()
        self.bytes_per_s = self.eta_s = self.done = self._range = self._moved_at = self._first = None
        self.stalled_for = 0.0

    def _add(self, point: Point, step: float) -> None:
        """Adds a reading to the window, which grows until a coarse counter has moved enough to give a rate."""
        points = self._points
        if self._first is None and points and point.done > points[-1].done:
            self._first = points[-1]
        if len(points) > 100 and point.time - points[-2].time < (point.time - points[0].time) / 100:
            points.pop()
        if not points or point.time > points[-1].time:
            points.append(point)
        while len(points) > 2 and (age := point.time - points[1].time) >= _WINDOW_S:
            if point.done - points[1].done < _STEPS_NEEDED * step and age < _LONGEST_WINDOW_S:
                break
            points.popleft()

    def _estimate(self, left: float, step: float) -> None:
        points = list(self._points)
        stall_after = max(_STALLED_AFTER_S, 3 * step / self._pace if self._pace else 0.0)
        self.stalled_for = self.still_for if self.still_for >= stall_after else 0.0
        moved, span = points[-1].done - points[0].done, points[-1].time - points[0].time
        self.eta_s = self._range = None
        if self.stalled_for:
            self.bytes_per_s = 0.0
        elif span < _SHORTEST_WINDOW_S or moved <= 0 or moved < 3 * step:
            self.bytes_per_s = None
        else:
            self.bytes_per_s = rate = _slope(points)
            if rate > 0 and self.percent != _ALMOST_PERCENT:
                self._range = estimate_range(left, rate, points, self._first or points[0])
                self.eta_s = left / rate if self._range else None


def _counters(scan: Scan) -> tuple[float | None, ...]:
    return scan.scanned, scan.issued, scan.processed, scan.reported_percent


def _slope(points: list[Point]) -> float:
    """Returns the rate by least squares, which steadies counters that move in bursts."""
    mean_time = sum(point.time for point in points) / len(points)
    mean_done = sum(point.done for point in points) / len(points)
    spread = sum((point.time - mean_time) ** 2 for point in points)
    return sum((point.time - mean_time) * (point.done - mean_done) for point in points) / spread
