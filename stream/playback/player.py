"""The part of a `Feed` that live, remote and recorded streams share: seeking and playing one host."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from baytop.engine.feed import Playback
from baytop.engine.findings.finding import Finding
from baytop.engine.model.event_log import LogEntry
from baytop.engine.state import State
from baytop.engine.times import is_offset, parse_moment
from baytop.stream.playback.cursor import Cursor, TimeBudget, no_limit
from baytop.stream.playback.playhead import Playhead
from baytop.stream.playback.seek import Seek, frame_after, frame_time
from baytop.stream.playback.series_query import SeriesQuery
from baytop.stream.recording.ring_buffer import Store

_TURN_S = 0.01
"""Seconds of work after which the screen gets to answer its keys."""
_LONGEST_PAUSE_PLAYED_S = 5.0
_NEARLY_LIVE_INTERVALS = 3


class Player(Playhead):
    hosts = None
    longest_catch_up_s = float("inf")
    """How long one poll may work on frames that have piled up."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._series = SeriesQuery(store)
        self._summaries = self._series.summaries
        segments = store.segments
        self._head = Seek(store, self._summaries, segments[-1].end).finish() if segments else Cursor(store)
        if self._summaries.end >= self._head.state.time:
            self._summaries.restore(self._head.state)
        self._view: Cursor | None = None
        """None while following the head."""
        self._seek: Seek | None = None
        self.seconds_behind = 0.0
        """Of the frames that have arrived, how much the last poll had to leave."""

    @property
    def state(self) -> State:
        return (self._view or self._head).state

    @property
    def newest(self) -> State:
        return self._head.state

    @property
    def is_growing(self) -> bool:
        return True

    @property
    def span(self) -> tuple[float, float] | None:
        """Its start, and the earliest time that has state; None before the first frame."""
        if not (segments := self._store.segments):
            return None
        earliest, summarised = segments[0].start, self._summaries.start
        return earliest if summarised is None else min(earliest, summarised), earliest

    @property
    def is_seeking(self) -> bool:
        return self._seek is not None

    @property
    def is_busy(self) -> bool:
        return self.is_seeking or self.seconds_behind > 0 or self._series.segment_cache.busy

    @property
    def playback(self) -> Playback:
        return self.describe(False)

    def close(self) -> list[str]:
        return []

    def describe(self, live: bool, title: str = "", problem: str | None = None) -> Playback:
        head, (start, earliest) = self._head.state, self.span or (0.0, 0.0)
        if not problem and (self._series.met_damage or self._head.met_damage):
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
            busy=self.is_busy,
            finished=not self.is_growing,
            title=title,
            problem=problem or "",
        )

    @property
    def _playhead(self) -> float:
        return min(self._seek.time, self.newest.time) if self._seek and self._paused else self.state.time

    def poll(self) -> bool:
        self._series.take_summaries()
        has_time = one_turn()
        return self._advance(has_time) | (not self._seek and self._series.segment_cache.step(has_time))

    def seek(self, time: float) -> None:
        if self._store.segments:
            self._aim(frame_time(self._store, min(time, self.newest.time)))
            self._step_seek(no_limit)

    def start_seek(self, time: float, until: Callable[[State], bool] | None = None) -> None:
        if not self._store.segments:
            return
        here, goal = self._playhead, frame_time(self._store, min(time, self.newest.time))
        if goal == here and time - here > self.state.host.interval:  # a step forward crosses a gap
            goal = min(frame_after(self._store, here), self.newest.time)
        self._aim(goal).until = until
        self._step_seek(one_turn())

    def aim(self, time: float) -> None:
        """Pause, and leave it to later polls to reach a time."""
        if self._store.segments:
            goal = frame_time(self._store, min(time, self.newest.time))
            if not (self._paused and goal == self._playhead):
                self._aim(goal)

    def frame_after(self, time: float) -> float:
        return frame_after(self._store, time)

    def seek_from(self, cursor: Cursor | None, time: float) -> Seek:
        """Plan a seek for a cursor of the caller's own, which leaves the playhead where it is."""
        return Seek(self._store, self._summaries, time, cursor)

    def pause(self) -> None:
        if self._view is None:
            # It gets a cursor of its own only when the head moves on, so that the key is answered at once.
            self._view, self._position = self._head if self._store.segments else None, self._head.state.time
        self._paused = self._view is not None

    def follow(self) -> None:
        super().follow()
        self._view = self._seek = None

    def events(self) -> Sequence[LogEntry]:
        return self._head.state.log.entries

    def findings(self) -> Sequence[Finding]:
        return self._head.state.findings.all

    def wall(self, time: float) -> float:
        summarized = self._summaries.wall(time)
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
        state = self.state if end <= self.state.time else self.newest
        return self._series.series(state, metric, key, start, end, buckets)

    def _aim(self, time: float) -> Seek:
        self.pause()
        if self._view and time == self._view.state.time:
            self._seek = None
        if not (self._seek and self._seek.redirect(time)):
            self._seek = Seek(self._store, self._summaries, time, self._view)
        self._position = time
        return self._seek

    def _step_seek(self, has_time: TimeBudget) -> bool:
        """Works on the pending seek, if any. True when it has just arrived."""
        seek = self._seek
        if seek is None or not seek.step(has_time):
            return False
        self._view, self._seek, self._position = seek.cursor, None, seek.time
        return True

    def _advance(self, has_time: TimeBudget) -> bool:
        if self._view is self._head and self._head.next_time() is not None:
            self._view = self._head.copy()
        was_seeking, arrived = bool(self._seek), self._step_seek(has_time)
        changed = self._view is not self._head and self._catch_up()
        if self._view is None:
            return changed
        return arrived if self._paused or was_seeking else self._advance_view(self._view, has_time)

    def _catch_up(self) -> bool:
        deadline = time.monotonic() + self.longest_catch_up_s
        changed = self._head.advance(has_time=lambda: time.monotonic() < deadline)
        is_cut_short = time.monotonic() >= deadline and self._head.next_time() is not None
        self.seconds_behind = self._store.segments[-1].end - self.newest.time if is_cut_short else 0.0
        return changed

    def _advance_view(self, view: Cursor, has_time: TimeBudget) -> bool:
        position, shown, upcoming = self._play_on(), view.state.time, view.next_time()
        if upcoming is None or self._is_nearly_live(shown):
            self.follow()
            return True
        if upcoming - position > view.state.host.interval + _LONGEST_PAUSE_PLAYED_S * self._speed:
            self._position = position = upcoming
        self._seek = Seek(self._store, self._summaries, position, view)
        return self._step_seek(has_time) and self.state.time != shown

    def _is_nearly_live(self, shown: float) -> bool:
        """Say whether to jump to the head, so that a short pause does not leave the screen behind for good."""
        return (
            self.is_growing and self.newest.time - shown <= _NEARLY_LIVE_INTERVALS * self.newest.host.interval
        )


def one_turn() -> TimeBudget:
    deadline = time.monotonic() + _TURN_S
    return lambda: time.monotonic() < deadline
