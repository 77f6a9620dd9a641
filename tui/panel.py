"""The one widget: rows on the screen, of which only the changed ones are sent again."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from baytop.tui.ink import Ink
from baytop.tui.rows import Row, fit, width_of


class Panel(Widget):
    DEFAULT_CSS = "Panel { position: absolute; display: none; }"
    ALLOW_SELECT = False

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.area: Region | None = None
        self._ink: Ink | None = None
        self._rows: list[Row] = []
        self._strips: list[Strip] = []

    def place(self, area: Region | None) -> None:
        if area != self.area:
            self.area, self._rows, self._strips = area, [], []
            self.display = area is not None
            if area is not None:
                self.styles.offset, self.styles.width, self.styles.height = (
                    (area.x, area.y),
                    area.width,
                    area.height,
                )

    def show(self, rows: list[Row], ink: Ink) -> None:
        """Each row must be exactly as wide as the panel."""
        assert self.area is not None
        width = self.area.width
        if ink is not self._ink or len(rows) != len(self._rows):
            self._ink, self._rows, self._strips = ink, rows, [ink.strip(row, width) for row in rows]
            self.refresh()
            return
        changed = []
        for y, (old, new) in enumerate(zip(self._rows, rows, strict=True)):
            if old != new:
                self._strips[y] = ink.strip(new, width)
                changed.append(Region(0, y, width - _same_at_the_end(old, new), 1))
        self._rows = rows
        if changed:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        """In place of `render_line`, to skip the borders, padding and filters that Textual would apply."""
        strips = self._strips[crop.y : crop.bottom]
        strips += [Strip.blank(crop.right)] * (crop.height - len(strips))
        return [
            it if (0, it.cell_length) == (crop.x, crop.right) else it.crop_extend(crop.x, crop.right, None)
            for it in strips
        ]


def _same_at_the_end(old: Row, new: Row) -> int:
    same = 0
    while same < min(len(old), len(new)) and old[-1 - same] == new[-1 - same]:
        same += 1
    return width_of(new[len(new) - same :])


def framed(
    rows: list[Row], width: int, height: int, title: Row, caption: Row, foot: str, border: str
) -> list[Row]:
    inner = width - 4
    title = fit(title, min(width_of(title), inner - 1))
    free = inner - width_of(title) - 1
    ending: Row = (
        [(" ", border), *caption, (" ", border)] if caption and width_of(caption) + 3 <= free else []
    )
    top = [("╭ ", border), *title, (" " + "─" * (free - width_of(ending)), border), *ending, ("─╮", border)]
    foot = f" {foot} " if foot and len(foot) + 2 <= inner else ""
    bottom = [("╰─" + "─" * (inner - len(foot)), border), (foot, "dim"), ("─╯", border)]
    body = [
        [("│ ", border), *fit(row, inner), (" │", border)] for row in [*rows, *[Row()] * height][: height - 2]
    ]
    return [top, *body, [span for span in bottom if span[0]]]
