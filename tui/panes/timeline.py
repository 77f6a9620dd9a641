"""View 8: everything on one clock, with one cursor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from baytop.engine.findings.explanation import shown_from
from baytop.engine.findings.finding import Finding
from baytop.engine.series import metrics
from baytop.engine.series.history import peak
from baytop.engine.series.scales import latency_level
from baytop.engine.state import State
from baytop.engine.text.stalls import describe_stalls
from baytop.engine.times import format_moment
from baytop.engine.units import format_duration, format_ms, format_percent, format_rate
from baytop.tui.context import ViewContext
from baytop.tui.drawing.charts import Values, columns, heat_style, latency_spark, round_top
from baytop.tui.drawing.rows import LEVEL_MARKS, LEVEL_STYLES, Row, Span, cell
from baytop.tui.panes.events import event_row
from baytop.tui.view import Motion, View

LABEL_COLUMNS = 14


class Track(NamedTuple):
    name: str
    metric: str
    show: Callable[[float | None], str]
    style: str = ""
    """Empty for a latency."""
    least_top: float = 1 << 20


TRACKS = (
    Track("disk latency", metrics.LATENCY_MS, format_ms),
    Track("NFS", metrics.NFS_MS, format_ms),
    Track("ping", metrics.PING_MS, format_ms),
    Track("read", metrics.READ_BYTES, format_rate, "read"),
    Track("write", metrics.WRITE_BYTES, format_rate, "write"),
    Track("rebuild", metrics.SCAN_BYTES, format_rate, "good"),
    Track("CPU", metrics.CPU_PERCENT, format_percent, "accent", 100),
)
_ONLY_WITH_DATA = ("NFS", "rebuild")
_SHORT_NAMES = {"disk latency": "disk", "rebuild": "scan"}


def _as_in(state: State, found: Finding) -> Finding | None:
    """Return a finding in the words of that moment, if it held then."""
    return next((each for each in state.findings.active if each.id == found.id), None)


class TimelineView(View):
    id, title, hotkey = "timeline", "Timeline", "8"

    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        self._start, self._step, self._cells = 0.0, 1.0, 1
        self._beyond: float | None = None
        """Where the cursor is when it has gone back past the oldest state, among the summaries."""
        self.finding_number: int | None = None
        """Of the finding or incident that the cursor was last sent to, until it is sent elsewhere."""

    @property
    def cursor(self) -> float:
        return self._beyond or self.scene.feed.playback.playhead

    def release(self) -> None:
        """Let the cursor go with the playhead from now on."""
        self._beyond = self.finding_number = None

    def caption(self) -> Row:
        moment = format_moment(self.scene.feed.wall(self.cursor))
        return [(moment, "bold text"), (f"  span {format_duration(self.scene.span)}", "dim")]

    def go_to(self, time: float, until: Callable[[State], bool] | None = None) -> None:
        feed, self.finding_number = self.scene.feed, None
        feed.start_seek(time, until)
        playback = feed.playback
        self._beyond = beyond if (beyond := max(time, playback.start)) < playback.earliest_seek else None

    def go_to_finding(self, found: Finding) -> None:
        """Go to where a finding is raised.

        A finding begins a little before there is the evidence to raise it.
        """
        self.go_to(shown_from(found, self.scene.feed.findings()), lambda state: bool(_as_in(state, found)))

    def go(self, motion: Motion) -> bool:
        steps = {"left": -1, "right": 1, "page_up": -self._cells // 2, "page_down": self._cells // 2}
        if motion in steps:
            interval = self.scene.state.host.interval
            self.go_to(self.cursor + steps[motion] * max(self._step, interval) + interval / 2)
        return motion in steps

    def scroll(self, step: int) -> None:
        self.go("right" if step > 0 else "left")

    def click(self, x: int, y: int, rows: list[Row]) -> bool:
        if x > LABEL_COLUMNS:
            self.drag(x)
        return False

    def drag(self, x: int) -> None:
        # Not to the very edge, where the picture would move under the pointer.
        column = min(max(x - LABEL_COLUMNS - 1, 1), self._cells - 2)
        self.go_to(self._start + (column + 0.5) * self._step + self.scene.state.elapsed / 2)

    def draw(self, width: int, height: int) -> list[Row]:
        feed, span = self.scene.feed, self.scene.span
        self._cells = cells = max(1, width - LABEL_COLUMNS - 1)
        self._step = step = span / cells
        cursor, playback = self.cursor, feed.playback
        start = (
            self._start if self._start + step <= cursor <= self._start + span - step else cursor - span / 2
        )
        start = max(
            min(start, playback.end - span + step), playback.start - step if not playback.live else -math.inf
        )
        self._start = (
            math.floor(
                (start if not playback.following or not playback.live else playback.end - span + step) / step
                + 1e-6
            )
            * step
        )
        rows = [*self._lanes(height), self._axis()]
        return rows + list(self._near_cursor(height - len(rows)))

    def _lanes(self, height: int) -> list[Row]:
        feed, start, span, cells = self.scene.feed, self._start, self.scene.span, self._cells
        series = {
            track: feed.series(track.metric, metrics.HOST, start, start + span, cells) for track in TRACKS
        }
        shown = {
            track: values
            for track, values in series.items()
            if track.name not in _ONLY_WITH_DATA or peak(values) is not None
        }
        each = max(1, min(7, (height - 4 - max(2, height // 7)) // len(shown)))
        rows = [row for track, values in shown.items() for row in self._track(track, values, each)]
        return [*rows, *self._marks()]

    def _column(self, time: float) -> int:
        return math.floor((time - self._start) / self._step)

    def _with_cursor(self, row: Row) -> Row:
        at, marked = (
            min(self._cells - 1, max(0, self._column(self.cursor - self.scene.state.elapsed / 2))),
            Row(),
        )
        for text, style in row:
            if 0 <= at < len(text):
                under = ("┊", "text") if text[at] == " " else (text[at], "bold text")
                marked += [(text[:at], style), under, (text[at + 1 :], style)]
            else:
                marked.append((text, style))
            at -= len(text)
        return marked

    def _track(self, track: Track, values: Values, height: int) -> Iterator[Row]:
        here = values[min(self._cells - 1, max(0, self._column(self.cursor - self.scene.state.elapsed / 2)))]
        top = round_top(peak(values), track.least_top)
        shares = [
            None if value is None else value / top if track.style else latency_level(value)
            for value in values
        ]
        labels: list[Span] = [(track.name, "bold text"), (track.show(here), track.style or heat_style(here))]
        labels += [(f"max {track.show(peak(values))}", "dim"), *[("", "dim")] * height]
        if height == 1:
            labels[0] = (
                f"{_SHORT_NAMES.get(track.name, track.name)} {track.show(here).replace(' ', '')}",
                "text",
            )
        for line, (text, label) in enumerate(zip(columns(shares, height), labels)):
            style = track.style or f"heat{min(7, int((height - line - 0.5) / height * 8))}"
            body = latency_spark(values) if height == 1 and not track.style else [(text, style)]
            yield [(cell(label[0], LABEL_COLUMNS + 1), label[1]), *self._with_cursor(body)]

    def _marks(self) -> Iterator[Row]:
        feed = self.scene.feed
        incidents = feed.newest.stalls.incidents.all
        names = ("findings", *(["stalls"] if incidents else []), "events", "stress, notes")
        lanes: dict[str, list[Span]] = {name: [(" ", "dim")] * self._cells for name in names}

        def mark(lane: str, start: float, end: float, glyph: str, style: str) -> None:
            for column in range(max(0, self._column(start)), min(self._cells - 1, self._column(end)) + 1):
                lanes[lane][column] = (glyph, style)

        for found in sorted(feed.findings(), key=lambda found: found.severity == "critical"):
            mark(
                "findings",
                found.start or 0.0,
                found.end or feed.playback.end,
                "━",
                LEVEL_STYLES.get(found.severity, "text"),
            )
        for incident in incidents:
            mark("stalls", incident.end, incident.end, "▲", "warning")
        began = None
        for entry in feed.events():
            if entry.source == "stress":
                mark("stress, notes", began or entry.time, entry.time, "━", "write")
                began = entry.time if entry.code == "stress_started" else None
        if began and feed.newest.stress.state == "running":
            mark("stress, notes", began, feed.playback.end, "━", "write")
        for entry in sorted(feed.events(), key=lambda entry: entry.severity != "info"):
            if entry.source == "note":
                mark("stress, notes", entry.time, entry.time, "◆", "accent")
            elif entry.source != "stress":
                glyph = "·" if entry.severity == "info" else LEVEL_MARKS.get(entry.severity, "·")
                mark("events", entry.time, entry.time, glyph, LEVEL_STYLES.get(entry.severity, "text"))
        for name, lane in lanes.items():
            yield [(cell(name, LABEL_COLUMNS + 1), "dim"), *self._with_cursor(lane)]

    def _axis(self) -> Row:
        feed, text = self.scene.feed, ""
        today = feed.wall(feed.playback.end)
        while True:
            label = "└" + format_moment(
                feed.wall(self._start + len(text) * self._step), today, seconds=self._step < 10
            )
            if len(text) + len(label) > self._cells:
                return [(" " * (LABEL_COLUMNS + 1) + text, "dim")]
            text += label.ljust(20)

    def _near_cursor(self, room: int) -> Iterator[Row]:
        feed, cursor = self.scene.feed, self.cursor + self._step
        holding = [
            _as_in(feed.state, each) or each
            for each in feed.findings()
            if (each.start or 0.0) <= cursor and self.cursor <= (each.end or math.inf)
        ][: max(0, room // 2)]
        for found in holding:
            yield [
                (
                    f"{LEVEL_MARKS.get(found.severity, '')} {found.summary}",
                    LEVEL_STYLES.get(found.severity, "text"),
                )
            ]
        stalled = list(self._incident_rows())[: max(0, room - len(holding))]
        yield from stalled
        earlier = [entry for entry in feed.events() if self._start <= entry.time <= cursor]
        for entry in earlier[::-1][: max(0, room - len(holding) - len(stalled))]:
            yield event_row(self.scene, entry)

    def _incident_rows(self) -> Iterator[Row]:
        """Yield the incident under the cursor, with what else happened then."""
        feed, cursor = self.scene.feed, self.cursor
        near = (
            incident
            for incident in feed.newest.stalls.incidents.all
            if incident.start - self._step <= cursor <= incident.time + self._step
        )
        if incident := min(near, key=lambda incident: abs(incident.time - cursor), default=None):
            moment = format_moment(feed.wall(incident.start), feed.state.wall)
            yield [(moment, "dim"), (f" ▲ stall: {describe_stalls(feed.newest, incident)}", "warning")]
            for companion in sorted(incident.companions, key=lambda companion: companion.by_chance):
                yield [(" " * len(moment) + "   meanwhile ", "dim"), (companion.text, "text")]
