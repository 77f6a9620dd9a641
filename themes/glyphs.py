"""The ASCII stand-in for each character that the screen is drawn with."""

import unicodedata

from rich.cells import split_graphemes

_PAIRS = {
    "╭╮╰╯├└┴": "++++|`+",
    "─│┊": "-|:",
    "▁▂▃▄▅▆▇█": "_.,-=+*#",
    "⣀⣤⣶⣿": ".:+#",
    "░▒▓━╌": ".:%#.",
    "■□▲✖●○◆◉·": "o.!X*o+@.",
    "‹›▸…°±↑↓←→": "<>>~ ~^v<>",
}
_TO_ASCII = str.maketrans("".join(_PAIRS), "".join(_PAIRS.values()))


def to_ascii(text: str) -> str:
    """Spell text in ASCII, in exactly as many cells, however many characters an emoji is joined from."""
    if (text := text.translate(_TO_ASCII)).isascii():
        return text
    return "".join(_stand_in(text[start], cells) for start, _, cells in split_graphemes(text)[0])


def _stand_in(character: str, cells: int) -> str:
    unaccented = unicodedata.normalize("NFD", character)[0]
    return (unaccented if unaccented.isascii() else "").ljust(cells, "?")[:cells]
