"""Cuts what the engine measures into minutes for the history. Between two cuts it does nothing."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from baytop.engine.findings.finding import Finding
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.past import has_lasting_id, port_of
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.pools import Vdev
from baytop.engine.state import State
from baytop.engine.units import printable
from baytop.stream.history.records import (
    COUNTERS,
    HAS_SMART,
    VDEV_COUNTERS,
    Batch,
    DiskPlace,
    DiskRecord,
    FindingRecord,
    Identity,
    ScanRecord,
    Space,
    space_key,
)
from baytop.stream.history.tally import Sums, Tally, latency_step

EARLIEST_S = 1_577_836_800
"""2020. A clock that says less has not been set."""
_MINUTE_S = 60
_FIRST_CUT_S = 10.0
_CLOCK_STEP_S = 2.0
_LARGEST_COUNT = 1 << 62


class Gatherer:
    """Every baytop cuts at whole minutes, so where two have watched a disk, the minutes of either will fit."""

    def __init__(self, edges: Sequence[float] = ()) -> None:
        """It also cuts at `edges`, in order: where what is already stored begins and ends."""
        self._edges = edges
        self._start: float | None = None
        self._due = self._time = self._wall = 0.0
        self._totals: dict[str, Tally] = {}
        """The engine's running totals of each disk."""
        self._running: dict[tuple[str, str, str], ScanRecord] = {}
        self._finished: set[ScanRecord] = set()
        self._findings = FindingRecords()

    def observe(self, state: State) -> Batch | None:
        """Take in the latest frame. Return a batch if it completes one."""
        wall, batch = state.wall, None
        if self._start is None:
            self._totals = {disk.id: _totals_of(disk) for disk in state.disks}
            self._begin(wall)
            self._due = min(self._due, wall + _FIRST_CUT_S)
        elif state.time == self._time:  # a keyframe that restates
            return None
        elif abs(wall - self._wall - state.elapsed) > _CLOCK_STEP_S:  # a gap, or the clock has been set
            batch = self.finish(state)
            self._begin(wall)
        elif wall >= self._due:
            batch = self._cut(state, self._start, self._due, wall - state.time)
            self._begin(max(self._due, wall // _MINUTE_S * _MINUTE_S, *self._edges_around(wall)[0]))
        self._time, self._wall = state.time, wall
        return batch

    def finish(self, state: State) -> Batch:
        """Return what there is of the minute under way."""
        if self._start is None:
            return Batch()
        batch = self._cut(state, self._start, self._wall, self._wall - self._time)
        self._begin(self._wall)
        return batch

    def take_whole(self, state: State, start: float) -> Batch:
        """Return the time since `start`, of a state whose totals are those of just that time."""
        self._totals, self._start = {}, None
        return self._cut(state, start, state.wall, state.wall - state.time)

    def _edges_around(self, wall: float) -> tuple[Sequence[float], Sequence[float]]:
        """Return the last edge so far and the next one, each in a list that may be empty."""
        index = bisect_right(self._edges, wall)
        return self._edges[max(0, index - 1) : index], self._edges[index : index + 1]

    def _begin(self, start: float) -> None:
        self._start = start
        self._due = min([(start // _MINUTE_S + 1) * _MINUTE_S, *self._edges_around(start)[1]])

    def _cut(self, state: State, start: float, end: float, clock_offset: float) -> Batch:
        before, self._totals = self._totals, {disk.id: _totals_of(disk) for disk in state.disks}
        if start < EARLIEST_S:
            return Batch()
        host, batch = printable(state.host.name), Batch()
        vdevs: dict[tuple[str, ...], list[Vdev]] = {}
        for leaf in (leaf for pool in state.pools.all for leaf in pool.leaves()):
            vdevs.setdefault(leaf.disks, []).append(leaf.vdev)
        for disk in state.disks if end > start else ():
            there = disk.gone_since is None or disk.gone_since + clock_offset > start
            if there and has_lasting_id(disk.info):
                tally = _tally(before.get(disk.id), self._totals[disk.id], end - start, disk.temperature_c)
                place, counts = _place(state, host, disk), _counts(state, disk, vdevs.get((disk.id,), []))
                batch.stretches.append(DiskRecord(_identity(disk), place, start, end, tally, counts))
        for pool in (pool for pool in state.pools.all if not pool.outdated):
            if pool.space and pool.space.size_bytes and pool.space.allocated_bytes is not None:
                sizes = (pool.space.size_bytes, pool.space.allocated_bytes)
                batch.spaces.append(Space(host, printable(pool.name), end, *sizes))
        for space in (each for each in state.spaces if not (each.stale or each.in_memory or each.is_fixed)):
            if room := (space.used_bytes or 0) + (space.available_bytes or 0):
                key = printable(space_key(space.kind, space.name))
                batch.spaces.append(Space(host, key, end, room, space.used_bytes or 0))
        batch.scans += self._scans(state, host, end)
        batch.findings += self._findings.take(state.findings.all, host, end, clock_offset)
        return batch

    def _scans(self, state: State, host: str, now: float) -> Iterator[ScanRecord]:
        """Yield the scans that run, and once each of those that have ended. md gives no times, and no end."""
        running, self._running = self._running, {}
        finished, self._finished = self._finished, set()
        for scan in (progress.scan for pool in state.pools.all for progress in pool.scans):
            key = (printable(scan.pool), scan.kind, printable(scan.vdev))
            earlier, goes_on = running.pop(key, None), scan.state in ("running", "paused")
            started = scan.started or (earlier.started if earlier else None) or scan.ended or now
            record = ScanRecord(
                host,
                *key,
                started,
                max(started, now if goes_on else scan.ended or started),
                scan.state,
                scan.total or scan.issued,
                scan.processed,
                scan.errors,
                scan.started is not None and scan.state != "paused",
            )
            if goes_on:
                self._running[key] = record
            else:
                self._finished.add(record)
            if record not in finished and (goes_on or earlier or scan.started or scan.ended):
                yield record
        yield from (record._replace(state="ended") for record in running.values())


class FindingRecords:
    """Makes a record of each finding that holds, and one more when it has ended."""

    def __init__(self) -> None:
        self._ended: set[tuple[str, float | None]] = set()
        self._open: dict[tuple[str, float | None], FindingRecord] = {}

    def take(
        self, findings: Sequence[Finding], host: str, now: float, clock_offset: float
    ) -> Iterator[FindingRecord]:
        stored, self._ended = self._ended, {found.episode for found in findings if found.end is not None}
        was_open, self._open = self._open, {}
        for found in findings:
            was_open.pop(found.episode, None)
            if found.end is None or found.episode not in stored:
                started = now if found.start is None else found.start + clock_offset
                record = FindingRecord(
                    host,
                    found.kind,
                    printable(found.subject),
                    started,
                    max(started, now if found.end is None else found.end + clock_offset),
                    found.end is not None,
                    found.severity,
                    printable(found.summary),
                    tuple(map(printable, found.disks)),
                )
                if found.end is None:
                    self._open[found.episode] = record
                yield record
        # One that was soon explained by another leaves the tracker with no end.
        yield from (record._replace(ended=True) for record in was_open.values())


def _totals_of(disk: DiskState) -> Tally:
    io, latencies = disk.io_totals, Counter[int]()
    for ms, count in disk.probe_histogram.items():
        latencies[latency_step(ms)] += count
    moved = (io.reads, io.writes, io.read_bytes, io.write_bytes)
    sums = Sums(0.0, io.seconds, *moved, io.completions, io.wait_ms, io.busy_ms or 0, disk.probe_errors)
    return Tally(sums, latencies)


def _tally(before: Tally | None, after: Tally, seconds: float, celsius: float | None) -> Tally:
    if before is None or after.sums.counted_seconds < before.sums.counted_seconds:  # the engine began anew
        before = Tally()
    sums = Sums._make(new - old for new, old in zip(after.sums, before.sums))._replace(seconds=seconds)
    if celsius:
        sums = sums._replace(degree_seconds=celsius * seconds, measured_seconds=seconds)
    return Tally.of_steady_load(sums, after.latencies - before.latencies, celsius)


def _identity(disk: DiskState) -> Identity:
    info = disk.info
    disk_id, model, serial, wwn = map(printable, (disk.id, info.model, info.serial, info.wwn))
    return Identity(disk_id, model, serial, wwn, info.size_bytes, info.rotating)


def _place(state: State, host: str, disk: DiskState) -> DiskPlace:
    slot = state.bays.by_disk.get(disk.id)
    bay_id = slot.key if slot and slot.bay else disk.bay
    known = (text and printable(text) for text in (disk.bay, bay_id, disk.pool, disk.vdev))
    return DiskPlace(host, printable(disk.name), printable(port_of(disk.info)), *known)


def _counts(state: State, disk: DiskState, vdevs: list[Vdev]) -> dict[str, int]:
    smart = state.facts.get(Smart, disk.id)
    counts = {name: getattr(smart, name, None) for name in COUNTERS}
    if smart and any(value is not None for value in (smart.passed, *counts.values())):
        counts[HAS_SMART] = 1
    for name in VDEV_COUNTERS:
        known = [getattr(vdev, name) for vdev in vdevs if getattr(vdev, name) is not None]
        counts[name] = sum(known) if known else None
    return {
        name: count for name, count in counts.items() if count is not None and 0 <= count < _LARGEST_COUNT
    }
