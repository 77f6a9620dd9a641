"""Keeps Textual's stack of screens in step with the dialog or the palette that is wanted."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App

from baytop.tui.dialogs.form import Dialog
from baytop.tui.drawing.painter import Painter

if TYPE_CHECKING:
    from baytop.tui.controls.search import Entry
    from baytop.tui.dialogs.palette import PaletteScreen
    from baytop.tui.dialogs.screen import DialogScreen


class Overlay:
    def __init__(self, app: App[Any], settle_later: Callable[[], object]) -> None:
        self._app, self._settle_later = app, settle_later
        self.dialog: Dialog | None = None
        self._entries: list[Entry] | None = None
        self._dialog_screen: DialogScreen | None = None
        self._palette_screen: PaletteScreen | None = None

    @property
    def _screen(self) -> DialogScreen | PaletteScreen | None:
        shown = self._app.screen_stack
        return next(
            (screen for screen in (self._dialog_screen, self._palette_screen) if screen in shown), None
        )

    @property
    def is_open(self) -> bool:
        return self._screen is not None

    def offer(self, entries: list[Entry]) -> None:
        """Have the palette open with these."""
        self._entries = entries

    async def take_key(self, event: events.Key) -> None:
        if screen := self._screen:
            await screen.take_key(event)

    def take_text(self, text: str) -> None:
        if screen := self._screen:
            screen.take_text(text)

    async def settle(self, painter: Painter) -> None:
        if self.dialog and self.dialog.closed:
            self.dialog = None
        if self._dialog_screen and self._dialog_screen.dialog is not self.dialog:
            self._dialog_screen = None
            self._app.pop_screen()
        if self.dialog and not self._dialog_screen:
            from baytop.tui.dialogs.screen import DialogScreen

            self._dialog_screen = DialogScreen(self.dialog, painter, self._settle_later)
            await self._app.push_screen(self._dialog_screen)
        if self._dialog_screen:
            await self._dialog_screen.show()
        elif self._entries is not None:
            from baytop.tui.dialogs.palette import PaletteScreen

            self._palette_screen, self._entries = PaletteScreen(self._entries, painter, self._choose), None
            await self._app.push_screen(self._palette_screen)
            self._palette_screen.focus_input()

    def _choose(self, entry: Entry) -> None:
        entry.run()
        self._settle_later()
