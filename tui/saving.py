"""Saves the screen as text or as a picture."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from textual.strip import Strip

# Rich's own frame would have each viewer fetch a font from the web.
_SVG = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {terminal_width} {terminal_height}">
<style>
.{unique_id}-matrix {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
<rect width="100%" height="100%" fill="#292929"/>
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def as_text(strips: Sequence[Strip]) -> str:
    return "".join(f"{strip.text.rstrip()}\n" for strip in strips)


def as_svg(strips: Sequence[Strip]) -> str:
    console = Console(file=io.StringIO(), width=strips[0].cell_length, record=True, color_system="truecolor")
    console.print(Segments(segment for strip in strips for segment in (*strip, Segment.line())), end="")
    return console.export_svg(code_format=_SVG)


def save(path: str, content: str, report: Callable[[str, bool], object]) -> None:
    """Write a new file on a thread of its own, since the folder may be on the pool that hangs."""

    def write() -> None:
        try:
            with open(path, "x", encoding="utf-8") as file:
                file.write(content)
        except OSError as error:
            report(f"cannot write {path}: {error.strerror}", False)
        else:
            report(f"screen saved to {path}", True)

    threading.Thread(target=write, name="save screen", daemon=True).start()
