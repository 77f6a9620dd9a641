"""Tables that drop their least needed columns as the pane narrows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from baytop.tui.drawing.rows import Row, Span, cell


class Column(NamedTuple):
    head: str
    width: int
    rank: int = 0
    """The highest goes first."""
    right: bool = True


def text_column(head: str, texts: Sequence[str | None], most: int, rank: int = 0) -> Column:
    """Make a column as wide as its texts. It is left out if they are all empty."""
    longest = max(map(len, filter(None, texts)), default=0)
    return Column(head, longest and min(most, max(longest, len(head))), rank, False)


class Columns:
    def __init__(self, columns: Sequence[Column], width: int, reserved: int = 0) -> None:
        self._columns = [column for column in columns if column.width]
        while len(self._columns) > 1 and self._used() + reserved > width:
            self._columns.remove(max(reversed(self._columns), key=lambda column: column.rank))
        self.rest = max(0, width - self._used())

    def _used(self) -> int:
        return sum(column.width + 1 for column in self._columns)

    def heads(self, last: str = "") -> Row:
        return [
            *self.row({column.head: (column.head, "dim") for column in self._columns}),
            (last[: self.rest], "dim"),
        ]

    def row(self, cells: Mapping[str, Span]) -> Row:
        row: Row = []
        for head, width, _, right in self._columns:
            text, style = cells.get(head, ("", "text"))
            text = text.rjust(width) if right and len(text) <= width else cell(text, width)
            if row and row[-1][1] == style:
                row[-1] = (f"{row[-1][0]}{text} ", style)
            else:
                row.append((f"{text} ", style))
        return row
