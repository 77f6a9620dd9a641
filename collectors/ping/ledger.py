"""Keeps account of one target's pings. A reply that comes after its ping was given up takes the loss back."""

from __future__ import annotations

import threading

from baytop.collectors.machine import Clock
from baytop.engine.samples.network import Pings

_LOST_IF_OVERTAKEN = 1.0
_LOST_ANYWAY = 2.5
_FORGOTTEN = 120.0
_OVERDUE = 0.5


class Ledger:
    """Times are monotonic seconds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[int, float] = {}
        self._given_up: dict[int, float] = {}
        self._replies: list[tuple[float, float]] = []
        self._recovered = 0
        self._newest_answered = float("-inf")
        self._silent_since: float | None = None

    def sent(self, number: int, time: float) -> None:
        with self._lock:
            self._waiting[number] = time
            if self._silent_since is None:
                self._silent_since = time

    def answered(self, number: int, time: float, round_trip: float | None = None) -> None:
        with self._lock:
            self._recovered += number in self._given_up
            sent = self._waiting.pop(number, None) or self._given_up.pop(number, None)
            if sent is None:
                return  # a duplicate
            sent = sent if round_trip is None else time - round_trip
            self._replies.append((sent, max(time - sent, 1e-6)))
            self._newest_answered = max(self._newest_answered, sent)
            self._silent_since = next(
                (sent for sent in self._waiting.values() if sent > self._newest_answered), None
            )

    def take(self, target: str, now: float, clock: Clock) -> Pings:
        with self._lock:
            lost = [
                number
                for number, sent in self._waiting.items()
                if now - sent > (_LOST_IF_OVERTAKEN if sent < self._newest_answered else _LOST_ANYWAY)
            ]
            self._given_up = {
                number: sent for number, sent in self._given_up.items() if now - sent < _FORGOTTEN
            }
            self._given_up |= {number: self._waiting.pop(number) for number in lost}
            replies, self._replies = self._replies, []
            recovered, self._recovered = self._recovered, 0
            silent = 0.0 if self._silent_since is None else now - self._silent_since
        return Pings(
            target,
            clock.from_monotonic(now),
            tuple(round((now - sent) * 1000) for sent, _ in replies),
            tuple(max(1, round(round_trip * 1e6)) for _, round_trip in replies),
            len(lost),
            recovered,
            round(silent * 1000) if silent > _OVERDUE else 0,
        )
