"""A ZFS pool that keeps programs waiting although its disks are sound, and which part of ZFS they wait for.

Busy disks are no finding, and neither is the write throttle while it matches a copy to their speed.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from baytop.engine.findings.analysis.pool_strain import DATA_ROLES, WINDOW_S, StrainWindow, measure, members
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Impact, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import ids, titles
from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pull import behind_hung_layers
from baytop.engine.samples.session import Severity
from baytop.engine.units import format_bytes, format_duration, format_ms, format_percent, format_rate

POOL_SLOW = Kind(
    "pool_slow",
    Tier.POOL,
    Impact.SLOW,
    shows=Harm.SLOWS,
    needs=("zfs kstats",),
    limits={
        "log_ms": Limit(20, "ms", "for a write to the log device"),
        "queue_ms": Limit(50, "ms", "in ZFS's queues"),
        "sync_s": Limit(15, "s", "for a transaction group to sync"),
    },
    clear_after=30.0,
)
_BUSY_PERCENT = 70.0
_IDLE_PERCENT = 50.0
_COMMITTING_PERCENT = 40.0
"""A lone synchronous writer leaves the disks idle between its commits."""
_SOUND_DISK_MS = 50.0
_SEEKING_DISK_MS = 2.0
_BULK_BYTES_PER_S = 20e6
_MANY_COMMITS_PER_S = 5.0
_SYNC_SHARE = 0.1
"""With this many commits for each write, the load is a synchronous one."""
_HELD_WRITERS = 0.4
_QUEUE_TIMES_DISK = 4.0
_USUAL_MAX_ACTIVE = 10
_QUEUE_LIMITS = ("zfs_vdev_max_active", "zfs_vdev_sync_read_max_active", "zfs_vdev_sync_write_max_active")
_USUAL_DIRTY_SHARE = 0.1
_MOST_USUAL_DIRTY_BYTES = 4 << 30
_MANY_MISSES_PER_S = 50.0
_POOR_HIT_PERCENT = 70.0
_SHRUNKEN_SHARE = 0.25
_SMALL_ARC_SHARE = 1 / 16


class _Cause(NamedTuple):
    severity: Severity
    words: str
    evidence: Evidence
    remedy: Remedy
    affected: tuple[str, ...] = ()


class PoolSlow(Rule):
    kinds = (POOL_SLOW,)
    every = 3

    def __init__(self) -> None:
        self._windows: dict[str, StrainWindow] = {}
        self._used_at: dict[str, float] = {}

    def evaluate(self, model: Model) -> Iterable[Problem]:
        before, self._windows = self._windows, {}
        for pool in model.pools.all:
            if not self._is_in_use(model, pool):
                continue
            if any(behind_hung_layers(model, top) for top in pool.top_vdevs):
                continue  # the waits are that layer's, and must not count once it answers
            window = self._windows[pool.name] = before.get(pool.name) or StrainWindow()
            window.add(model.time, measure(model, pool))
            disks = members(model, pool, *DATA_ROLES, "log")
            if window.is_full and not any(disk.slow or disk.is_silent for disk in disks):
                yield from _Diagnosis(model, pool, window).problems()

    def _is_in_use(self, model: Model, pool: PoolState) -> bool:
        work = model.zfs.pools.get(pool.name)
        if work is None or pool.family != "zfs" or pool.stopped:
            return False
        waiting = work.syncing_since or work.commits_per_s or (work.throttle and work.throttle.waits_per_s)
        if waiting or model.consumers.busiest(pool.name):
            self._used_at[pool.name] = model.time
        return model.time - self._used_at.get(pool.name, float("-inf")) < WINDOW_S


class _Diagnosis:
    def __init__(self, model: Model, pool: PoolState, window: StrainWindow) -> None:
        self._model, self._pool, self._window = model, pool, window
        self._strain = strain = window.typical()
        self._busy = strain.busy_percent or 0.0
        self._cpu_bound = (strain.cpu_percent or 0.0) >= _BUSY_PERCENT
        self._held = (strain.writers_waiting or 0.0) >= _HELD_WRITERS
        self._bulk = (strain.write_bytes_per_s or 0.0) >= _BULK_BYTES_PER_S

    def problems(self) -> Iterable[Problem]:
        strain, name = self._strain, self._pool.name
        if strain.busy_percent is None or (strain.await_ms or 0.0) > _SOUND_DISK_MS:
            return
        checks = (self._log_device, self._syncs, self._throttle, self._queues, self._arc, self._sync_writes)
        causes = sorted(
            filter(None, (check() for check in checks)), key=lambda cause: cause.severity == "info"
        )
        for cause in causes[:1]:
            evidence: list[Evidence | str] = [cause.evidence]
            waits = "" if strain.await_ms is None else f", and takes {format_ms(strain.await_ms)} a request"
            evidence.append(f"the busiest data disk is {format_percent(self._busy)} busy{waits}")
            if self._cpu_bound:
                evidence.append(f"the CPUs are {format_percent(strain.cpu_percent)} busy")
            if consumer := self._model.consumers.top(name):
                evidence.append(consumer.describe())
            summary = f"{name} is slow: {cause.words}"
            subject = Subject("pool", name)
            yield Problem(
                POOL_SLOW,
                subject,
                cause.severity,
                summary,
                evidence,
                cause.remedy,
                parts=cause.affected,
                explainable=bool(cause.affected),
            )

    def _log_device(self) -> _Cause | None:
        strain, limit = self._strain, POOL_SLOW.limit(self._model, "log_ms")
        wait, logs = strain.log_await_ms or 0.0, members(self._model, self._pool, "log")
        if wait < limit or (strain.log_busy_percent or 0.0) < _BUSY_PERCENT or self._bulk or not logs:
            return None
        text = (
            f"the log device is {format_percent(strain.log_busy_percent)} busy, at {format_ms(wait)} a write"
        )
        return _Cause(
            "warning",
            f"synchronous writes wait {format_ms(wait)} for its log device {titles(logs)}",
            Evidence(text, "log_device", wait, "ms", limit),
            Remedy("Every synchronous write waits for the log device. Test it, or add a faster one."),
            ids(logs),
        )

    def _sync_writes(self) -> _Cause | None:
        strain, commits = self._strain, self._strain.commits_per_s or 0.0
        if (
            commits < max(_MANY_COMMITS_PER_S, _SYNC_SHARE * (strain.writes_per_s or 0.0))
            or (strain.vdevs_busy_percent or 0.0) < _COMMITTING_PERCENT
            or (strain.await_ms or 0.0) < _SEEKING_DISK_MS
            or (strain.disk_reads_per_s or 0.0) > (strain.disk_writes_per_s or 0.0)
            or self._bulk
            or any(top.vdev.role == "log" for top in self._pool.top_vdevs)
        ):
            return None
        text = f"{commits:.0f} commits a second carry {format_rate(strain.write_bytes_per_s)}"
        return _Cause(
            "info",
            "synchronous writes wait for its data disks, as it has no log device",
            Evidence(text, "sync_writes", commits, "/s", _MANY_COMMITS_PER_S),
            Remedy(
                "An SSD with power-loss protection, as a log device, would answer them sooner. "
                "Do not set sync=disabled: a crash would then lose writes that were reported as safe."
            ),
        )

    def _syncs(self) -> _Cause | None:
        """Blame slow syncs, if they are the cause.

        A full transaction group is slow to sync by design, and so is one that shares its time with a scan.
        """
        model, work = self._model, self._model.zfs.of(self._pool.name)
        limit = POOL_SLOW.limit(model, "sync_s")
        slow = [
            txg for txg in work.txgs_between(model.time - WINDOW_S, model.time) if txg.sync_ms >= limit * 1000
        ]
        present = model.time - (work.syncing_since or model.time)
        seconds = max([present, *(txg.sync_ms / 1000 for txg in slow)])
        if seconds < limit or self._pool.active_scans or self._bulk:
            return None
        text = f"a sync has taken {format_duration(seconds)}"
        reading = bool(slow) and all(txg.read_bytes > txg.written_bytes for txg in slow)
        if slow:
            text += f"; the last wrote {format_bytes(slow[-1].written_bytes)}"
            text += f" and read {format_bytes(slow[-1].read_bytes)}"
        idle = self._busy < _IDLE_PERCENT and not self._cpu_bound
        if not (idle or reading):
            return None
        return _Cause(
            "warning" if idle and (self._held or not slow) else "info",
            f"its transaction groups take {format_duration(seconds)} to sync",
            Evidence(text, "txg_sync", seconds, "s", limit),
            Remedy(
                "Look for a large destroy, deduplication, or a pool that is nearly full and fragmented.",
                f"zpool get freeing,dedupratio,capacity,fragmentation {shlex.quote(self._pool.name)}",
            ),
        )

    def _throttle(self) -> _Cause | None:
        if not self._held or self._busy >= _BUSY_PERCENT:
            return None
        shared, most = self._model.zfs.shared, self._model.zfs.limits.get("zfs_dirty_data_max")
        memory = (shared and shared.memory_bytes) or 0
        usual = min(memory * _USUAL_DIRTY_SHARE, _MOST_USUAL_DIRTY_BYTES)
        waiting = self._strain.writers_waiting or 0.0
        text = f"writers wait {waiting:.1f} s each second; dirty data may reach {format_bytes(most)}"
        evidence = Evidence(text, "write_throttle", waiting, "s/s", _HELD_WRITERS)
        if most is not None and most < usual * _SHRUNKEN_SHARE:
            return _Cause(
                "info" if self._cpu_bound else "warning",
                f"the write throttle holds writers back, as zfs_dirty_data_max is only {format_bytes(most)}",
                evidence,
                Remedy(
                    f"Raise it towards the usual {format_bytes(usual)}. That takes memory, and lengthens syncs."
                ),
            )
        if self._bulk or self._busy >= _IDLE_PERCENT:
            return None
        reason = "the CPUs cannot keep up" if self._cpu_bound else "its disks have time to spare"
        return _Cause(
            "info",
            f"the write throttle holds writers back, and {reason}",
            evidence,
            Remedy("Costly compression, deduplication, encryption and small records all slow a sync."),
        )

    def _queues(self) -> _Cause | None:
        model, wait, in_disk = self._model, self._strain.sync_queue_ms or 0.0, self._strain.await_ms or 0.0
        limit = POOL_SLOW.limit(model, "queue_ms")
        if wait < max(limit, _QUEUE_TIMES_DISK * in_disk):
            return None
        limits = model.zfs.limits
        low = [
            f"{tunable} is {limits[tunable]}"
            for tunable in _QUEUE_LIMITS
            if limits.get(tunable, _USUAL_MAX_ACTIVE) < _USUAL_MAX_ACTIVE
        ]
        if not low and self._busy >= _IDLE_PERCENT:
            return None
        advice = (
            f"{', '.join(low)}; ZFS usually lets a disk have {_USUAL_MAX_ACTIVE} such requests at a time."
        )
        return _Cause(
            "warning" if low and self._busy < _IDLE_PERCENT else "info",
            f"requests wait {format_ms(wait)} in ZFS's queues, and {format_ms(in_disk)} in the disks",
            Evidence(f"programs' requests queue for {format_ms(wait)}", "queue_wait", wait, "ms", limit),
            Remedy(
                advice if low else "The load comes in bursts that are deeper than the queues to the disks."
            ),
        )

    def _arc(self) -> _Cause | None:
        strain, arc, shared = self._strain, self._model.pools.arc, self._model.zfs.shared
        hits, target = strain.hit_percent, shared and shared.arc_target_bytes
        if not (arc and shared and target) or hits is None or hits >= _POOR_HIT_PERCENT:
            return None
        reading = (strain.disk_reads_per_s or 0.0) > (strain.disk_writes_per_s or 0.0)
        if (strain.misses_per_s or 0.0) < _MANY_MISSES_PER_S or self._busy < _IDLE_PERCENT or not reading:
            return None
        text = f"{format_percent(hits)} of reads hit the ARC, and {strain.misses_per_s:.0f} a second miss it"
        evidence = Evidence(text, "arc_hits", hits, "%", _POOR_HIT_PERCENT)
        growing = target > (self._window.first.arc_target_bytes or 0.0)  # as it does after a boot
        if target < arc.max_bytes * _SHRUNKEN_SHARE and not growing:
            sizes = f"{format_bytes(arc.size_bytes)} of {format_bytes(arc.max_bytes)}"
            remedy = Remedy("Other programs have taken the memory. Give them less, or raise zfs_arc_min.")
            return _Cause("warning", f"reads miss the ARC, which has shrunk to {sizes}", evidence, remedy)
        if arc.max_bytes < (shared.memory_bytes or 0) * _SMALL_ARC_SHARE:
            sizes = f"{format_bytes(arc.max_bytes)} of {format_bytes(shared.memory_bytes)}"
            remedy = Remedy("Raise zfs_arc_max, if other programs can spare the memory.")
            return _Cause("info", f"reads miss the ARC, which may use only {sizes}", evidence, remedy)
        return None
