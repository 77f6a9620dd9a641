"""A check of a few seconds, which sends no alerts."""

from __future__ import annotations

from baytop.cli.arguments import Options
from baytop.cli.config import Config
from baytop.cli.live.session import Live, live_feed, settle, wait_until, watch_until
from baytop.engine.protocol.settings import Settings
from baytop.engine.state import State

_LOOK_S = 3.0
_LONGEST_INTERVAL_S = 0.5
_FRAMES_PER_ROUND = 5
_LONGEST_DOUBT_S = 4.0
_LONGEST_OUTAGE_S = 15.0


def look(options: Options, config: Config, seconds: float | None = None) -> State:
    """Start a sampler, and `watch` it."""
    config = for_a_look(config)
    with live_feed(options, config) as feed:
        return watch(feed, config.settings, seconds)[0]


def watch(live: Live, settings: Settings, seconds: float | None) -> list[State]:
    """Watch each host for some seconds, and a little longer while trouble is only suspected."""
    length = _LOOK_S if seconds is None else seconds
    settle(live, settings)
    # Some rules run only every few frames, so the last source to answer has yet to be judged.
    judged_at = {state: state.frames + _FRAMES_PER_ROUND for state in live.states}

    def has_watched(state: State) -> bool:
        return state.time - state.started >= length and state.frames >= judged_at[state]

    watch_until(live, has_watched, length + _LONGEST_OUTAGE_S)
    wait_until(live, lambda state: not _is_in_doubt(state), _LONGEST_DOUBT_S)
    return live.states


def for_a_look(config: Config) -> Config:
    return config.with_settings(interval=min(config.settings.interval, _LONGEST_INTERVAL_S), alert_command=())


def _is_in_doubt(state: State) -> bool:
    return bool(state.findings.suspected) or any(disk.silent_for and not disk.mark for disk in state.disks)
