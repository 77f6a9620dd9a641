"""Freezes a simulated disk for stretches that begin and end anywhere within a frame."""

from bisect import insort
from dataclasses import replace

from tests.support.simulation import Second

_GOLDEN = 0.381966


def probe_moment(tick):
    """When the prober reads a disk: at one of five ticks, which moves on from one second to the next."""
    return tick + 0.15 + 0.15 * (4 - int(tick * _GOLDEN % 1 * 5))


class Freezer:
    def __init__(self):
        self._freezes = []
        self._probe_began = None
        self._held = 0.0

    def add(self, start, length_s):
        insort(self._freezes, (start, start + length_s))

    def apply(self, tick, work):
        """What becomes of the `Second` from `tick` to `tick + 1`. Requests wait out a freeze, and no more are sent."""
        if not self._freezes or self._freezes[0][0] >= tick + 1:
            return work
        start, end = self._freezes[0]
        frozen_s = max(0.0, min(end, tick + 1) - max(start, tick))
        requests, moment = work.reads + work.writes, probe_moment(tick)
        if requests:
            self._held = max(self._held, 1.0, requests * work.await_ms / 1000)
        if self._probe_began is None and start <= moment < end:
            self._probe_began = moment
        began, share = self._probe_began, 1 - frozen_s
        result = replace(
            work,
            reads=round(work.reads * share),
            writes=round(work.writes * share),
            busy_ms=work.busy_ms * share + (1000 * frozen_s if self._held else 0),
        )
        if end > tick + 1:
            result.in_flight = round(self._held) + (began is not None)
            if began is not None:
                result.probe_ms, result.waiting_ms = None, 1000 * (tick + 1 - began)
                result.busy_ms = max(result.busy_ms, min(1000, result.waiting_ms))
            return result
        if began is not None:
            result.probe_ms = (work.probe_ms or 0) + 1000 * (end - began)
        if held := round(self._held):
            released = Second(writes=held) if work.writes else Second(reads=held)
            result.reads, result.writes = result.reads + released.reads, result.writes + released.writes
            result.await_ms += 1000 * (end - start) * held / (result.reads + result.writes)
        del self._freezes[0]
        self._probe_began, self._held = None, 0.0
        return result
