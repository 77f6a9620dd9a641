"""The part of a `Feed` that live, remote and recorded streams share: the playhead and the past."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from baytop.engine.feed import Playback
from baytop.engine.findings.finding import Finding
from baytop.engine.history import History, peak
from baytop.engine.log import LogEntry
from baytop.engine.state import State
from baytop.engine.times import is_offset, parse_moment
from baytop.stream.chunks import Damage
from baytop.stream.close_ups import LONGEST_RANGE, CloseUps
from baytop.stream.cursor import Cursor, HasTime, unhurried
from baytop.stream.overview import Overview
from baytop.stream.seek import Seek, frame_after, frame_time
from baytop.stream.store import Segment, Store
from baytop.stream.summary import Summary

_TURN = 0.01
"""Seconds of work after which the screen gets to answer its keys."""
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
        self._head = Seek(store, self._overview, segments[-1].end).finish() if segments else Cursor(store)
        if self._overview.end >= self._head.state.time:
            self._overview.restore(self._head.state)
        self._view: Cursor | None = None
        """None while following the head."""
        self._seek: Seek | None = None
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
        return Playback(
            live=live,
            following=self._view is None,
            paused=self._paused,
            speed=self._speed,
            start=start,
            end=head.time,
            earliest_seek=earliest,
            playhead=self._playhead,
            busy=bool(self._seek) or self._close_ups.busy,
            title=title,
            problem=problem,
        )

    @property
    def _playhead(self) -> float:
        return min(self._seek.time, self.newest.time) if self._seek and self._paused else self.state.time

    def poll(self) -> bool:
        self._take_summaries()
        has_time = _one_turn()
        return self._move_on(has_time) | (not self._seek and self._close_ups.go_on(has_time))

    def seek(self, time: float) -> None:
        if self._store.segments:
            self._aim(frame_time(self._store, min(time, self.newest.time)))
            self._go_on(unhurried)

    def set_out(self, time: float, until: Callable[[State], bool] | None = None) -> None:
        if not self._store.segments:
            return
        here, goal = self._playhead, frame_time(self._store, min(time, self.newest.time))
        if goal == here and time - here > self.state.host.interval:  # a step forward crosses a gap
            goal = min(frame_after(self._store, here), self.newest.time)
        self._aim(goal).until = until
        self._go_on(_one_turn())

    def pause(self) -> None:
        if self._view is None:
            # It gets a cursor of its own only when the head moves on, so that the key is answered at once.
            self._view, self._position = self._head if self._store.segments else None, self._head.state.time
        self._paused = self._view is not None

    def play(self, speed: float = 1.0) -> None:
        self._paused, self._speed, self._moved_at = False, speed, time.monotonic()

    def follow(self) -> None:
        self._view, self._seek, self._paused, self._speed = None, None, False, 1.0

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
            if end - start <= LONGEST_RANGE:
                needed = round((fine_from - start) / (end - start) * buckets)
                coarse = [value if at < needed else None for at, value in enumerate(coarse)]
            rows.append(coarse)
        return rows[0] if len(rows) == 1 else [peak(values) for values in zip(*rows, strict=True)]

    def _fine_histories(self, start: float, end: float) -> tuple[list[History], float]:
        """Those that have every interval from some time to the end, and that time."""
        state = self.state if end <= self.state.time else self.newest
        histories, fine_from = [state.history], min(end, state.history_start)
        if start < fine_from and end - start <= LONGEST_RANGE:
            segments = self._store.segments
            for segment in reversed(segments[: bisect_left(segments, fine_from, key=_start)]):
                if segment.end <= start:
                    return histories, start
                if (history := self._close_ups.of(segment)) is None:
                    break
                histories.append(history)
                fine_from = segment.start
        return histories, fine_from

    def _aim(self, time: float) -> Seek:
        self.pause()
        if self._view and time == self._view.state.time:
            self._seek = None
        if not (self._seek and self._seek.redirect(time)):
            self._seek = Seek(self._store, self._overview, time, self._view)
        self._position = time
        return self._seek

    def _go_on(self, has_time: HasTime) -> bool:
        """True when a seek has just arrived."""
        seek = self._seek
        if seek is None or not seek.go_on(has_time):
            return False
        self._view, self._seek, self._position = seek.cursor, None, seek.time
        return True

    def _move_on(self, has_time: HasTime) -> bool:
        if self._view is self._head and self._head.next_time() is not None:
            self._view = self._head.copy()
        was_seeking, arrived = bool(self._seek), self._go_on(has_time)
        changed = self._view is not self._head and self._head.advance()
        if self._view is None:
            return changed
        return arrived if self._paused or was_seeking else self._play_on(self._view, has_time)

    def _play_on(self, view: Cursor, has_time: HasTime) -> bool:
        now, shown = time.monotonic(), view.state.time
        self._position += (now - self._moved_at) * self._speed
        self._moved_at = now
        upcoming = view.next_time()
        if upcoming is None:
            self.follow()
            return True
        if upcoming - self._position > view.state.host.interval + _LONGEST_PAUSE_PLAYED * self._speed:
            self._position = upcoming
        self._seek = Seek(self._store, self._overview, self._position, view)
        return self._go_on(has_time) and self.state.time != shown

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
                cursor = Seek(self._store, self._overview, segment.start).finish()
                cursor.advance(segment.end)
                if cursor.state.frames:
                    self._overview.add(Summary.take(cursor.state, segment.start))
            self._rebuilt_up_to = max(self._rebuilt_up_to, segment.number)
        return allowance


def _one_turn() -> HasTime:
    deadline = time.monotonic() + _TURN
    return lambda: time.monotonic() < deadline


def _start(segment: Segment) -> float:
    return segment.start
