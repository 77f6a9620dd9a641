"""Decides when the first screen is laid out anew: seldom, and never while someone is using it."""

from __future__ import annotations

from collections.abc import Sequence

from textual.geometry import Region

from baytop.engine.state import State
from baytop.tui.frame.layout import BORDER_COLUMNS, Claim, Need, arrange, column_areas
from baytop.tui.view import View

_MEASURE_EVERY_S = 10.0
_SHRINK_AFTER_S = 30.0
_STARTING_FRAMES = 8
_JUMP_S = 15.0


class SteadyLayout:
    def __init__(self) -> None:
        self._places: dict[str, Region] = {}
        self._claims: list[Claim] = []
        self._peaks: dict[str, tuple[float, tuple[Need, ...]]] = {}
        self._frame: object = None
        self._news: object = None
        self._measured_at = 0.0
        self._seen: tuple[State, float] | None = None

    def forget(self) -> None:
        """Let the next layout fit its moment exactly, since the whole screen is changing anyway."""
        self._frame = None

    def places(self, area: Region, panes: Sequence[View], state: State, held: bool) -> dict[str, Region]:
        frame = (area, [pane.id for pane in panes])
        news = (state.findings.change_count, state.disks.revision, len(state.pools.all))
        seen, self._seen = self._seen, (state, state.time)
        has_jumped = seen and seen[0] is not state and abs(state.time - seen[1]) > _JUMP_S
        if afresh := bool(frame != self._frame or has_jumped or state.frames <= _STARTING_FRAMES):
            self._peaks.clear()
        elif held or (news == self._news and abs(state.time - self._measured_at) < _MEASURE_EVERY_S):
            return self._places
        self._frame, self._news, self._measured_at = frame, news, state.time
        widths = [column.width - BORDER_COLUMNS for column in column_areas(area)]
        claims = [Claim(pane.id, pane.weight, self._needs(pane, widths, state.time)) for pane in panes]
        if afresh or claims != self._claims:
            self._claims, self._places = claims, arrange(area, claims, {} if afresh else self._places)
        return self._places

    def _needs(self, pane: View, widths: list[int], now: float) -> tuple[Need, ...]:
        """Return a pane's steadied needs.

        A need counts at once when it grows, and only after a while when it shrinks.
        """
        needs = tuple(pane.need(width) for width in widths)
        since, peaks = self._peaks.get(pane.id, (now, needs))
        larger = tuple(Need(*map(max, need, peak)) for need, peak in zip(needs, peaks))
        if larger == needs or abs(now - since) >= _SHRINK_AFTER_S:
            since, larger = now, needs
        self._peaks[pane.id] = (since, larger)
        return larger
