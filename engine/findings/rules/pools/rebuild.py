"""A rebuild that a disk holds back, or that has stalled. `model.paces` says which disk."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import fmean, median

from baytop.engine.findings.kind import Harm, Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import how_slow, identities, ids, slow_evidence, titles
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.model.scan_limits.limit import ScanLimit
from baytop.engine.model.scan_limits.situation import scanned_disks
from baytop.engine.units import format_duration, format_percent, format_rate
from baytop.engine.wording.redundancy import describe_margin, pull_advice

_NEEDS = ("zpool", "md", "lvm")
REBUILD_STALLED = Kind(
    "rebuild_stalled",
    Tier.POOL,
    Impact.STOPPED,
    does=Harm.HANGS,
    supersedes=("slow_disk", "hung_disk", "rebuild_limited"),
    needs=_NEEDS,
)
REBUILD_LIMITED = Kind(
    "rebuild_limited",
    Tier.POOL,
    Impact.SLOW,
    shows=Harm.SLOWS,
    supersedes=("slow_disk", "disk_drift"),
    needs=_NEEDS,
    marks={"warning": "slow"},
    clear_after=5.0,  # the limit is steady already, and this must not go on naming another disk
)
_READINGS = 12
_TIME_TO_TELL_SLOW_S = 11.0
"""Until then, a disk that is always busy may yet turn out to be slow."""


class HeldBackRebuild(Rule):
    kinds = (REBUILD_LIMITED, REBUILD_STALLED)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in model.pools.all:
            limits = [
                (progress, limit)
                for progress in pool.scans
                if progress.scan.kind != "scrub" and (limit := model.paces.limit(progress))
            ]
            if limits and not pool.suspended:
                progress, limit = min(limits, key=lambda pair: (not pair[0].stalled_for, not pair[1].disks))
                # A hung disk blocks the pool's tool too, and that makes the finding no less sure.
                yield from (replace(problem, needs=()) for problem in _problems(model, pool, progress, limit))


def _problems(model: Model, pool: PoolState, progress: Progress, limit: ScanLimit) -> Iterator[Problem]:
    culprits = model.disks.all_of(limit.disks)
    if progress.stalled_for:
        yield _stalled(model, pool, progress, limit, culprits)
    elif slow := [disk for disk in culprits if disk.slow]:
        yield _held_back(model, pool, progress, slow)
    elif (
        len(culprits) == 1
        and limit.cause in ("target_flat_out", "member_flat_out")
        and limit.alone
        and limit.seconds >= _TIME_TO_TELL_SLOW_S
        and culprits[0].id not in model.slowness.suspects
    ):
        yield _paced(model, pool, progress, limit, culprits[0])


def _busy_percent(model: Model, disk: DiskState) -> float:
    readings = model.slowness.readings(disk.id)[-_READINGS:]
    busy_ms = fmean(reading.busy_ms for reading in readings) if readings else 0.0
    return min(100.0, busy_ms / model.host.interval / 10)


def _evidence(model: Model, pool: PoolState, progress: Progress, culprits: list[DiskState]) -> Iterator[str]:
    members = (disk for disk, _ in scanned_disks(model, pool, progress))
    if others := [_busy_percent(model, disk) for disk in members if disk not in culprits]:
        yield (
            f"{culprits[0].name} is {format_percent(_busy_percent(model, culprits[0]))} busy, "
            f"the other members {format_percent(median(others))}"
        )
    yield f"{pool.name}: {progress.title} at {format_rate(progress.bytes_per_s)}, {describe_margin(pool.margin)}"
    yield from identities(culprits)


def _held_back(model: Model, pool: PoolState, progress: Progress, slow: list[DiskState]) -> Problem:
    verdicts = [model.slowness.verdicts[disk.id] for disk in slow]
    advice = f"Let the {progress.title} finish, then test "
    if len(slow) > 1:
        advice += "these disks. Pull none of them until then."
    else:
        advice += f"this disk; {pull}." if (pull := pull_advice(model, slow[0])) else "this disk."
    return Problem(
        REBUILD_LIMITED,
        Subject("pool", pool.name),
        "warning",
        f"{titles(slow)} {'is' if len(slow) == 1 else 'are'} holding back the {progress.title} of {pool.name}: "
        + how_slow(verdicts[0], len(slow)),
        (*map(slow_evidence, slow[:6], verdicts), *_evidence(model, pool, progress, slow)),
        Remedy(advice),
        ids(slow),
        start=min(verdict.since for verdict in verdicts),
    )


def _paced(model: Model, pool: PoolState, progress: Progress, limit: ScanLimit, pacer: DiskState) -> Problem:
    rate = format_rate(limit.work.bytes_per_s if limit.work else None)
    return Problem(
        REBUILD_LIMITED,
        Subject("pool", pool.name),
        "info",
        f"{pacer.title} sets the pace of the {progress.title} of {pool.name}: it is fully busy at {rate}",
        tuple(_evidence(model, pool, progress, [pacer])),
        Remedy(
            "Some disk always does. If this rate is far below what the model can do, check its link and its SMART data."
        ),
        (pacer.id,),
    )


def _stalled(
    model: Model, pool: PoolState, progress: Progress, limit: ScanLimit, culprits: list[DiskState]
) -> Problem:
    if limit.cause == "suspend_progress":
        cause, remedy = (
            ": zfs_scan_suspend_progress is set",
            Remedy("Set zfs_scan_suspend_progress back to 0."),
        )
    elif limit.cause == "sync_speed_max":
        cause, remedy = ": it is over its sync_speed_max", Remedy("Raise sync_speed_max.")
    else:
        cause = f" on {titles(culprits)}" if culprits else ""
        remedy = Remedy("Look for a hung disk and for resets.", action="events")
    return Problem(
        REBUILD_STALLED,
        Subject("pool", pool.name),
        "critical" if culprits or (pool.can_lose or 0) < 1 else "warning",
        f"the {progress.title} of {pool.name} has stalled{cause}",
        (
            f"none of its counters has moved for {format_duration(progress.stalled_for)}, at {format_percent(progress.percent)}",
            *(f"{disk.name}: {disk.remark(model.time)}" for disk in culprits[:6]),
            *identities(culprits),
        ),
        remedy,
        ids(culprits),
        start=progress.read_at - progress.stalled_for,
    )
