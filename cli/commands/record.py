"""`baytop record`."""

import contextlib
import os
import shlex
import signal
import sys
import time
from collections.abc import Callable

from baytop.cli.arguments import Options
from baytop.cli.config import Config, load_config
from baytop.cli.errors import Failure, UsageError
from baytop.engine.commands import Quit, StartRecording
from baytop.engine.samples.session import Notice
from baytop.engine.state import State
from baytop.engine.times import format_clock
from baytop.engine.units import printable
from baytop.stream.chunks import StreamError
from baytop.stream.outlet import Outlet
from baytop.stream.recording_file import SMALLEST_CAP

_READY = "ready"


class _Console:
    """Says what happens without ever waiting for the terminal."""

    def __init__(self, bell: bool) -> None:
        self.outlet = Outlet(os.dup(2))
        self._bell = "\a" * (bell and sys.stderr.isatty())
        self._announced: set[tuple[str, str, float | None]] = set()

    def say(self, line: str, prefix: str = "") -> None:
        if self.outlet.backlog < 1000:
            self.outlet.put(f"{prefix}{printable(line)}\n".encode(errors="replace"))

    def notice(self, notice: Notice) -> None:
        if not notice.request:
            self.say(notice.message if notice.ok else f"warning: {notice.message}")

    def announce(self, state: State) -> None:
        active = {(found.kind, found.subject, found.start): found for found in state.findings.active}
        for key in active.keys() - self._announced:
            self.say(f"{format_clock(state.wall)} {active[key].kind}: {active[key].summary}", self._bell)
        self._announced = set(active)


def run(options: Options) -> int:
    config = load_config(options)
    if options.max_size is not None and options.max_size < SMALLEST_CAP:
        raise UsageError("--max-size must be at least 1M")
    if options.metrics_file and not options.host:
        options.metrics_file = os.path.abspath(options.metrics_file)
        if not os.access(folder := os.path.dirname(options.metrics_file), os.W_OK) or os.path.isdir(
            options.metrics_file
        ):
            raise Failure(f"--metrics-file: cannot write a file of that name in {folder}")
    order = StartRecording(os.path.abspath(options.file), options.max_size or 0, request=1)
    if not options.detach:
        return _record(
            options, config, order, lambda console: console.say(f"recording to {order.path}; Ctrl-C stops it")
        )
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        with open(reading) as pipe:
            if (answer := pipe.readline().strip()) != _READY:
                raise Failure(answer or "the recorder ended at once")
        print(printable(f"recording to {order.path} in the background, as process {child}"))
        print(printable(f"watch it: baytop replay {shlex.quote(order.path)}"))
        print(f"stop it:  kill {child}")
        return 0
    os.setsid()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    try:
        return _record(options, config, order, lambda _: os.write(writing, f"{_READY}\n".encode()))
    except (Failure, StreamError) as failure:
        with contextlib.suppress(OSError):
            os.write(writing, f"{failure}\n".encode(errors="replace"))
        raise


def _record(
    options: Options, config: Config, order: StartRecording, started: Callable[[_Console], object]
) -> int:
    from baytop.cli.session import with_settings

    client = "" if options.host else os.environ.get("SSH_CONNECTION", "").partition(" ")[0]
    config = with_settings(config, metrics_file=options.metrics_file or "", ssh_client=client)
    console = _Console(config.bell)
    try:
        record = _record_remotely if options.host else _record_here
        return record(options, config, order, console, lambda: started(console))
    finally:
        console.outlet.drain(1.0)


def _record_here(
    options: Options, config: Config, order: StartRecording, console: _Console, started: Callable[[], object]
) -> int:
    from baytop.cli.session import check_patterns
    from baytop.collectors.machine import Machine
    from baytop.stream.sampler import Sampler
    from baytop.stream.sources import create_sources

    machine = Machine(config.settings)
    sampler = Sampler(machine, create_sources(machine), on_notice=console.notice)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
            signal.signal(number, lambda *_: sampler.commands.put(Quit()))
    state = sampler.encoder.state

    def after_frame() -> None:
        if state.frames == 1:
            check_patterns(state, config.settings)
            sampler.start_recording(order)
            started()
        console.announce(state)

    lines = sampler.run(float("inf") if options.seconds is None else options.seconds, after_frame)
    for line in lines:
        console.say(line)
    return int(any("is missing" in line for line in lines))


def _record_remotely(
    options: Options, config: Config, order: StartRecording, console: _Console, started: Callable[[], object]
) -> int:
    from baytop.cli.session import ask, check_patterns, live_feed, wait_until

    with live_feed(options, config) as feed, contextlib.suppress(KeyboardInterrupt):
        wait_until(feed, lambda state: state.frames)
        check_patterns(feed.newest, config.settings)
        ask(feed, order)
        started()
        end, problem = time.monotonic() + (float("inf") if options.seconds is None else options.seconds), ""
        while time.monotonic() < end:
            feed.wait()
            console.announce(feed.newest)
            for notice in feed.take_notices():
                console.notice(notice)
            was, problem = problem, feed.playback.problem or feed.recording.problem
            if problem and not was:
                console.say(f"warning: {problem}")
    return 0
