"""Pause, speed and position, for one host or several."""

from __future__ import annotations

import time


class Playhead:
    _position: float | None = None
    """None while following the newest state."""
    _paused = False
    _speed = 1.0
    _moved_at = 0.0

    def play(self, speed: float = 1.0) -> None:
        self._paused, self._speed, self._moved_at = False, speed, time.monotonic()

    def follow(self) -> None:
        self._position, self._paused, self._speed = None, False, 1.0

    def _play_on(self) -> float:
        """Move by the time that has passed, and return the new position."""
        before, self._moved_at = self._moved_at, time.monotonic()
        self._position = (self._position or 0.0) + (self._moved_at - before) * self._speed
        return self._position
