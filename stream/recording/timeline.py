"""Turns the times that people type into times of a stream, from a glance at each part."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from baytop.engine.samples.base import Frame
from baytop.engine.times import is_offset, parse_moment
from baytop.stream.format.chunks import KEYFRAME, SUMMARY, Damage, StreamError
from baytop.stream.format.encoder import CLOCK_STEP_S
from baytop.stream.format.summary import Summary
from baytop.stream.recording.parts import PartFile, last_frame_of, parts_of


class _Span(NamedTuple):
    start: float
    end: float
    offset: float
    """What the machine's clock was ahead of the stream's."""

    def distance(self, time: float) -> float:
        return max(self.start - time, time - self.end, 0.0)


class Timeline:
    """When some recordings run, on the stream's clock and on the machine's."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._spans: list[_Span] = []
        starts = []
        for path in paths:
            with parts_of(path) as parts:
                heads = [(part, frame) for part in parts if (frame := part.first_frame())]
                if heads and (last := last_frame_of(parts)):
                    starts.append(heads[0][1].time)
                    self._spans += _summarised(heads[0][0], stop_at_frames=True)
                    for (part, first), following in zip(heads, [*(frame for _, frame in heads[1:]), last]):
                        self._spans += _spans_of(part, first, following)
        if not starts:
            raise StreamError(f"{paths[0]} holds no samples that can be read")
        self.first_frame = min(starts)
        self.start = min(span.start for span in self._spans)
        """Before the first frame, if the recording was begun late and has summaries of earlier hours."""
        self.end = max(span.end for span in self._spans)

    def wall(self, time: float) -> float:
        return time + min(self._spans, key=lambda span: span.distance(time)).offset

    def time_of(self, text: str, now: float) -> float:
        """Returns the time that a text means; the later one, if the clock showed it twice. Raises ValueError."""
        if is_offset(text):
            return parse_moment(text, self.start, self.end)
        wall = parse_moment(text, self.wall(self.start), self.wall(self.end), now)
        nearest = min(reversed(self._spans), key=lambda span: span.distance(wall - span.offset))
        time = wall - nearest.offset
        if abs(self.wall(time) - wall) < CLOCK_STEP_S:
            return time
        return min(max(time, nearest.start), nearest.end)  # just beside it, the clock said something else


def _spans_of(part: PartFile, first: Frame, following: Frame) -> list[_Span]:
    """Return the spans of time in a part. Only a part in which the machine's clock was set has to be read."""
    before, after = (frame.wall - frame.time for frame in (first, following))
    if abs(after - before) < CLOCK_STEP_S:
        return [_Span(first.time, following.time, before)]
    spans = [_Span(first.time, first.time, before), *_summarised(part)]
    return [*spans, _Span(spans[-1].end, following.time, after)]


def _summarised(part: PartFile, stop_at_frames: bool = False) -> Iterator[_Span]:
    for chunk in part.chunks_from():
        if chunk.type == KEYFRAME and stop_at_frames:
            return
        if chunk.type == SUMMARY:
            with contextlib.suppress(Damage):
                summary = Summary.from_chunk(chunk)
                yield _Span(summary.start, summary.end, summary.wall - summary.end)
