"""One scan over one stretch: which disks it uses, how hard, and how much of that is someone else's work."""

from __future__ import annotations

from statistics import fmean, median
from typing import NamedTuple

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.model.scan_limits.measured import Measured
from baytop.engine.model.scan_limits.stretch import DiskWork, ScanWindow, ThreadLoad
from baytop.engine.samples.pools import Tunables
from baytop.engine.samples.scan_work import ScanPass, ScanPasses

_PASSES_GOOD_FOR_S = 60.0
_LEAST_NAMELESS_BYTES_PER_S = 2 << 20
"""A scan writes its own progress with each transaction group, which is less than this."""
_MOST_AMPLIFICATION = 50
"""A write of 4 KiB can cost a whole record, and its metadata."""
_MOST_BYTES_PER_MISS = 1 << 20
_LEAST_TARGET_BYTES_PER_S = 64 << 10


class Worker(NamedTuple):
    """A member that the scan reads or fills."""

    disk: DiskState
    vdev: str
    work: DiskWork
    busy: float


def scanned_vdevs(pool: PoolState, progress: Progress) -> list[Member]:
    """Return the top-level vdevs that a scan works on."""
    tops = [top for top in pool.top_vdevs if top.vdev.role not in ("spare", "cache", "log", "journal")]
    if progress.scan.kind == "scrub":
        return tops
    return [
        top
        for top in tops
        if top.name == progress.scan.vdev or not all(leaf.may_have_all_data for leaf in top.leaves())
    ] or tops


def scanned_disks(model: Measured, pool: PoolState, progress: Progress) -> list[tuple[DiskState, str]]:
    """Return the working disks under a scan, each with its vdev."""
    leaves = [(leaf, top.name) for top in scanned_vdevs(pool, progress) for leaf in top.leaves()]
    # md lists the copy that `--replace` is making beside the array.
    leaves += [(top, top.name) for top in pool.top_vdevs if top.vdev.role == "spare" and top.vdev.resilvering]
    vdevs = {disk_id: vdev for leaf, vdev in leaves if not leaf.failed for disk_id in leaf.disks}
    return [(disk, vdev) for disk_id, vdev in vdevs.items() if (disk := model.disks.get(disk_id))]


def marked_targets(pool: PoolState) -> set[str]:
    """Return the ids of the disks that the pool says it is filling."""
    leaves = (leaf for leaf in pool.leaves() if not leaf.failed)
    return {
        disk_id
        for leaf in leaves
        if leaf.contents == "partial" or leaf.vdev.resilvering
        for disk_id in leaf.disks
    }


class Situation:
    def __init__(self, model: Measured, pool: PoolState, progress: Progress, stretch: ScanWindow) -> None:
        self.model, self.pool, self.progress, self.stretch = model, pool, progress, stretch
        self.scan = progress.scan
        self.heals = pool.family == "zfs" and self.scan.kind in ("scrub", "resilver")
        """It walks ZFS's tree of blocks, where the others copy ranges of the disks."""
        self.tunables = model.facts.latest(Tunables).values if pool.family == "zfs" else {}
        self.rates = stretch.scan_rates(progress)
        self.demand = stretch.demand(pool.name)
        self.workers = sorted(
            (
                Worker(disk, vdev, work, work.busy)
                for disk, vdev in scanned_disks(model, pool, progress)
                if (work := stretch.work(disk.id)) and work.busy is not None
            ),
            key=lambda worker: -worker.busy,
        )
        """Busiest first."""
        self.targets = self._find_targets()
        self.sources = [worker for worker in self.workers if worker.disk.id not in self.targets]
        self.passes = self._own_passes()

    @property
    def disk_bytes_per_s(self) -> float:
        return sum(worker.work.bytes_per_s for worker in self.workers)

    @property
    def block_bytes(self) -> float | None:
        """The mean size of the blocks that it has read lately."""
        sized = [(done.blocks, done.mean_block_bytes) for done in self.passes if done.mean_block_bytes]
        blocks = sum(count for count, _ in sized[-4:])
        return sum(count * size for count, size in sized[-4:]) / blocks if blocks else None

    def own_thread(self) -> ThreadLoad | None:
        """Return its busiest kernel thread. ZFS's do not bear their pool's name, so it must be the only one."""
        names: tuple[str, ...] = (f"{self.pool.name}_",)
        if self.pool.family == "zfs":
            scanned = [pool for pool in self.model.pools.all if pool.family == "zfs" and pool.active_scans]
            names = ("dsl_scan", "vdev_rebuild") if len(scanned) == 1 else ()
        return next((thread for thread in self.stretch.threads() if thread.name.startswith(names)), None)

    def others_load(self, worker: Worker) -> float:
        """Return the share of one member's work that is not the scan's. It errs on the low side."""
        if not worker.work.bytes_per_s:
            return 0.0
        if self.pool.family != "zfs":
            return self._array_load()
        written = self._others_writes(worker)
        if worker.disk.id in self.targets:  # ZFS reads nothing from a disk that may lack it
            return min(1.0, written / worker.work.bytes_per_s)
        read_share = self._others_read_share()
        by_bytes = (written + read_share * worker.work.read_bytes_per_s) / worker.work.bytes_per_s
        return min(1.0, by_bytes)

    def _find_targets(self) -> set[str]:
        """Find the disks that the scan writes to.

        zpool marks a target late, and also a disk that it only repairs, so the traffic has a say too.
        """
        if self.scan.kind == "scrub":
            return set()
        writes = {worker.disk.id: worker.work.write_bytes_per_s for worker in self.workers}
        least = 3 * min(writes.values(), default=0.0) + _LEAST_TARGET_BYTES_PER_S
        candidates = marked_targets(self.pool) or {disk for disk, rate in writes.items() if rate > least}
        if self._fills_a_distributed_spare():  # every member is written to, and zpool marks each in time
            leaves = (leaf for leaf in self.pool.leaves() if leaf.contents == "partial")
            candidates &= {disk for leaf in leaves for disk in leaf.disks}
        return {
            disk.id
            for disk, _, work, _ in self.workers
            if disk.id in candidates and work.write_bytes_per_s >= work.read_bytes_per_s
        }

    def _own_passes(self) -> list[ScanPass]:
        """Return this pool's passes.

        Before OpenZFS 2.2 a pass does not name its pool, and counts only while no other pool is scanned.
        """
        if not self.heals:
            return []
        since = max(self.model.wall - _PASSES_GOOD_FOR_S, self.scan.started or 0.0)
        shared = any(
            other.scan.kind in ("scrub", "resilver") and (other.active or (other.scan.ended or 0.0) > since)
            for pool in self.model.pools.all
            for other in pool.scans
            if pool is not self.pool and pool.family == "zfs"
        )
        return [
            done
            for done in self.model.facts.latest(ScanPasses).passes
            if done.ended >= since and (done.pool == self.pool.name if done.pool else not shared)
        ]

    def _array_load(self) -> float:
        """Measure the load on an array.

        md counts what is asked of the array apart from its sync, and every such request reaches a disk.
        """
        requests = sum(worker.work.requests_per_s for worker in self.workers)
        by_bytes = self.demand.bytes_per_s / self.disk_bytes_per_s
        return min(1.0, max(by_bytes, self.demand.uncached_per_s / requests if requests else 0.0))

    def _others_writes(self, worker: Worker) -> float:
        """Measure a disk's writes that are not the scan's.

        A scan writes only to its targets, so what the other members write is not its own.
        """
        peers = [other.work.write_bytes_per_s for other in self.sources if other.vdev == worker.vdev]
        if not peers:
            return 0.0
        written = median(peers)
        if self._fills_every_member():
            return min(written, self.demand.write_bytes_per_s / len(self.workers))
        is_claimed = self.demand.write_bytes_per_s * _MOST_AMPLIFICATION > written
        return written if is_claimed or written > _LEAST_NAMELESS_BYTES_PER_S else 0.0

    def _fills_every_member(self) -> bool:
        """Say whether it may: a distributed spare lies on all of them, and an unknown target can be any."""
        return self.scan.kind != "scrub" and (not self.targets or self._fills_a_distributed_spare())

    def _fills_a_distributed_spare(self) -> bool:
        leaves = (leaf for top in scanned_vdevs(self.pool, self.progress) for leaf in top.leaves())
        return any(leaf.is_distributed_spare and leaf.contents != "whole" for leaf in leaves)

    def _others_read_share(self) -> float:
        """Programs' reads count only as far as the ARC missed them, or the scan cannot account for the disks'."""
        read = sum(worker.work.read_bytes_per_s for worker in self.workers)
        requests = sum(worker.work.reads_per_s for worker in self.workers)
        if not (read and requests and self.demand.read_bytes_per_s):
            return 0.0
        # The scanned vdevs get only their part of the pool's load.
        part = len(scanned_vdevs(self.pool, self.progress)) / max(
            1, sum(top.vdev.role == "data" for top in self.pool.top_vdevs)
        )
        uncached = self.demand.uncached_per_s * min(1.0, part)
        own = self._own_reads()
        reaching = uncached * _MOST_BYTES_PER_MISS if own is None else max(0.0, read - own)
        return min(1.0, max(min(self.demand.read_bytes_per_s, reaching) / read, uncached / requests))

    def _own_reads(self) -> float | None:
        """Return the most that the scan can have read. A scrub reads every side of a mirror."""
        if self.scan.rounded or self.rates.issued is None or not self.heals:
            return None
        tops = scanned_vdevs(self.pool, self.progress) if self.scan.kind == "scrub" else []
        sides = [len(top.children) if top.name.startswith("mirror") else 1 for top in tops]
        return self.rates.issued * (fmean(sides) if sides else 1)
