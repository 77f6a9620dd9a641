"""What Python 3.9 lacks of the standard library that baytop uses."""

from __future__ import annotations

import bisect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import tee
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

SLOTS: dict[str, bool] = {"slots": True} if sys.version_info >= (3, 10) else {}
"""For `@dataclass(**SLOTS)`."""
_ISO_TIME = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)\D(\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?(?:(Z)|([+-]\d\d):?(\d\d)?)?"
)


def pairwise(items: Iterable[T]) -> Iterator[tuple[T, T]]:
    """Yield each item together with the next."""
    earlier, later = tee(items)
    next(later, None)
    return zip(earlier, later)


def fromisoformat(text: str) -> datetime:
    """Parse an ISO 8601 time, also with `Z`, with no colons, or with any number of decimals."""
    if match := _ISO_TIME.fullmatch(text):
        year, month, day, hour, minute, second, decimals = match.groups("00")[:7]
        zone = "+00:00" if match[8] else f"{match[9]}:{match[10] or '00'}" if match[9] else ""
        text = f"{year}-{month}-{day}T{hour}:{minute}:{second}.{decimals:0<6.6}{zone}"
    return datetime.fromisoformat(text)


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
