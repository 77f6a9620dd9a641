"""Lets the calm rows of a long table rest for a few seconds, which spares the eye, the CPU and the line."""

from __future__ import annotations

import math
from collections.abc import Callable

from baytop.engine.model.disk import DiskState
from baytop.tui.charts import heat_step
from baytop.tui.context import ViewContext
from baytop.tui.memo import Memo
from baytop.tui.rows import Row

_NEVER_RESTING_ROWS = 24
_ROWS_PER_S = 12
_LONGEST_REST_S = 6
_SPIKE_HEAT_STEPS = 2


class CalmRows:
    """A row never rests while its disk is selected, is in trouble, or has just been much slower."""

    def __init__(self, scene: ViewContext) -> None:
        self._scene = scene
        self._rounds = Memo[dict[str, tuple[int, Row]]]()
        self._kept: dict[str, tuple[int, Row]] | None = None

    def start_frame(self, rows_in_sight: int, inputs: object) -> None:
        """All rows are drawn anew when `inputs` change."""
        scene, state = self._scene, self._scene.state
        if rows_in_sight <= _NEVER_RESTING_ROWS or not scene.feed.playback.following:
            self._kept = None
            return
        rest_s = min(_LONGEST_REST_S, math.ceil(rows_in_sight / _ROWS_PER_S))
        turn = state.time if state.frames < 4 or scene.feed.playback.finished else state.time // rest_s
        self._kept = self._rounds.get((inputs, turn), dict)

    def row(self, disk: DiskState, draw: Callable[[], Row]) -> Row:
        if self._kept is None:
            return draw()
        if disk.health != "ok" or disk.id == self._scene.disk or disk.probe_error:
            self._kept.pop(disk.id, None)
            return draw()
        heat, kept = heat_step(disk.latency_now_ms or 0.0), self._kept.get(disk.id)
        if kept is None or heat >= kept[0] + _SPIKE_HEAT_STEPS:
            kept = self._kept[disk.id] = (heat, draw())
        return kept[1]
