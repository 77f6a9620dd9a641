"""The ASCII stand-in for each character that the screen is drawn with."""

import unicodedata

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
    if (text := text.translate(_TO_ASCII)).isascii():
        return text
    letters = (letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter))
    return "".join(
        letter if letter.isascii() else "??" if unicodedata.east_asian_width(letter) in "WF" else "?"
        for letter in letters
    )
