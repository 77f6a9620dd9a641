"""The machine's running totals at two moments, and its mean figures between them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from baytop.engine.model.inventory.disk import IoTotals
from baytop.engine.model.usage.consumer import STORES, Consumer


class DiskWork(NamedTuple):
    """One disk's means over a stretch."""

    read_bytes_per_s: float
    write_bytes_per_s: float
    reads_per_s: float
    writes_per_s: float
    busy: float | None
    """The share of the time in which it had a request."""
    queue: float | None

    @property
    def bytes_per_s(self) -> float:
        return self.read_bytes_per_s + self.write_bytes_per_s

    @property
    def requests_per_s(self) -> float:
        return self.reads_per_s + self.writes_per_s

    @property
    def request_bytes(self) -> float:
        return self.bytes_per_s / self.requests_per_s if self.requests_per_s else 0.0


class Demand(NamedTuple):
    """What programs ask of a pool or an array."""

    read_bytes_per_s: float = 0.0
    write_bytes_per_s: float = 0.0
    uncached_per_s: float = 0.0
    """Requests that cannot have been answered from memory."""

    @property
    def bytes_per_s(self) -> float:
        return self.read_bytes_per_s + self.write_bytes_per_s


class ThreadLoad(NamedTuple):
    name: str
    busy: float
    cpu: int


class CpuLoad(NamedTuple):
    busy: float
    kernel: float


class ScanCounts(NamedTuple):
    scanned: int | None
    issued: int | None
    processed: int | None


@dataclass
class Mark:
    """Totals at one moment, and what was last seen of the things that have none."""

    time: float
    disks: dict[str, IoTotals]
    node_ticks: dict[int, tuple[int, ...]]
    threads: dict[str, ThreadLoad]
    demands: dict[str, Demand]
    users: dict[str, Consumer]
    """The busiest of each pool."""
    scans: dict[object, tuple[float, ScanCounts]]
    """When each was last read, and its counters then."""


class ScanWindow:
    """Two marks or more, oldest first."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self._marks = marks
        self._work: dict[str, DiskWork | None] = {}
        self.seconds = marks[-1].time - marks[0].time

    def work(self, disk_id: str) -> DiskWork | None:
        if disk_id not in self._work:
            first, last = self._marks[0].disks.get(disk_id), self._marks[-1].disks.get(disk_id)
            self._work[disk_id] = _work_between(first, last) if first and last else None
        return self._work[disk_id]

    def cpu(self, nodes: Iterable[int]) -> CpuLoad | None:
        """Return the load of some NUMA nodes together."""
        first, last = self._marks[0].node_ticks, self._marks[-1].node_ticks
        rows = [
            [new - old for old, new in zip(first[node], last[node])]
            for node in nodes
            if node in first and node in last
        ]
        if not rows:
            return None
        user, kernel, waiting, idle = map(sum, zip(*rows))
        total = user + kernel + max(waiting, 0) + idle
        return CpuLoad((user + kernel) / total, kernel / total) if total > 0 else None

    def threads(self) -> list[ThreadLoad]:
        """Return the scans' kernel threads, busiest first."""
        marks = [mark for mark in self._marks[1:] if mark.threads]
        loads = (
            thread._replace(
                busy=sum(mark.threads[key].busy for mark in marks if key in mark.threads) / len(marks)
            )
            for key, thread in self._marks[-1].threads.items()
        )
        return sorted(loads, key=lambda thread: -thread.busy)

    def demand(self, pool: str) -> Demand:
        rows = [mark.demands[pool] for mark in self._marks[1:] if pool in mark.demands]
        return Demand(*map(fmean, zip(*rows)))

    def user(self, pool: str) -> Consumer | None:
        """Return the pool's busiest user over the stretch, with its mean rates while it was that."""
        users = [mark.users[pool] for mark in self._marks[1:] if pool in mark.users]
        # A dataset is where the load goes, so whoever makes it is the better answer.
        users = [user for user in users if user.kind not in STORES] or users
        sightings: dict[object, list[Consumer]] = {}
        for user in users:
            sightings.setdefault(user.identity, []).append(user)
        if not sightings:
            return None
        seen = max(sightings.values(), key=lambda seen: sum(user.bytes_per_s for user in seen))
        return seen[-1]._replace(
            read_bytes_per_s=fmean(user.read_bytes_per_s for user in seen),
            write_bytes_per_s=fmean(user.write_bytes_per_s for user in seen),
        )

    def scan_rates(self, key: object) -> ScanCounts:
        """Return how many bytes a second each of a scan's counters has gained."""
        readings = [mark.scans[key] for mark in self._marks if key in mark.scans]
        if not readings or (seconds := readings[-1][0] - readings[0][0]) <= 0:
            return ScanCounts(None, None, None)
        return ScanCounts(
            *(
                None if old is None or new is None else round((new - old) / seconds)
                for old, new in zip(readings[0][1], readings[-1][1])
            )
        )


def _work_between(first: IoTotals, last: IoTotals) -> DiskWork | None:
    if (seconds := last.seconds - first.seconds) <= 0:
        return None
    busy = None if last.busy_ms is None else min(1.0, (last.busy_ms - (first.busy_ms or 0)) / seconds / 1000)
    return DiskWork(
        (last.read_bytes - first.read_bytes) / seconds,
        (last.write_bytes - first.write_bytes) / seconds,
        (last.reads - first.reads) / seconds,
        (last.writes - first.writes) / seconds,
        busy,
        None if last.queue_ms is None else (last.queue_ms - (first.queue_ms or 0)) / seconds / 1000,
    )
