"""Takes the marks that a scan's limit is judged from."""

from __future__ import annotations

from dataclasses import replace

from baytop.engine.model.counters import CounterDeltas
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.scan_limits.measured import Measured
from baytop.engine.model.scan_limits.stretch import Demand, Mark, ScanCounts, ThreadLoad
from baytop.engine.model.usage.consumer import STORES
from baytop.engine.samples.base import Frame
from baytop.engine.samples.consumers import BusyDatasets
from baytop.engine.samples.pools import Arc
from baytop.engine.samples.scan_work import ArrayTraffic, ScanThreads

_SECTOR_BYTES = 512
_GOOD_FOR_S = 10.0


class Gauges:
    def __init__(self) -> None:
        self._thread_steps = CounterDeltas[ScanThreads]()
        self._array_steps = CounterDeltas[ArrayTraffic]()
        self._arc_steps = CounterDeltas[Arc]()
        self._threads: dict[str, ThreadLoad] = {}
        self._arrays: dict[str, Demand] = {}
        self._misses_per_s = 0.0
        self._threads_at = 0.0

    def take(self, frame: Frame) -> None:
        for sample in frame.samples:
            if isinstance(sample, ScanThreads) and (threads := self._thread_steps.step(sample)):
                seconds, step = threads
                self._threads_at = frame.time
                self._threads = {
                    key: ThreadLoad(key.partition(" ")[2], min(1.0, ms / seconds / 1000), cpu)
                    for key, ms, cpu in zip(step.keys, step.cpu_ms, step.last_cpu)
                }
            elif isinstance(sample, ArrayTraffic) and (arrays := self._array_steps.step(sample)):
                seconds, traffic = arrays
                self._arrays = {
                    name: Demand(sectors * _SECTOR_BYTES / seconds, 0.0, requests / seconds)
                    for name, requests, sectors in zip(traffic.keys, traffic.requests, traffic.sectors)
                }
            elif isinstance(sample, Arc) and (arc := self._arc_steps.step(sample)):
                self._misses_per_s = sum(arc[1].misses) / arc[0]

    def mark(self, model: Measured, pools: list[PoolState]) -> Mark:
        return Mark(
            model.time,
            {disk.id: replace(disk.io_totals) for disk in model.disks},
            {number: node.ticks for number, node in model.system.nodes.items()},
            self._threads if model.time - self._threads_at < _GOOD_FOR_S + model.host.interval else {},
            {pool.name: self._demand(model, pool) for pool in pools},
            {pool.name: user for pool in pools if (user := model.consumers.top(pool.name))},
            {
                progress: (progress.read_at, ScanCounts(scan.scanned, scan.issued, scan.processed))
                for pool in pools
                for progress in pool.active_scans
                for scan in (progress.scan,)
            },
        )

    def _demand(self, model: Measured, pool: PoolState) -> Demand:
        if pool.name in self._arrays:
            return self._arrays[pool.name]
        users = model.consumers.busiest(pool.name)
        # The same bytes show once under their dataset, and again under whoever asks for them.
        stores = [user for user in users if user.kind in STORES]
        processes = [user for user in users if user.kind == "process" and user.pool == pool.name]
        read = max(sum(user.read_bytes_per_s for user in group) for group in (stores, processes))
        written = max(sum(user.write_bytes_per_s for user in group) for group in (stores, processes))
        busy, names = model.facts.latest(BusyDatasets), {store.name for store in stores}
        reads = sum(
            use.reads / (use.seconds or busy.seconds or 1.0) for use in busy.datasets if use.name in names
        )
        return Demand(read, written, min(reads, self._misses_per_s))
