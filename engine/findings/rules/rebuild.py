"""Suspended pools, and what holds back a rebuild."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from statistics import fmean, median
from typing import TYPE_CHECKING

from baytop.engine.findings.evidence import how_slow, identities, ids, slow_evidence, titles
from baytop.engine.findings.finding import Detector, Finding
from baytop.engine.findings.pool_advice import cards_for, describe_margin, pull_advice
from baytop.engine.model.disk import DiskState
from baytop.engine.model.pools.pools import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.model.slowness import Slowness
from baytop.engine.samples.pools import PoolKstats, Tunables
from baytop.engine.units import format_duration, format_percent, format_rate

if TYPE_CHECKING:
    from baytop.engine.state import State

_SATURATED = 0.8
_READINGS = 12


class PoolTrouble(Detector):
    every = 1

    def __init__(self, slowness: Slowness) -> None:
        self._slowness = slowness
        self._pacers: dict[str, str] = {}

    def detect(self, state: State) -> Iterable[Finding]:
        for pool in state.pools.all:
            last_pacer, pool.limited_by = self._pacers.pop(pool.name, ""), ()
            running = [progress for progress in pool.scans if progress.scan.state == "running"]
            if pool.suspended:
                yield _suspended(state, pool)
            elif running:
                progress = min(running, key=lambda it: (it.scan.kind == "scrub", not it.stalled_for))
                yield from self._scan(state, pool, progress, last_pacer)

    def _scan(self, state: State, pool: PoolState, progress: Progress, last_pacer: str) -> Iterator[Finding]:
        top_vdevs = [top for top in pool.top_vdevs if top.vdev.role not in ("spare", "cache", "log")]
        if progress.scan.kind != "scrub":
            top_vdevs = [
                top
                for top in top_vdevs
                if top.name == progress.scan.vdev or not all(it.has_all_data for it in top.leaves())
            ] or top_vdevs
        members = dict.fromkeys(
            it for top in top_vdevs for leaf in top.leaves() if not leaf.failed for it in leaf.disks
        )
        disks = [disk for disk_id in members if (disk := state.disks.get(disk_id))]
        slow = [disk for disk in disks if disk.slow]
        hung = [disk for disk in disks if disk.status == "hung"]
        pool.limited_by = ids(hung or slow)
        if progress.scan.kind == "scrub":
            return
        if progress.stalled_for:
            yield _stalled(state, pool, progress, hung or slow)
        elif slow:
            yield self._held_back(state, pool, progress, slow, disks)
        elif not hung and (pacer := self._pacer(state, disks, last_pacer)):
            pool.limited_by, self._pacers[pool.name] = (pacer.id,), pacer.id
            yield self._paced(state, pool, progress, pacer, disks)

    def _busy(self, state: State, disk: DiskState) -> float:
        readings = self._slowness.readings(disk.id)[-_READINGS:]
        return (
            min(1.0, fmean(reading.busy_ms for reading in readings) / state.host.interval / 1000)
            if len(readings) == _READINGS
            else 0.0
        )

    def _pacer(self, state: State, disks: list[DiskState], last_pacer: str) -> DiskState | None:
        """A sound disk that is always busy while the rest wait for it."""
        busy = sorted(((self._busy(state, disk), disk) for disk in disks), key=lambda item: -item[0])
        if len(busy) < 2 or busy[0][1].id in self._slowness.suspects:
            return None
        slack = 0.2 if busy[0][1].id == last_pacer else 0.0
        return busy[0][1] if busy[0][0] >= _SATURATED - slack and busy[1][0] < 0.6 + slack else None

    def _evidence(
        self,
        state: State,
        pool: PoolState,
        progress: Progress,
        culprits: list[DiskState],
        disks: list[DiskState],
    ) -> Iterator[str]:
        if others := [self._busy(state, disk) for disk in disks if disk not in culprits]:
            yield (
                f"{culprits[0].name} is {format_percent(100 * self._busy(state, culprits[0]))} busy, "
                f"the other members {format_percent(100 * median(others))}"
            )
        yield f"{pool.name}: {progress.title} at {format_rate(progress.bytes_per_s)}, {describe_margin(pool.can_lose)}"
        yield from identities(culprits)

    def _held_back(
        self,
        state: State,
        pool: PoolState,
        progress: Progress,
        slow: list[DiskState],
        disks: list[DiskState],
    ) -> Finding:
        verdicts = [self._slowness.verdicts[disk.id] for disk in slow]
        pull = pull_advice(state, slow[0])
        return Finding(
            "rebuild_limited",
            pool.name,
            "warning",
            f"{titles(slow)} {'is' if len(slow) == 1 else 'are'} holding back the {progress.title} of {pool.name}: "
            + how_slow(verdicts[0], len(slow)),
            (*map(slow_evidence, slow[:6], verdicts), *self._evidence(state, pool, progress, slow, disks)),
            f"Let the {progress.title} finish, then test this disk{pull and f'; {pull}'}.",
            ids(slow),
            min(verdict.since for verdict in verdicts),
        )

    def _paced(
        self, state: State, pool: PoolState, progress: Progress, pacer: DiskState, disks: list[DiskState]
    ) -> Finding:
        rate = format_rate(
            median(reading.bytes_per_s for reading in self._slowness.readings(pacer.id)[-_READINGS:])
        )
        return Finding(
            "rebuild_limited",
            pool.name,
            "info",
            f"{pacer.title} sets the pace of the {progress.title} of {pool.name}: it is fully busy at {rate}",
            tuple(self._evidence(state, pool, progress, [pacer], disks)),
            "Some disk always does. If this rate is far below what the model can do, check its link and its SMART data.",
            (pacer.id,),
        )


def _suspended(state: State, pool: PoolState) -> Finding:
    card = cards_for(state, pool)[0]
    kstats = (state.facts.get(PoolKstats) or PoolKstats()).pools
    evidence = [f"the kernel's state for it is {it.state}" for it in kstats if it.pool == pool.name]
    evidence += [f"zpool says {pool.info.state}" + (pool.info.message_id and f" ({pool.info.message_id})")]
    return Finding(
        "pool_suspended",
        pool.name,
        "critical",
        f"pool {pool.name} is {card.headline}",
        tuple(evidence),
        f"Once its disks are connected, run: {card.command}",
        tuple(pool.disks),
    )


def _stalled(state: State, pool: PoolState, progress: Progress, culprits: list[DiskState]) -> Finding:
    held = (state.facts.get(Tunables) or Tunables()).values.get(
        "zfs_scan_suspend_progress"
    ) and pool.family == "zfs"
    cause = f" on {titles(culprits)}" if culprits else ": zfs_scan_suspend_progress is set" if held else ""
    return Finding(
        "rebuild_stalled",
        pool.name,
        "critical" if culprits or (pool.can_lose or 0) < 1 else "warning",
        f"the {progress.title} of {pool.name} has stalled{cause}",
        (
            f"none of its counters has moved for {format_duration(progress.stalled_for)}, at {format_percent(progress.percent)}",
            *(f"{disk.name}: {disk.remark(state.time)}" for disk in culprits[:6]),
            *identities(culprits),
        ),
        "Set zfs_scan_suspend_progress back to 0."
        if held
        else "Look for a hung disk (1) and for resets (6).",
        ids(culprits),
        progress.read_at - progress.stalled_for,
    )
