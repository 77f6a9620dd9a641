"""Makes Textual's own widgets follow the theme, and the ASCII mode."""

from __future__ import annotations

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from baytop.themes.glyphs import to_ascii
from baytop.themes.palette import Palette


def css_variables(palette: Palette) -> dict[str, str]:
    """Return `bay-text` and its like."""
    roles = ("background", "text", "dim", "accent", "selection")
    colours = {f"bay-{role}": _css_colour(getattr(palette, role)) for role in roles}
    return colours | {"bay-selection-style": "bold underline" if palette.selection == "default" else "bold"}


def _css_colour(colour: str) -> str:
    return colour if colour.startswith("#") else f"ansi_{colour}"


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]
