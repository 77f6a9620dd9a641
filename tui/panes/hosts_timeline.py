"""The timeline of several hosts: some lanes for each, under one cursor."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from baytop.engine.feed import Hosts
from baytop.engine.findings.finding import Finding
from baytop.engine.fleet.fleet import HostFinding
from baytop.engine.fleet.member import FleetHost
from baytop.engine.series import metrics
from baytop.engine.series.history import peak
from baytop.engine.times import format_clock
from baytop.tui.context import ViewContext
from baytop.tui.drawing.charts import Values
from baytop.tui.drawing.rows import LEVEL_MARKS, LEVEL_STYLES, Row, Span, cell
from baytop.tui.panes.timeline import LABEL_COLUMNS, TRACKS, TimelineView, Track
from baytop.tui.view import Motion

_TALLEST_LANE = 3
_FIRST_SIGNS_S = 10.0
"""How far into a finding the cursor goes, since it is raised a while after it begins."""


class HostsTimelineView(TimelineView):
    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        self._first_host = 0

    @property
    def _hosts(self) -> Hosts:
        assert self.scene.feed.hosts
        return self.scene.feed.hosts

    def go(self, motion: Motion) -> bool:
        if motion in ("up", "down"):
            self._first_host = max(0, self._first_host + (1 if motion == "down" else -1))
            return True
        return super().go(motion)

    def go_to_finding(self, found: Finding) -> None:
        start = found.start or 0.0
        self.go_to(start + min(_FIRST_SIGNS_S, ((found.end or math.inf) - start) / 2))

    def go_to_host_finding(self, each: HostFinding) -> None:
        self.scene.select_host(each.hosts[0])
        start, end = each.finding.start or 0.0, each.finding.end or math.inf
        self.go_to(start + min(_FIRST_SIGNS_S, (end - start) / 2) - self._hosts.shift)

    def _lanes(self, height: int) -> list[Row]:
        hosts = self._hosts
        findings = hosts.all_findings()
        # An order that the cursor does not change: first the hosts with the latest trouble.
        latest = {target: number for number, each in enumerate(findings) for target in each.hosts}
        members = sorted(hosts.overview.members, key=lambda member: -latest.get(member.target, -1))
        room = max(2, height - 1 - max(2, height // 7))
        count = min(len(members), room // 2)
        self._first_host = first = min(self._first_host, len(members) - count)
        below = len(members) - first - count
        self.hidden_lines = " ".join(
            f"{arrow}{hidden}" for arrow, hidden in (("↑", first), ("↓", below)) if hidden
        )
        members = members[first : first + count]
        series = {member: list(self._series_of(member, room // count - 1)) for member in members}
        each = max(1, min(_TALLEST_LANE, (room - count) // max(1, sum(map(len, series.values())))))
        rows = []
        for member in members:
            rows.append(self._host_lane(member, findings))
            rows += [row for track, values in series[member] for row in self._track(track, values, each)]
        return rows

    def _series_of(self, member: FleetHost, most: int) -> Iterator[tuple[Track, Values]]:
        """Yield the first tracks that have anything to show."""
        start = self._start + self._hosts.shift
        for track in TRACKS:
            if not most:
                return
            values = self._hosts.series_of(
                member.target, track.metric, metrics.HOST, start, start + self.scene.span, self._cells
            )
            if peak(values):
                most -= 1
                yield track, values

    def _host_lane(self, member: FleetHost, findings: Sequence[HostFinding]) -> Row:
        """Return a host's name, with its findings as bars and its events as marks."""
        hosts, lane = self._hosts, list[Span]([("─", "border")] * self._cells)

        def mark(start: float, end: float, glyph: str, style: str) -> None:
            first, last = (self._column(time - hosts.shift) for time in (start, end))
            for column in range(max(0, first), min(self._cells - 1, last) + 1):
                lane[column] = (glyph, style)

        own = (each.finding for each in findings if member.target in each.hosts)
        for found in sorted(own, key=lambda found: found.severity == "critical"):
            end = found.end or self.scene.feed.playback.end + hosts.shift
            mark(found.start or 0.0, end, "━", LEVEL_STYLES.get(found.severity, "text"))
        in_sight = (
            entry
            for entry in hosts.events_of(member.target)
            if entry.time + member.shift >= self._start + hosts.shift
        )
        for entry in sorted(in_sight, key=lambda entry: entry.severity != "info"):
            glyph = (
                "◆"
                if entry.source == "note"
                else "·"
                if entry.severity == "info"
                else LEVEL_MARKS.get(entry.severity, "·")
            )
            mark(
                entry.time + member.shift,
                entry.time + member.shift,
                glyph,
                LEVEL_STYLES.get(entry.severity, "text"),
            )
        return [(cell(member.name, LABEL_COLUMNS + 1), "bold accent"), *self._with_cursor(lane)]

    def _near_cursor(self, room: int) -> Iterator[Row]:
        hosts, overview = self._hosts, self._hosts.overview
        holding = overview.active[: max(0, (room + 1) // 2)]
        for each in holding:
            severity = each.finding.severity
            yield [
                (
                    f"{LEVEL_MARKS.get(severity, '')} {overview.describe(each)}",
                    LEVEL_STYLES.get(severity, "text"),
                )
            ]
        start, cursor = self._start + hosts.shift, self.cursor + self._step + hosts.shift
        events = [
            (entry.time + member.shift, member.name, entry)
            for member in overview.members
            for entry in hosts.events_of(member.target)
            if start <= entry.time + member.shift <= cursor
        ]
        for time, name, entry in sorted(events, key=lambda event: -event[0])[: max(0, room - len(holding))]:
            style = "text" if entry.severity == "info" else LEVEL_STYLES.get(entry.severity, "text")
            yield [
                (f"{format_clock(time)} ", "dim"),
                (f"{name} ", "accent"),
                (f"{entry.source} ", "dim"),
                (entry.message, style),
            ]
