"""One disk under test, and what every stage of its burn-in shares."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.programs.loose_json import load_object
from baytop.collectors.programs.running import Output
from baytop.collectors.smart.parsing import parse_smartctl
from baytop.collectors.smart.smartctl import Smartctl
from baytop.controls.load.device import check_node
from baytop.controls.load.job import Device
from baytop.controls.load.meter import Trouble
from baytop.engine.burn_in.sheet import Sheet, Stop
from baytop.engine.units import format_duration

READ_LIMIT_S = 30.0
_SMARTCTL_LIMIT_S = 60.0
_DYING_S = 5.0


class Stopped(Exception):
    """Ends one disk's tests."""

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.words)
        self.stop = stop


class Bench:
    """The disk's own thread does the work. Any other may read the sheet, and call `halt` and `give_up_if_hung`."""

    def __init__(
        self, sheet: Sheet, device: Device, smartctl: Smartctl, is_guarded: Callable[[], bool] = lambda: True
    ) -> None:
        self.sheet, self.device = sheet, device
        self._smartctl, self._is_guarded = smartctl, is_guarded
        self._halted = threading.Event()
        self._trouble = Trouble()
        self._request = ("", READ_LIMIT_S)

    def halt(self, stop: Stop) -> None:
        """Stops the tests. The first reason is kept."""
        self.sheet.stop = self.sheet.stop or stop
        self._halted.set()

    def pause(self, seconds: float = 0.0) -> None:
        """Waits that long, and for as long as nothing guards the disk. Raises `Stopped` once it is halted."""
        if seconds:
            self._halted.wait(seconds)
        while not (self._is_guarded() or self._halted.wait(0.1)):
            pass
        if self.sheet.stop:
            raise Stopped(self.sheet.stop)

    @contextmanager
    def waiting(self, request: str, limit_s: float = READ_LIMIT_S) -> Iterator[None]:
        """Marks a call that may never return."""
        self._request = (request, limit_s)
        self._trouble.begin_wait()
        try:
            yield
        finally:
            self._trouble.end_wait()

    def give_up_if_hung(self) -> None:
        (request, limit_s), waited_s = self._request, self._trouble.waiting_s
        if waited_s > limit_s:
            self.halt(Stop("hung", f"it gave no answer for {format_duration(waited_s)} to {request}"))

    def smartctl(self, *arguments: str) -> Output:
        """Run smartctl on the disk, and note on the sheet if it fails.

        Raises `LoadError` or OSError if the disk is no longer under its name.
        """
        check_node(self.device, os.stat(self.device.path))
        began = time.monotonic()
        try:
            with self.waiting("smartctl", _SMARTCTL_LIMIT_S + _DYING_S):
                output = self._smartctl.command(self.sheet.disk, *arguments, timeout=_SMARTCTL_LIMIT_S)
        except Unavailable as lack:
            if isinstance(lack, Broken):
                self.sheet.smartctl_failure = self.sheet.smartctl_failure or str(lack)
            return Output(1, "", str(lack))
        if time.monotonic() - began >= _SMARTCTL_LIMIT_S:
            raise Stopped(Stop("hung", f"it gave no answer for {_SMARTCTL_LIMIT_S:.0f} s to smartctl"))
        self.sheet.smartctl_failure = self.sheet.smartctl_failure or failure_of(output)
        return output


def failure_of(output: Output) -> str | None:
    """Says how smartctl failed; None if it answered, even that the disk has no SMART.

    These are not its own words, which may name the device by a path that holds a serial.
    """
    if output.status < 0:
        return f"it crashed with signal {-output.status}"
    outcome = parse_smartctl("", output.stdout).outcome
    if outcome == "denied":
        return "it may not open the disk; run with sudo"
    if outcome != "failed":
        return None
    if load_object(output.stdout) is None:
        return f"it gave no JSON, and exit status {output.status}"
    return "it could not open the disk"
