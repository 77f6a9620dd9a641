"""Computes the state at some time, in steps short enough to keep the screen answering."""

from __future__ import annotations

from collections.abc import Callable

from baytop.engine.compat import bisect_right
from baytop.engine.state import State
from baytop.stream.playback.cursor import Cursor, TimeBudget, no_limit
from baytop.stream.playback.summary_index import SummaryIndex
from baytop.stream.recording.ring_buffer import Store

_WORTH_PLAYING_S = 150.0
"""Seconds ahead, beyond which a new warm-up is less work."""
_MOST_FURTHER_FRAMES = 40


def frame_time(store: Store, time: float) -> float:
    """Returns the time of the last frame at or before a time, or else that of the first frame."""
    segment = store.segments[_segment_at(store, time)]
    return max((chunk.time for chunk in segment.chunks() if chunk.time <= time), default=segment.start)


def frame_after(store: Store, time: float) -> float:
    """Returns the time of the first frame after a time; infinite if there is none."""
    index = _segment_at(store, time)
    times = (chunk.time for segment in store.segments[index : index + 2] for chunk in segment.chunks())
    return next((later for later in times if later > time), float("inf"))


def _segment_at(store: Store, time: float) -> int:
    return max(0, bisect_right(store.segments, time, key=lambda segment: segment.start) - 1)


class Seek:
    """Moves a cursor to a time, warming up on the minute before so that rates and rules are ready."""

    def __init__(
        self, store: Store, summaries: SummaryIndex, time: float, start: Cursor | None = None
    ) -> None:
        """Plans the seek. If `start` is not far behind, it is moved on in place of a warm-up."""
        self.time = time
        self.until: Callable[[State], bool] | None = None
        """It goes some frames beyond `time` for this to hold."""
        self._summaries, self._further = summaries, 0
        self._warm_at: float | None = None
        if start and 0 <= time - start.state.time <= _WORTH_PLAYING_S:
            self.cursor = start
        else:
            segments, index = store.segments, _segment_at(store, time)
            self.cursor, self._warm_at = Cursor(store, segments[max(0, index - 1)]), segments[index].start

    def redirect(self, time: float) -> bool:
        """Aims at another time, so that a held key does not undo the work done. False if out of reach."""
        if max(self._warm_at or 0.0, self.cursor.state.time) <= time <= self.time + _WORTH_PLAYING_S / 2:
            self.time, self.until, self._further = time, None, 0
            return True
        return False

    def step(self, has_time: TimeBudget) -> bool:
        """Plays frames while there is time. True when it has arrived."""
        cursor = self.cursor
        if self._warm_at is not None:
            if not cursor.reach(self._warm_at, has_time):
                return False
            self._summaries.restore(cursor.state)
            self._warm_at = None
        while cursor.reach(self.time, has_time):
            if not self.until or self.until(cursor.state) or self._further == _MOST_FURTHER_FRAMES:
                return True
            if (upcoming := cursor.next_time()) is None:
                return True
            self.time, self._further = upcoming, self._further + 1
            if not has_time():
                break
        return False

    def finish(self) -> Cursor:
        self.step(no_limit)
        return self.cursor
