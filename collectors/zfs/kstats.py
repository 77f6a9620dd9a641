"""What ZFS keeps in memory: pool states, transaction groups, the ARC and tunables. No pool lock is taken."""

from __future__ import annotations

import re
from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import Arc, PoolKstat, PoolKstats, Tunables

TUNABLES = (
    "zfs_resilver_min_time_ms",
    "zfs_scrub_min_time_ms",
    "zfs_scan_vdev_limit",
    "zfs_vdev_scrub_min_active",
    "zfs_vdev_scrub_max_active",
    "zfs_vdev_rebuild_min_active",
    "zfs_vdev_rebuild_max_active",
    "zfs_vdev_nia_delay",
    "zfs_vdev_nia_credit",
    "zfs_rebuild_vdev_limit",
    "zfs_rebuild_max_segment",
    "zfs_scan_mem_lim_fact",
    "zfs_resilver_disable_defer",
    "zfs_resilver_defer_percent",
    "zfs_scan_suspend_progress",
    "zfs_resilver_delay",
    "zfs_scrub_delay",
    "zfs_top_maxinflight",
)
ARC_FIELDS = ("hits", "misses", "size", "c_max")
_KSTATS = "/proc/spl/kstat/zfs"


def recent_sync_ms(txgs: str) -> float | None:
    """The longest sync among the last three committed transaction groups."""
    times = re.findall(r"^\d+ +\d+ +C(?: +\d+){8} +([0-9]{1,18})\s*$", txgs[-1500:], re.M)
    return round(max(map(int, times[-3:])) / 1e6, 1) if times else None


def arc_table(at: float, values: dict[str, int]) -> Iterable[Arc]:
    if values.keys() >= set(ARC_FIELDS):
        yield Arc.from_rows(
            at, {"": (values["hits"], values["misses"], values["size"] >> 20, values["c_max"] >> 20)}
        )


class ZfsKstats(Source):
    name = "zfs kstats"
    period = 2.0
    _reads = 0

    def read(self) -> Iterable[Sample]:
        machine = self.machine
        entries = machine.entries(_KSTATS)
        if not entries:
            raise Unavailable("the ZFS module is not loaded", retry_after=30.0)
        pools = [
            PoolKstat(name, state, recent_sync_ms(machine.attribute(f"{_KSTATS}/{name}/txgs")))
            for name in entries
            if not name.startswith("$") and (state := machine.attribute(f"{_KSTATS}/{name}/state"))
        ]
        yield PoolKstats(tuple(pools))
        arc = re.findall(
            r"^(hits|misses|size|c_max) +4 +([0-9]{1,18})$", machine.attribute(f"{_KSTATS}/arcstats"), re.M
        )
        yield from arc_table(machine.clock.now(), {name: int(value) for name, value in arc})
        if self._reads % 5 == 0:
            values = {name: machine.number(f"/sys/module/zfs/parameters/{name}") for name in TUNABLES}
            yield Tunables({name: value for name, value in values.items() if value is not None})
        self._reads += 1
