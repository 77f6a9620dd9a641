"""Pool states, transaction groups, the ARC and tunables, from sysctl. No pool lock is taken."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.freebsd.sysctl import Sysctl
from baytop.collectors.source import Source
from baytop.collectors.zfs.kstats import ARC_FIELDS, TUNABLES, arc_table, recent_sync_ms
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Mounts
from baytop.engine.samples.pools import PoolKstat, PoolKstats, Pools, Tunables


def sysctl_name(tunable: str) -> str:
    """`zfs_vdev_nia_delay` is `vfs.zfs.vdev.nia_delay`."""
    return "vfs." + tunable.replace("zfs_vdev_", "zfs_vdev.").replace("zfs_", "zfs.", 1)


class SysctlKstats(Source):
    name = "zfs kstats"
    period = 2.0

    def read(self) -> Iterable[Sample]:
        sysctl = Sysctl(self.machine)
        arc = _known({name: sysctl.number(f"kstat.zfs.misc.arcstats.{name}") for name in ARC_FIELDS})
        if not arc:
            raise Unavailable("the ZFS module is not loaded", retry_after=30.0)
        pools = []
        for name in self._pool_names():
            node = f"kstat.zfs.{name.replace('.', '%25')}"  # as the kernel escapes a dot
            if state := sysctl.text(f"{node}.misc.state").strip():
                pools.append(PoolKstat(name, state, recent_sync_ms(sysctl.text(f"{node}.txgs"))))
        yield PoolKstats(tuple(pools))
        yield from arc_table(self.machine.clock.now(), arc)
        yield Tunables(_known({name: sysctl.number(sysctl_name(name)) for name in TUNABLES}))

    def _pool_names(self) -> list[str]:
        """The mounts name a pool even when zpool has hung from the start."""
        facts = self.machine.latest_facts
        pools = facts.get(Pools, "zfs")
        mounted = (holder for _, holder in (facts.get(Mounts) or Mounts()).holders if holder[:1].isalpha())
        return sorted({*mounted, *(pool.name for pool in (pools.pools if pools else ()))})


def _known(values: dict[str, int | None]) -> dict[str, int]:
    return {name: value for name, value in values.items() if value is not None}
