"""When, in finished streams, the rules across hosts can have anything to say. The rest need not be replayed."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence

from baytop.engine.findings.catalog import kind_named
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.kind import Tier
from baytop.engine.fleet.fleet import EVERY_S
from baytop.engine.fleet.member import FleetHost
from baytop.engine.fleet.shared_disks import sightings
from baytop.engine.fleet.symptoms import SYMPTOM_KINDS
from baytop.engine.fleet.topology import hypervisor_of, servers_of

_AFTER_START_S = (1.0, 10.0, 30.0, 60.0)
"""A finding begins a little before it is raised."""
_AFTER_END_S = (1.0, 6.0, 70.0)
"""To see it gone, and then resolved."""


def telling_moments(members: Sequence[FleetHost]) -> Iterator[float]:
    """Yield times of the common clock, in order. The members have their last states."""
    guests = [member for member in members if hypervisor_of(members, member)]
    spans, edges = [], []
    for member in members:
        for found in map(member.on_common_clock, member.state.findings.all):
            start, end = found.start or 0.0, found.end or member.time
            if may_wait := _may_wait(member, found, guests):
                spans.append((start, end))
            if may_wait or _is_of_shared_disk(members, member, found):
                edges += [*(start + wait for wait in _AFTER_START_S), *(end + wait for wait in _AFTER_END_S)]
    return heapq.merge(sorted(edges), _throughout(spans))


def _may_wait(member: FleetHost, found: Finding, guests: Sequence[FleetHost]) -> bool:
    if found.kind == "ping_stall":
        return bool(guests)
    remote = {disk for disk, _ in servers_of(member).disks}
    may = found.subject_type == "mount" or member in guests or not remote.isdisjoint(found.disks)
    return may and found.kind in SYMPTOM_KINDS


def _is_of_shared_disk(members: Sequence[FleetHost], member: FleetHost, found: Finding) -> bool:
    disk = member.state.disks.get(found.disks[0]) if found.disks else None
    return bool(
        disk and kind_named(found.kind).layer == Tier.DISK and len(sightings(members, member, disk)) > 1
    )


def _throughout(spans: list[tuple[float, float]]) -> Iterator[float]:
    moment = float("-inf")
    for start, end in sorted(spans):
        moment = max(moment, start)
        while moment < end:
            yield moment
            moment += EVERY_S
