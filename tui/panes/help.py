"""The keys, and how to read the screen."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby, zip_longest

from baytop.tui.charts import heat_legend
from baytop.tui.keys import key_label
from baytop.tui.rows import Row, fit, heading, wrapped
from baytop.tui.view import Line, View

_LEAST_COLUMN_WIDTH = 50
_GAP = 3
_KEYS_WIDTH = 10
_LEGEND = (
    ("top line", "What matters most"),
    ("latency", "One uncached 4 KiB read a second; p50, p99 and max are of the last 60"),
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

    def draw(self, width: int, height: int) -> list[Row]:
        count = max(1, min(4, (width + _GAP) // (_LEAST_COLUMN_WIDTH + _GAP)))
        each = (width + _GAP) // count - _GAP
        sections = [_section(name, entries, each) for name, entries in self._entries().items()]
        columns: list[list[Row]] = [[] for _ in range(count)]
        for section in sections:
            min(columns, key=len).extend(section)
        rows = [
            [span for row in beside for span in fit(row, each + _GAP)]
            for beside in zip_longest(*columns, fillvalue=Row())
        ]
        return self.scrolled_rows(map(Line, [*rows, heat_legend()]), width, height)

    def _entries(self) -> dict[str, list[tuple[str, str]]]:
        keys, entries = self.scene.keys, {}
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
