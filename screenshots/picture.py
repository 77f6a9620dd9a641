"""Draws a terminal's cells as a PNG, through rsvg-convert. Lines and blocks are shapes, so they join."""

import subprocess
from html import escape
from pathlib import Path

from rich.terminal_theme import DIMMED_MONOKAI

WIDTH = 9
HEIGHT = 18
MARGIN = 8
_HALF_X = WIDTH / 2
_HALF_Y = HEIGHT / 2
_LINES = {
    "─": f"m0 {_HALF_Y + 0.5}h{WIDTH}",
    "│": f"m{_HALF_X} 0v{HEIGHT}",
    "├": f"m{_HALF_X} 0v{HEIGHT}m0 -{_HALF_Y - 0.5}h{_HALF_X}",
    "└": f"m{_HALF_X} 0v{_HALF_Y + 0.5}h{_HALF_X}",
    "╭": f"m{WIDTH} {_HALF_Y + 0.5}q-{_HALF_X} 0 -{_HALF_X} 4.5v4",
    "╮": f"m0 {_HALF_Y + 0.5}q{_HALF_X} 0 {_HALF_X} 4.5v4",
    "╰": f"m{WIDTH} {_HALF_Y + 0.5}q-{_HALF_X} 0 -{_HALF_X} -4.5v-5",
    "╯": f"m0 {_HALF_Y + 0.5}q{_HALF_X} 0 {_HALF_X} -4.5v-5",
}
_DOTS = "⣀⣤⣶⣿"
_BLOCKS = {glyph: (eighths / 8, 1) for eighths, glyph in enumerate("▁▂▃▄▅▆▇█", 1)}
_BLOCKS |= {"░": (1, 0.3), "▒": (1, 0.5), "▓": (1, 0.75)}


def _colours(style):
    fore, back = DIMMED_MONOKAI.foreground_color, DIMMED_MONOKAI.background_color
    if style and style.color:
        fore = style.color.get_truecolor(DIMMED_MONOKAI)
    if style and style.bgcolor:
        back = style.bgcolor.get_truecolor(DIMMED_MONOKAI, foreground=False)
    return (back.hex, fore.hex) if style and style.reverse else (fore.hex, back.hex)


def _glyph(letter, x, y, colour, bold):
    if letter in _LINES:
        return f'<path d="M{x} {y}{_LINES[letter]}" stroke="{colour}" fill="none"/>'
    if letter in _BLOCKS:
        share, opacity = _BLOCKS[letter]
        size = round(share * HEIGHT)
        return f'<path d="M{x} {y + HEIGHT}v-{size}h{WIDTH}v{size}z" fill="{colour}" opacity="{opacity}"/>'
    if letter in _DOTS:
        spots = (
            (x + left, y + 15.75 - 4.5 * up) for left in (2.25, 6.75) for up in range(_DOTS.index(letter) + 1)
        )
        return "".join(f'<circle cx="{cx}" cy="{cy}" r="1.4" fill="{colour}"/>' for cx, cy in spots)
    weight = "bold" if bold else "normal"
    return f'<text x="{x}" y="{y + 14}" fill="{colour}" font-weight="{weight}">{escape(letter)}</text>'


def save_picture(lines, path):
    Path(path).write_bytes(as_png(lines))


def as_png(lines):
    """Each line is a sequence of Rich segments."""
    shapes, right = [], 0
    for row, segments in enumerate(lines):
        x, y = MARGIN, MARGIN + row * HEIGHT
        for text, style, _ in segments:
            fore, back = _colours(style)
            shapes.append(
                f'<rect x="{x}" y="{y}" width="{len(text) * WIDTH}" height="{HEIGHT}" fill="{back}"/>'
            )
            letters = ((x + at * WIDTH, letter) for at, letter in enumerate(text) if letter != " ")
            shapes += [_glyph(letter, left, y, fore, style and style.bold) for left, letter in letters]
            x += len(text) * WIDTH
        right = max(right, x)
    background = _colours(next(iter(lines[0])).style)[1]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + MARGIN}" height="{len(lines) * HEIGHT + 2 * MARGIN}" '
        f'font-family="DejaVu Sans Mono" font-size="15"><rect width="100%" height="100%" fill="{background}"/>'
        f"{''.join(shapes)}</svg>"
    )
    return subprocess.check_output(["rsvg-convert"], input=svg.encode())
