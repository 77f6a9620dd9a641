"""`baytop locate`."""

import shlex

from baytop.cli.arguments import Options
from baytop.cli.config import load_config
from baytop.cli.consent import refuse_if_read_only
from baytop.cli.errors import Failure, UsageError
from baytop.cli.live.session import ask, live_feed, wait_until
from baytop.cli.targets import find_place
from baytop.engine.protocol.commands import ClearLeds, Command, SetLed
from baytop.engine.state import State
from baytop.engine.units import printable

_SLOW_START_S = 45.0
"""On a slow CPU, the first reading of the bays can be overdue with nothing wrong."""


def run(options: Options) -> int:
    everything = options.target.lower() == "all"
    if everything and (options.switch == "on" or options.fault):
        raise UsageError("`all` goes only with `off`, and only for locate LEDs")
    config = load_config(options).with_settings(
        probe=False, interval=0.5, alert_command=(), extra_disks=(options.target,)
    )
    refuse_if_read_only(config.settings)
    with live_feed(options, config) as feed:
        wait_until(feed, lambda state: state.source("bays"))
        wait_until(feed, _enclosure_has_answered, _SLOW_START_S)
        if everything:
            command: Command = ClearLeds()
        else:
            try:
                command = _order(feed.newest, options)
            except UsageError:  # it may be a pool's name for a member, and zpool is slower to answer
                wait_until(feed, lambda state: state.source("zpool"), 10.0)
                command = _order(feed.newest, options)
        print(printable(ask(feed, command).message))
    return 0


def _enclosure_has_answered(state: State) -> bool:
    source = state.source("bays")
    return bool(source and source.state != "stale")


def _order(state: State, options: Options) -> SetLed:
    source = state.source("bays")
    if source and source.state == "stale":
        raise Failure(f"the enclosure is not answering: {source.detail}")
    place = find_place(state, options.target)
    if not (place.has_led and place.enclosure and place.bay):
        blink = (
            f"; `baytop stress blink {shlex.quote(place.disk.name)}` blinks its activity light"
            if place.disk
            else ""
        )
        raise Failure(f"{place.label} has no LED that baytop can control{blink}")
    return SetLed(
        options.switch == "on", "", place.enclosure.id, place.bay.name, "fault" if options.fault else "locate"
    )
