"""Textual's terminal driver, made to send fewer bytes."""

import re

from textual.drivers.linux_driver import LinuxDriver

_RESET_THEN_STYLE = re.compile(r"(\x1b\[0m)?((?:\x1b\[\d+;\d+H|\n)*)\x1b\[([0-9;]*)m")
_BACKGROUND = re.compile(r"(.*?);(48;(?:5;\d+|2;\d+;\d+;\d+))")


def without_repeats(output: str) -> str:
    """Textual resets every attribute after each run of text, and sets them all again for the next."""
    current = ""

    def shorten(match: re.Match[str]) -> str:
        nonlocal current
        reset, moves, codes = match.groups()
        before, current = current, codes
        if not reset or codes == "0":
            return match[0]
        if codes == before:
            return moves
        old, new = _BACKGROUND.fullmatch(before), _BACKGROUND.fullmatch(codes)
        if (
            old
            and new
            and old[2] == new[2]
            and before.startswith("38;")
            and codes.startswith(("38;", "1;38;"))
        ):
            return f"{moves}\x1b[{new[1]}m"
        return f"{moves}\x1b[0;{codes}m" if "\n" not in moves else match[0]

    return _RESET_THEN_STYLE.sub(shorten, output)


class SparingDriver(LinuxDriver):
    def write(self, data: str) -> None:
        super().write(without_repeats(data))
