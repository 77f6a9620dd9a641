"""The Textual app: it polls the feed, lays out the panes, and hands keys to whoever wants them."""

import asyncio
import contextlib
import gc
import time
from collections.abc import Iterator
from typing import ClassVar

from textual import events
from textual.app import App
from textual.binding import BindingType
from textual.geometry import Region

from baytop.engine.feed import Feed
from baytop.themes.palette import BUILT_IN, Palette, built_in
from baytop.tui.actions.looking import next_of
from baytop.tui.actions.table import ACTIONS
from baytop.tui.bars import hint_row, top_rows
from baytop.tui.bedtime_row import BedtimeRow
from baytop.tui.border import Border
from baytop.tui.canvas import Block, Canvas
from baytop.tui.context import SPANS, ViewContext
from baytop.tui.dialogs.form import Dialog
from baytop.tui.driver import QuietDriver, write_to_terminal
from baytop.tui.hints import HintBar
from baytop.tui.keys import Keymap
from baytop.tui.layout import arrange
from baytop.tui.navigation import Navigation
from baytop.tui.options import ScreenOptions
from baytop.tui.painter import Painter
from baytop.tui.rows import Row, fit, wrapped
from baytop.tui.ui import Ui

_NOTICE_SECONDS = 5.0
_FAILURE_SECONDS = 12.0
_SPARING_REDRAW = 5.0
_LONGEST_WAIT = 1.2
_REPLAY_STEP = 0.2
_BETWEEN_TURNS = 0.001
_SMALLEST = (20, 6)


class BaytopApp(App[None]):
    CSS = "Screen { overflow: hidden; }"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [("ctrl+z", "suspend_process")]

    def __init__(self, feed: Feed, options: ScreenOptions) -> None:
        super().__init__(QuietDriver, ansi_color=True)
        self.animation_level = "none"
        self.options, self.keymap = options, Keymap(ACTIONS, options.keys)
        self.scene = ViewContext(feed, self.keymap)
        self.navigation = Navigation(self.scene)
        self.ui = Ui(self, self.scene, self.navigation, options)
        self.dialog: Dialog | None = None
        self.painter = self._painter_for(options.palette)
        self._hints = HintBar(self.keymap)
        self._canvas = Canvas(self.painter)
        self._frames = {name: Border() for name in self.navigation.views}
        self._notice: tuple[str, bool, float] | None = None
        self._drawn_at = 0.0
        self._changes_told = 0
        self._bedtime = BedtimeRow()
        self._woken = False
        self._next_tick: asyncio.TimerHandle | None = None

    @property
    def feed(self) -> Feed:
        return self.scene.feed

    def compose(self) -> Iterator[Canvas]:
        yield self._canvas

    def on_mount(self) -> None:
        loop, playback = asyncio.get_running_loop(), self.feed.playback

        def wake() -> None:
            if not self._woken:  # or calls would pile up behind a blocked terminal
                self._woken = True
                with contextlib.suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(self.call_next, self.tick)

        self.feed.on_data(wake)
        if not playback.live:
            self.scene.span = next(
                (span for span in SPANS if span >= playback.end - playback.start), SPANS[-1]
            )
        self.tick()
        self.draw()
        self.call_after_refresh(gc.freeze)

    def on_resize(self, event: events.Resize) -> None:
        self._canvas.forget_terminal()
        self.call_next(self.draw)

    def on_paste(self, event: events.Paste) -> None:
        if self.dialog and self.dialog.fields:
            self.dialog.press("paste", " ".join(event.text.split()))
            self.draw()

    def on_key(self, event: events.Key) -> None:
        if event.key == "ctrl+z":
            return
        event.prevent_default()
        character = event.character if event.is_printable and event.character else ""
        key = character if character.strip() else event.key
        if key == "ctrl+c":
            self.exit()
        elif dialog := self.dialog:
            dialog.press(key, character)
            self.dialog = None if self.dialog is dialog and dialog.closed else self.dialog
        else:
            self._notice = None
            self._press(key)
        self.draw()
        if self.feed.playback.busy:
            self._tick_later()

    def _press(self, key: str) -> None:
        if action := self.keymap.find(key, self.navigation.zoomed):
            action.perform(self.ui)

    def tick(self) -> None:
        self._woken = False
        feed, now = self.feed, time.monotonic()
        was_busy = feed.playback.busy
        changed, urgent = feed.poll(), self._announce_findings()
        urgent |= changed and was_busy and feed.playback.paused  # a key's answer is never put off
        for notice in sorted(feed.take_notices(), key=lambda it: not it.ok):  # the last one stays
            self.say(notice.message, notice.ok)
            urgent = True
        if self._notice and now > self._notice[2]:
            self._notice, urgent = None, True
        waited = now - self._drawn_at
        due = (
            waited >= _SPARING_REDRAW
            if self.options.low_bandwidth and feed.state.frames > 3
            else changed or waited > 1.5
        )
        if urgent or due:
            self.draw()
        self._tick_later()

    def _tick_later(self) -> None:
        """Live, each frame brings a tick, so this one comes only when frames do not."""
        if self._next_tick:
            self._next_tick.cancel()
        playback = self.feed.playback
        wait = _LONGEST_WAIT if playback.live and playback.following else _REPLAY_STEP
        wait = _BETWEEN_TURNS if playback.busy else wait
        self._next_tick = asyncio.get_running_loop().call_later(wait, self.call_next, self.tick)

    def _announce_findings(self) -> bool:
        findings = self.feed.newest.findings
        new = [change for change in findings.changes_since(self._changes_told) if change.is_news]
        self._changes_told = findings.change_count
        if new and self.options.bell and self.feed.playback.live:
            self.bell()
        return bool(new)

    def ask(self, dialog: Dialog) -> None:
        self.dialog = dialog

    def say(self, message: str, ok: bool = True) -> None:
        self._notice = (message, ok, time.monotonic() + (_NOTICE_SECONDS if ok else _FAILURE_SECONDS))

    def leave(self) -> None:
        self.exit()

    def next_theme(self) -> None:
        own = [self.options.palette] if self.options.palette.name not in BUILT_IN else []
        palette = next_of([*own, *map(built_in, BUILT_IN)], self.painter.palette)
        self.painter = self._painter_for(palette)
        self.say(f"theme: {self.painter.palette.name}", True)

    def _painter_for(self, palette: Palette) -> Painter:
        palette = Palette("none, since NO_COLOR is set") if self.no_color else palette
        return Painter(
            palette, self.options.ascii, None if self.options.low_bandwidth else self.console.color_system
        )

    def draw(self) -> None:
        self._drawn_at = time.monotonic()
        width, height = self.size
        if not (width and height and self.screen_stack):  # a timer may outlive the screen
            return
        top = top_rows(self.feed, width, 2 if height >= 20 else 1)
        if height >= 20 and self.navigation.zoomed in (None, "pools"):
            top += self._bedtime.draw(self.feed.state, width)
        blocks: list[Block] = [(Region(0, 0, width, height), [fit([], width)] * height)]
        over = None
        if width < _SMALLEST[0] or height < _SMALLEST[1]:
            blocks.append((Region(0, 0, width, height), top[-height:]))
        else:
            body = Region(0, len(top), width, height - len(top) - 1)
            blocks += [(Region(0, 0, width, len(top)), top), *self._draw_views(body)]
            bottom = self._bottom_rows(width)  # after the views, since it asks what they have selected
            blocks.append((Region(0, height - 1, width, 1), bottom[-1:]))
            if self.dialog:
                over = self._draw_dialog(self.dialog, body)
            elif len(bottom) > 1:
                over = (Region(0, height - len(bottom), width, len(bottom)), bottom)
        pieces = self._canvas.show(height, blocks, over, self.painter)
        if self.is_headless:
            self._canvas.refresh()
        elif pieces:
            write_to_terminal(self, self.painter.codes(pieces))

    def _draw_views(self, body: Region) -> list[Block]:
        navigation, state = self.navigation, self.feed.state
        if navigation.zoomed:
            places = {navigation.zoomed: body}
        else:
            places = arrange(body, len(state.disks), bool(state.pools.all), navigation.shows_stress)
            navigation.on_screen = [name for name in navigation.views if name in places]
            navigation.focus = navigation.focus if navigation.focus in places else "latency"
        drawn = []
        for name, area in places.items():
            view = navigation.views[name]
            view.zoomed, view.focused, view.hidden_lines = (
                bool(navigation.zoomed),
                view is navigation.view,
                "",
            )
            rows = view.draw(area.width - 4, area.height - 2)
            title = [
                (f"{self.keymap.label(f'show_{name}')} " if view.hotkey else "", "bold accent"),
                (view.title, "bold text"),
            ]
            border = "accent" if view.focused else "border"
            frame, caption = self._frames[name], view.caption()
            drawn.append((area, frame.around(rows, *area.size, title, caption, view.hidden_lines, border)))
        return drawn

    def _draw_dialog(self, dialog: Dialog, body: Region) -> Block:
        width = min(body.width, 76)
        rows = dialog.draw(width - 4)[-(body.height - 2) or 0 :]
        height = len(rows) + 2
        area = Region((body.width - width) // 2, body.y + (body.height - height) * 2 // 3, width, height)
        return area, Border().around(
            rows, width, height, [(dialog.title, "bold accent")], [], "", "bold accent"
        )

    def _bottom_rows(self, width: int) -> list[Row]:
        """A long notice takes more lines, over the panes."""
        if self.dialog:
            return [hint_row(self.dialog.hints, width)]
        if self._notice:
            message, ok, _ = self._notice
            style = "bold accent" if ok else "bold warning"
            return [fit(row, width) for row in wrapped(message, style, width, (" ▸ ", style))[:3]]
        return [self._hints.draw(self.ui, width)]
