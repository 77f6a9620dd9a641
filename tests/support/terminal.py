"""A program on a pseudo-terminal, and what a real terminal would show of it."""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import threading

import psutil
import pyte

from tests.support.waiting import wait_for


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, command, size=(160, 50), env=None, emulate=True):
        self.master, self.slave = os.openpty()
        self.output = bytearray()
        self.reading = True
        """Set it to False to be a terminal that has stopped."""
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen) if emulate else None
        self._shown = 0
        self._closed = False
        self.resize(*size)
        self.mode_before = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env={
                **os.environ,
                "TERM": "xterm-256color",
                "COLORTERM": "truecolor",
                "LANG": "C.UTF-8",
                **(env or {}),
            },
            start_new_session=True,
            preexec_fn=_take_terminal,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.family():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.hang_up()

    def _read(self):
        while not self._closed:
            if select.select([self.master] * self.reading, [], [], 0.05)[0]:
                self.output += os.read(self.master, 1 << 16)

    @property
    def text(self):
        fresh = bytes(self.output[self._shown :])
        self._shown += len(fresh)
        self._stream.feed(fresh)
        return "\n".join(line.rstrip() for line in self._screen.display)

    @property
    def modes_on(self):
        """The private modes that the program has set and not reset."""
        last = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", bytes(self.output)))
        return {int(mode) for mode, switch in last.items() if switch == b"h"}

    @property
    def is_restored(self):
        left_screen = self.output.rfind(b"\x1b[?1049l") > self.output.rfind(b"\x1b[?1049h")
        shows_cursor = self.output.rfind(b"\x1b[?25h") > self.output.rfind(b"\x1b[?25l")
        only_usual_modes = self.modes_on <= {7, 25}  # wrapping and the cursor
        return (
            left_screen
            and shows_cursor
            and only_usual_modes
            and termios.tcgetattr(self.slave) == self.mode_before
        )

    def until(self, text, limit=60.0):
        try:
            wait_for(lambda: text in self.text, limit)
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared on:\n{self.text}") from None

    def type(self, keys):
        os.write(self.master, keys.encode())

    def click(self, words):
        self.until(words)
        x, y = next((line.index(words), y) for y, line in enumerate(self.text.splitlines()) if words in line)
        self.type(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m")

    def resize(self, columns, lines):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        self._screen.resize(lines, columns)

    def family(self):
        with contextlib.suppress(psutil.Error):
            if self.process.poll() is None:
                parent = psutil.Process(self.process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def hang_up(self):
        if not self._closed:
            self._closed = True
            self._reader.join()
            os.close(self.master)
            os.close(self.slave)
