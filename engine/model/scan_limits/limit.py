"""What limits a scan, with the figures that show it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from baytop.engine.frozen import frozen
from baytop.engine.model.scan_limits.stretch import CpuLoad, DiskWork, ThreadLoad
from baytop.engine.model.usage.consumer import Consumer

LimitKind = Literal[
    "target_disk", "slow_disk", "small_blocks", "other_load", "link", "cpu", "metadata", "throttle", "unknown"
]
Cause = Literal[
    "target_flat_out",
    "target_slow",
    "member_flat_out",
    "member_slow",
    "silent",
    "seeks",
    "block_count",
    "load_on_disks",
    "load_on_cpu",
    "link",
    "all_cpus",
    "node",
    "thread",
    "metadata",
    "sync_speed_max",
    "suspend_progress",
    "min_time",
    "vdev_limit",
    "max_active",
    "too_early",
    "unmeasured",
    "stalled",
    "all_flat_out",
    "nothing_full",
]
KINDS: dict[Cause, LimitKind] = {
    "target_flat_out": "target_disk",
    "target_slow": "target_disk",
    "member_flat_out": "slow_disk",
    "member_slow": "slow_disk",
    "silent": "slow_disk",
    "seeks": "small_blocks",
    "block_count": "small_blocks",
    "load_on_disks": "other_load",
    "load_on_cpu": "other_load",
    "link": "link",
    "all_cpus": "cpu",
    "node": "cpu",
    "thread": "cpu",
    "metadata": "metadata",
    "sync_speed_max": "throttle",
    "suspend_progress": "throttle",
    "min_time": "throttle",
    "vdev_limit": "throttle",
    "max_active": "throttle",
}
"""Every other cause is `unknown`."""
FAULTS: tuple[Cause, ...] = ("target_slow", "member_slow", "silent")


class Setting(NamedTuple):
    name: str
    value: int


class LinkLoad(NamedTuple):
    kind: Literal["SATA", "SAS", "USB", "PCIe"]
    name: str
    speed: float
    """As negotiated, for one lane: in GT/s for PCIe, and otherwise in Mb/s."""
    lanes: int
    usable_bytes_per_s: float
    bytes_per_s: float
    disks: tuple[str, ...]


@frozen
class ScanLimit:
    """A figure is None where it was not measured, or has no bearing on the cause."""

    cause: Cause
    seconds: float = 0.0
    """The length of the stretch that the figures are means of."""
    disks: tuple[str, ...] = ()
    """The ids of the members that are the limit."""
    busiest: str | None = None
    """The busiest of `disks`, or else of all members."""
    work: DiskWork | None = None
    """That member's."""
    others_busy: float | None = None
    """The median of the other members."""
    alone: bool = False
    """All of the other members have time to spare."""
    cpu: CpuLoad | None = None
    nodes: tuple[tuple[int, float], ...] = ()
    """Each NUMA node's number and load, busiest first."""
    thread: ThreadLoad | None = None
    block_bytes: float | None = None
    user: Consumer | None = None
    bytes_per_s: float | None = None
    """The rate of the cause: of other load, of the walk through metadata, or of md's sync."""
    share: float | None = None
    """What other load takes of the disks' work, or the scan gets of the time."""
    link: LinkLoad | None = None
    setting: Setting | None = None

    @property
    def kind(self) -> LimitKind:
        return KINDS.get(self.cause, "unknown")
