"""Textual's command palette, over what `search.py` finds. It is imported when it first opens."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from textual import events
from textual.command import Command, CommandList, CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.widgets import Input

from baytop.tui.controls.search import Entry, best_matches
from baytop.tui.dialogs.editing import press_key, type_text
from baytop.tui.drawing.painter import Painter
from baytop.tui.drawing.rows import cell, fit

_KIND_WIDTH = 8
_MOST_WIDTH = 96
_FRAME_WIDTH = 4
_LIST_ACTIONS = {"up": "cursor_up", "down": "cursor_down", "pageup": "page_up", "pagedown": "page_down"}


class _Entries(Provider):
    async def discover(self) -> Hits:
        for hit in self._hits(""):
            yield DiscoveryHit(hit.match_display, hit.command, hit.text)

    async def search(self, query: str) -> Hits:
        for hit in self._hits(query):
            yield hit

    def _hits(self, query: str) -> list[Hit]:
        palette = next(screen for screen in self.app.screen_stack if isinstance(screen, PaletteScreen))
        return [
            palette.hit(entry, -place) for place, entry in enumerate(best_matches(palette.entries, query))
        ]


class PaletteScreen(CommandPalette):
    CSS = """
    PaletteScreen { background: transparent; }
    #--container { width: 96; max-width: 100%; margin-top: 2; background: transparent; }
    #--input { background: $bay-background; padding: 0 1; border: round $bay-accent; }
    #--input.--list-visible { border-bottom: none; }
    SearchIcon, LoadingIndicator { display: none; }
    CommandInput, CommandInput:focus {
        height: 1; padding: 0; border: none; background: $bay-background; color: $bay-text;
    }
    CommandInput > .input--placeholder { color: $bay-dim; text-style: none; }
    CommandInput > .input--cursor, CommandInput > .input--selection {
        background: $bay-background; color: $bay-accent; text-style: reverse;
    }
    CommandList {
        background: $bay-background; color: $bay-text; padding: 0 1; scrollbar-size: 0 0; max-height: 60vh;
        border: round $bay-accent; border-top: none;
    }
    CommandList > .option-list--option { padding: 0; color: $bay-text; text-style: none; }
    CommandList > .option-list--option-hover { background: $bay-background; }
    CommandList > .option-list--option-highlighted {
        background: $bay-selection; color: $bay-text; text-style: $bay-selection-style;
    }
    """

    def __init__(self, entries: list[Entry], painter: Painter, choose: Callable[[Entry], object]) -> None:
        super().__init__([_Entries], placeholder="Find a disk, bay, serial, pool, finding or action")
        self.entries, self._painter, self._choose = entries, painter, choose

    def hit(self, entry: Entry, score: float) -> Hit:
        width = min(_MOST_WIDTH, self.app.size.width) - _FRAME_WIDTH - len(entry.key) - 1
        row = [
            (cell(entry.kind, _KIND_WIDTH), "dim"),
            (entry.name, entry.style),
            (f"  {entry.detail}", "dim"),
        ]
        text = self._painter.text([*fit(row, width), (f" {entry.key}", "accent")], on_any_ground=True)
        return Hit(score, text, partial(self._choose, entry), entry.name)

    def focus_input(self) -> None:
        box = self.query_one(Input)
        box.cursor_blink = False
        self.set_focus(box)

    def take_text(self, text: str) -> None:
        type_text(self, text)

    async def take_key(self, event: events.Key) -> None:
        results, typed = self.query_one(CommandList), self.query_one(Input).value
        if event.key in _LIST_ACTIONS:
            await results.run_action(_LIST_ACTIONS[event.key])
        elif event.key != "enter":
            await press_key(self, event)
            if self.query_one(Input).value != typed and results.highlighted:
                results.highlighted = 0
        elif results.highlighted and isinstance(option := results.highlighted_option, Command):
            self.dismiss()
            option.hit.command()
        elif best := best_matches(self.entries, typed):  # the list may lag behind
            self.dismiss()
            self._choose(best[0])
