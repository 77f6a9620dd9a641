"""What `baytop record` does beside recording when it keeps the store."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

from baytop.collectors.machine import Clock, Machine
from baytop.engine.model.context import gap_event
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.base import Frame
from baytop.engine.samples.session import Notice
from baytop.engine.units import format_bytes
from baytop.stream.format.chunks import StreamError
from baytop.stream.queues import call_within
from baytop.stream.recording.store import (
    AlreadyRunning,
    HeldStore,
    cap_of,
    continue_clock,
    last_frame_in,
    remember_cap,
    size_of,
)
from baytop.stream.recording.writer import RecordingFile
from baytop.stream.sampler.loop import Sampler
from baytop.stream.sampler.sources import create_sources
from baytop.stream.sampler.viewers import ViewerServer
from baytop.stream.status.status import running_statuses

_OPEN_WAIT_S = 30.0


class StoreKeeper:
    """Has a sampler that goes on where the store ends. It watches and alerts even while the store cannot be written."""

    def __init__(
        self, folder: Path, asked_cap: int, settings: Settings, on_notice: Callable[[Notice], None]
    ) -> None:
        """Takes the store for the rest of this process, now or as soon as it can. Raises `AlreadyRunning`."""
        self.folder = folder
        self.cap = self._asked_cap = asked_cap
        """0 until it is known."""
        self.warnings: list[str] = []
        self.problem = ""
        """Why the store could not be taken at the start."""
        self._on_notice = on_notice
        self._held: HeldStore | None = None
        self._holding = threading.Lock()
        self._viewers = ViewerServer(settings, lambda command: self.sampler.commands.put(command))
        self._is_listening = False
        self._refuse_another(settings, even_here=False)  # the lock sees to this store
        try:
            last = call_within(_OPEN_WAIT_S, self._first_look)
        except TimeoutError:
            last, self.problem = None, f"cannot keep a store in {folder}: it does not answer"
        if self.problem:
            self._refuse_another(settings, even_here=True)
        machine = Machine(settings, Clock(continue_clock(last, time.time()) if last else None))
        self._started = machine.clock.now()
        self.sampler = Sampler(machine, create_sources(machine), self._viewers.send, self._notify)
        self.sampler.recording.open_store = self._open
        if last:
            machine.emit(gap_event(last.time, self._started))
        if not self.problem:
            self._listen()

    def close(self) -> None:
        self._viewers.close()

    def _refuse_another(self, settings: Settings, even_here: bool) -> None:
        for status in running_statuses(settings.root):
            if status.store and (even_here or status.store != str(self.folder)):
                raise AlreadyRunning(status.pid, status.store)

    def _first_look(self) -> Frame | None:
        try:
            last = self._hold().last_frame
        except AlreadyRunning:
            raise
        except StreamError as error:
            last, self.problem = last_frame_in(self.folder), str(error)
        self.cap = self._asked_cap or cap_of(self.folder)
        if self._asked_cap and (size := size_of(self.folder)) > self.cap:
            self.warnings.append(
                f"warning: the store holds {format_bytes(size)}, so --max-size deletes its oldest parts"
            )
        return last

    def _hold(self) -> HeldStore:
        with self._holding:  # the first look may still be waiting for the folder
            self._held = self._held or HeldStore(self.folder)
            return self._held

    def _open(self) -> RecordingFile:
        store = self._hold()
        if store.last_frame and store.last_frame.time >= self._started:
            raise StreamError(
                f"the store in {self.folder} ends after this recorder began; restart the recorder"
            )
        if not self._is_listening:
            self._listen()
        self.cap = self._asked_cap or cap_of(self.folder)
        with contextlib.suppress(OSError):  # the disk may be full; `cap_of` then goes by the store's size
            remember_cap(self.folder, self.cap)
        return RecordingFile(store.path, self.cap, resume=True, is_store=True)

    def _listen(self) -> None:
        self._is_listening = True
        try:
            self._viewers.listen(self.folder)
        except OSError as error:
            self._on_notice(
                Notice(f"no viewer can attach: {self.folder}: {error.strerror or error}", ok=False)
            )

    def _notify(self, notice: Notice) -> None:
        self._viewers.notify(notice)
        self._on_notice(notice)
