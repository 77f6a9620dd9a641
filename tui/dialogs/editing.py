"""Hands keys to Textual's widgets in the order in which they were typed.

Left to its queues, a Backspace or an Enter overtakes or trails the letters that came in the same packet.
"""

from typing import Any

from textual import events
from textual.screen import Screen
from textual.widgets import Input

from baytop.engine.units import printable

LONGEST_TEXT = 500


def type_text(screen: Screen[Any], text: str) -> None:
    if isinstance(box := screen.focused, Input):
        room = LONGEST_TEXT - len(box.value) + len(box.selected_text)
        box.replace(printable(text[:room])[:room], *box.selection)


async def press_key(screen: Screen[Any], event: events.Key) -> None:
    if event.is_printable and event.character:
        type_text(screen, event.character)
    elif bound := screen.active_bindings.get(event.key):
        await screen.app.run_action(bound.binding.action, bound.node)
