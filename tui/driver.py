"""Textual's terminal driver, without its ten idle wake-ups a second, and safe to continue twice."""

import codecs
import os
import select
import threading
import time

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_TICK = 0.02
_TICKING_FOR = 1.0
"""After input, the parser needs the time to pass, to tell Esc from the start of a sequence."""


class _SelectableEvent(threading.Event):
    def __init__(self) -> None:
        super().__init__()
        self.descriptor, self._writing = os.pipe()

    def set(self) -> None:
        super().set()
        os.write(self._writing, b".")


class QuietDriver(LinuxDriver):
    exit_event: _SelectableEvent

    def start_application_mode(self) -> None:
        # Textual calls this at every SIGCONT, which a hang-up also sends, and would start its threads twice.
        if self._key_thread and self._key_thread.is_alive():
            return
        if not isinstance(self.exit_event, _SelectableEvent):
            self.exit_event = _SelectableEvent()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def run_input_thread(self) -> None:
        parser, decoder = XTermParser(), codecs.getincrementaldecoder("utf-8")("replace")
        ending = self.exit_event
        watched, typed_at = [self.fileno, ending.descriptor], float("-inf")
        while not ending.is_set():
            ready = select.select(
                watched, [], [], _TICK if time.monotonic() - typed_at < _TICKING_FOR else None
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
