"""What `baytop record` does beside recording when it keeps the store."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from baytop.cli.errors import Failure
from baytop.collectors.machine import Clock, Machine
from baytop.engine.model.context import gap_event
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.session import Notice
from baytop.stream.queues import call_within
from baytop.stream.recording.store import HeldStore, already_running, continue_clock
from baytop.stream.sampler.loop import Sampler
from baytop.stream.sampler.sources import create_sources
from baytop.stream.sampler.status import running_statuses
from baytop.stream.sampler.viewers import ViewerServer

_OPEN_WAIT_S = 30.0


def open_store(
    folder: Path, settings: Settings, on_notice: Callable[[Notice], None]
) -> tuple[Sampler, ViewerServer]:
    """Takes the store for the rest of this process. Returns a sampler that goes on where it ends."""
    for status in running_statuses(settings.root):
        if status.store and status.store != str(folder):  # the lock sees to this store
            raise already_running(status.pid, status.store)
    try:
        last = call_within(_OPEN_WAIT_S, lambda: HeldStore(folder)).last_frame
    except TimeoutError:
        raise Failure(f"cannot keep a store in {folder}: it does not answer") from None
    machine = Machine(settings, Clock(continue_clock(last, time.time()) if last else None))
    server = ViewerServer(settings, lambda command: sampler.commands.put(command))

    def notify(notice: Notice) -> None:
        server.notify(notice)
        on_notice(notice)

    sampler = Sampler(machine, create_sources(machine), server.send, notify)
    if last:
        machine.emit(gap_event(last.time, machine.clock.now()))
    try:
        server.listen(folder)
    except OSError as error:
        on_notice(Notice(f"no viewer can attach: {folder}: {error.strerror or error}", ok=False))
    return sampler, server
