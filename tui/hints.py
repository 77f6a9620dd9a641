"""Which keys the bottom line offers."""

from baytop.engine.feed import Playback
from baytop.tui.view import View

_LIVE = (
    "1-9 zoom, enter details, l LED, x stress, r record, p ping, space pause, m note, / filter, 9 findings"
)
_PAUSED = "space play, End latest, n/N finding, [/] step, </> speed, G go to, 1-9 zoom, enter details"
_MOVES = "n/N finding, </> speed, [/] step, G go to, 1-9 zoom, enter details"


def _for_playback(playback: Playback) -> str:
    if playback.paused:
        return _PAUSED
    if playback.live:
        return _LIVE if playback.following else f"End latest, space pause, {_MOVES}"
    return f"space {'play again' if playback.following and playback.finished else 'pause'}, {_MOVES}"


def hints_for(playback: Playback, view: View) -> str:
    """`key what, key what`, with each key once."""
    hints = _for_playback(playback).split(", ")
    if view.zoomed:
        line = view.current
        useless = ("1-9 zoom",) if line and line.disk and view.hotkey else ("1-9 zoom", "enter details")
        hints = [
            "esc back",
            *filter(None, view.hints.split(", ")),
            *(it for it in hints if it not in useless),
        ]
    by_key: dict[str, str] = {}
    for hint in (*hints, "? help", "q quit"):
        by_key.setdefault(hint.partition(" ")[0], hint)
    return ", ".join(by_key.values())
