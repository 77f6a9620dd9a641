"""Records on a thread of its own, so that a full or hung destination holds up nothing."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable

from baytop.engine.protocol.commands import StartRecording
from baytop.engine.samples.session import Notice
from baytop.engine.units import format_duration
from baytop.stream.format.chunks import FRAME, Chunk, StreamError
from baytop.stream.recording.writer import RecordingFile

_MOST_WAITING_BYTES = 64 << 20
_HUNG_AFTER_S = 5.0
_SYNC_EVERY_S = 30.0


class Recorder:
    """Writes chunks to a file. Those that cannot be written wait in memory until it recovers."""

    def __init__(
        self,
        order: StartRecording,
        history: list[Chunk],
        notify: Callable[[Notice], None],
        open_store: Callable[[], RecordingFile] | None = None,
    ) -> None:
        """`open_store` gives the file in place of the order. While it raises `StreamError`, it is tried again."""
        self.path = order.path
        self.failure: str | None = None
        """Why the recording could not begin."""
        self.opened = threading.Event()
        self._order = order
        self._notify = notify
        self._open_store = open_store
        self._waiting = deque(history)
        self._waiting_bytes = sum(len(chunk.payload) for chunk in history)
        self._dropping = self._closing = False
        self._error: str | None = None
        self._busy_since: float | None = time.monotonic()
        self._synced = time.monotonic()
        self._changed = threading.Condition()
        self._last_written = threading.Event()
        threading.Thread(target=self._run, name="recorder", daemon=True).start()

    @property
    def problem(self) -> str | None:
        since = self._busy_since
        if since is not None and (waited := time.monotonic() - since) > _HUNG_AFTER_S:
            return f"{self.path} has not answered for {format_duration(waited)}"
        return self._error

    def cut_short(self) -> Notice:
        """Say why `close` has failed."""
        reason = self.failure or self.problem or f"{self.path} does not answer"
        return Notice(f"the end of the recording is missing: {reason}", ok=False)

    def add(self, chunk: Chunk) -> None:
        with self._changed:
            full = self._waiting_bytes > _MOST_WAITING_BYTES
            self._dropping = full or (self._dropping and chunk.type == FRAME)
            if not self._dropping:
                self._waiting.append(chunk)
                self._waiting_bytes += len(chunk.payload)
            self._changed.notify()

    def close(self, wait: float) -> bool:
        """Ends the recording. True if all is written within the wait, which leaves out the last sync."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        return self._last_written.wait(wait) and not self._waiting

    def _run(self) -> None:
        file = self._wait_for_store(self._open_store) if self._open_store else self._open()
        if file is None:
            return
        self._notify(Notice(f"recording to {self.path}", request=self._order.request))
        while not self._closing:
            self._write_waiting(file)
            with self._changed:
                # After an error, the next chunk is the cue for another try.
                if not self._closing and (self._error or not self._waiting):
                    self._changed.wait()
        self._write_waiting(file)
        self._last_written.set()
        for finish in (file.sync, file.close):
            with contextlib.suppress(OSError):
                finish()

    def _open(self) -> RecordingFile | None:
        order = self._order
        try:
            return RecordingFile(order.path, order.max_bytes, order.resume, order.is_store)
        except StreamError as error:
            self.failure = str(error)
            self._notify(Notice(self.failure, ok=False, request=order.request))
            return None
        finally:
            self.opened.set()

    def _wait_for_store(self, open_store: Callable[[], RecordingFile]) -> RecordingFile | None:
        self.opened.set()  # nobody need wait, since a store that cannot be opened is only a problem
        while True:
            self._busy_since = time.monotonic()
            try:
                return open_store()
            except StreamError as error:
                self._error, self._busy_since = str(error), None
            with self._changed:
                if self._closing:
                    self._last_written.set()
                    return None
                self._changed.wait()

    def _write_waiting(self, file: RecordingFile) -> None:
        try:
            while self._waiting:
                self._busy_since = time.monotonic()
                file.write(self._waiting[0])
                with self._changed:
                    self._waiting_bytes -= len(self._waiting.popleft().payload)
            if time.monotonic() - self._synced > _SYNC_EVERY_S:
                self._busy_since = self._synced = time.monotonic()
                file.sync()
            self._error = None
        except OSError as error:
            self._error = f"cannot write to {self.path}: {error.strerror}"
        self._busy_since = None
