"""The rule that knows a disk as one, though several hosts see it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from baytop.engine.findings.catalog import kind_named, rank
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.fleet_kinds import SHARED_DISK
from baytop.engine.findings.kind import Tier
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.fleet.member import FleetHost, Tie
from baytop.engine.fleet.topology import is_same_disk
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.units import listed

_MOST_TIES = 50


def sightings(members: Sequence[FleetHost], member: FleetHost, disk: DiskState) -> dict[FleetHost, DiskState]:
    """Return a disk as each host that has it sees it, beginning with this one."""
    serial, wwn = disk.info.serial, disk.info.wwn
    others = {
        other: theirs
        for other in members
        if other is not member
        for theirs in other.state.disks
        if ((serial and theirs.info.serial == serial) or (wwn and theirs.info.wwn == wwn))
        and theirs.gone_since is None
        and is_same_disk(disk.info, theirs.info)
    }
    return {member: disk} | others


def shared_disks(members: Sequence[FleetHost], taken: Collection[tuple[FleetHost, Finding]]) -> Iterator[Tie]:
    """Fold the findings about one disk. Those of a cable or a controller stay with their host."""
    about_disks = [
        (member, found, disk)
        for member in members
        for found in member.state.findings.active
        if len(found.disks) == 1
        and kind_named(found.kind).layer == Tier.DISK
        and (member, found) not in taken
        if (disk := member.state.disks.get(found.disks[0]))
    ]
    about_disks.sort(key=lambda item: (item[1].muted, rank(item[1])))
    folded: set[tuple[FleetHost, Finding]] = set()
    for member, found, disk in about_disks[:_MOST_TIES]:
        if (member, found) not in folded and len(seen := sightings(members, member, disk)) > 1:
            covers = tuple((other, theirs) for other, theirs, same in about_disks if seen.get(other) is same)
            folded.update(covers)
            yield Tie(_problem(seen, covers), tuple(other.target for other in seen), covers)


def _problem(seen: dict[FleetHost, DiskState], covers: Sequence[tuple[FleetHost, Finding]]) -> Problem:
    (member, found), others = covers[0], list(seen.items())[1:]
    disk, names = seen[member], listed([f"{theirs.name} on {other.name}" for other, theirs in others])
    in_use = [f"{theirs.pool} on {other.name}" for other, theirs in others if theirs.pool]
    # One host's advice knows only that host's pools, and may call a disk safe to pull that another needs.
    caution = f"It is also part of {listed(in_use)}: look there before you pull it. " if in_use else ""
    return Problem(
        SHARED_DISK,
        Subject("disk", min(theirs.id for theirs in seen.values())),
        found.severity,
        f"on {member.name}, {found.summary}; it is also {names}",
        [*found.evidence, *(f"on {other.name}: {theirs.summary}" for other, theirs in covers[1:])],
        Remedy(
            f"{caution}On {member.name}: {found.advice}" if found.advice else caution,
            found.command,
            found.action,
        ),
        (disk.id,),
        start=member.on_common_clock(found).start,
    )
