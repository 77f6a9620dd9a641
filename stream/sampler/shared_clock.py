"""Keeps a sampler's steady clock on its viewer's, so that the streams of several hosts share one."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from baytop.collectors.machine import Clock
from baytop.engine.protocol.commands import TellTime
from baytop.engine.samples.host_relations import SharedClock
from baytop.stream.format.chunks import CLOCK, Chunk

_QUESTIONS = 4
"""In a row, since the quickest answer is what counts."""
_ASK_EVERY_S = 20.0
_DRIFT = 100e-6
"""How fast two sound clocks can run apart."""
_SLEW = 0.01
"""The share of an interval by which a correction may stretch or shrink it."""
_STEP_FROM_S = 1.0
"""A machine that was paused has lost this much or more, and gets it back at once, as a gap."""


class ClockFollower:
    """Each answer was given between the question and its arrival, which bounds the offset on both sides."""

    def __init__(
        self, send: Callable[[Chunk], None], monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._send, self._monotonic = send, monotonic
        self._bounds = (-math.inf, math.inf)
        """Of the viewer's clock less this machine's monotonic one."""
        self._keeper = ""
        self._answered_at = self._asked_at = 0.0
        self._questions_left = 0
        self._goal: float | None = None

    @property
    def is_asking(self) -> bool:
        return self._questions_left > 0

    def ask(self) -> None:
        self._questions_left, self._asked_at = _QUESTIONS, self._monotonic()
        self._send(Chunk(CLOCK, self._asked_at, b""))

    def take(self, answer: TellTime) -> None:
        now = self._monotonic()
        earliest, latest = answer.time - now, answer.time - answer.asked
        drift = (now - self._answered_at) * _DRIFT
        low, high = max(earliest, self._bounds[0] - drift), min(latest, self._bounds[1] + drift)
        self._bounds = (low, high) if low <= high else (earliest, latest)
        self._answered_at, self._keeper = now, answer.keeper
        self._questions_left -= 1
        if self.is_asking:
            self._send(Chunk(CLOCK, self._monotonic(), b""))

    def start_clock(self) -> Clock:
        clock = Clock()
        clock.offset = sum(self._bounds) / 2
        return clock

    def steer(self, clock: Clock, interval: float) -> SharedClock:
        """Move a clock a frame's worth towards the viewer's, and say how far from it that can still be."""
        low, high = self._bounds
        if not low <= clock.offset <= high:
            self._goal = (low + high) / 2
        if self._goal is not None:
            lag, most = self._goal - clock.offset, _SLEW * interval
            if abs(lag) <= most or lag >= _STEP_FROM_S:
                clock.offset, self._goal = self._goal, None
            else:
                clock.offset += math.copysign(most, lag)
        if self._monotonic() - self._asked_at >= _ASK_EVERY_S:
            self.ask()
        error = max(clock.offset - low, high - clock.offset) + _ASK_EVERY_S * _DRIFT
        return SharedClock(self._keeper, math.ceil(error * 1000))
