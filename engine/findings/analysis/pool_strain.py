"""How hard a ZFS pool, its disks and the CPU have worked over the last half minute."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from statistics import fmean, median
from typing import NamedTuple

from baytop.engine.model.inventory.disk import DiskState, Io
from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.samples.consumers import BusyDatasets

WINDOW_S = 30.0
DATA_ROLES = ("data", "special", "dedup")


class Strain(NamedTuple):
    """One moment, or the means of many. The disks' figures are those of the busiest."""

    busy_percent: float | None
    vdevs_busy_percent: float | None
    """Summed over the vdevs: 100 if one of them is always at work, as for a single synchronous writer."""
    await_ms: float | None
    disk_reads_per_s: float | None
    disk_writes_per_s: float | None
    log_busy_percent: float | None
    log_await_ms: float | None
    cpu_percent: float | None
    writes_per_s: float | None
    write_bytes_per_s: float | None
    commits_per_s: float | None
    writers_waiting: float | None
    sync_queue_ms: float | None
    misses_per_s: float | None
    hit_percent: float | None
    arc_target_bytes: float | None


def members(model: Model, pool: PoolState, *roles: str) -> list[DiskState]:
    return [disk for disk in model.disks if disk.pool == pool.name and disk.pool_role in roles]


def _busiest(disks: Iterable[DiskState]) -> Io | None:
    known = [disk.io for disk in disks if disk.io and disk.io.busy_percent is not None]
    return max(known, key=lambda io: io.busy_percent or 0.0, default=None)


def measure(model: Model, pool: PoolState) -> Strain:
    work, shared, disks = model.zfs.of(pool.name), model.zfs.shared, members(model, pool, *DATA_ROLES)
    data, log = _busiest(disks), _busiest(members(model, pool, "log"))
    by_vdev: dict[str | None, float] = {}
    for disk in disks:
        by_vdev[disk.vdev] = max(by_vdev.get(disk.vdev, 0.0), (disk.io and disk.io.busy_percent) or 0.0)
    busy = model.facts.latest(BusyDatasets)
    uses = [
        (use, max(use.seconds or busy.seconds, 0.001))
        for use in busy.datasets
        if use.name.partition("/")[0] == pool.name
    ]
    queues = [work.queues.sync_read_ms, work.queues.sync_write_ms] if work.queues else []
    return Strain(
        busy_percent=data.busy_percent if data else None,
        vdevs_busy_percent=sum(by_vdev.values()) if data else None,
        await_ms=data.await_ms if data else None,
        disk_reads_per_s=data.reads_per_s if data else None,
        disk_writes_per_s=data.writes_per_s if data else None,
        log_busy_percent=log.busy_percent if log else None,
        log_await_ms=log.await_ms if log else None,
        cpu_percent=model.system.load.busy if model.system.load else None,
        writes_per_s=sum(use.writes / seconds for use, seconds in uses),
        write_bytes_per_s=sum(use.write_bytes / seconds for use, seconds in uses),
        commits_per_s=work.commits_per_s,
        writers_waiting=work.throttle.writers_waiting if work.throttle else None,
        sync_queue_ms=max((wait or 0.0 for wait in queues), default=None),
        misses_per_s=shared.demand_misses_per_s if shared else None,
        hit_percent=shared.demand_hit_percent if shared else None,
        arc_target_bytes=shared.arc_target_bytes if shared else None,
    )


class StrainWindow:
    def __init__(self) -> None:
        self._moments: deque[tuple[float, Strain]] = deque()

    def add(self, time: float, strain: Strain) -> None:
        self._moments.append((time, strain))
        while len(self._moments) > 2 and time - self._moments[1][0] >= WINDOW_S:
            self._moments.popleft()

    @property
    def is_full(self) -> bool:
        return self._moments[-1][0] - self._moments[0][0] >= WINDOW_S

    @property
    def first(self) -> Strain:
        return self._moments[0][1]

    def typical(self) -> Strain:
        """Return the means; but the medians of waits, so that one burst does not make a slow pool."""
        figures = {}
        for name, column in zip(Strain._fields, zip(*(strain for _, strain in self._moments))):
            known = [value for value in column if value is not None]
            average = median if name.endswith("_ms") else fmean
            figures[name] = average(known) if 2 * len(known) >= len(column) else None
        return Strain(**figures)
