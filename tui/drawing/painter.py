"""Turns rows into Textual's strips, or straight into terminal codes, in one palette."""

from __future__ import annotations

from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from baytop.engine.units import printable
from baytop.themes.glyphs import to_ascii
from baytop.themes.palette import Palette
from baytop.tui.drawing.charts import HEAT_STEPS
from baytop.tui.drawing.rows import Row

_COLOUR_SYSTEMS = {"truecolor": ColorSystem.TRUECOLOR, "256": ColorSystem.EIGHT_BIT}


class Painter:
    def __init__(self, palette: Palette, ascii_only: bool, colours: str | None) -> None:
        self.palette = palette
        self._ascii_only = ascii_only
        self._system = _COLOUR_SYSTEMS.get(colours or "", ColorSystem.STANDARD)
        self._styles: dict[str, Style] = {}
        self._changes: dict[tuple[str, str], tuple[str, bool]] = {}

    def strip(self, row: Row) -> Strip:
        return Strip([Segment(text, self._style(name)) for text, name in self._spelled(row)]).simplify()

    def text(self, row: Row, on_any_ground: bool = False) -> Text:
        """Return a row for one of Textual's widgets."""
        text = Text()
        for words, name in row:
            style = self._style(name)
            text.append(
                printable(words), Style(color=style.color, bold=style.bold) if on_any_ground else style
            )
        return text

    def codes(self, pieces: list[tuple[int, int, Row]]) -> str:
        """Return the codes that put each piece at its column and line, with no needless change of colour."""
        output, current = [], ""
        for x, y, row in pieces:
            output.append(f"\x1b[{y + 1};{x + 1}H")
            for text, name in self._spelled(row):
                if name != current:
                    change, shows_on_spaces = self._changes.get((current, name)) or self._change(
                        current, name
                    )
                    if shows_on_spaces or not text.isspace():
                        output.append(change)
                        current = name
                output.append(text)
        return "".join(output) + "\x1b[0m"

    def _spelled(self, row: Row) -> Row:
        return [(to_ascii(printable(text)), name) for text, name in row] if self._ascii_only else row

    def _change(self, old_name: str, new_name: str) -> tuple[str, bool]:
        old, new = self._style(old_name) if old_name else None, self._style(new_name)
        same_ground = old is not None and old.bgcolor == new.bgcolor and not (old.reverse or new.reverse)
        if old == new:
            change = ""
        elif old and same_ground and old.bold == new.bold:
            change = self._sequence(Style(color=new.color))
        else:
            change = "\x1b[0m" + self._sequence(new)
        self._changes[old_name, new_name] = (change, not same_ground)
        return change, not same_ground

    def _sequence(self, style: Style) -> str:
        return style.render(" ", color_system=self._system).partition(" ")[0]

    def _style(self, name: str) -> Style:
        if style := self._styles.get(name):
            return style
        palette, (*modifiers, role) = self.palette, name.split()
        if role.startswith("heat"):
            colour = palette.heat[int(role[4:]) * len(palette.heat) // HEAT_STEPS]
        else:
            colour = getattr(palette, role)
        selected = "selected" in modifiers
        shaded = selected and palette.selection != "default"
        background = palette.selection if shaded else palette.background
        style = self._styles[name] = Style(
            color=palette.text if selected and not shaded else colour,
            bgcolor=None if background == "default" else background,
            bold="bold" in modifiers or None,
            reverse="reverse" in modifiers or (selected and not shaded) or None,
        )
        return style
