"""Runs the screen, and leaves the terminal as it was found, whatever ends it."""

import asyncio
import contextlib
import os
import signal
import termios
import threading
from typing import Any

from baytop.engine.feed import Feed
from baytop.tui.app import BaytopApp
from baytop.tui.options import ScreenOptions

_GRACE = 1.0
_RESTORE = b"\x1b[<u\x1b[?2004l\x1b[?1004l\x1b[?7h\x1b[0m\x1b[?1049l\x1b[?25h"


def _leave_now(mode: list[Any]) -> None:
    """A blocked or vanished terminal keeps Textual from ending. The sampler sees its pipe close, and ends too."""
    with contextlib.suppress(OSError, termios.error):
        termios.tcsetattr(0, termios.TCSANOW, mode)
        terminal = os.open(os.ttyname(0), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        termios.tcflush(terminal, termios.TCOFLUSH)
        os.write(terminal, _RESTORE)
    os._exit(1)


def run_screen(feed: Feed, options: ScreenOptions) -> int:
    for name in ("COLUMNS", "LINES"):  # Textual would believe them over the terminal, even after a resize
        os.environ.pop(name, None)
    app, mode = BaytopApp(feed, options), termios.tcgetattr(0)
    deadline = threading.Timer(_GRACE, _leave_now, (mode,))
    deadline.daemon = True
    loop = asyncio.new_event_loop()

    def end(*_: object) -> None:
        with contextlib.suppress(RuntimeError):  # it is the second signal
            deadline.start()
            loop.call_soon_threadsafe(app.exit)

    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, end)
    errors = os.dup(2)
    os.dup2(1, 2)  # Textual draws on standard error, which the user may have sent elsewhere
    try:
        app.run(mouse=False, loop=loop)
    finally:
        deadline.cancel()
        os.dup2(errors, 2)
    return app.return_code or 0
