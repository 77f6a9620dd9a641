"""The history of single past minutes, interval by interval."""

from __future__ import annotations

from baytop.engine.series.history import History
from baytop.stream.format.encoder import SEGMENT_SECONDS
from baytop.stream.playback.cursor import Cursor, TimeBudget
from baytop.stream.recording.ring_buffer import Segment, Store

LONGEST_RANGE_S = 16 * 60.0
_CACHED_SECONDS = LONGEST_RANGE_S + 4 * SEGMENT_SECONDS
"""By time and not by count, since segments can be short, and one look must not evict what it needs."""


class SegmentCache:
    """Decodes past minutes on demand, over many turns, since all at once would freeze the screen."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[tuple[int, int], tuple[History, float]] = {}
        self._wanted: tuple[tuple[int, int], Cursor, Segment] | None = None

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def of(self, segment: Segment) -> History | None:
        """Returns a segment's history, or asks `step` to decode it and returns None."""
        key = (segment.number, len(segment))
        if key in self._cache:
            self._cache[key] = self._cache.pop(key)
            return self._cache[key][0]
        if self._wanted is None:
            self._wanted = (key, Cursor(self._store, segment, detecting=False), segment)
        return None

    def step(self, has_time: TimeBudget) -> bool:
        """Decodes while there is time. True when one more minute is ready."""
        if self._wanted is None:
            return False
        key, cursor, segment = self._wanted
        if not cursor.reach(segment.end, has_time):
            return False
        seconds = min(segment.end - segment.start, SEGMENT_SECONDS)
        self._cache[key], self._wanted = (cursor.state.history, seconds), None
        while sum(seconds for _, seconds in self._cache.values()) > _CACHED_SECONDS:
            del self._cache[next(iter(self._cache))]
        return True
