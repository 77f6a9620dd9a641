"""`baytop snapshot`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.errors import Failure
from baytop.cli.live.session import is_settled, live_hosts, settle, start_recording, wait_until, watch_until
from baytop.cli.reports.document import build_document, to_json
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.sections import snapshot_sections
from baytop.cli.streams import tell
from baytop.engine.samples.disks import ProbeMode
from baytop.engine.state import State
from baytop.stream.playback.live_host import LiveFeed

if TYPE_CHECKING:
    from baytop.stream.playback.live_session import LiveSession

_LONGEST_OUTAGE = 30.0
_TIME_TO_TELL_HUNG_S = 4.0


def _has_probed(state: State) -> bool:
    probed = (
        disk for disk in state.disks if disk.probe_mode == ProbeMode.PROBING and disk.gone_since is None
    )
    return all(disk.probe_histogram.count or disk.probe_errors or disk.health == "hung" for disk in probed)


def _may_be_hung(state: State) -> bool:
    """True if a disk has never answered, and no critical finding names it yet."""
    named = {disk for found in state.findings.active if found.severity == "critical" for disk in found.disks}
    return any(
        disk.is_silent and not disk.io_totals.completions and disk.id not in named for disk in state.disks
    )


def run(options: Options) -> int:
    config = load_config(options)
    seconds = 3.0 if options.seconds is None else options.seconds
    interval = min(config.settings.interval, max(1.0, seconds / 3))
    config = config.with_settings(interval=interval)

    def has_watched(state: State) -> bool:
        return state.time - state.started >= seconds - min(interval, 1.0) / 2

    limit = seconds + interval + _LONGEST_OUTAGE
    with live_hosts(options, config, limit) as live:
        settle(live, config.settings)
        if options.record:
            start_recording(live, options.record)
        watch_until(live, has_watched, limit)
        wait_until(live, lambda state: _has_probed(state) or not is_settled(state), 3 * interval)
        wait_until(live, lambda state: not _may_be_hung(state), _TIME_TO_TELL_HUNG_S + interval)
        for notice in live.take_notices():
            if not notice.ok:
                tell(f"warning: {notice.message}")
        if not isinstance(live, LiveFeed):
            text = _of_hosts(live, bool(options.json))  # before its links are closed
    if isinstance(live, LiveFeed):
        live.poll()
        text = (
            to_json(build_document(live.newest)) if options.json else as_text(snapshot_sections(live.newest))
        )
    print(text)
    return 0


def _of_hosts(session: LiveSession, as_json: bool) -> str:
    from baytop.cli.reports.hosts import hosts_document, hosts_snapshot

    session.judge_now()
    if not any(state.frames for state in session.states):
        reasons = (f"{target}: {feed.link_state[1] or 'no answer'}" for target, feed in session.feeds.items())
        raise Failure(f"no host can be reached; {'; '.join(reasons)}")
    if as_json:
        return to_json(hosts_document(session.latest, session.fleet.all))
    return as_text(hosts_snapshot(session.latest, session.all_findings()))
