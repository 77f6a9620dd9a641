"""Keeps what was worked out for one frame, while it still holds for the next."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    def __init__(self) -> None:
        self._last: tuple[object, T] | None = None

    def get(self, inputs: object, make: Callable[[], T]) -> T:
        if self._last is None or self._last[0] != inputs:
            self._last = (inputs, make())
        return self._last[1]
