"""One row of the table of actions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field
from typing import Literal

from baytop.engine.feed import NO_MACHINE
from baytop.engine.frozen import frozen
from baytop.tui.controls.keys import Binding
from baytop.tui.ui import Ui

Condition = Callable[[Ui], object]


class Refused(Exception):
    """An action cannot be done now. The message is shown to the user."""


@frozen
class Hint:
    """An action's place on the bottom line. Neighbours with the same words share them: `n/N finding`."""

    words: str
    rank: int
    """The lowest stands first, and gives way last."""
    when: Condition = lambda ui: True


@frozen
class Action(Binding):
    run: Callable[[Ui], object] = field(default=lambda ui: None, compare=False)
    needs: Literal["nothing", "machine", "control", "hosts"] = "nothing"
    """`machine` rules out a replay, `control` also --read-only, and `hosts` a single host."""
    hints: tuple[Hint, ...] = ()
    """The first whose condition holds is shown."""
    in_palette: bool = True

    def obstacle(self, ui: Ui) -> str | None:
        """Return why this session can never do it."""
        if self.needs == "hosts":
            return None if ui.feed.hosts else "there is only one host; give --host more than once"
        if self.needs != "nothing" and not ui.feed.playback.live:
            return NO_MACHINE
        if self.needs == "control" and ui.feed.newest.host.read_only:
            return "baytop is read-only: no LEDs and no stress runs"
        return None

    def perform(self, ui: Ui) -> None:
        """Run it, or tell the user why not."""
        try:
            if obstacle := self.obstacle(ui):
                raise Refused(obstacle)
            self.run(ui)
        except Refused as refusal:
            ui.shell.say(str(refusal), ok=False)
