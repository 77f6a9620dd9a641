"""Follows each running scan, and keeps the answer to what limits it steady."""

from __future__ import annotations

from collections import deque

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.model.pools.time_left import Point
from baytop.engine.model.scan_limits.gauges import Gauges
from baytop.engine.model.scan_limits.judge import FULL, Judge, is_walking
from baytop.engine.model.scan_limits.limit import FAULTS, ScanLimit, Setting
from baytop.engine.model.scan_limits.measured import Measured
from baytop.engine.model.scan_limits.rate_changes import Moment, RateChange, RateChanges
from baytop.engine.model.scan_limits.situation import Situation, marked_targets, scanned_disks
from baytop.engine.model.scan_limits.stretch import Mark, ScanWindow
from baytop.engine.model.scan_limits.throttles import md_speed_limit
from baytop.engine.samples.base import Frame
from baytop.engine.samples.pools import Tunables
from baytop.engine.samples.scan_work import SyncLimits

SHORTEST_S = 5.5
"""One transaction group takes up to five seconds, and the disks may rest between two."""
_LONGEST_S = 20.0
_MARK_EVERY_S = 1.8
_CONFIRM_S = 3.5
"""Another answer must hold for this long to replace the one that stands; twice as long if it is `unknown`."""
_LONG_SILENCE_S = 4.0
"""A disk that answers sooner than this is only busy, or slow."""
_LEAST_USER_SHARE = 0.05
_HELD = "zfs_scan_suspend_progress"


class Pace:
    """One running scan."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.limit = ScanLimit("too_early")
        self.changes = RateChanges()
        self.ailing: tuple[object, ...] = ()
        self._challenged_at: float | None = None

    def offer(self, limit: ScanLimit, now: float) -> None:
        """Take a new judgement. A fault, and the first answer, count at once."""
        standing = self.limit
        self._challenged_at = now if self._challenged_at is None else self._challenged_at
        wait_s = 2 * _CONFIRM_S if limit.kind == "unknown" else _CONFIRM_S
        if (
            (limit.kind, limit.disks) == (standing.kind, standing.disks)
            or now - self._challenged_at >= wait_s
            or standing.cause in ("too_early", "unmeasured", "silent", "stalled", "suspend_progress")
            or limit.cause in (*FAULTS, "stalled", "suspend_progress")
        ):
            self.limit, self._challenged_at = limit, None


class Paces:
    def __init__(self) -> None:
        self._paces: dict[Progress, Pace] = {}
        self._gauges = Gauges()
        self._marks: deque[Mark] = deque()

    def limit(self, progress: Progress) -> ScanLimit | None:
        """Return what limits a scan; None unless it is running."""
        pace = self._paces.get(progress)
        return pace.limit if pace else None

    def changes(self, progress: Progress) -> list[RateChange]:
        """Return the latest changes of a running scan's rate, oldest first."""
        pace = self._paces.get(progress)
        return list(pace.changes.found) if pace else []

    def update(self, model: Measured, frame: Frame) -> None:
        running = [
            (pool, progress)
            for pool in model.pools.all
            for progress in pool.scans
            if progress.scan.state == "running"
        ]
        if not running:
            if self._paces:
                self._paces, self._gauges, self._marks = {}, Gauges(), deque()
            return
        self._gauges.take(frame)
        self._paces = {progress: self._continued(progress, model.time) for _, progress in running}
        marks = self._marks
        is_due = not marks or model.time - marks[-1].time >= _MARK_EVERY_S
        if is_due:
            marks.append(self._gauges.mark(model, list(dict.fromkeys(pool for pool, _ in running))))
            while len(marks) > 2 and model.time - marks[1].time >= _LONGEST_S:
                marks.popleft()
        slow = tuple(model.slowness.verdicts)
        silent = tuple(disk.id for disk in model.disks if disk.silent_for and disk.is_silent)
        for pool, progress in running:
            pace = self._paces[progress]
            ailing = (slow, silent, bool(progress.stalled_for), pool.suspended)
            if is_due or ailing != pace.ailing or pace.limit.cause == "too_early":
                pace.ailing = ailing
                pace.offer(self._judge(model, pool, progress, pace), model.time)
            if is_due:
                self._note_rate(model, pool, progress, pace)

    def _continued(self, progress: Progress, now: float) -> Pace:
        pace = self._paces.get(progress)
        return pace if pace and (progress.restarted_at or 0.0) <= pace.since else Pace(now)

    def _judge(self, model: Measured, pool: PoolState, progress: Progress, pace: Pace) -> ScanLimit:
        marks = [mark for mark in self._marks if mark.time >= pace.since]
        situation = _situation(model, pool, progress, marks)
        judge = Judge(situation, pace.limit.kind) if situation else None
        is_full = bool(situation and situation.workers and situation.workers[0].busy >= FULL)
        disks = [disk for disk, _ in scanned_disks(model, pool, progress)]
        if judge is None:
            found = _standstill(model, pool, progress, disks, is_full, 0.0) or _slow_members(pool, disks)
            return found or ScanLimit("too_early", model.time - pace.since)
        found = _standstill(model, pool, progress, disks, is_full, _LONG_SILENCE_S)
        return judge.with_figures(found) if found else judge.decide()

    def _note_rate(self, model: Measured, pool: PoolState, progress: Progress, pace: Pace) -> None:
        if progress.done is None:
            return
        user = self._marks[-1].users.get(pool.name)
        moment = Moment(
            Point(progress.read_at, progress.done),
            pace.limit.kind,
            _settings(model, pool),
            user if user and user.bytes_per_s > _LEAST_USER_SHARE * (progress.bytes_per_s or 0.0) else None,
            frozenset(self._marks[-1].demands),
        )
        pace.changes.add(moment, progress.step_bytes, model.log.entries, pool.disks)


def _situation(model: Measured, pool: PoolState, progress: Progress, marks: list[Mark]) -> Situation | None:
    """Return the longest stretch that lies in the scan's present phase; None if it would be too short."""
    starts = [index for index, mark in enumerate(marks) if marks[-1].time - mark.time >= SHORTEST_S]
    if not starts:
        return None
    whole = Situation(model, pool, progress, ScanWindow(marks))
    if not (whole.heals and whole.rates.scanned and starts[-1]):
        return whole
    # `scanned` has moved, so some of the stretch went to metadata, and would dilute the figures of the rest.
    recent = Situation(model, pool, progress, ScanWindow(marks[starts[-1] :]))
    if recent.rates.scanned is None:  # zpool has not been asked since
        return whole
    return recent if is_walking(recent) or is_walking(whole) or not recent.rates.scanned else whole


def _standstill(
    model: Measured,
    pool: PoolState,
    progress: Progress,
    disks: list[DiskState],
    disk_is_full: bool,
    least_silence_s: float,
) -> ScanLimit | None:
    """Return a limit that needs no stretch to be seen: something has stopped the scan, or md is at its maximum."""
    if pool.suspended:
        return ScanLimit("stalled")
    silent = [disk for disk in disks if disk.is_silent]
    if not progress.stalled_for:
        silent = [disk for disk in silent if not disk.slow and disk.silent_for >= least_silence_s]
    if silent:
        return ScanLimit("silent", disks=tuple(disk.id for disk in silent))
    # The tunables are read seldom, so the counters must bear this one out.
    if progress.still_for and _settings(model, pool).get(_HELD):
        return ScanLimit("suspend_progress", setting=Setting(_HELD, 1))
    throttle = md_speed_limit(progress, model.facts.get(SyncLimits, pool.name), disk_is_full)
    if progress.stalled_for:
        return throttle or _slow_members(pool, disks) or ScanLimit("stalled")
    return throttle


def _slow_members(pool: PoolState, disks: list[DiskState]) -> ScanLimit | None:
    if not (slow := tuple(disk.id for disk in disks if disk.slow)):
        return None
    return ScanLimit("target_slow" if marked_targets(pool).issuperset(slow) else "member_slow", disks=slow)


def _settings(model: Measured, pool: PoolState) -> dict[str, int]:
    if pool.family == "zfs":
        return model.facts.latest(Tunables).values
    limits = model.facts.get(SyncLimits, pool.name) or SyncLimits(pool.name)
    named = {
        "sync_speed_min": limits.min_kib_per_s,
        "sync_speed_max": limits.max_kib_per_s,
        "group_thread_cnt": limits.worker_threads,
    }
    return {name: value for name, value in named.items() if value is not None}
