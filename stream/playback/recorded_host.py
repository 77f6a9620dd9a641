"""The feed that plays a recording."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from baytop.engine.feed import Playback
from baytop.engine.samples.host_relations import SharedClock
from baytop.engine.state import State
from baytop.stream.format.chunks import StreamError
from baytop.stream.playback.inbox import ReplayInbox
from baytop.stream.playback.player import Player
from baytop.stream.recording.reader import Recording

_STILL_GROWING_FOR_S = 10.0


class ReplayFeed(Player, ReplayInbox):
    """Plays a recording from its start, or follows its end if it is still being written."""

    def __init__(self, source: str | Recording, title: str = "") -> None:
        self._file = Recording(source) if isinstance(source, str) else source
        path = self._file.path
        self._title = title or path
        ReplayInbox.__init__(self)
        self._refreshed = 0.0
        self._failure: str | None = None
        try:
            super().__init__(self._file)
            if not self.newest.frames:
                raise StreamError(f"{path} holds no samples that can be read")
        except StreamError:
            self._file.close()
            raise
        if not self.is_growing:
            self.seek(0.0)
            self.play()

    @property
    def playback(self) -> Playback:
        playback = self.describe(False, self._title, self._failure or self._file.warning)
        return replace(playback, playhead=self.state.time, busy=False) if self._failure else playback

    @property
    def is_growing(self) -> bool:
        newest = self.newest
        age = time.time() - (newest.time if newest.facts.get(SharedClock) else newest.wall)
        return not self._file.finished and abs(age) <= self.newest.host.interval + _STILL_GROWING_FOR_S

    def poll(self) -> bool:
        if self._failure:
            return False
        with self._noting_failure():
            if time.monotonic() - self._refreshed >= 0.5:
                self._refreshed = time.monotonic()
                self._file.refresh()
            return super().poll()
        return True

    def seek(self, time: float) -> None:
        with self._noting_failure():
            super().seek(time)

    def start_seek(self, time: float, until: Callable[[State], bool] | None = None) -> None:
        with self._noting_failure():
            super().start_seek(time, until)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except StreamError as error:
            self._failure = str(error)

    def close(self) -> list[str]:
        self._file.close()
        return []
