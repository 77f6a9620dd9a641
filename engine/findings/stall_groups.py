"""Groups disks that stall together, and names what they share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from baytop.engine.findings.recurrence import Recurrence
from baytop.engine.findings.rule import Subject
from baytop.engine.model.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.samples.disks import Hop

_TOGETHER_SHARE = 0.6
_MOST_BEHIND = 0.75


def stalling_with(recurrence: Recurrence) -> dict[tuple[str, str], int]:
    """Return, as (disk, target), all that stalled in most of a recurrence's incidents, and how often."""
    counts: dict[tuple[str, str], int] = {}
    for occasion in recurrence.occasions:
        for key in {(stall.disk, stall.target): None for stall in occasion.incident.stalls}:
            counts[key] = counts.get(key, 0) + 1
    return {
        key: count for key, count in counts.items() if count >= _TOGETHER_SHARE * len(recurrence.occasions)
    }


def shared_subject(model: Model, disks: Sequence[DiskState]) -> Subject:
    """Return the narrowest part that has these disks behind it and few others; else their pool, or the host."""
    if len(disks) == 1:
        return Subject("disk", disks[0].id)
    watched = {*disks, *(disk for disk in model.disks if disk.id in model.slowness.measured)}
    behind = _disks_behind(watched)
    parts = [
        hop
        for hop in _hops(disks[0])
        if behind[hop].issuperset(disks)
        and len(disks) >= max(2 if hop.role == "hub" else 3, _MOST_BEHIND * len(behind[hop]))
        and len(behind[hop]) < len(watched)
    ]
    if parts:
        return Subject(parts[-1].role, parts[-1].name)
    pool = disks[0].pool
    if pool and all(disk.pool == pool for disk in disks):
        return Subject("pool", pool)
    everywhere = len(disks) >= _MOST_BEHIND * len(watched)
    return Subject("host", "all") if everywhere else Subject("disk", min(disk.id for disk in disks))


def _hops(disk: DiskState) -> list[Hop]:
    return [hop for path in disk.info.paths for hop in path.hops if hop.role != "port"]


def _disks_behind(disks: set[DiskState]) -> Mapping[Hop, set[DiskState]]:
    behind: dict[Hop, set[DiskState]] = {}
    for disk in disks:
        for hop in _hops(disk):
            behind.setdefault(hop, set()).add(disk)
    return behind
