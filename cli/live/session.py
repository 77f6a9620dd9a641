"""A live feed of one host or several, for the length of one command."""

from __future__ import annotations

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from subprocess import Popen
from typing import TYPE_CHECKING, TypeVar, Union

from baytop.cli.arguments import Options
from baytop.cli.config import Config
from baytop.cli.errors import Failure, UsageError
from baytop.cli.streams import tell
from baytop.engine.model.inventory.disk_names import Patterns
from baytop.engine.protocol.commands import Command, StartRecording
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.disks import Inventory, ProbeMode
from baytop.engine.samples.host_relations import LOCAL
from baytop.engine.samples.session import Notice
from baytop.engine.state import State
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.transport.local import Link

if TYPE_CHECKING:
    from baytop.stream.playback.live_session import LiveSession

Live = Union[LiveFeed, "LiveSession"]
LiveT = TypeVar("LiveT", bound=Live)
_SETTLE_LIMIT = 20.0
_ANSWER_LIMIT = 60.0


def end_on_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)


def _link_to(
    target: str | None, config: Config, among_others: bool, sampler: Popen[bytes] | None = None
) -> Link:
    if not target or (among_others and target == LOCAL):
        return Link(config.settings, sampler, among_others)
    from baytop.stream.transport.ssh import SshLink

    return SshLink(config.settings, target, config.sudo, config.remote_python, among_others=among_others)


def live_feed(
    options: Options, config: Config, sampler: Popen[bytes] | None = None
) -> AbstractContextManager[LiveFeed]:
    return closing_feed(LiveFeed(_link_to(options.host, config, False, sampler)))


def live_session(
    config: Config, patience: float = math.inf, config_for: Callable[[str], Config] | None = None
) -> AbstractContextManager[LiveSession]:
    from baytop.stream.alerts.across_hosts import HostAlerts
    from baytop.stream.playback.live_session import LiveSession

    links = {
        target: _link_to(target, config_for(target) if config_for else config, True)
        for target in config.targets
    }
    session = LiveSession(links, config.settings, patience)
    return closing_feed(
        session, HostAlerts(session, config.settings).close if config.settings.alert_command else list
    )


def live_hosts(options: Options, config: Config, patience: float) -> AbstractContextManager[Live]:
    """Of several hosts, none is waited for after `patience` seconds."""
    return live_session(config, patience) if config.targets else live_feed(options, config)


@contextmanager
def closing_feed(feed: LiveT, close_more: Callable[[], list[str]] = list) -> Iterator[LiveT]:
    """Closes a feed however the command ends, and prints its closing messages."""
    end_on_signals()
    try:
        yield feed
    finally:
        for line in (*feed.close(), *close_more()):
            tell(line)


def poll_until(live: Live, done: Callable[[], object], limit: float) -> bool:
    deadline = time.monotonic() + limit
    live.poll()
    while not done():
        if live.failure:
            raise Failure(live.failure)
        if (left := deadline - time.monotonic()) <= 0:
            return False
        live.wait(min(left, 0.25))
    return True


def wait_until(live: Live, done: Callable[[State], object], limit: float = math.inf) -> bool:
    """Wait until it holds for each host, but not for one of several that is unreachable."""
    return poll_until(live, lambda: all(map(done, live.awaited)), limit)


def watch_until(live: Live, done: Callable[[State], object], limit: float) -> None:
    """Raises `Failure` if the only host falls silent. Among several, that is a finding."""
    if not wait_until(live, done, limit) and not live.hosts:
        raise Failure(live.playback.problem or "the sampler has stopped answering")


def is_settled(state: State) -> bool:
    """Say whether every source has answered or is stale, and no disk waits to be asked whether it sleeps."""
    # On a starved machine the disks may be slow to be listed, and many sources are stale until they are.
    listed_at = min((disk.first_seen for disk in state.disks), default=state.started)
    if state.facts.get(Inventory) is None or state.time - listed_at < state.host.interval / 2:
        return False
    awaiting = any(disk.probe_mode == ProbeMode.AWAITING_POWER_STATE for disk in state.disks)
    return state.frames > 1 and len(state.sources) >= state.host.source_count and not awaiting


def settle(live: Live, settings: Settings) -> None:
    wait_until(live, lambda state: state.frames)
    wait_until(live, is_settled, _SETTLE_LIMIT + settings.interval)
    check_patterns(live.states, settings)


def check_patterns(states: list[State], settings: Settings, warn: Callable[[str], None] = tell) -> None:
    """Warn of the --disk patterns that match on no host. Raises `UsageError` if that is all of them."""
    inventories, patterns = [state.facts.get(Inventory) for state in states], Patterns(settings.disks)
    unmatched = patterns.unmatched(disk for each in filter(None, inventories) for disk in each.disks)
    if unmatched and all(inventories):
        where = " of any host" if len(states) > 1 else ""
        message = f"no disk{where} matches {', '.join(unmatched)}; `baytop snapshot` lists the disks"
        if unmatched == patterns.unmatched(()):
            raise UsageError(message)
        warn(f"warning: {message}")


def ask(live: Live, command: Command) -> Notice:
    """Sends a command and waits for its answer. Raises `Failure` if that is a refusal."""
    request, answers = live.send(command), list[Notice]()

    def answered() -> bool:
        answers.extend(notice for notice in live.take_notices() if notice.request == request)
        return bool(answers)

    if not poll_until(live, answered, _ANSWER_LIMIT):
        raise Failure(f"no answer after {_ANSWER_LIMIT:.0f} s")
    if not answers[0].ok:
        raise Failure(answers[0].message)
    return answers[0]


def start_recording(live: Live, path: str) -> Notice:
    return ask(live, StartRecording(real_location(path)))


def real_location(path: str) -> str:
    """Follow the links in a path's folder, so that the pool that holds it can be told."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)
