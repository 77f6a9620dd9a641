"""The keys that move in time."""

from collections.abc import Callable

from baytop.engine.feed import Feed
from baytop.engine.findings.explanation import shown_from
from baytop.engine.times import format_moment, is_offset
from baytop.engine.units import listed
from baytop.tui.dialogs.form import Dialog, Prompt
from baytop.tui.panes.timeline import TimelineView

_SPEEDS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0)


class PlaybackKeys:
    def __init__(
        self,
        feed: Feed,
        timeline: TimelineView,
        ask: Callable[[Dialog], None],
        say: Callable[[str, bool], None],
    ) -> None:
        self._feed, self._timeline, self._ask, self._say = feed, timeline, ask, say

    def press(self, key: str) -> bool:
        feed, go_to = self._feed, self._timeline.go_to
        interval, playback = feed.state.host.interval, feed.playback
        steps = {"[": -interval, "]": interval, "{": -60.0, "}": 60.0}
        if key in ("space", "<", ">", "end"):
            self._timeline.release()
        if key in steps:
            if steps[key] < 0 or not playback.following:
                go_to(self._timeline.cursor + steps[key] + interval / 2)
        elif key == "space":
            self._pause_or_play()
        elif key in ("<", ">"):
            index = _SPEEDS.index(playback.speed) + (1 if key == ">" else -1)
            feed.play(_SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)] if not playback.following else 1.0)
        elif key in ("n", "N"):
            self._to_finding(1 if key == "n" else -1)
        elif key == "home":
            go_to(playback.start)
        elif key == "end":
            feed.follow()
        elif key == "G":
            examples = "03:10, 2026-03-01T03:10, +90s from the start, or -5m from the end"
            self._ask(Prompt("Go to", "", examples, self._to_typed_time))
        else:
            return False
        return True

    def _to_typed_time(self, text: str) -> None:
        feed, playback = self._feed, self._feed.playback
        time = feed.time_of(text)
        if not is_offset(text):
            # `03:10` is any moment of that minute, and `03:10:30` of that second.
            if not playback.start - (1 if text.count(":") > 1 else 60) < time <= playback.end:
                known = " to ".join(format_moment(feed.wall(it)) for it in (playback.start, playback.end))
                raise ValueError(f"there is nothing from then; this covers {known}")
            time += 0.999
        self._timeline.go_to(time)

    def _pause_or_play(self) -> None:
        feed, playback = self._feed, self._feed.playback
        if playback.paused:
            feed.play(playback.speed)
        elif playback.following and playback.finished:
            feed.seek(playback.start)
            feed.play()
        else:
            feed.pause()

    def _to_finding(self, step: int) -> None:
        feed, cursor = self._feed, self._timeline.cursor
        known = feed.findings()
        moments = sorted(((shown_from(found, known), found) for found in known), key=lambda it: it[0])
        if self._timeline.finding_number is not None:
            index = self._timeline.finding_number + step
        else:
            index = sum(moment <= cursor for moment, _ in moments) - (step < 0)
        if not 0 <= index < len(moments):
            self._say(f"there is no {'later' if step > 0 else 'earlier'} finding", True)
            return
        found = moments[index][1]
        self._timeline.go_to_finding(found)
        self._timeline.finding_number = index
        disks = listed([disk.title for disk_id in found.disks if (disk := feed.state.disks.get(disk_id))], 3)
        self._say(f"finding {index + 1} of {len(moments)}: {found.kind}{disks and f', {disks}'}", True)
