"""All that baytop uses of Textual's private and undocumented parts. Check it first after an upgrade."""

import codecs
import contextlib
import os
import select
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_MOUSE_ON = "\x1b[?1000h\x1b[?1002h\x1b[?1006h"
"""Buttons, and motion only while one is down. Textual would ask for every motion."""
_MOUSE_OFF = "\x1b[?1016l\x1b[?1002l\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l"
RESTORE_TERMINAL = (
    f"{_MOUSE_OFF}\x1b[<u\x1b[?2048l\x1b[?2004l\x1b[?1004l\x1b[?7h\x1b[0m\x1b[?1049l\x1b[?25h"
).encode()
"""What Textual's driver sends as it stops, for when it cannot."""
_TICK_S = 0.02
_TICKING_FOR_S = 1.0
"""After input, the parser needs the time to pass, to tell Esc from the start of a sequence."""


@contextlib.contextmanager
def drawing_on_stdout() -> Iterator[None]:
    """Have Textual draw on the terminal of standard output, at that terminal's size."""
    for name in ("COLUMNS", "LINES"):  # Textual would believe them over the terminal, even after a resize
        os.environ.pop(name, None)
    errors = os.dup(2)
    os.dup2(1, 2)  # Textual draws on standard error, which the user may have sent elsewhere
    try:
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def write_to_terminal(app: App[Any], codes: str) -> None:
    """Send codes past the compositor, unless the app has ended and they would land on the shell's screen."""
    if app._driver and app.return_code is None:
        app._driver.write(codes)


def call_directly(app: App[Any], function: Callable[[], None]) -> None:
    """Call a function past the app's queue, with a failure ending the app as one in the queue would."""
    try:
        if app.is_running and app.return_code is None:
            function()
    except Exception as error:
        app._handle_exception(error)


class UnfilteredWidget(Widget):
    """A widget whose lines skip Textual's borders, padding and filters, that for NO_COLOR among them."""

    def strips(self, first: int, end: int) -> list[Strip]:
        """Return those of these lines that there are."""
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        strips = self.strips(crop.y, crop.bottom)
        strips += [Strip.blank(crop.right)] * (crop.height - len(strips))
        return [strip.crop_extend(crop.x, crop.right, None) for strip in strips]


class _SelectableEvent(threading.Event):
    def __init__(self) -> None:
        super().__init__()
        self.descriptor, self._writing = os.pipe()
        for descriptor in (self.descriptor, self._writing):
            weakref.finalize(self, os.close, descriptor)

    def set(self) -> None:
        super().set()
        os.write(self._writing, b".")


class QuietDriver(LinuxDriver):
    """Textual's terminal driver, without its ten idle wake-ups a second, and safe to continue twice."""

    exit_event: _SelectableEvent

    def start_application_mode(self) -> None:
        # Textual calls this at every SIGCONT, which a hang-up also sends, and would start its threads twice.
        if self._key_thread and self._key_thread.is_alive():
            return
        if not isinstance(self.exit_event, _SelectableEvent):
            self.exit_event = _SelectableEvent()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def _enable_mouse_support(self) -> None:
        if self._mouse:
            self.write(_MOUSE_ON)
            self.flush()

    def _disable_mouse_support(self) -> None:
        if self._mouse:
            self.write(_MOUSE_OFF)
            self.flush()

    def run_input_thread(self) -> None:
        parser, decoder = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace")
        ending = self.exit_event
        watched, typed_at = [self.fileno, ending.descriptor], float("-inf")
        while not ending.is_set():
            ready = select.select(
                watched, [], [], _TICK_S if time.monotonic() - typed_at < _TICKING_FOR_S else None
            )[0]
            if ending.descriptor in ready:
                os.read(ending.descriptor, 1)
            text = ""
            if self.fileno in ready:
                typed, typed_at = os.read(self.fileno, 4096), time.monotonic()
                if not typed:  # the terminal has gone
                    watched.remove(self.fileno)
                text = decoder.decode(typed)
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)
