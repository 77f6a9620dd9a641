"""The one widget: rows on the screen, of which only what has changed is sent again."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from baytop.tui.ink import Ink
from baytop.tui.rows import Row, width_of

Piece = tuple[int, int, Row]
"""A screen column and line, and what now stands there."""


class Panel(Widget):
    DEFAULT_CSS = "Panel { position: absolute; display: none; }"
    ALLOW_SELECT = False

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.area: Region | None = None
        self._ink: Ink | None = None
        self._rows: list[Row] = []

    def place(self, area: Region | None) -> bool:
        """True if it has moved."""
        if area == self.area:
            return False
        self.area, self._rows = area, []
        self.display = area is not None
        if area is not None:
            self.styles.offset, self.styles.width, self.styles.height = (
                (area.x, area.y),
                area.width,
                area.height,
            )
        return True

    def show(self, rows: list[Row], ink: Ink, by_textual: bool) -> list[Piece]:
        """Each row is exactly as wide as the panel. Returns the changes that are left to the caller to send.

        Textual's own partial updates resend each line from its left edge, at twice the CPU and the bytes.
        """
        assert self.area is not None
        before, self._rows = self._rows, rows
        if ink is not self._ink or len(rows) != len(before) or (by_textual and rows != before):
            self._ink = ink
            self.refresh()
            return []
        x, y = self.area.offset
        changed = (
            (line, old, new) for line, (old, new) in enumerate(zip(before, rows, strict=True)) if old != new
        )
        return [_difference(x, y + line, old, new) for line, old, new in changed]

    def render_lines(self, crop: Region) -> list[Strip]:
        """In place of `render_line`, to skip the borders, padding and filters that Textual would apply."""
        ink, width = self._ink, self.area.width if self.area else 0
        strips = [ink.strip(row, width) for row in self._rows[crop.y : crop.bottom]] if ink else []
        strips += [Strip.blank(crop.right)] * (crop.height - len(strips))
        return [strip.crop_extend(crop.x, crop.right, None) for strip in strips]


def _difference(x: int, y: int, old: Row, new: Row) -> Piece:
    shorter, first, last = min(len(old), len(new)), 0, 0
    while first < shorter and old[first] == new[first]:
        first += 1
    while last < shorter - first and old[-1 - last] == new[-1 - last]:
        last += 1
    return x + width_of(new[:first]), y, new[first : len(new) - last]
