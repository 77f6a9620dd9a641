"""A place in a stream, and the state there."""

from __future__ import annotations

import copy
import pickle
from collections import deque
from collections.abc import Callable

from baytop.engine.compat import bisect_right
from baytop.engine.state import State
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.chunks import Chunk, Damage
from baytop.stream.format.codec import SegmentDecoder
from baytop.stream.recording.ring_buffer import Segment, Store

TimeBudget = Callable[[], bool]
"""Asked between frames, by work that can be left for a later turn."""


def no_limit() -> bool:
    return True


class Cursor:
    def __init__(self, store: Store, segment: Segment | None = None, detecting: bool = True) -> None:
        self.state = State(detecting=detecting)
        self.met_damage = False
        self._store = store
        self._segment = segment
        self._decoder: SegmentDecoder | None = SegmentDecoder()
        self._fetched = 0
        self._ahead: deque[Chunk] = deque()

    def copy(self) -> Cursor:
        twin = copy.copy(self)
        twin.state = pickle.loads(pickle.dumps(self.state))  # many times faster than `deepcopy`
        twin._decoder, twin._ahead = self._decoder and self._decoder.copy(), self._ahead.copy()
        return twin

    def advance(self, until: float = float("inf"), has_time: TimeBudget = no_limit) -> bool:
        """Applies the frames up to a time. True if the state changed."""
        frames = self.state.frames
        self.reach(until, has_time)
        return self.state.frames != frames

    def reach(self, time: float, has_time: TimeBudget) -> bool:
        """Applies frames up to a time, and always at least one. False if the budget ran out first."""
        may_continue = True
        while (self._ahead or self._fetch()) and self._ahead[0].time <= time:
            if not may_continue:
                return False
            self._apply(self._ahead.popleft())
            may_continue = has_time()
        return True

    def next_time(self) -> float | None:
        return self._ahead[0].time if self._ahead or self._fetch() else None

    def _apply(self, chunk: Chunk) -> None:
        if self._decoder:
            try:
                fault = apply_guarded(self.state, self._decoder.decode(chunk.time, chunk.payload))
                self.met_damage |= bool(fault or self._decoder.left_out)
            except Damage:
                self._decoder, self.met_damage = None, True

    def _fetch(self) -> bool:
        segments = self._store.segments
        while not self._ahead:
            if self._segment is None or len(self._segment) <= self._fetched:
                number = -1 if self._segment is None else self._segment.number
                index = bisect_right(segments, number, key=lambda segment: segment.number)
                if index == len(segments):
                    return False
                self._segment, self._decoder, self._fetched = segments[index], SegmentDecoder(), 0
            promised = len(self._segment)  # fewer come if the file has since been rotated away or altered
            self._ahead.extend(self._segment.chunks(self._fetched))
            self._fetched = max(promised, self._fetched + len(self._ahead))
        return True
