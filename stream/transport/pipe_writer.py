"""Writes to a pipe from a thread of its own, so that a reader that has stopped holds up nothing."""

import os
import threading
from collections import deque


class PipeWriter:
    def __init__(self, descriptor: int) -> None:
        self.broken = False
        self._descriptor = descriptor
        self._waiting: deque[bytes] = deque()
        self._changed = threading.Condition()
        self._closing = False
        threading.Thread(target=self._run, name="pipe writer", daemon=True).start()

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def put(self, data: bytes) -> None:
        with self._changed:
            if not self.broken:
                self._waiting.append(data)
                self._changed.notify_all()

    def drain(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, timeout)

    def close(self) -> None:
        """Closes the descriptor once all is written, without waiting for that."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def _run(self) -> None:
        while not self.broken:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    break
                data = self._waiting[0]
            try:
                while data:
                    data = data[os.write(self._descriptor, data) :]
            except OSError:
                self.broken = True
            with self._changed:
                self._waiting.popleft()
                if self.broken:
                    self._waiting.clear()
                self._changed.notify_all()
        os.close(self._descriptor)
