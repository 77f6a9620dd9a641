"""Shows how far each disk's burn-in has come."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence

from baytop.engine.burn_in.plan import describe_progress, seconds_left
from baytop.engine.burn_in.sheet import Sheet
from baytop.engine.units import printable

_REDRAW_S = 0.25
_FIRST_LINE_S = 1.0
_RAREST_LINE_S = 600.0


class BurnInProgress:
    """Redraws a line for each disk on a terminal. Elsewhere it prints each new stage, and ever fewer updates.

    It has its own thread, so that a terminal that blocks cannot hold up the guard.
    """

    def __init__(self, sheets: Callable[[], Sequence[Sheet]], warning: Callable[[], str | None]) -> None:
        self._sheets, self._warning = sheets, warning
        self._ended = threading.Event()
        self._thread = threading.Thread(
            target=self._redraw if sys.stderr.isatty() else self._log, daemon=True
        )

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(1.0)

    def _redraw(self) -> None:
        erase = ""
        while not self._ended.wait(_REDRAW_S):
            try:
                columns, rows = os.get_terminal_size(2)
            except OSError:  # the connection is lost
                return
            now, room = time.time(), max(2, (rows or 24) - 3)
            sheets = list(self._sheets())
            if len(sheets) > room:
                sheets.sort(
                    key=lambda sheet: (not (sheet.stop or sheet.unreadable), -(seconds_left(sheet, now) or 0))
                )
            lines = [_describe(sheet, now) for sheet in sheets[:room]]
            lines += [f"and {len(sheets) - room} more, which end sooner"] if len(sheets) > room else []
            lines += filter(None, [self._warning()])
            _write(erase + "".join(f"{printable(line)[: (columns or 80) - 1]}\n" for line in lines))
            erase = f"\r\x1b[{len(lines)}A\x1b[J" if lines else ""
        _write(erase)

    def _log(self) -> None:
        began, told, warned = time.monotonic(), dict[str, tuple[object, float, str]](), None
        while not self._ended.wait(_REDRAW_S):
            now = time.monotonic()
            for sheet in self._sheets():
                stage, due, last_line = told.get(sheet.disk.id, (None, 0.0, ""))
                if stage != (sheet.stage, sheet.stop) or now >= due:
                    wait_s = min(_RAREST_LINE_S, max(_FIRST_LINE_S, (now - began) / 2))
                    line = _describe(sheet, time.time())
                    told[sheet.disk.id] = ((sheet.stage, sheet.stop), now + wait_s, line)
                    if line != last_line:
                        _write(f"{printable(line)}\n")
            if (warning := self._warning()) and warning != warned:
                _write(f"{printable(warning)}\n")
            warned = warning


def _describe(sheet: Sheet, now: float) -> str:
    """A run takes days, so it says at once that it cannot pass."""
    return describe_progress(sheet, now) + (", smartctl FAILED" if sheet.smartctl_failure else "")


def _write(text: str) -> None:
    """Writes past the buffer of standard error, whose lock a blocked thread would keep."""
    try:
        os.write(2, text.encode(sys.stderr.encoding, "replace"))
    except OSError:
        return
