"""The part of a `Feed` that live, remote and recorded streams share: the playhead and the past."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from baytop.engine.feed import Playback
from baytop.engine.findings.finding import Finding
from baytop.engine.history import History, peak
from baytop.engine.log import LogEntry
from baytop.engine.state import State
from baytop.engine.times import is_offset, parse_moment
from baytop.stream.chunks import Damage
from baytop.stream.close_ups import CloseUps
from baytop.stream.cursor import Cursor
from baytop.stream.overview import Overview
from baytop.stream.store import Segment, Store
from baytop.stream.summary import Summary

_LONGEST_FINE_RANGE = 16 * 60.0
_SEEK_INSTEAD = 150.0
_LONGEST_PAUSE_PLAYED = 5.0
_MOST_REBUILT_AT_ONCE = 20


class Player:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._overview = Overview()
        self._met_damage = False
        self._rebuilt_up_to = -1
        self._take_summaries()
        segments = store.segments
        self._head = Cursor.at(store, self._overview, segments[-1].end) if segments else Cursor(store)
        if self._overview.end >= self._head.state.time:
            self._overview.restore(self._head.state)
        self._view: Cursor | None = None
        """None while following the head."""
        self._position = 0.0
        self._paused = False
        self._speed = 1.0
        self._moved_at = 0.0
        self._close_ups = CloseUps(store)

    @property
    def state(self) -> State:
        return (self._view or self._head).state

    @property
    def newest(self) -> State:
        return self._head.state

    def describe(self, live: bool, title: str = "", problem: str = "") -> Playback:
        segments, head = self._store.segments, self._head.state
        earliest = segments[0].start if segments else 0.0
        start = earliest if self._overview.start is None else min(earliest, self._overview.start)
        if not problem and (self._met_damage or self._head.met_damage):
            problem = "part of the stream is damaged and was left out"
        following = self._view is None
        return Playback(
            live, following, self._paused, self._speed, start, head.time, earliest, title, problem
        )

    def poll(self) -> bool:
        self._take_summaries()
        has_more_detail = self._close_ups.next_turn()
        return self._move_on() or has_more_detail

    def seek(self, time: float) -> None:
        if segments := self._store.segments:
            self._position = min(max(time, segments[0].start), self._head.state.time)
            self._paused = True
            self._move_view(self._position)

    def pause(self) -> None:
        if self._view is None:
            # It gets a cursor of its own only when the head moves on, so that the key is answered at once.
            self._view, self._position = self._head if self._store.segments else None, self._head.state.time
        self._paused = self._view is not None

    def play(self, speed: float = 1.0) -> None:
        self._paused, self._speed, self._moved_at = False, speed, time.monotonic()

    def follow(self) -> None:
        self._view, self._paused, self._speed = None, False, 1.0

    def events(self) -> Sequence[LogEntry]:
        return self._head.state.log.entries

    def findings(self) -> Sequence[Finding]:
        return self._head.state.findings.all

    def wall(self, time: float) -> float:
        summarized = self._overview.wall(time)
        return self._head.state.wall_at(time) if summarized is None else summarized

    def time_of(self, text: str) -> float:
        playback = self.describe(False)
        start, end = playback.start, playback.end
        if is_offset(text):
            return parse_moment(text, start, end)
        wall = parse_moment(text, self.wall(start), self.wall(end))
        # The machine's clock may have been stepped, so try the offsets from several places.
        guesses = (wall - self.wall(time) + time for time in (end, start, (start + end) / 2))
        return min(guesses, key=lambda time: (round(abs(self.wall(time) - wall)), not start <= time <= end))

    def series(self, metric: str, key: str, start: float, end: float, buckets: int) -> list[float | None]:
        histories, fine_from = self._fine_histories(start, end)
        rows = [history.series(metric, key, start, end, buckets) for history in histories]
        if start < min(fine_from, end):
            coarse = self._overview.history.series(metric, key, start, end, buckets)
            if end - start <= _LONGEST_FINE_RANGE:
                needed = round((fine_from - start) / (end - start) * buckets)
                coarse = [value if at < needed else None for at, value in enumerate(coarse)]
            rows.append(coarse)
        return rows[0] if len(rows) == 1 else [peak(values) for values in zip(*rows, strict=True)]

    def _fine_histories(self, start: float, end: float) -> tuple[list[History], float]:
        """Those that have every interval from some time to the end, and that time."""
        state = self.state if end <= self.state.time else self.newest
        histories, fine_from = [state.history], min(end, state.history_start)
        if start < fine_from and end - start <= _LONGEST_FINE_RANGE:
            segments = self._store.segments
            for segment in reversed(segments[: bisect_left(segments, fine_from, key=_start)]):
                if segment.end <= start:
                    return histories, start
                if (history := self._close_ups.of(segment)) is None:
                    break
                histories.append(history)
                fine_from = segment.start
        return histories, fine_from

    def _move_on(self) -> bool:
        if self._view is self._head and self._head.next_time() is not None:
            self._view = Cursor.at(self._store, self._overview, self._position)
        changed = self._head.advance()
        if self._view is None or self._paused:
            return changed and self._view is None
        now = time.monotonic()
        self._position += (now - self._moved_at) * self._speed
        self._moved_at = now
        upcoming = self._view.next_time()
        if upcoming is None:
            self.follow()
            return True
        if upcoming - self._position > self._view.state.host.interval + _LONGEST_PAUSE_PLAYED * self._speed:
            self._position = upcoming
        return self._move_view(self._position)

    def _move_view(self, time: float) -> bool:
        view = self._view
        if view and 0 <= time - view.state.time <= _SEEK_INSTEAD:
            return view.advance(time)
        self._view = Cursor.at(self._store, self._overview, time)
        return True

    def _take_summaries(self) -> None:
        segments = self._store.segments  # taken first, so that the summaries of all but the last have come
        allowance = _MOST_REBUILT_AT_ONCE
        for summary in self._stored_summaries():
            allowance = self._rebuild_summaries(summary.start, allowance)
            self._overview.add(summary)
        if segments:
            self._rebuild_summaries(segments[-1].start, allowance)

    def _stored_summaries(self) -> Iterator[Summary]:
        for chunk in self._store.take_summaries():
            try:
                yield Summary.from_chunk(chunk)
            except Damage:
                self._met_damage = True

    def _rebuild_summaries(self, before: float, allowance: int) -> int:
        """The minute in which a sampler died has no summary, and is the one most worth finding again."""
        segments = self._store.segments
        first = bisect_left(segments, self._overview.end, key=_start)
        for segment in segments[first : bisect_left(segments, before, key=_start)]:
            if allowance and segment.number > self._rebuilt_up_to:
                allowance -= 1
                cursor = Cursor.at(self._store, self._overview, segment.start)
                cursor.advance(segment.end)
                if cursor.state.frames:
                    self._overview.add(Summary.take(cursor.state, segment.start))
            self._rebuilt_up_to = max(self._rebuilt_up_to, segment.number)
        return allowance


def _start(segment: Segment) -> float:
    return segment.start
