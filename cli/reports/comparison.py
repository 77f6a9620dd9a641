"""Judges whether one recording is better than another, and whether their loads allow it to be said."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import median
from typing import Literal, NamedTuple

from baytop.engine.findings.finding import Finding
from baytop.engine.model.inventory.disk import DiskState, Io
from baytop.engine.samples.pools import Scan
from baytop.engine.text.stress_table import total_rate
from baytop.engine.units import counted, format_duration, format_ms, format_rate, listed
from baytop.stream.digest.digest import Digest

_RATE_TIMES = 1.15
_DURATION_STEP_S = 10.0
_LATENCY_TIMES = 1.5
_LATENCY_STEP_MS = 2.0
_LOAD_TIMES = 2.0
_LOAD_STEP_BYTES_PER_S = 5 << 20
_LOAD_STEP_OPERATIONS_PER_S = 50.0
_FEWEST_PROBES = 10
_FEWEST_PROBES_FOR_P99 = 200


class Difference(NamedTuple):
    better: bool
    words: str


class Judgement(NamedTuple):
    verdict: Literal["better", "worse", "mixed", "same", "unclear"]
    changes: list[Difference]
    load_differences: list[str]


def judge_pair(before: Digest, after: Digest) -> Judgement:
    """Judge one recording against another.

    Under different loads latency is left out, and so is a finding that has gone: less load hides faults.
    """
    differences = list(_load_differences(before, after))
    changes = [*_rate_changes(before, after), *_duration_changes(before, after)]
    changes += [change for change in _finding_changes(before, after) if not (differences and change.better)]
    changes += [] if differences else _latency_changes(before, after)
    directions = {change.better for change in changes}
    if len(directions) == 1:
        return Judgement("better" if True in directions else "worse", changes, differences)
    if directions:
        return Judgement("mixed", changes, differences)
    measured = _latencies(before, after) or _rates(before).keys() & _rates(after).keys()
    return Judgement("same" if measured and not differences else "unclear", changes, differences)


def summaries_by_trouble(findings: Iterable[Finding]) -> dict[object, str]:
    """Key the summaries so that the same trouble matches in two recordings."""
    return {(found.kind, found.disks or found.subject): found.summary for found in findings}


def averages_of(disks: Iterable[DiskState]) -> list[Io]:
    return [io for disk in disks if (io := disk.io_totals.average())]


def _finding_changes(before: Digest, after: Digest) -> Iterator[Difference]:
    old, new = (
        summaries_by_trouble(found for found in digest.state.findings.all if found.worst_severity != "info")
        for digest in (before, after)
    )
    yield from (Difference(True, f"gone: {summary}") for key, summary in old.items() if key not in new)
    yield from (Difference(False, f"new: {summary}") for key, summary in new.items() if key not in old)


def _runs(digest: Digest) -> dict[str, float | None]:
    """Returns the rate of its stress runs, by what they did."""
    return {
        f"{plan.preset or plan.kind} run ({counted(len(run.rows), 'stream')})": total_rate(run)
        for run in digest.runs
        if (plan := run.plan)
    }


def _rates(digest: Digest) -> dict[str, float | None]:
    return {**digest.scan_rates, **_runs(digest)}


def _rate_changes(before: Digest, after: Digest) -> Iterator[Difference]:
    later = _rates(after)
    for name, old in _rates(before).items():
        new = later.get(name)
        if old is not None and new is not None and max(old, new) > _RATE_TIMES * min(old, new):
            yield Difference(new > old, f"{name} went from {format_rate(old)} to {format_rate(new)}")


def _finished_scans(digest: Digest) -> dict[str, Scan]:
    """Return those that ended while it was recorded, by the names of their rates."""
    state = digest.state
    return {
        f"{pool.name} {progress.title}": progress.scan
        for pool in state.pools.all
        for progress in pool.scans
        if progress.scan.state == "finished" and (progress.scan.ended or 0) > state.wall_at(state.started)
    }


def _duration_changes(before: Digest, after: Digest) -> Iterator[Difference]:
    """A scan of a few seconds has no rate, but its time counts if it wrote as much as the other."""
    later, rated = _finished_scans(after), before.scan_rates.keys() & after.scan_rates.keys()
    for name, old in _finished_scans(before).items():
        new = later.get(name)
        if name in rated or not (new and old.processed and new.processed):
            continue
        was, now = (scan.ended - scan.started if scan.started and scan.ended else 0 for scan in (old, new))
        is_alike = not _are_apart(old.processed, new.processed, _RATE_TIMES, 0)
        if was and now and is_alike and _are_apart(was, now, _RATE_TIMES, _DURATION_STEP_S):
            words = f"{name} took {format_duration(was)} before, and {format_duration(now)} after"
            yield Difference(now < was, words)


def _latencies(before: Digest, after: Digest) -> dict[str, list[float]]:
    """Returns the figures that both recordings have probes enough for."""
    figures = {}
    for name, percent, fewest, pick in (
        ("the usual disk's median latency", 50, _FEWEST_PROBES, median),
        ("the slowest disk's median latency", 50, _FEWEST_PROBES, max),
        ("the worst disk's p99 latency", 99, _FEWEST_PROBES_FOR_P99, max),
    ):
        sides = [
            [
                disk.probe_histogram.percentile(percent) or 0.0
                for disk in digest.state.disks
                if disk.probe_histogram.count >= fewest
            ]
            for digest in (before, after)
        ]
        if all(sides):
            figures[name] = [pick(side) for side in sides]
    return figures


def _latency_changes(before: Digest, after: Digest) -> Iterator[Difference]:
    for name, (old, new) in _latencies(before, after).items():
        if _are_apart(old, new, _LATENCY_TIMES, _LATENCY_STEP_MS):
            yield Difference(new < old, f"{name} went from {format_ms(old)} to {format_ms(new)}")


def _load_differences(before: Digest, after: Digest) -> Iterator[str]:
    old_work, new_work = (sorted({*_rates(digest), *_finished_scans(digest)}) for digest in (before, after))
    if old_work != new_work:
        yield f"scans and stress runs: {listed(old_work) or 'none'} before, {listed(new_work) or 'none'} after"
    if _runs(before) or _runs(after):
        return
    # A scan takes what the disks can give, so their throughput is then a result, and not the load.
    measure = _programs_load if old_work or new_work else _disks_load
    old, new = measure(before), measure(after)
    for name in (name for name in old if name in new):
        is_count = name == "operations"
        step = _LOAD_STEP_OPERATIONS_PER_S if is_count else _LOAD_STEP_BYTES_PER_S
        if _are_apart(old[name], new[name], _LOAD_TIMES, step):
            was, now = (f"{side[name]:.0f}/s" if is_count else format_rate(side[name]) for side in (old, new))
            yield f"{name}: {was} before, {now} after"


def _disks_load(digest: Digest) -> dict[str, float]:
    averages = averages_of(digest.state.disks)
    load = {
        "reads": sum(io.read_bytes_per_s for io in averages),
        "writes": sum(io.write_bytes_per_s for io in averages),
        "operations": sum(io.reads_per_s + io.writes_per_s for io in averages),
    }
    return load if averages else {}


def _programs_load(digest: Digest) -> dict[str, float]:
    """Measure the load that programs gave.

    The busiest consumer stands for all, since a process and its dataset count the same bytes.
    """
    totals = digest.state.consumers.totals
    moved = max((total.read_bytes + total.write_bytes for total in totals), default=0.0)
    return {"the busiest user of the storage": moved / digest.seconds} if digest.seconds else {}


def _are_apart(one: float, other: float, times: float, step: float) -> bool:
    low, high = sorted((one, other))
    return high > max(times * low, low + step)
