"""The line under the headline that says whether a rebuild can be left alone."""

from __future__ import annotations

from baytop.engine.samples.pools import Pools
from baytop.engine.state import State
from baytop.engine.text.bedtime import Bedtime, describe_bedtime, worst_bedtime
from baytop.tui.drawing.memo import Memo
from baytop.tui.drawing.rows import Row, fit

_STYLES = {"yes": "good", "risky": "warning", "no": "critical"}
_GOOD_FOR_S = 5


class BedtimeRow:
    """Judging a pull of each disk is too dear for every frame, so it is done when something has changed."""

    def __init__(self) -> None:
        self._bedtime: Memo[Bedtime | None] = Memo()

    def draw(self, state: State, width: int) -> list[Row]:
        """Return the row, or none while nothing is being rebuilt."""
        scans = [pool.active_scans for pool in state.pools.all]
        changes = (state.findings.change_count, state.facts.revision_of(Pools), state.time // _GOOD_FOR_S)
        margins = [pool.margin for pool in state.pools.all]
        bedtime = self._bedtime.get((state, scans, margins, changes), lambda: worst_bedtime(state))
        if bedtime is None:
            return []
        answer, _, facts = describe_bedtime(state, bedtime, width - 1).partition(":")
        return [fit([(f" {answer}:", f"bold {_STYLES[bedtime.answer]}"), (facts, "text")], width)]
