"""The report of several hosts."""

from __future__ import annotations

from dataclasses import replace

from baytop.cli.recorded_hosts import HostChoices, HostsRedactor, findings_across, recorded_session
from baytop.cli.reports.digest import digest_recording
from baytop.cli.reports.document import to_json
from baytop.cli.reports.hosts import host_finding_block, hosts_document, opening_sections, under_host
from baytop.cli.reports.html import hosts_as_html
from baytop.cli.reports.layout import Section, as_markdown, as_text
from baytop.cli.reports.report_json import report_document
from baytop.cli.reports.sections import report_sections
from baytop.cli.reports.short import brief_findings, short_sections
from baytop.engine.fleet.fleet import HostFinding
from baytop.engine.fleet.member import Member
from baytop.engine.fleet.overview import Overview, joined, own_findings
from baytop.engine.state import State
from baytop.engine.units import counted, listed

_MOST_HOSTS_IN_SHORT = 3


def report_hosts(hosts: HostChoices, form: str, redact: bool, from_frames: bool, short: bool) -> str:
    with recorded_session(hosts) as session:
        across, end = findings_across(session, hosts.stretch), session.now
        links = {target: session.link_at(target, end) for target in hosts.targets}
        failure = session.fleet.failure
    hiding = HostsRedactor(hosts) if redact else None
    across = hiding.findings(across) if hiding else across
    members, digests = [], {}
    for target, link in links.items():
        choice, shift = hosts.choices.get(target), hosts.shifts.get(target, 0.0)
        redactor = hiding.redactor if hiding else False
        digest = digest_recording(choice, redactor, from_frames, form == "html") if choice else None
        if hiding:
            target, link = hiding.target(target), hiding.link(link) if link else None
        members.append(Member(target, digest.state if digest else State(), link, shift))
        if digest:
            digests[members[-1]] = replace(digest, state=members[-1].shown)
    holding: list[HostFinding] = [each for each in across if each.finding.end is None]
    overview = Overview(end, members, holding, failure=failure)
    if form == "json":
        documents = {member.target: report_document(digest) for member, digest in digests.items()}
        return to_json(hosts_document(overview, across, documents))
    title = f"baytop report: {counted(len(members), 'host')}"
    sections = opening_sections(title, overview, joined(across, own_findings(members, end)))
    ranked = [(member, digests[member]) for member, _ in overview.rows if member in digests]
    if form == "html":
        return hosts_as_html(sections, [digest for _, digest in ranked])
    if short:
        blocks = [host_finding_block(overview, each) for each in across]
        sections = [sections[0], Section("Findings across hosts", brief_findings(blocks))]
        ranked, left_out = (
            ranked[:_MOST_HOSTS_IN_SHORT],
            [member.name for member, _ in ranked[_MOST_HOSTS_IN_SHORT:]],
        )
        sections.append(Section("Not shown in detail", [listed(left_out)] if left_out else []))
    sections_of = short_sections if short else report_sections
    sections += [section for member, digest in ranked for section in under_host(member, sections_of(digest))]
    return (as_markdown if form == "markdown" else as_text)(sections)
