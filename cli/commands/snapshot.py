"""`baytop snapshot`."""

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.reports.document import build_document, to_json
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.sections import snapshot_sections
from baytop.cli.session import is_settled, live_feed, settle, start_recording, wait_until
from baytop.engine.samples.disks import ProbeMode
from baytop.engine.state import State


def _has_probed(state: State) -> bool:
    probed = (
        disk for disk in state.disks if disk.probe_mode == ProbeMode.PROBING and disk.gone_since is None
    )
    return all(disk.probe_histogram.count or disk.probe_errors or disk.status == "hung" for disk in probed)


def run(options: Options) -> int:
    config = load_config(options)
    interval = config.settings.interval
    seconds = 3.0 if options.seconds is None else options.seconds
    with live_feed(options, config, quiet_about="LED left on") as feed:
        if options.record:
            start_recording(feed, options.record)
        settle(feed, config.settings)
        wait_until(feed, lambda state: state.time - state.started >= seconds - min(interval, 1.0) / 2)
        wait_until(feed, lambda state: _has_probed(state) or not is_settled(state), 3 * interval)
    feed.poll()
    state = feed.newest
    print(to_json(build_document(state)) if options.json else as_text(snapshot_sections(state)))
    return 0
