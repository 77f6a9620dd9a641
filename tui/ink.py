"""Turns rows into Textual's strips, in one palette."""

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from baytop.themes.glyphs import to_ascii
from baytop.themes.palette import Palette
from baytop.tui.charts import HEAT_STEPS
from baytop.tui.rows import Row, fit


class Ink:
    def __init__(self, palette: Palette, ascii_only: bool) -> None:
        self.palette = palette
        self._ascii_only = ascii_only
        self._styles: dict[str, Style] = {}

    def strip(self, row: Row, width: int) -> Strip:
        """Neighbours that look alike are merged, since each segment costs a colour code."""
        if self._ascii_only:
            row = fit([(to_ascii(text), name) for text, name in row], width)
        texts: list[str] = []
        styles: list[Style] = []
        for text, name in row:
            style = self._styles.get(name) or self._make(name)
            last = styles[-1] if styles else None
            if last is style or (
                last
                and text.isspace()
                and last.bgcolor == style.bgcolor
                and not (last.reverse or style.reverse)
            ):
                texts[-1] += text
            else:
                texts.append(text)
                styles.append(style)
        return Strip(list(map(Segment, texts, styles)), width)

    def _make(self, name: str) -> Style:
        palette, (*modifiers, role) = self.palette, name.split()
        if role.startswith("heat"):
            colour = palette.heat[int(role[4:]) * len(palette.heat) // HEAT_STEPS]
        else:
            colour = getattr(palette, role)
        selected = "selected" in modifiers
        shaded = selected and palette.selection != "default"
        if selected and not shaded:
            colour = palette.text
        background = palette.selection if shaded else palette.background
        style = Style(
            color=colour,
            bgcolor=None if background == "default" else background,
            bold="bold" in modifiers or None,
            reverse="reverse" in modifiers or (selected and not shaded) or None,
        )
        self._styles[name] = next((known for known in self._styles.values() if known == style), style)
        return self._styles[name]
