"""What ZFS itself adds to a program's wait: syncs, the write throttle, the intent log, queues and ARC misses."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from baytop.engine.model.context import Context
from baytop.engine.model.counters import CounterDeltas
from baytop.engine.samples.base import Frame
from baytop.engine.samples.consumers import BusyDatasets
from baytop.engine.samples.zfs_work import LongSyncs, QueueWaits, Txg, WriteWaits, ZfsCounters, ZfsLimits

_MOST_TXGS = 200
_RATES_GOOD_FOR_S = 8.0
_QUEUES_GOOD_FOR_S = 25.0
_MAIN_WRITER_SHARE = 0.8


class Shared(NamedTuple):
    """Figures that ZFS keeps only for all pools together."""

    commits_per_s: float | None
    log_device_bytes_per_s: float | None
    log_in_pool_bytes_per_s: float | None
    throttled_per_s: float | None
    demand_hits_per_s: float | None
    demand_misses_per_s: float | None
    arc_target_bytes: int | None
    memory_bytes: int | None

    @property
    def demand_hit_percent(self) -> float | None:
        hits, misses = self.demand_hits_per_s, self.demand_misses_per_s
        return None if hits is None or misses is None or not hits + misses else 100 * hits / (hits + misses)


class Throttle(NamedTuple):
    waits_per_s: float
    writers_waiting: float
    """Seconds waited each second, which is how many writers wait at a time."""
    long_waits: int
    """Those of over a second."""

    @property
    def wait_ms(self) -> float | None:
        return 1000 * self.writers_waiting / self.waits_per_s if self.waits_per_s else None


class Queues(NamedTuple):
    """Mean milliseconds in the disks, and in each of ZFS's queues. Programs wait for the sync ones."""

    disk_read_ms: float | None
    disk_write_ms: float | None
    sync_read_ms: float | None
    sync_write_ms: float | None
    async_read_ms: float | None
    async_write_ms: float | None


@dataclass
class PoolWork:
    txgs: deque[Txg] = field(default_factory=lambda: deque(maxlen=_MOST_TXGS))
    """Oldest first, without those that were empty and quick."""
    syncing_since: float | None = None
    """When the present sync began, once it has taken a second."""
    throttle: Throttle | None = None
    queues: Queues | None = None
    commits_per_s: float | None = None

    def txgs_between(self, start: float, end: float) -> list[Txg]:
        """Return the transaction groups that were syncing at some moment between those times."""
        return [txg for txg in self.txgs if txg.ended >= start and txg.began <= end]


class ZfsWork:
    def __init__(self) -> None:
        self.pools: dict[str, PoolWork] = {}
        self.shared: Shared | None = None
        self.limits: dict[str, int] = {}
        self._counters = CounterDeltas[ZfsCounters]()
        self._waits = CounterDeltas[WriteWaits]()
        self._rates_at = self._queues_at = 0.0

    def of(self, pool: str) -> PoolWork:
        return self.pools.get(pool) or PoolWork()

    def update(self, context: Context, frame: Frame) -> None:
        for sample in frame.samples:
            if isinstance(sample, Txg):
                self._pool(sample.pool).txgs.append(sample)
            elif isinstance(sample, ZfsCounters):
                self._take_counters(context, sample)
            elif isinstance(sample, WriteWaits):
                self._take_waits(sample)
            elif isinstance(sample, QueueWaits):
                self._take_queues(context, sample)
            elif isinstance(sample, ZfsLimits):
                self.limits = sample.values
        syncing = dict(context.facts.latest(LongSyncs).pools)
        age = context.time - context.host.interval
        if age - self._rates_at > _RATES_GOOD_FOR_S:
            self.shared = None
        for name in {*syncing, *self.pools}:
            work = self._pool(name)
            work.syncing_since = syncing.get(name)
            if self.shared is None:
                work.throttle = work.commits_per_s = None
            if age - self._queues_at > _QUEUES_GOOD_FOR_S:
                work.queues = None

    def _pool(self, name: str) -> PoolWork:
        if name not in self.pools:
            self.pools[name] = PoolWork()
        return self.pools[name]

    def _take_counters(self, context: Context, table: ZfsCounters) -> None:
        step = self._counters.step(table)
        if not step or not step[1].keys:
            return
        seconds, grown = step

        def rate(column: list[int]) -> float | None:
            return column[0] / seconds if column[0] >= 0 else None

        def size(column: list[int]) -> int | None:
            return column[0] << 20 if column[0] >= 0 else None

        self._rates_at = context.time
        self.shared = Shared(
            rate(grown.commits),
            rate(grown.log_device_bytes),
            rate(grown.log_in_pool_bytes),
            rate(grown.throttled),
            rate(grown.demand_hits),
            rate(grown.demand_misses),
            size(grown.arc_target_mib),
            size(grown.memory_mib),
        )
        busy = context.facts.latest(BusyDatasets)
        for name, work in self.pools.items():
            work.commits_per_s = _commits_per_s(name, busy, self.shared.commits_per_s, len(self.pools))

    def _take_waits(self, table: WriteWaits) -> None:
        for name in table.keys:
            self._pool(name).throttle = None
        if step := self._waits.step(table):
            seconds, grown = step
            for name, waits, waited_ms, long in zip(
                grown.keys, grown.waits, grown.waited_ms, grown.over_a_second
            ):
                if min(waits, waited_ms, long) >= 0:
                    self._pool(name).throttle = Throttle(waits / seconds, waited_ms / seconds / 1000, long)

    def _take_queues(self, context: Context, table: QueueWaits) -> None:
        self._queues_at = context.time
        disks = (table.disk_read_us, table.disk_write_us)
        queues = (table.sync_read_us, table.sync_write_us, table.async_read_us, table.async_write_us)
        for name, *waits in zip(table.keys, *disks, *queues):
            self._pool(name).queues = Queues(*(wait / 1000 if wait >= 0 else None for wait in waits))


def _commits_per_s(pool: str, busy: BusyDatasets, everywhere: float | None, pools: int) -> float | None:
    """Return a pool's commits. Before 2.2 they are known only if it has nearly all of the machine's writes."""
    if not everywhere or pools == 1:
        return everywhere
    own = [use for use in busy.datasets if use.name.partition("/")[0] == pool]
    if any(use.commits is not None for use in busy.datasets):
        return sum((use.commits or 0) / max(use.seconds or busy.seconds, 0.001) for use in own)
    writes = sum(use.writes for use in busy.datasets)
    return everywhere if writes and sum(use.writes for use in own) >= _MAIN_WRITER_SHARE * writes else None
