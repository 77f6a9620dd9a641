"""`baytop record`."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import sys
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from baytop.cli.arguments import Options
from baytop.cli.config import Config, load_config
from baytop.cli.detach import Child, Started, detach, must_leave_sudo, run_outside_sudo
from baytop.cli.errors import Failure, UsageError
from baytop.cli.live.session import ask, check_patterns, live_hosts, real_location, wait_until
from baytop.cli.streams import tell
from baytop.collectors.state_files import store_folder
from baytop.engine.protocol.commands import Quit, StartRecording
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.host_relations import LOCAL
from baytop.engine.samples.session import Notice
from baytop.engine.state import State
from baytop.engine.stress.plan import recording_warning
from baytop.engine.times import format_clock
from baytop.engine.units import format_bytes, printable
from baytop.stream.recording.store import recording_in
from baytop.stream.recording.writer import SMALLEST_CAP_BYTES
from baytop.stream.sampler.metrics_file import may_replace
from baytop.stream.transport.pipe_writer import PipeWriter

if TYPE_CHECKING:
    from baytop.stream.sampler.loop import Sampler

_MOST_WAITING_LINES = 1000
_NOTICES_KEPT = 20
_M_ARENA_MAX = -8
_LONGEST_CONNECT_S = 10.0
"""How long --seconds waits for the last of several hosts before it begins to count."""
_LONGEST_START_S = 5.0
"""How long the start waits for sources, so that a wrong --disk or a warning can still be told."""


def _on_being_ended(act: Callable[[], None]) -> None:
    """Have the ending signals call it, in place of an exception, which could strike while a lock is held."""
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *(() if under_nohup else (signal.SIGHUP,))):
        signal.signal(number, lambda *_: act())


def _broken_sources(state: State) -> dict[str, str]:
    """The history is not something that a machine may lack, so any reason for its absence counts."""
    return {
        source.name: source.detail
        for source in state.sources
        if source.broken or (source.name, source.state) == ("history", "unavailable")
    }


class _Console:
    """Says what happens without ever waiting for the terminal."""

    def __init__(self, bell: bool) -> None:
        self.pipe = PipeWriter(os.dup(2))
        self._bell = "\a" if bell and sys.stderr.isatty() else ""
        self._changes_told = 0
        self._noticed: deque[str] = deque(maxlen=_NOTICES_KEPT)
        self._broken: set[tuple[str, str]] = set()

    def say(self, line: str, prefix: str = "") -> None:
        if self.pipe.backlog < _MOST_WAITING_LINES:
            self.pipe.put(f"{prefix}{printable(line)}\n".encode(errors="replace"))

    def notice(self, notice: Notice) -> None:
        if not notice.request:
            self._noticed.append(notice.message)
            self.say(notice.message if notice.ok else f"warning: {notice.message}")

    def report_sources(self, state: State, host: str = "") -> None:
        """Says when a source breaks, and when it works again."""
        for name, detail in _broken_sources(state).items():
            if (host, name) not in self._broken:
                self._broken.add((host, name))
                if detail not in self._noticed.copy():  # it may have said so itself
                    self.say(f"warning: {host}{name}: {detail}")
        for source in state.sources if self._broken else ():
            if source.state == "ok" and (host, source.name) in self._broken:
                self._broken.remove((host, source.name))
                self.say(f"{host}{source.name} works again")

    def announce(self, state: State) -> None:
        changes, self._changes_told = (
            state.findings.changes_since(self._changes_told),
            state.findings.change_count,
        )
        for found in (change.finding for change in changes if change.is_news):
            self.alarm(f"{format_clock(state.wall)} {found.kind}: {found.summary}")

    def alarm(self, line: str) -> None:
        self.say(line, self._bell)


class _Job:
    """One recording. If detached, it has a `parent` to give its warnings to, once it is under way."""

    def __init__(
        self,
        options: Options,
        config: Config,
        order: StartRecording,
        parent: Started | None = None,
    ) -> None:
        self._options, self._config, self._order, self._parent = options, config, order, parent
        self._doing = f"recording to {order.path}"
        self._warnings: list[str] = []
        self._seconds: float = float("inf") if options.seconds is None else options.seconds
        self._console = _Console(config.bell)

    def run(self) -> int:
        try:
            return self._through_links() if self._config.targets or self._options.host else self._here()
        finally:
            self._console.pipe.drain(1.0)

    def _started(self, *for_parent: str | None) -> None:
        """`for_parent` are warnings that a console hears of in another way."""
        if self._parent:
            self._parent(self._doing, [*self._warnings, *(f"warning: {line}" for line in for_parent if line)])
        for line in (f"{self._doing}; Ctrl-C stops it", *self._warnings):
            self._console.say(line)

    def _here(self) -> int:
        from baytop.cli.live.always_on import StoreKeeper
        from baytop.collectors.machine import Machine
        from baytop.stream.sampler.loop import Sampler
        from baytop.stream.sampler.sources import create_sources

        settings, console = self._config.settings, self._console
        if not settings.always_on:
            machine = Machine(settings)
            return self._sample(Sampler(machine, create_sources(machine), on_notice=console.notice))
        store = StoreKeeper(store_folder().absolute(), self._order.max_bytes, settings, console.notice)
        self._warnings += store.warnings
        if store.problem:
            self._doing = "watching and alerting (it records once the store can be written)"
        else:
            folder = os.path.dirname(self._order.path)
            self._doing = f"recording to {folder} (the last {format_bytes(store.cap)} are kept)"
        with contextlib.closing(store):
            return self._sample(store.sampler, store.problem)

    def _sample(self, sampler: Sampler, store_problem: str = "") -> int:
        settings, console = self._config.settings, self._console
        _on_being_ended(lambda: sampler.commands.put(Quit()))
        state, told = sampler.encoder.state, False

        def after_frame() -> None:
            nonlocal told
            overdue = state.time - state.started + settings.interval >= min(self._seconds, _LONGEST_START_S)
            if not sampler.recording.recorder and (
                overdue or not settings.disks or state.facts.get(Inventory)
            ):
                check_patterns([state], settings, self._warnings.append)
                sampler.start_recording(self._order)
            if (
                sampler.recording.recorder
                and not told
                and (overdue or len(state.sources) >= state.host.source_count)
            ):
                told = True
                self._started(
                    store_problem or sampler.recording.status.problem,
                    recording_warning(state, self._order.path),
                    *(f"{name}: {detail}" for name, detail in _broken_sources(state).items()),
                )
            if told:
                console.report_sources(state)
            console.announce(state)

        for line in sampler.run(self._seconds, after_frame):
            console.say(line)
        return int(sampler.recording_cut_short)

    def _through_links(self) -> int:
        """Record what the samplers of one host or several send."""
        from baytop.engine.fleet.overview import News

        settings, console, news, ended = self._config.settings, self._console, News(), list[bool]()
        patience = _LONGEST_START_S if settings.disks else 0.0
        with (
            live_hosts(self._options, self._config, patience) as live,
            contextlib.suppress(KeyboardInterrupt),
        ):
            wait_until(live, lambda state: state.frames)
            wait_until(live, lambda state: state.facts.get(Inventory), _LONGEST_START_S)
            check_patterns(live.states, settings, self._warnings.append)
            ask(live, self._order)
            _on_being_ended(lambda: ended.append(True))
            self._started()
            end, problem = time.monotonic() + self._seconds + _LONGEST_CONNECT_S, ""
            while not ended:
                if not live.is_connecting:
                    end = min(end, time.monotonic() + self._seconds)
                if time.monotonic() >= end:
                    break
                live.wait()
                was, problem = problem, live.recording.problem
                if live.hosts:
                    overview = live.hosts.latest
                    for member in overview.members:
                        console.report_sources(member.state, f"{member.name}: ")
                    for line in news.among(overview):
                        console.alarm(f"{format_clock(overview.time)} {line}")
                else:
                    console.report_sources(live.newest)
                    console.announce(live.newest)
                    problem = live.playback.problem or problem
                for notice in live.take_notices():
                    console.notice(notice)
                if problem and not was:
                    console.say(f"warning: {problem}")
        return int(live.recording_cut_short)


def check_cap(options: Options) -> None:
    if options.max_size is not None and options.max_size < SMALLEST_CAP_BYTES:
        raise UsageError("--max-size must be at least 1M")


def _order(options: Options) -> StartRecording:
    check_cap(options)
    if options.file is not None:
        return StartRecording(real_location(options.file), options.max_size or 0)
    if options.hosts or options.group:
        raise UsageError("the store is this machine's: with --host, name a FILE")
    path = real_location(recording_in(store_folder()))
    return StartRecording(path, options.max_size or 0, is_store=True)


def _use_one_heap() -> None:
    """glibc gives each thread a heap of its own, and each stays as large as it has ever been."""
    with contextlib.suppress(
        ImportError, OSError, AttributeError
    ):  # another libc, or a Python without ctypes
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run(options: Options) -> int:
    _use_one_heap()
    config = load_config(options).with_settings(role="recorder", always_on=options.file is None)
    order = _order(options).numbered(1)
    streams = len(config.targets) + 1
    if config.targets and options.max_size is not None and options.max_size < streams * SMALLEST_CAP_BYTES:
        raise UsageError(f"--max-size must be at least {streams}M for these hosts")
    if options.host or (config.targets and LOCAL not in config.targets):
        config = config.with_settings(metrics_file=options.metrics_file or "")
    else:
        metrics = _metrics_path(options.metrics_file, order.path) if options.metrics_file else ""
        config = config.with_settings(metrics_file=metrics)
    if not options.detach:
        return _Job(options, config, order).run()
    if must_leave_sudo():
        return run_outside_sudo(options)
    _print_directions(order, detach(lambda started: _Job(options, config, order, started).run()))
    return 0


def _metrics_path(given: str, recording: str) -> str:
    path = real_location(given)
    folder = os.path.dirname(path)
    if path == recording:
        raise UsageError("--metrics-file must not be the recording itself")
    if not os.access(folder, os.W_OK):
        raise Failure(f"--metrics-file: cannot write in {folder}")
    if not may_replace(path):
        raise Failure(f"--metrics-file: {path} exists, and does not hold baytop's metrics")
    return path


def _print_directions(order: StartRecording, child: Child) -> None:
    lines = (
        f"{child.doing} in the background, as process {child.pid}",
        "watch it: baytop" if order.is_store else f"watch it: baytop replay {shlex.quote(order.path)}",
        f"stop it:  kill {child.pid}",
    )
    for line in lines:
        try:
            os.write(1, f"{printable(line)}\n".encode(sys.stdout.encoding, "replace"))
        except OSError:  # the recorder is running, so this is no failure
            tell(line)
