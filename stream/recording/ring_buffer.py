"""Where a player finds its chunks, and the store that keeps them in memory."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Protocol

from baytop.stream.format.chunks import FRAME, KEYFRAME, SUMMARY, TOTALS, Chunk

RING_SECONDS = 3600.0
_RING_BYTES = 48 << 20
_SUMMARIES_KEPT = 24 * 60


class Segment(Protocol):
    """A keyframe and the frames that depend on it."""

    start: float
    end: float
    number: int
    """Counts up through the stream."""

    def __len__(self) -> int: ...

    def chunks(self, skip: int = 0) -> list[Chunk]: ...


class Store(Protocol):
    @property
    def segments(self) -> Sequence[Segment]: ...

    def take_summaries(self) -> Iterable[Chunk]:
        """Returns the summaries that have come since the last call."""


class _MemorySegment:
    def __init__(self, keyframe: Chunk, number: int) -> None:
        self.start = self.end = keyframe.time
        self.number = number
        self.size = len(keyframe.payload)
        self.held = [keyframe]
        self.totals: Chunk | None = None
        self.summary: Chunk | None = None

    def __len__(self) -> int:
        return len(self.held)

    def chunks(self, skip: int = 0) -> list[Chunk]:
        return self.held[skip:]


class Ring:
    """The last hour in full, and a day of summaries. One thread may add while another reads."""

    def __init__(self, keep_older_summaries: bool = True, first_number: int = 0) -> None:
        self._first_number = first_number
        self._segments: list[_MemorySegment] = []
        self._older: deque[Chunk] = deque(maxlen=_SUMMARIES_KEPT if keep_older_summaries else 0)
        self._untaken: deque[Chunk] = deque(maxlen=_SUMMARIES_KEPT)
        self._lock = threading.Lock()
        self._broken = True

    @property
    def segments(self) -> Sequence[Segment]:
        return self._segments

    def add(self, chunk: Chunk, after_damage: bool = False) -> None:
        with self._lock:
            self._broken |= after_damage
            if chunk.type == KEYFRAME:
                self._begin(chunk)
            elif chunk.type == FRAME and not self._broken:
                segment = self._segments[-1]
                segment.held.append(chunk)
                segment.end, segment.size = chunk.time, segment.size + len(chunk.payload)
            elif chunk.type == TOTALS and not self._broken:
                self._segments[-1].totals = chunk
            elif chunk.type == SUMMARY and self._segments:
                self._segments[-1].summary = chunk
                self._untaken.append(chunk)

    def take_summaries(self) -> list[Chunk]:
        with self._lock:
            summaries = list(self._untaken)
            self._untaken.clear()
        return summaries

    def everything(self) -> list[Chunk]:
        with self._lock:
            chunks = list(self._older)
            for segment in self._segments:
                chunks += [*segment.held, *filter(None, (segment.totals, segment.summary))]
        return chunks

    def _begin(self, keyframe: Chunk) -> None:
        number = self._segments[-1].number + 1 if self._segments else self._first_number
        segments = [*self._segments, _MemorySegment(keyframe, number)]
        size = sum(segment.size for segment in segments)
        while len(segments) > 2 and (size > _RING_BYTES or keyframe.time - segments[0].end > RING_SECONDS):
            oldest = segments.pop(0)
            size -= oldest.size
            if oldest.summary:
                self._older.append(oldest.summary)
        self._segments, self._broken = segments, False  # a new list, since a reader may hold the old one
