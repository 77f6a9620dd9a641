"""The monitor, `snapshot` and `check`, for several hosts."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace

from baytop.cli import hosts
from baytop.cli.arguments import Options
from baytop.cli.config import Config
from baytop.cli.look import end_of_look, for_a_look
from baytop.cli.ping_memory import PingMemory
from baytop.cli.reports import plugin
from baytop.cli.reports.document import to_json
from baytop.cli.reports.hosts import across_json, hosts_document, hosts_title, opening_sections, under_host
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.plugin import Verdict
from baytop.cli.reports.sections import snapshot_sections
from baytop.cli.screen import open_screen
from baytop.cli.session import real_location, tell
from baytop.engine.fleet.member import Member
from baytop.engine.fleet.overview import Overview
from baytop.engine.protocol.commands import StartRecording
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.samples.ties import LOCAL
from baytop.engine.state import State
from baytop.stream.sampler.recorders import Recorders
from baytop.stream.sampler.status import Status
from baytop.themes.palette import Palette

_TIME_TO_LEAVE_S = 5.0


def monitor_hosts(options: Options, config: Config, palette: Palette) -> int:
    def memory_of(target: str) -> PingMemory:
        as_alone = copy(options)
        as_alone.host = None if target == LOCAL else target
        return PingMemory(as_alone, config.settings)

    with hosts.live_session(
        config, settings_for=lambda target: memory_of(target).apply(config.settings)
    ) as session:

        def ready() -> None:
            if options.record:
                hosts.start_recording(session, StartRecording(real_location(options.record)))

        return open_screen(
            session, config, palette, ready, lambda pings: memory_of(session.target).remember(pings)
        )


def snapshot_hosts(options: Options, config: Config, is_done: Callable[[State], bool], limit: float) -> int:
    with hosts.live_session(config, mention_leds=False) as session:
        if options.record:
            hosts.start_recording(session, StartRecording(real_location(options.record)))
        hosts.watch_each(session, is_done, limit)
        hosts.require_a_host(session)
        hosts.check_patterns(session, config.settings)
        for notice in session.take_notices():
            if not notice.ok:
                tell(f"warning: {notice.message}")
        overview, findings = session.latest, session.all_findings()
    if options.json:
        print(to_json(hosts_document(overview, session.fleet.all)))
        return 0
    sections = opening_sections(hosts_title(overview), overview, findings)
    for member in (row.member for row in overview.rows if row.member.state.frames):
        sections += under_host(member, snapshot_sections(member.shown))
    print(as_text(sections))
    return 0


def check_hosts(options: Options, config: Config, timeout: float) -> tuple[int, str]:
    """Return the exit status and the output."""
    settings, limit = config.settings, max(timeout - _TIME_TO_LEAVE_S, timeout / 2)
    deadline = time.monotonic() + (limit + timeout) / 2
    with hosts.live_session(for_a_look(config), mention_leds=False) as session:
        hosts.watch_each(session, end_of_look(options.seconds), limit)
        hosts.check_patterns(session, settings)
        overview = session.latest
        recorders = hosts.recorders_of_each(session, min(_TIME_TO_LEAVE_S, deadline - time.monotonic()))
    verdicts = {
        member.target: _verdict_of(overview, member, recorders.get(member.target), settings)
        for member in overview.members
    }
    whole = _joined(overview, verdicts)
    if not options.json:
        return whole.exit_status, whole.as_line()
    document = json.loads(whole.as_json())
    return whole.exit_status, to_json(
        {
            name: document[name]
            for name in ("schema", "status", "exit_status", "summary", "counts", "blind_spots")
        }
        | {
            "hosts": [{"target": target} | json.loads(each.as_json()) for target, each in verdicts.items()],
            "findings": [plugin.finding_json(each.finding) | across_json(each) for each in overview.across],
        }
    )


def _verdict_of(
    overview: Overview, member: Member, recorders: Recorders | None, settings: Settings
) -> Verdict:
    own = Status.of(member.state, settings)
    if not member.is_current(overview.time) or (member.link and member.link.state != "up"):
        own = replace(own, doubts=(overview.headline_of(member).text,))
    elif recorders is None:
        own = replace(own, doubts=(*own.doubts, "it has not said whether a recorder knows more"))
    if recorders is None:
        return Verdict.of([own], settings.mute)
    return Verdict.of(recorders.beside(own), settings.mute, recorders.faults)


def _joined(overview: Overview, verdicts: dict[str, Verdict]) -> Verdict:
    """Put all under names that tell the hosts apart."""
    covered = {pair for each in overview.across for pair in each.covers}
    lost = {each.finding.subject for each in overview.across if not each.covers}
    statuses = [
        Status(
            "",
            overview.time,
            tuple(each.finding for each in overview.across),
            tuple(filter(None, [overview.failure])),
        )
    ]
    for target, verdict in verdicts.items():
        name = overview.member(target).name
        findings = tuple(
            replace(
                found, subject=f"{target}/{found.subject}", summary=f"{name}: {found.summary}", explains=()
            )
            for found in verdict.findings
            if (target, found.id) not in covered
        )
        statuses.append(
            Status(
                name,
                overview.time,
                findings,
                () if target in lost else tuple(f"{name}: {doubt}" for doubt in verdict.doubts),
                disks=tuple(f"{target}/{disk}" for status in verdict.statuses for disk in status.disks),
                pools=tuple(f"{target}/{pool}" for status in verdict.statuses for pool in status.pools),
                remarks=tuple(f"{name}: {remark}" for remark in verdict.remarks),
            )
        )
    return Verdict.of(statuses, ConfigMutes())
