"""The rule that ties what is slow on one host to its cause on another, with one finding for each cause."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from baytop.engine.findings.finding import Evidence, Finding
from baytop.engine.findings.fleet_kinds import HYPERVISOR_SLOW, NETWORK_SLOW, SERVER_SLOW
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.findings.wording.evidence import identities, ids, titles
from baytop.engine.fleet.causes import Cause, find_cause, is_troubled
from baytop.engine.fleet.member import FleetHost, Tie
from baytop.engine.fleet.symptoms import SYMPTOM_KINDS, Symptom, symptoms_of
from baytop.engine.samples.session import worst_of
from baytop.engine.units import counted, listed

_MOST_TOLD = 6


class Waiting:
    def __init__(self) -> None:
        self._blamed: set[tuple[str, str]] = set()

    def evaluate(self, members: Sequence[FleetHost]) -> Iterator[Tie]:
        causes = {
            symptom: cause
            for member in members
            for symptom in symptoms_of(members, member)
            if (cause := find_cause(symptom, self._blamed))
        }
        self._blamed = {(cause.member.target, cause.name) for cause in causes.values()}
        groups: dict[tuple[str, str, bool], list[Symptom]] = {}
        for symptom in causes:
            root = _root_of(symptom, causes)
            key = causes[root].member.target, causes[root].name, causes[root].what == "network"
            group = groups.setdefault(key, [root])
            group += [] if symptom in group else [symptom]
        for symptoms in groups.values():
            yield _tie(symptoms, [causes[symptom] for symptom in symptoms])


def _root_of(symptom: Symptom, causes: dict[Symptom, Cause]) -> Symptom:
    """Follow a cause that is itself only waiting, as a NAS's virtual disk is on its hypervisor."""
    for _ in causes:
        cause = causes[symptom]
        parts = {("disk", disk.id) for disk in cause.disks} or {(cause.what, cause.name)}
        deeper = [other for other in causes if other.member is cause.member and other.part in parts]
        if not deeper:
            break
        symptom = deeper[0]
    return symptom


def _tie(symptoms: Sequence[Symptom], causes: Sequence[Cause]) -> Tie:
    first, cause = symptoms[0], causes[0]
    own, covers = _findings_about(cause), _covered(symptoms, causes)
    evidence: list[Evidence | str] = [
        Evidence(symptom.words, "wait", symptom.lineup.typical_ms, "ms") for symptom in symptoms[:_MOST_TOLD]
    ]
    evidence += list(dict.fromkeys(line for each in causes for line in each.evidence))[:_MOST_TOLD]
    evidence += dict.fromkeys(
        f"{each.guest.name} is a guest of {each.below.name}" for each in symptoms if each.guest
    )
    evidence += [f"on {cause.member.name}: {found.summary}" for found in own[:_MOST_TOLD]]
    named = cause.disks if cause.what == "disks" else ()
    evidence += identities(named)
    more = f" (and {counted(len(symptoms) - 1, 'more symptom')})" if len(symptoms) > 1 else ""
    kind = NETWORK_SLOW if cause.what == "network" else HYPERVISOR_SLOW if first.guest else SERVER_SLOW
    problem = Problem(
        kind,
        _subject(cause),
        worst_of("warning", *(found.severity for _, found in covers)),
        f"{first.words}{more}: {_describe(cause)}",
        evidence,
        _remedy(cause, symptoms, own),
        ids(named),
        start=cause.since,
    )
    involved = (member for each in symptoms for member in (each.below, each.guest, each.member) if member)
    return Tie(problem, tuple(dict.fromkeys(member.target for member in involved)), covers)


def _subject(cause: Cause) -> Subject:
    if not cause.name:
        return Subject("host", cause.member.target)
    kind = "mount" if cause.what == "mount" else "pool" if cause.disks[0].pool else "disk"
    return Subject(kind, f"{cause.member.target}/{cause.name}")


def _findings_about(cause: Cause) -> list[Finding]:
    """Return what the cause's own host says of the same slowness."""
    disks = set(ids(cause.disks))
    return [
        found
        for found in cause.member.state.findings.active
        if (found.kind in SYMPTOM_KINDS and found.disks and disks.issuperset(found.disks))
        or (found.kind == "pool_slow" and found.subject == cause.name)
        or (found.kind == "nfs_slow" and cause.what == "mount" and found.subject == cause.name)
    ]


def _covered(symptoms: Sequence[Symptom], causes: Sequence[Cause]) -> tuple[tuple[FleetHost, Finding], ...]:
    """Return the findings that the causes cover.

    A finding of several disks is covered only if each of them is explained.
    """
    explained = {(symptom.member, symptom.part[1]) for symptom in symptoms}
    pairs = [
        (symptom.member, symptom.finding)
        for symptom in symptoms
        if symptom.part[0] != "disk"
        or all((symptom.member, disk) in explained for disk in symptom.finding.disks)
    ]
    pairs += [(cause.member, found) for cause in causes for found in _findings_about(cause)]
    return tuple(dict.fromkeys(pairs))


def _describe(cause: Cause) -> str:
    host = cause.member.name
    if cause.what == "disks":
        first, plural = cause.disks[0], "s" if len(cause.disks) > 1 else ""
        noun = "log device" if first.pool_role == "log" else "disk"
        pool = f" in {first.pool}" if first.pool else ""
        return f"the cause is {host}'s {noun}{plural} {titles(cause.disks)}{pool}"
    return {
        "network": f"the cause is the network to {host}",
        "pool": f"the cause is {host}'s pool {cause.name}",
        "mount": f"the cause is {host}'s NFS mount {cause.name}",
        "server": f"the time is spent in {host}, and not on its disks",
    }[cause.what]


def _remedy(cause: Cause, symptoms: Sequence[Symptom], own: Sequence[Finding]) -> Remedy:
    host, clients = cause.member.name, listed(list(dict.fromkeys(each.member.name for each in symptoms)))
    if advised := next((found for found in own if found.advice), None):
        return Remedy(f"On {host}: {advised.advice}", advised.command, advised.action)
    if cause.what == "network":
        text = f"Check the cables, switches and interface errors between {clients} and {host}, and what else uses that path."
        return Remedy(text, action="ping")
    if cause.what == "server":
        return Remedy(f"Look at the CPU, the memory and the number of server threads on {host}.")
    if cause.what == "mount":
        return Remedy("Watch that mount's server too, to see what it waits on.")
    if any(is_troubled(cause.member, disk) for disk in cause.disks):
        return Remedy(f"Look at the events and the SMART data on {host}.", action="latency")
    return Remedy(f"{host} finds nothing wrong there, so it may only be busy. See who else is using it.")
