"""The keys that move in time."""

from collections.abc import Callable

from baytop.engine.feed import Feed
from baytop.engine.findings.tracker import shown_from
from baytop.tui.dialogs.form import Dialog, Prompt
from baytop.tui.panes.timeline import TimelineView

_SPEEDS = (0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0)


class Travel:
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
            self._ask(Prompt("Go to", "", examples, lambda text: go_to(feed.time_of(text))))
        else:
            return False
        return True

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
        moment, found = moments[index]
        # A finding begins a little before there is the evidence to raise it.
        self._timeline.go_to(
            moment,
            lambda state: any(
                (it.kind, it.subject) == (found.kind, found.subject) for it in state.findings.active
            ),
        )
        self._timeline.finding_number = index
        self._say(f"finding {index + 1} of {len(moments)}: {found.summary}", True)
