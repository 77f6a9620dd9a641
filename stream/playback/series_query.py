"""Gives a metric's series over any stretch, from frames where they are at hand and else from summaries."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.compat import bisect_left
from baytop.engine.series.history import History, peak
from baytop.engine.state import State
from baytop.stream.format.chunks import Damage
from baytop.stream.format.summary import Summary
from baytop.stream.playback.seek import Seek
from baytop.stream.playback.segment_cache import LONGEST_RANGE_S, SegmentCache
from baytop.stream.playback.summary_index import SummaryIndex
from baytop.stream.recording.ring_buffer import Segment, Store

_MOST_REBUILT_AT_ONCE = 20


class SeriesQuery:
    def __init__(self, store: Store) -> None:
        self.summaries, self.segment_cache = SummaryIndex(), SegmentCache(store)
        self.met_damage = False
        self._store = store
        self._rebuilt_up_to = -1
        self.take_summaries()

    def series(
        self, state: State, metric: str, key: str, start: float, end: float, buckets: int
    ) -> list[float | None]:
        histories, fine_from = self._fine_histories(state, start, end)
        rows = [history.series(metric, key, start, end, buckets) for history in histories]
        if start < min(fine_from, end):
            coarse = self.summaries.history.series(metric, key, start, end, buckets)
            if end - start <= LONGEST_RANGE_S:
                needed = round((fine_from - start) / (end - start) * buckets)
                coarse = [value if at < needed else None for at, value in enumerate(coarse)]
            rows.append(coarse)
        return rows[0] if len(rows) == 1 else [peak(values) for values in zip(*rows)]

    def _fine_histories(self, state: State, start: float, end: float) -> tuple[list[History], float]:
        """Returns the histories that hold every interval from some time to the end, and that time."""
        histories, fine_from = [state.history], min(end, state.history_start)
        if start < fine_from and end - start <= LONGEST_RANGE_S:
            segments = self._store.segments
            for segment in reversed(segments[: bisect_left(segments, fine_from, key=_start)]):
                if segment.end <= start:
                    return histories, start
                if (history := self.segment_cache.of(segment)) is None:
                    break
                histories.append(history)
                fine_from = segment.start
        return histories, fine_from

    def take_summaries(self) -> None:
        segments = self._store.segments  # taken first, so that the summaries of all but the last have come
        allowance = _MOST_REBUILT_AT_ONCE
        for summary in self._stored_summaries():
            allowance = self._rebuild_summaries(summary.start, allowance)
            self.summaries.add(summary)
        if segments:
            self._rebuild_summaries(segments[-1].start, allowance)

    def _stored_summaries(self) -> Iterator[Summary]:
        for chunk in self._store.take_summaries():
            try:
                yield Summary.from_chunk(chunk)
            except Damage:
                self.met_damage = True

    def _rebuild_summaries(self, before: float, allowance: int) -> int:
        """Makes the summaries that are missing, as where a sampler died. Returns the allowance left."""
        segments = self._store.segments
        first = bisect_left(segments, self.summaries.end, key=_start)
        for segment in segments[first : bisect_left(segments, before, key=_start)]:
            if allowance and segment.number > self._rebuilt_up_to:
                allowance -= 1
                cursor = Seek(self._store, self.summaries, segment.start).finish()
                cursor.advance(segment.end)
                if cursor.state.frames:
                    self.summaries.add(Summary.take(cursor.state, segment.start))
            self._rebuilt_up_to = max(self._rebuilt_up_to, segment.number)
        return allowance


def _start(segment: Segment) -> float:
    return segment.start
