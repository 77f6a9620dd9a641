"""A program that keeps running, and whose lines are handed over at a limited rate."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.programs.process_groups import GROUPS

_ANY_STATUS = tuple(range(-64, 256))
_LONGEST_LINE_BYTES = 16 << 10
_MOST_LINES_PER_S = 10_000
_MOST_BYTES_PER_S = 1 << 20
_LONGEST_FLOOD_S = 10
_RETRY_AFTER_FLOOD_S = 60.0
_LAST_WORDS_S = 2.0


class Child:
    """A running program. One that prints too fast is made to wait, and is killed if it keeps that up."""

    def __init__(
        self, path: str, arguments: tuple[str, ...], env: dict[str, str], on_line: Callable[[str], None]
    ) -> None:
        import sh  # only now: it brings asyncio along, which a machine without these programs never needs

        self.name = os.path.basename(path)
        self.pid = 0
        self._stopped = threading.Event()
        self._flood: Broken | None = None
        # A pipe of our own, since sh would keep a line of any length.
        reading, writing = os.pipe()
        try:
            command: Any = sh.Command(path)
            self._running = command(
                *arguments,
                _env=env,
                _bg=True,
                _bg_exc=False,
                _ok_code=_ANY_STATUS,
                _new_session=True,
                _tty_out=False,
                _out=writing,
                _err_to_out=True,
                _done=lambda *_: GROUPS.kill(self.pid),
            )
        except (sh.ForkException, sh.CommandNotFound, OSError) as error:
            os.close(reading)
            reason = str(error).strip().splitlines()[-1].strip()
            raise Broken(f"{self.name} could not be started: {reason}") from error
        finally:
            os.close(writing)
        self.pid = self._running.pid
        GROUPS.add(self.pid)
        if not self.alive:  # it ended before its id was known
            GROUPS.kill(self.pid)
        self._reader = threading.Thread(target=self._read, args=(reading, on_line), daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return bool(self._running.process.is_alive()[0])

    def ending(self, usual: Unavailable) -> Unavailable:
        """Return what its source should raise once it has ended: `usual`, unless it flooded or crashed."""
        status = self._running.process.exit_code or 0
        crash = Broken(f"{self.name} was ended by signal {-status}") if status < 0 else None
        return self._flood or crash or usual

    def wait(self) -> int:
        """Returns its status, once all of its output has been handed over."""
        import sh

        with contextlib.suppress(sh.TimeoutException, sh.ErrorReturnCode):
            self._running.wait()
        self.stop()
        self._reader.join(_LAST_WORDS_S)
        return int(self._running.process.exit_code)

    def stop(self) -> None:
        """Kills it and whatever it has started, without waiting."""
        self._stopped.set()
        GROUPS.kill(self.pid)

    def _read(self, descriptor: int, on_line: Callable[[str], None]) -> None:
        with open(descriptor, "rb") as pipe:
            try:
                for line in self._paced_lines(pipe):
                    on_line(line.decode(errors="replace").rstrip("\n"))
            except Broken as flood:
                self._flood = flood
                on_line(str(flood))
                self.stop()

    def _paced_lines(self, pipe: BinaryIO) -> Iterator[bytes]:
        """Yields no more than a second's share each second. An overlong line comes in pieces."""
        second_ends, lines, size, full_seconds = 0.0, 0, 0, 0
        while line := pipe.readline(_LONGEST_LINE_BYTES):
            now = time.monotonic()
            if lines >= _MOST_LINES_PER_S or size >= _MOST_BYTES_PER_S:
                full_seconds += 1
                if full_seconds >= _LONGEST_FLOOD_S:
                    raise Broken(f"{self.name} prints without end, and was stopped", _RETRY_AFTER_FLOOD_S)
                self._stopped.wait(max(0.0, second_ends - now))
                second_ends, lines, size = time.monotonic() + 1, 0, 0
            elif now >= second_ends:
                second_ends, lines, size, full_seconds = now + 1, 0, 0, 0
            lines, size = lines + 1, size + len(line)
            yield line
