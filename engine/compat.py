"""What Python 3.9 lacks of the standard library that baytop uses."""

from __future__ import annotations

import bisect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

SLOTS: dict[str, bool] = {"slots": True} if sys.version_info >= (3, 10) else {}
"""For `@dataclass(**SLOTS)`."""


def pairwise(items: Iterable[T]) -> Iterator[tuple[T, T]]:
    """Yield each item together with the next."""
    earlier, later = tee(items)
    next(later, None)
    return zip(earlier, later)


def bit_count(number: int) -> int:
    return bin(number).count("1")


class _Keys(Generic[T]):
    """A sequence seen through a key function, so that `bisect` can search it."""

    def __init__(self, items: Sequence[T], key: Callable[[T], float]) -> None:
        self._items, self._key = items, key

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> float:
        return self._key(self._items[index])


def bisect_left(items: Sequence[T], value: float, key: Callable[[T], float]) -> int:
    return bisect.bisect_left(cast(Any, _Keys(items, key)), value)


def bisect_right(items: Sequence[T], value: float, key: Callable[[T], float]) -> int:
    return bisect.bisect_right(cast(Any, _Keys(items, key)), value)
