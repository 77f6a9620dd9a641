"""The disks that could take the place of one that must go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.smr import smr_evidence
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import is_in_use, losses
from baytop.engine.model.parts.part import Part, Place
from baytop.engine.model.pull import damaged_disks
from baytop.engine.units import format_bytes, listed
from baytop.engine.wording.redundancy import namesake_of

_MOST_NAMED = 3


class Candidate(NamedTuple):
    disk: DiskState
    part: Part
    in_its_bay: bool
    is_spare: bool
    holds: list[str]

    @property
    def is_blank(self) -> bool:
        return not self.holds and self.disk.info.content.blank

    @property
    def is_meant(self) -> bool:
        """It was put where the old disk was, and nothing on it could be overwritten."""
        return self.in_its_bay and self.is_blank


def find_candidates(model: Model, old: DiskState | None, places: Sequence[Place]) -> list[Candidate]:
    """Return the sound disks that are free and large enough, the likeliest first."""
    parts = model.parts
    peers = model.disks.all_of(disk for place in places for leaf in place.top.leaves() for disk in leaf.disks)
    size = old.info.size_bytes if old else min((peer.info.size_bytes for peer in peers), default=None)
    pools = {place.pool for place in places}
    spares = {
        disk: parts.members[leaf]
        for pool in pools
        for leaf in pool.leaves()
        if leaf.vdev.state == "AVAIL"
        for disk in leaf.disks
    }
    free = parts.remembered("free", lambda: _free_disks(model))
    offered = (*sorted(spares), *free)
    damaged = {disk.id for disk in damaged_disks(model, offered)}.union(model.ailing_disks)
    found = [
        Candidate(
            disk,
            spares[disk.id] if disk.id in spares and spares[disk.id].type == "crypt" else part,
            _took_its_place(disk, old),
            disk.id in spares,
            [] if disk.id in spares else _contents(model, part),
        )
        for part in parts.all_of(offered)
        if (disk := model.disks.get(part.id)) and not part.gone and disk is not old
        if size and disk.info.size_bytes >= size and disk.id not in damaged
    ]
    return sorted(
        found, key=lambda it: (not it.in_its_bay, bool(it.holds), not it.is_spare, -it.disk.first_seen)
    )


def _free_disks(model: Model) -> list[str]:
    """Any disk may be a member whose device is not known, and one that bears a lost member's name may be that."""
    pools = model.pools.all
    leaves = [
        leaf for pool in pools for leaf in pool.leaves() if not (leaf.disks or leaf.is_distributed_spare)
    ]
    if not all(pool.top_vdevs for pool in pools) or not all(leaf.failed for leaf in leaves):
        return []
    namesakes = {namesake_of(model, leaf) for leaf in leaves}
    return [disk.id for disk in model.disks if disk not in namesakes and not is_in_use(model.parts, disk.id)]


def _contents(model: Model, part: Part) -> list[str]:
    is_blank = not (part.partitions or (part.device and part.device.content.type))
    return losses(model.parts, [part]) or ([] if is_blank else ["partitions or a label"])


def _took_its_place(disk: DiskState, old: DiskState | None) -> bool:
    if old is None or old.gone_since is None or disk.first_seen < old.gone_since:
        return False
    if old.last_slot or disk.last_slot:
        return disk.last_slot == old.last_slot
    port = disk.hop("port")
    return port is not None and port == old.hop("port")


def describe_candidates(model: Model, candidates: Sequence[Candidate]) -> str:
    named = [_describe(model, candidate) for candidate in candidates[:_MOST_NAMED]]
    more = len(candidates) - len(named)
    return (
        f"It could be replaced by {' or '.join([*named, *[f'{more} more'] * bool(more)])}." if named else ""
    )


def _describe(model: Model, candidate: Candidate) -> str:
    disk = candidate.disk
    role = "just put into its bay" if candidate.in_its_bay else "a spare" if candidate.is_spare else "unused"
    facts = [
        ", ".join(filter(None, (disk.name if candidate.part.path != f"/dev/{disk.name}" else "", disk.bay))),
        format_bytes(disk.info.size_bytes),
        role,
        "encrypted already, so only the last step is needed" if candidate.part.type == "crypt" else "",
        "but SMR, so slow to rebuild onto" if smr_evidence(model, disk) else "",
        f"but it holds {listed(candidate.holds, 2)}" if candidate.holds else "",
        "" if candidate.holds or candidate.is_blank or candidate.is_spare else "but see that it is blank",
    ]
    return f"{candidate.part.path} ({', '.join(filter(None, facts))})"
