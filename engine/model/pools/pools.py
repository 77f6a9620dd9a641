"""Every pool and array: its state, members, scans and load."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from baytop.engine.model.context import Context
from baytop.engine.model.counters import CounterDeltas
from baytop.engine.model.inventory.disk import HUNG_AFTER
from baytop.engine.model.inventory.disk_names import DiskNames
from baytop.engine.model.inventory.disks import Disks
from baytop.engine.model.pools.contents import assess
from baytop.engine.model.pools.drives import Drives, find_drives
from baytop.engine.model.pools.members import WORKING, build_member
from baytop.engine.model.pools.missed_writes import Suspects
from baytop.engine.model.pools.pool import POOL_SOURCES, PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.samples import pools as samples
from baytop.engine.samples.base import Frame
from baytop.engine.samples.pools import Arc, Pool, PoolHistory, PoolKstats, PoolSpace, Scans, Vdev, VdevLoad
from baytop.engine.samples.session import Event, Severity
from baytop.engine.series import metrics

_SUSPENDED_IDS = ("ZFS-8000-HC", "ZFS-8000-JQ", "ZFS-8000-MM")
_KERNEL_NAME = re.compile(
    r"(/dev/)?(x?[shv]d[a-z]+\d*|nvme\d+n\d+(p\d+)?|loop\d+(p\d+)?|dm-\d+|(a?da|nvd|nda)\d+\S*)"
)
_LOAD_GOOD_FOR_S = 30.0


class ZfsLoad(NamedTuple):
    read_ms: float | None
    write_ms: float | None
    pending: int
    active: int


class ArcFigures(NamedTuple):
    size_bytes: int
    max_bytes: int
    hit_percent: float | None


class PoolSet:
    def __init__(self, disks: Disks) -> None:
        self._disks = disks
        self.all: list[PoolState] = []
        self.drives: Drives = {}
        self.revision = 0
        """Grows whenever the members are listed anew."""
        self.assessments = 0
        """Grows whenever their contents and the margins are worked out anew."""
        self.arc: ArcFigures | None = None
        self.load: dict[str, ZfsLoad] = {}
        """By `pool vdev`."""
        self._load_at = 0.0
        self._arc = CounterDeltas[Arc]()
        self._shape: object = None
        self._scans_revision = -1
        self._assessed: object = None
        self._last_frame_at = 0.0
        self._disks_of: dict[tuple[str, str], tuple[str, ...]] = {}

    def get(self, name: str | None) -> PoolState | None:
        return next((pool for pool in self.all if pool.name == name), None)

    def update(self, context: Context, frame: Frame) -> None:
        facts = context.facts
        kstats = {kstat.pool: kstat for kstat in facts.latest(PoolKstats).pools}
        states = {name: kstat.state for name, kstat in kstats.items()}
        shape = (facts.revision_of(samples.Pools), self._disks.revision, states)
        if shape != self._shape:
            self._take_pools(context, states)
        if shape != self._shape or facts.revision_of(Scans) != self._scans_revision:
            self._take_scans(context)
        self._shape, self._scans_revision = shape, facts.revision_of(Scans)
        self._assess(context)
        for pool in self.all:
            silent = bool(pool.active_scans) and any(
                disk.silent_for >= HUNG_AFTER and disk.pool == pool.name for disk in self._disks
            )
            for progress in pool.scans:
                progress.age(context.time, context.host.interval, silent)
            pool.space = facts.get(PoolSpace, pool.name)
            pool.sync_ms = kstats[pool.name].sync_ms if pool.name in kstats else None
        self._take_tables(context, frame)
        rates = {
            pool.name: sum(progress.bytes_per_s or 0.0 for progress in pool.scans)
            for pool in self.all
            if any(progress.bytes_per_s is not None for progress in pool.scans)
        }
        if rates:
            context.history.put(metrics.SCAN_BYTES, {**rates, metrics.HOST: sum(rates.values())})

    def _assess(self, context: Context) -> None:
        """Work out the margins again if anything that they rest on has changed."""
        gap = context.frames > 1 and context.time - self._last_frame_at > context.elapsed + 1
        self._last_frame_at = context.time
        silent = [name for name in POOL_SOURCES if (source := context.source(name)) and source.state != "ok"]
        scans = [
            (progress.scan.state, progress.scan.kind, progress.scan.started, progress.scan.errors)
            for pool in self.all
            for progress in pool.scans
        ]
        inputs = (
            self._shape,
            scans,
            len(context.facts.all(Scans)),
            silent,
            gap,
            context.facts.revision_of(PoolHistory),
        )
        if inputs == self._assessed and all(pool.missed_writes.due > context.wall for pool in self.all):
            return
        self._assessed, self.assessments = inputs, self.assessments + 1
        gone = {disk.id for disk in self._disks if disk.gone_since is not None}
        for pool in self.all:
            pool.outdated = pool.source_name in silent or (pool.state, pool.info.state) == (
                "DEGRADED",
                "ONLINE",
            )
            own_scans, known = [progress.scan for progress in pool.scans], None
            if pool.family == "zfs" and (pool.info.root is None or context.facts.get(Scans, "zfs") is None):
                known = Suspects()  # not read yet, which must not pass for having been idle
            elif pool.family == "zfs":
                history = context.facts.get(PoolHistory, pool.name)
                missed = gap or pool.source_name in silent
                known = pool.missed_writes.look(context.wall, pool.info, own_scans, history, missed)
            assess(pool.info, pool.top_vdevs, own_scans, known, pool.outdated, gone, self.drives)

    def _take_pools(self, context: Context, kstats: dict[str, str]) -> None:
        known = {(pool.family, pool.name): pool for pool in self.all}
        listed = [
            (fact.family, info) for fact in context.facts.all(samples.Pools).values() for info in fact.pools
        ]
        if context.facts.get(samples.Pools, "zfs") is None:  # zpool has never answered
            listed += [("zfs", Pool(name, kstat, "text")) for name, kstat in kstats.items()]
        remembered, self._disks_of, self.all = self._disks_of, {}, []
        for family, info in sorted(listed, key=lambda item: (item[0] != "zfs", item[1].name)):
            pool = known.get((family, info.name)) or PoolState(info, family)
            before, pool.info = pool.state, info
            pool.state = _true_state(info, kstats.get(info.name, "") if family == "zfs" else "")
            if before and before != pool.state:
                severity: Severity = (
                    "info" if pool.state == "ONLINE" else "critical" if pool.suspended else "warning"
                )
                context.log.add(
                    Event(
                        context.time, "pools", f"{info.name} is now {pool.state}", severity, code="pool_state"
                    )
                )
            resolve = partial(self._resolve, pool, remembered)
            pool.top_vdevs = [build_member(top, resolve) for top in (info.root.children if info.root else ())]
            pool.ailing = [
                (top, leaf)
                for top in pool.top_vdevs
                for leaf in top.leaves()
                if leaf.lost or leaf.error_count
            ]
            self.all.append(pool)
        self._assign_disks()
        self.revision += 1

    def _resolve(
        self, pool: PoolState, remembered: dict[tuple[str, str], tuple[str, ...]], leaf: Vdev
    ) -> tuple[str, ...]:
        """Find the disks behind a leaf.

        A name that another disk can take is trusted only while the pool has the device open.
        """
        names, path = self._disks.names, leaf.was or leaf.path or leaf.name
        key, path = (pool.name, leaf.name), path.removesuffix("/old")
        present = names.present(path) or names.present(leaf.name) or self._without_partitions(path)
        gone = (names.gone(path) or names.gone(leaf.name))[-1:]
        earlier = remembered.get(key)
        if leaf.was.endswith("/old") or leaf.name == "old":
            found = earlier or gone
        elif not _can_be_taken(path, names) or (
            leaf.state in (*WORKING, "AVAIL", "INUSE") and not pool.suspended
        ):
            found = present or earlier or gone
        else:
            doubtful = leaf.was or leaf.state in ("UNAVAIL", "REMOVED")
            found = earlier or gone or ([] if doubtful else present)
        self._disks_of[key] = tuple(found)
        return self._disks_of[key]

    def _without_partitions(self, path: str) -> list[str]:
        """Find the disk of `wwn-...-part1` if it shows no partitions, as when it cannot be read."""
        whole = path.rpartition("-part")[0]
        disks = [] if _can_be_taken(whole, self._disks.names) else self._disks.names.present(whole)
        bare = (
            disk for disk in self._disks.all_of(disks) if not (disk.info.layers or disk.info.content.type)
        )
        return [disk.id for disk in bare]

    def _assign_disks(self) -> None:
        for disk in self._disks:
            disk.pool = disk.vdev = disk.pool_role = None
            disk.failed_as = ""
        self.drives = find_drives(self._disks)
        # Last wins: a spare that is in use belongs to its vdev, and a disk that is shared to its data.
        rank = {"spare": 0, "cache": 1, "log": 2}
        top_vdevs = [(pool, top) for pool in reversed(self.all) for top in pool.top_vdevs]
        for pool, top in sorted(top_vdevs, key=lambda item: rank.get(item[1].vdev.role, 3)):
            for leaf in top.leaves():
                for member in self._disks.all_of(leaf.disks):
                    member.pool, member.vdev, member.pool_role = pool.name, top.name, top.vdev.role
                    member.failed_as = leaf.vdev.state if leaf.failed else member.failed_as

    def _take_scans(self, context: Context) -> None:
        for pool in self.all:
            listed = context.facts.get(Scans, pool.family) or Scans(pool.family)
            known = {(old.scan.kind, old.scan.vdev, old.title): old for old in pool.scans}
            pool.scans = []
            for scan in listed.scans:
                if scan.pool != pool.name:
                    continue
                fresh = Progress(scan)
                progress = known.pop((scan.kind, scan.vdev, fresh.title), fresh)
                if progress is fresh or (progress.scan, progress.read_at) != (scan, listed.at):
                    vdev = next((top.vdev for top in pool.top_vdevs if top.name == scan.vdev), None)
                    progress.take(scan, vdev, listed.at)
                progress.suspend(pool.suspended)
                pool.scans.append(progress)
            for ended in known.values() if pool.family != "zfs" else ():
                context.log.add(
                    Event(
                        context.time, "pools", f"{pool.name}: the {ended.title} has ended", code="scan_ended"
                    )
                )

    def _take_tables(self, context: Context, frame: Frame) -> None:
        for arc in frame.of(Arc):
            step = self._arc.step(arc)
            if arc.keys:
                hits, misses = (step[1].hits[0], step[1].misses[0]) if step and step[1].keys else (0, 0)
                rate = 100 * hits / (hits + misses) if hits + misses > 0 else None
                self.arc = ArcFigures(arc.size_mib[0] << 20, arc.max_mib[0] << 20, rate)
        for load in frame.of(VdevLoad):
            rows = zip(load.keys, load.read_wait_us, load.write_wait_us, load.pending, load.active)
            self._load_at = context.time
            self.load = {
                key: ZfsLoad(
                    read / 1000 if read >= 0 else None, write / 1000 if write >= 0 else None, pending, active
                )
                for key, read, write, pending, active in rows
            }
        if self.load and context.time - self._load_at > _LOAD_GOOD_FOR_S:
            self.load = {}


def _can_be_taken(path: str, names: DiskNames) -> bool:
    """Say whether another disk can take a name: a kernel name, or one that stands for a port or a bay."""
    places = [f"disk/by-{kind}/{path.rpartition('/')[2]}" for kind in ("path", "vdev")]
    return bool(_KERNEL_NAME.fullmatch(path)) or any(
        names.present(place) or names.gone(place) for place in places
    )


def _true_state(pool: Pool, kstat: str) -> str:
    if kstat == "SUSPENDED" or pool.message_id in _SUSPENDED_IDS:
        return "SUSPENDED"
    # The kstat is fresher than a blocked zpool, but it cannot see every suspension.
    return kstat if kstat in ("ONLINE", "DEGRADED", "FAULTED") and pool.state != "SUSPENDED" else pool.state
