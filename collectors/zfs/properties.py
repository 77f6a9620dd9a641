"""One walk of all datasets, as seldom as its cost demands. It may read the disks, so it leaves idle pools alone."""

from __future__ import annotations

import resource
import time
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.probes.source import can_sleep, idle_mode
from baytop.collectors.source import Source
from baytop.collectors.zfs.dataset_list import COLUMNS, parse_datasets, with_status, with_vdevs
from baytop.collectors.zfs.readers import Zpool
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import ProbeMode
from baytop.engine.samples.zfs_properties import ZfsProperties
from baytop.engine.state import State

_SHARE_OF_A_CORE = 0.00045
_USUAL_REST_S = 60.0
_SHORTEST_REST_S = 10.0
_WALKS_IN_ADVANCE = 2
_SHARE_WHILE_EDITED = 0.005
_MUCH_OF_THE_ROOM = 0.1
_WAIT_FOR_POWER_STATE_S = 2.5
_OWN_READS_SHOW_WITHIN_S = 3.0
_LOOK_EVERY_FRAMES = 5


class Pace:
    """Usual walks spend half of the allowed CPU time, which leaves the rest for those that are urgent.

    A walk after a property was set may cost more: someone is waiting to see the result.
    """

    def __init__(self) -> None:
        self.usual_at = self.urgent_at = self.edited_at = self._paid_until = float("-inf")

    def spend(self, now: float, cpu_seconds: float) -> None:
        price = cpu_seconds / _SHARE_OF_A_CORE
        self._paid_until = max(self._paid_until, now) + price
        self.urgent_at = max(now + _SHORTEST_REST_S, self._paid_until - _WALKS_IN_ADVANCE * price)
        self.usual_at = max(now + _USUAL_REST_S, self._paid_until + price)
        self.edited_at = now + max(_SHORTEST_REST_S, cpu_seconds / _SHARE_WHILE_EDITED)


class _Walked(NamedTuple):
    began: float
    at: float
    allocated_bytes: int | None
    layout: tuple[int, bool]


def _layout(pool: PoolState) -> tuple[int, bool]:
    return len(pool.top_vdevs), pool.info.has_checkpoint


def _cpu_seconds() -> float:
    """Of this thread, and of all children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + children.ru_utime + children.ru_stime


class ZfsPropertiesSource(Source):
    name = "zfs properties"
    period = 300.0  # `observe` wakes it
    timeout = 120.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._zpool = Zpool(machine)
        self._pace = Pace()
        self._walked: dict[str, _Walked] = {}
        self._due: list[PoolState] = []
        self._is_walking = False
        self._revision = -1
        self._is_waiting = False

    def observe(self, state: State) -> None:
        is_news = state.pools.revision != self._revision or self._is_waiting
        if self._due or self._is_walking or (state.frames % _LOOK_EVERY_FRAMES and not is_news):
            return
        self._revision, self._is_waiting = state.pools.revision, False
        pools = {pool.name: pool for pool in state.pools.all if pool.family == "zfs"}
        self._walked = {name: walked for name, walked in self._walked.items() if name in pools}
        now = self.machine.clock.now()
        may_hurry, is_time = now >= self._pace.urgent_at, now >= self._pace.usual_at
        # In the first seconds the pools become ready one by one.
        is_starting = now - state.started < _SHORTEST_REST_S

        def is_asked(pool: PoolState) -> bool:
            if pool.name not in self._walked:
                return is_starting or now >= self._pace.edited_at
            was_edited = self.machine.zfs_changed_at.get(pool.name, 0.0) > self._walked[pool.name].began
            return (
                is_time
                or (may_hurry and self._has_changed(pool))
                or (was_edited and now >= self._pace.edited_at)
            )

        self._due = [pool for pool in pools.values() if is_asked(pool) and self._may_walk(pool, state)]
        if self._due:
            self.machine.wake(self.name)

    def _has_changed(self, pool: PoolState) -> bool:
        walked, space = self._walked[pool.name], pool.space
        if walked.layout != _layout(pool):
            return True
        if not (space and space.size_bytes and space.allocated_bytes and walked.allocated_bytes):
            return False
        room = space.size_bytes - max(space.allocated_bytes, walked.allocated_bytes)
        growth = space.allocated_bytes - walked.allocated_bytes
        known = self.machine.latest_facts.get(ZfsProperties, pool.name)
        quotas = (each.quota for each in known.limited if each.quota) if known else ()
        return abs(growth) > _MUCH_OF_THE_ROOM * room or any(0 < each.left_bytes < growth for each in quotas)

    def _may_walk(self, pool: PoolState, state: State) -> bool:
        if pool.stopped or pool.outdated:
            return self._leave(pool, "stopped")
        disks = [disk for disk in state.disks.all_of(pool.disks) if disk.pool_role != "spare"]
        sleepers = [disk for disk in disks if can_sleep(disk.info) and disk.gone_since is None]
        if not sleepers or self.machine.settings.always_probe:
            return True
        modes = {idle_mode(disk, state, self.machine.settings, len(sleepers)) for disk in sleepers}
        if modes == {ProbeMode.PROBING}:
            return self._has_worked(pool, sleepers)
        if ProbeMode.AWAITING_POWER_STATE in modes and state.time - state.started < _WAIT_FOR_POWER_STATE_S:
            self._is_waiting = True
            return False
        return self._leave(pool, "asleep")

    def _has_worked(self, pool: PoolState, disks: list[DiskState]) -> bool:
        """No figure changes without a write, and walks of an idle pool could keep its disks from resting."""
        walked = self._walked.get(pool.name)
        return walked is None or any(
            (disk.last_io or 0.0) > walked.at + _OWN_READS_SHOW_WITHIN_S for disk in disks
        )

    def _leave(self, pool: PoolState, why: Literal["asleep", "stopped", "failed"]) -> bool:
        """Keep what is known of a pool, or else say why nothing is."""
        known = self.machine.latest_facts.get(ZfsProperties, pool.name)
        if known is None or known.root is None:
            self.machine.emit(ZfsProperties(pool.name, why))
        return False

    def read(self) -> Iterable[Sample]:
        self._is_walking = bool(self._due)
        pools, self._due, began = self._due, [], self.machine.clock.now()
        if self.machine.programs.find("zfs") is None:
            self._is_walking = False
            self._finish(pools, began, 0.0)
            raise Unavailable("ZFS is not installed (no zfs program)", retry_after=60.0)
        if not pools:
            return
        cpu_before = _cpu_seconds()
        try:
            yield from self._walk(pools)
        finally:
            # Both are too much at times: one counts waits, and the other counts other sources' children.
            self._finish(pools, began, min(self.machine.clock.now() - began, _cpu_seconds() - cpu_before))
            self._is_walking = False

    def _finish(self, pools: list[PoolState], began: float, cpu_seconds: float) -> None:
        now = self.machine.clock.now()
        self._pace.spend(now, cpu_seconds)
        self._walked |= {
            pool.name: _Walked(began, now, pool.space.allocated_bytes if pool.space else None, _layout(pool))
            for pool in pools
        }

    def _walk(self, pools: list[PoolState]) -> Iterator[ZfsProperties]:
        names = [pool.name for pool in pools]
        output = self.machine.programs.run(
            "zfs", "list", "-Hp", "-t", "filesystem,volume", "-o", COLUMNS, "-r", *names
        )
        listed = parse_datasets(output.stdout) if output.status >= 0 else {}
        self.detail = f"zfs list said: {output.stderr_tail}" if set(names) - set(listed) else ""
        vdevs = self._zpool.exact("list", "-Hv", *names).stdout
        for pool in pools:
            if pool.name not in listed:
                self._leave(pool, "failed")
                continue
            found = with_vdevs(listed[pool.name], vdevs)
            # Neither dedup=off nor a ratio of 1 rules out a table.
            yield with_status(found, self._zpool.exact("status", "-D", pool.name).stdout)
