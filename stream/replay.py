"""The feed that plays a recording."""

import itertools
import time
from collections.abc import Callable

from baytop.engine.commands import Command
from baytop.engine.feed import NO_MACHINE, Playback
from baytop.engine.samples.session import Notice, RecordingStatus
from baytop.stream.chunks import StreamError
from baytop.stream.player import Player
from baytop.stream.recording import Recording

_STILL_GROWING_FOR = 10.0


class ReplayFeed(Player):
    """It plays from the start, unless the file is still being written: then it follows the end."""

    recording = RecordingStatus()

    def __init__(self, path: str, title: str = "") -> None:
        self._file = Recording(path)
        self._title = title or path
        self._notices: list[Notice] = []
        self._requests = itertools.count(1)
        self._refreshed = 0.0
        self._failure = ""
        try:
            super().__init__(self._file)
            if not self.newest.frames:
                raise StreamError(f"{path} holds no samples that can be read")
        except StreamError:
            self._file.close()
            raise
        age = time.time() - self.newest.wall
        if self._file.finished or abs(age) > self.newest.host.interval + _STILL_GROWING_FOR:
            self.seek(0.0)
            self.play()

    @property
    def playback(self) -> Playback:
        return self.describe(False, self._title, self._failure or self._file.warning)

    def on_data(self, wake: Callable[[], None]) -> None:
        """A replay has no thread; its viewer polls."""

    def poll(self) -> bool:
        if self._failure:
            return False
        try:
            if time.monotonic() - self._refreshed >= 0.5:
                self._refreshed = time.monotonic()
                self._file.refresh()
            return super().poll()
        except StreamError as error:
            self._failure = str(error)
            return True

    def seek(self, time: float) -> None:
        try:
            super().seek(time)
        except StreamError as error:
            self._failure = str(error)

    def series(self, metric: str, key: str, start: float, end: float, buckets: int) -> list[float | None]:
        try:
            return super().series(metric, key, start, end, buckets)
        except StreamError as error:
            self._failure = str(error)
            return [None] * buckets

    def take_notices(self) -> list[Notice]:
        notices, self._notices = self._notices, []
        return notices

    def send(self, command: Command) -> int:
        request = next(self._requests)
        self._notices.append(Notice(NO_MACHINE, False, request))
        return request

    def close(self) -> list[str]:
        self._file.close()
        return []
