"""What holds back a rebuild."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import fmean, median

from baytop.engine.findings.evidence import how_slow, identities, ids, slow_evidence, titles
from baytop.engine.findings.kind import Impact, Kind, Layer
from baytop.engine.findings.pool_advice import describe_margin, pull_advice
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.samples.pools import Tunables
from baytop.engine.units import format_duration, format_percent, format_rate

REBUILD_STALLED = Kind(
    "rebuild_stalled",
    Layer.POOL,
    Impact.STOPPED,
    explains=("slow_disk", "hung_disk", "rebuild_limited"),
)
REBUILD_LIMITED = Kind(
    "rebuild_limited", Layer.POOL, Impact.SLOW, explains=("slow_disk",), marks={"warning": "slow"}
)
_SATURATED = 0.8
_READINGS = 12


class HeldBackRebuild(Rule):
    kinds = (REBUILD_LIMITED, REBUILD_STALLED)
    every = 1

    def __init__(self) -> None:
        self._pacers: dict[str, str] = {}

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in model.pools.all:
            last_pacer = self._pacers.pop(pool.name, "")
            running = [progress for progress in pool.scans if progress.scan.state == "running"]
            if running and not pool.suspended:
                progress = min(running, key=lambda it: (it.scan.kind == "scrub", not it.stalled_for))
                yield from self._scan(model, pool, progress, last_pacer)

    def _scan(self, model: Model, pool: PoolState, progress: Progress, last_pacer: str) -> Iterator[Problem]:
        top_vdevs = [top for top in pool.top_vdevs if top.vdev.role not in ("spare", "cache", "log")]
        if progress.scan.kind != "scrub":
            top_vdevs = [
                top
                for top in top_vdevs
                if top.name == progress.scan.vdev or not all(leaf.may_have_all_data for leaf in top.leaves())
            ] or top_vdevs
        members = dict.fromkeys(
            it for top in top_vdevs for leaf in top.leaves() if not leaf.failed for it in leaf.disks
        )
        disks = [disk for disk_id in members if (disk := model.disks.get(disk_id))]
        slow = [disk for disk in disks if disk.slow]
        hung = [disk for disk in disks if disk.is_silent]
        if progress.scan.kind == "scrub":
            return
        if progress.stalled_for:
            yield _stalled(model, pool, progress, hung or slow)
        elif slow:
            yield self._held_back(model, pool, progress, slow, disks)
        elif not hung and (pacer := self._pacer(model, disks, last_pacer)):
            self._pacers[pool.name] = pacer.id
            yield self._paced(model, pool, progress, pacer, disks)

    def _busy(self, model: Model, disk: DiskState) -> float:
        readings = model.slowness.readings(disk.id)[-_READINGS:]
        return (
            min(1.0, fmean(reading.busy_ms for reading in readings) / model.host.interval / 1000)
            if len(readings) == _READINGS
            else 0.0
        )

    def _pacer(self, model: Model, disks: list[DiskState], last_pacer: str) -> DiskState | None:
        """A sound disk that is always busy while the rest wait for it."""
        busy = sorted(((self._busy(model, disk), disk) for disk in disks), key=lambda item: -item[0])
        if len(busy) < 2 or busy[0][1].id in model.slowness.suspects:
            return None
        slack = 0.2 if busy[0][1].id == last_pacer else 0.0
        return busy[0][1] if busy[0][0] >= _SATURATED - slack and busy[1][0] < 0.6 + slack else None

    def _evidence(
        self,
        model: Model,
        pool: PoolState,
        progress: Progress,
        culprits: list[DiskState],
        disks: list[DiskState],
    ) -> Iterator[str]:
        if others := [self._busy(model, disk) for disk in disks if disk not in culprits]:
            yield (
                f"{culprits[0].name} is {format_percent(100 * self._busy(model, culprits[0]))} busy, "
                f"the other members {format_percent(100 * median(others))}"
            )
        yield f"{pool.name}: {progress.title} at {format_rate(progress.bytes_per_s)}, {describe_margin(pool.margin)}"
        yield from identities(culprits)

    def _held_back(
        self,
        model: Model,
        pool: PoolState,
        progress: Progress,
        slow: list[DiskState],
        disks: list[DiskState],
    ) -> Problem:
        verdicts = [model.slowness.verdicts[disk.id] for disk in slow]
        pull = pull_advice(model, slow[0])
        return Problem(
            REBUILD_LIMITED,
            Subject("pool", pool.name),
            "warning",
            f"{titles(slow)} {'is' if len(slow) == 1 else 'are'} holding back the {progress.title} of {pool.name}: "
            + how_slow(verdicts[0], len(slow)),
            (*map(slow_evidence, slow[:6], verdicts), *self._evidence(model, pool, progress, slow, disks)),
            Remedy(f"Let the {progress.title} finish, then test this disk{pull and f'; {pull}'}."),
            ids(slow),
            start=min(verdict.since for verdict in verdicts),
        )

    def _paced(
        self, model: Model, pool: PoolState, progress: Progress, pacer: DiskState, disks: list[DiskState]
    ) -> Problem:
        rate = format_rate(
            median(reading.bytes_per_s for reading in model.slowness.readings(pacer.id)[-_READINGS:])
        )
        return Problem(
            REBUILD_LIMITED,
            Subject("pool", pool.name),
            "info",
            f"{pacer.title} sets the pace of the {progress.title} of {pool.name}: it is fully busy at {rate}",
            tuple(self._evidence(model, pool, progress, [pacer], disks)),
            Remedy(
                "Some disk always does. If this rate is far below what the model can do, check its link and its SMART data."
            ),
            (pacer.id,),
        )


def _stalled(model: Model, pool: PoolState, progress: Progress, culprits: list[DiskState]) -> Problem:
    held = (model.facts.get(Tunables) or Tunables()).values.get(
        "zfs_scan_suspend_progress"
    ) and pool.family == "zfs"
    cause = f" on {titles(culprits)}" if culprits else ": zfs_scan_suspend_progress is set" if held else ""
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
        Remedy("Set zfs_scan_suspend_progress back to 0.")
        if held
        else Remedy("Look for a hung disk and for resets.", action="events"),
        ids(culprits),
        start=progress.read_at - progress.stalled_for,
    )
