"""Groups disks that stall together, and names what they share."""

from __future__ import annotations

from collections.abc import Sequence

from baytop.engine.findings.analysis.recurrence import Recurrence
from baytop.engine.findings.rule import Subject
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.parts.graph import MOST_BEHIND

_TOGETHER_SHARE = 0.6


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
    troubled = {disk.id for disk in disks}
    watched = troubled | model.slowness.measured
    if part := model.parts.blame(troubled, watched):
        return Subject(part.type, part.name)
    pool = disks[0].pool
    if pool and all(disk.pool == pool for disk in disks):
        return Subject("pool", pool)
    everywhere = len(disks) >= MOST_BEHIND * len(watched)
    return Subject("host", "all") if everywhere else Subject("disk", min(disk.id for disk in disks))
