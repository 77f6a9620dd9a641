"""Several hosts as JSON and as sections. Every time is on the common clock."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from baytop.cli.reports.document import Json, build_document
from baytop.cli.reports.finding_block import FindingBlock
from baytop.cli.reports.finding_json import finding_json
from baytop.cli.reports.layout import Section, Table
from baytop.cli.reports.sections import snapshot_sections
from baytop.engine.fleet.fleet import HostFinding
from baytop.engine.fleet.member import FleetHost
from baytop.engine.fleet.overview import Overview, describe_clock
from baytop.engine.state import State
from baytop.engine.times import format_moment
from baytop.engine.units import counted, format_duration, listed


def hosts_document(
    overview: Overview, across: Iterable[HostFinding], documents: dict[str, Json] | None = None
) -> Json:
    """Build the JSON of several hosts.

    `documents` are the hosts' own, by target, where they hold more than their states do.
    """
    clock = State(detecting=False)
    clock.time = clock.wall = overview.time
    return {
        "schema": 1,
        "hosts": [
            _host(overview, member, (documents or {}).get(member.target)) for member in overview.members
        ],
        "findings": [across_json(each, clock) for each in across],
    }


def across_json(each: HostFinding, clock: State | None = None) -> Json:
    explains = sorted(f"{target}/{key}" for target, key in each.has_covered)
    return finding_json(each.finding, clock) | {"hosts": each.hosts, "explains": explains}


def _host(overview: Overview, member: FleetHost, document: Json | None) -> Json:
    clock = member.clock
    document = {"target": member.target} | (document or build_document(member.shown))
    document["clock"] = {"offset_s": clock and clock.ahead, "error_s": clock and clock.error}
    if not member.state.frames:
        document |= {"host": None, "time": None}
    if member.link and not member.is_current(overview.time):  # its last word may have been "all is well"
        document["level"], document["summary"] = overview.headline_of(member)
    return document


def opening_sections(title: str, overview: Overview, findings: Sequence[HostFinding]) -> list[Section]:
    rows = [
        [member.name, line.level, describe_clock(member.clock) if member.state.frames else "--", line.text]
        for member, line in overview.rows
    ]
    lines = [overview.headline.text, *clock_remarks(overview)]
    return [
        Section(title, lines, Table(("host", "state", "clock", "summary"), rows)),
        Section("Findings of all hosts", [host_finding_block(overview, each) for each in findings]),
    ]


def clock_remarks(overview: Overview) -> list[str]:
    unmeasured = [member.name for member in overview.members if member.state.frames and not member.clock]
    if not unmeasured:
        return []
    return [
        f"no clock offset was measured for {listed(unmeasured)}: those times are as the host's own clock had them"
    ]


def period_of(overview: Overview, each: HostFinding) -> str:
    found = each.finding
    start = found.start or overview.time
    length = format_duration((found.end or overview.time) - start)
    standing = (", and still" if found.end is None else "") + ("; muted" if found.muted else "")
    return f"from {format_moment(start, overview.time)} for {length}{standing}"


def host_finding_block(overview: Overview, each: HostFinding) -> FindingBlock:
    """Describe a finding. A host's own finding has its evidence and its remedy under that host."""
    block = replace(FindingBlock.of(each.finding, period_of(overview, each)), summary=overview.describe(each))
    return block if each.across else replace(block.without_remedy(), evidence=())


def under_host(member: FleetHost, sections: Sequence[Section]) -> list[Section]:
    """Put a host's name before each of its sections."""
    return [replace(section, title=f"[{member.name}] {section.title}") for section in sections]


def hosts_snapshot(overview: Overview, findings: Sequence[HostFinding]) -> list[Section]:
    title = f"{counted(len(overview.members), 'host')}, {format_moment(overview.time)}"
    sections = opening_sections(title, overview, findings)
    for member in (row.member for row in overview.rows if row.member.state.frames):
        sections += under_host(member, snapshot_sections(member.shown))
    return sections
