"""View 9: each finding, with its evidence and the next thing to try."""

from collections.abc import Iterator

from baytop.engine.findings.catalog import kind_named
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.muting import describe_mute
from baytop.engine.findings.tracker import Findings
from baytop.engine.times import format_moment
from baytop.engine.units import format_duration
from baytop.tui.drawing.rows import LEVEL_STYLES, Row, command_rows, heading, labelled, severity_look, wrapped
from baytop.tui.view import Line, Motion, View

_SCROLL = 3
_ACTION_HINTS = {
    "events": ("show_events", "shows the events"),
    "latency": ("show_latency", "shows the disks"),
    "ping": ("choose_pings", "pings"),
    "stress": ("start_stress", "starts one"),
}


def _standing(found: Finding) -> str:
    if found.end is not None:
        return "over: "
    return "muted: " if found.muted else "unknown now: " if found.status == "unknown" else ""


def findings_by_key(findings: Findings) -> dict[str, Finding]:
    """Return those that hold, and then those that are over, by the keys of their lines."""
    over = (found for found in reversed(findings.all) if found.end is not None)
    return {f"{found.id} {found.start}": found for found in (*findings.active, *over)}


def evidence_rows(found: Finding, width: int) -> Iterator[Row]:
    for number, line in enumerate(found.evidence):
        yield from labelled("" if number else "evidence", line, width)


class FindingsView(View):
    id, title, hotkey = "findings", "Findings", "9"
    _scrolled = _beyond_sight = 0
    _today = 0.0

    def go(self, motion: Motion) -> bool:
        """Move the selection. Where the evidence does not fit, the page keys are for it."""
        if self._beyond_sight and motion in ("page_up", "page_down"):
            self._scrolled = max(0, self._scrolled + (_SCROLL if motion == "page_down" else -_SCROLL))
            return True
        if moved := super().go(motion):
            self._scrolled = 0
        return moved

    def caption(self) -> Row:
        findings = self.scene.state.findings
        muted = f" ({len(findings.muted)} muted)" if findings.muted else ""
        return [
            (f"{len(findings.active)} now{muted}, {len(findings.all) - len(findings.active)} over", "dim")
        ]

    def draw(self, width: int, height: int) -> list[Row]:
        feed, by_key = self.scene.feed, self._listed()
        self._today = feed.wall(feed.playback.playhead)
        if not by_key:
            self.scrolled_rows([], width, height)
            words = (
                "Nothing has been found. Each disk is compared with its peers and its own past all the time."
            )
            return wrapped(words, "good", width)
        lines = [
            Line(self._row(found), key, next(iter(found.disks), ""), finding=found)
            for key, found in by_key.items()
        ]
        rows = self.scrolled_rows(lines, width, min(len(lines), max(2, height // 4)))
        current = self.current
        details, room = list(self._details(by_key[current.key], width)) if current else [], height - len(rows)
        self._beyond_sight = max(0, len(details) - room)
        self._scrolled = min(self._scrolled, self._beyond_sight)
        if below := self._beyond_sight - self._scrolled:
            self.hidden_lines = f"{self.hidden_lines} PgDn ↓{below}".strip()
        return rows + details[self._scrolled :]

    def _listed(self) -> dict[str, Finding]:
        return findings_by_key(self.scene.state.findings)

    def _row(self, found: Finding) -> Row:
        mark, style = severity_look(found.severity)
        style = "dim" if found.end is not None or found.muted else style
        start = format_moment(self.scene.feed.wall(found.start or 0.0), self._today)
        return [(f"{mark} ", style), (f"{start} ", "dim"), (_standing(found) + found.summary, style)]

    def _details(self, found: Finding, width: int) -> Iterator[Row]:
        state, start = self.scene.state, found.start or 0.0
        length = format_duration((found.end or self.scene.feed.playback.playhead) - start)
        is_past = kind_named(found.kind).age == "ago"
        when = f"from {format_moment(self.scene.feed.wall(start), self._today)}, " + (
            f"lasted {length}" if found.end else f"{length} ago" if is_past else f"for {length} so far"
        )
        disks = [disk.title for disk in state.disks.all_of(found.disks)]
        yield heading(found.kind, width)
        yield from wrapped(found.summary, f"bold {LEVEL_STYLES.get(found.severity, 'text')}", width)
        yield from labelled("when", when, width)
        if found.muted:
            yield from labelled("muted", describe_mute(state, found), width)
        yield from labelled("disks", ", ".join(disks), width)[:2] if disks else ()
        advice = found.dated_advice
        if found.action in _ACTION_HINTS:
            action_id, words = _ACTION_HINTS[found.action]
            advice += f" ({self.scene.keys.label(action_id)} {words})"
        yield from labelled("try next", advice, width, "accent")
        yield from command_rows(found.command, "bold text", width, "command   ")
        yield from evidence_rows(found, width)
