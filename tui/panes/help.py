"""The keys, and how to read the screen."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby, zip_longest

from baytop.tui.context import ViewContext
from baytop.tui.controls.keys import key_label
from baytop.tui.drawing.charts import heat_legend
from baytop.tui.drawing.memo import Memo
from baytop.tui.drawing.rows import Row, fit, heading, wrapped
from baytop.tui.view import Line, View

_LEAST_COLUMN_WIDTH = 36
_GAP = 3
_KEYS_WIDTH = 10
_FIRST_SECTIONS = ("Act", "Views", "Copy", "baytop")
_LEGEND = (
    ("top line", "What matters most"),
    ("latency", "One uncached 4 KiB read a second; p50, p99 and max are of the last 60"),
    ("mouse", "Click a row, a title or a hint; double-click opens, right-click goes back"),
    ("--", "Not known, which is never shown as 0"),
    ("■ ▲ ✖ □ ◉", "Ok, slow, hung or failed, gone, LED lit"),
    ("resting", "Idle, so not probed: it may spin down"),
)


def _section(name: str, entries: Iterable[tuple[str, str]], width: int) -> list[Row]:
    rows = [heading(name, width)]
    for keys, words in entries:
        rows += wrapped(words, "text", width, (f"{keys} ".ljust(_KEYS_WIDTH), "accent"))
    return [*rows, []]


class HelpView(View):
    id, title = "help", "Help"
    opens_on_top = True

    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        self._rows = Memo[list[Row]]()

    def draw(self, width: int, height: int) -> list[Row]:
        rows = self._rows.get((width, height), lambda: self._in_fewest_columns(width, height))
        return self.scrolled_rows(map(Line, [*rows, heat_legend()]), width, height)

    def _in_fewest_columns(self, width: int, height: int) -> list[Row]:
        for count in range(1, max(1, (width + _GAP) // (_LEAST_COLUMN_WIDTH + _GAP)) + 1):
            rows = self._in_columns(width, count)
            if len(rows) < height:
                break
        return rows

    def _in_columns(self, width: int, count: int) -> list[Row]:
        each = (width + _GAP) // count - _GAP
        sections = [_section(name, entries, each) for name, entries in self._entries().items()]
        columns: list[list[Row]] = [[] for _ in range(count)]
        for section in sections:
            min(columns, key=len).extend(section)
        return [
            [span for row in beside for span in fit(row, each + _GAP)]
            for beside in zip_longest(*columns, fillvalue=Row())
        ]

    def _entries(self) -> dict[str, list[tuple[str, str]]]:
        keys = self.scene.keys
        entries: dict[str, list[tuple[str, str]]] = {name: [] for name in _FIRST_SECTIONS}
        for name, bindings in groupby(keys, lambda binding: binding.section):
            entries[name] = [
                (
                    " ".join(map(key_label, binding.keys)),
                    f"In {keys.label(f'show_{binding.view}')}: {binding.title}"
                    if binding.view
                    else binding.title,
                )
                for binding in bindings
            ]
        return entries | {"Read": list(_LEGEND)}
