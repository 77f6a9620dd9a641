"""`baytop stress`."""

import os
from typing import Any

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.consent import confirm, refuse_if_nobody_can_confirm, refuse_if_read_only
from baytop.cli.errors import Failure, UsageError
from baytop.cli.live.session import ask, live_feed, settle, wait_until
from baytop.cli.progress_line import ProgressLine
from baytop.cli.reports.document import stress_document, to_json
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.sections import stress_section
from baytop.cli.targets import find_all_disks
from baytop.engine.protocol.commands import StartStress, StopStress
from baytop.engine.samples.stress import StressPlan
from baytop.engine.state import State
from baytop.engine.stress.plan import (
    ON_DISKS,
    describe,
    describe_elapsed,
    survey_seconds,
    validate_plan,
    warnings_for,
)
from baytop.engine.text.stress_table import total_rate
from baytop.engine.units import format_rate
from baytop.stream.playback.live_host import LiveFeed


def run(options: Options) -> int:
    config = load_config(options)
    refuse_if_read_only(config.settings)
    refuse_if_nobody_can_confirm(options)
    targets = tuple(options.targets or ())
    interval = min(config.settings.interval, 1.0)
    config = config.with_settings(
        extra_disks=tuple(name for name in targets if name != "*"), interval=interval
    )
    with live_feed(options, config) as feed:
        settle(feed, config.settings)
        plan = _plan(options, feed.newest)
        confirm(options, [describe(feed.newest, plan)], warnings_for(feed.newest, plan))
        _watch(feed, ask(feed, StartStress(plan)).request)
    result = feed.newest.stress
    if result.state == "failed" and not options.json:
        raise Failure(result.reason)
    print(to_json(stress_document(result)) if options.json else as_text([stress_section(result)]))
    return 0 if result.state == "finished" and not any(row.errors for row in result.rows) else 1


def _plan(options: Options, state: State) -> StressPlan:
    names = (options.targets or ["all"]) if options.kind in ON_DISKS else []
    disks = tuple(disk.id for disk in find_all_disks(state, names))
    directory = (
        options.directory if options.host or not options.directory else os.path.realpath(options.directory)
    )
    given: dict[str, Any] = {
        "seconds": options.seconds or (survey_seconds(len(disks)) if options.kind == "survey" else None),
        "directory": directory,
        "size_bytes": options.size,
        **{name: getattr(options, name) for name in ("region", "streams", "preset", "server", "port")},
    }
    plan = StressPlan(
        options.kind, disks=disks, **{name: value for name, value in given.items() if value is not None}
    )
    if fault := validate_plan(state, plan):
        raise UsageError(fault)
    return plan


def _watch(feed: LiveFeed, request: int) -> None:
    def ended(state: State) -> bool:
        result = state.stress
        if result.request == request and result.plan and result.state == "running":
            rate = format_rate(total_rate(result))
            done = describe_elapsed(result.plan, state.time - result.started)
            parts = [done, result.phase] if result.stage == "alone" else [done, rate, result.phase]
            status.show("  ".join(parts))
        if feed.playback.link == "lost":
            raise Failure(f"the run has ended: {feed.playback.problem}")
        return result.request == request and result.state != "running"

    with ProgressLine() as status:
        try:
            wait_until(feed, ended)
        except KeyboardInterrupt:
            feed.send(StopStress())
            wait_until(feed, ended, 4.0)
