"""A summary for each minute of a recording: the recorder's own, or else one made from the frames."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.state import State
from baytop.stream.digest.minutes import summary_of
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.chunks import TOTALS
from baytop.stream.format.summary import Summary
from baytop.stream.recording.excerpt import WARM_UP_S, TimeRange
from baytop.stream.recording.reader import Recording

_WARM_UP_SEGMENTS = 3


def is_long(recording: Recording, stretch: TimeRange) -> bool:
    """Say whether the recorder's findings are to be taken. A few minutes are always judged anew."""
    segments = recording.segments
    return min(stretch.end, segments[-1].end) - max(stretch.start, segments[0].start) > WARM_UP_S


def summaries_of(
    recording: Recording, since: float = float("-inf"), judged_today: bool = True
) -> Iterator[Summary]:
    """A minute without totals is of baytop 1.0, whose findings are not today's, or was cut short."""
    state, segments = None, recording.segments
    for place, segment in enumerate(segments):
        if segment.end < since:
            continue
        if (TOTALS in segment.endings or not judged_today) and (summary := summary_of(segment)):
            state = None
            yield summary
            continue
        if state is None:
            state = State(history_seconds=120)
            for earlier in segments[max(0, place - _WARM_UP_SEGMENTS) : place]:
                for frame in recording.frames_in(earlier):
                    apply_guarded(state, frame)
            Summary.take(state, state.time)
        for frame in recording.frames_in(segment):
            apply_guarded(state, frame)
        if state.frames:
            yield Summary.take(state, segment.start)
