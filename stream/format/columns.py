"""Rows of numbers by key, kept flat so that thousands of minutes can be unpacked and added up quickly."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import chain
from operator import add
from typing import NamedTuple

LARGEST = 1e30
_DOUBLE_BYTES = 8


class Columns(NamedTuple):
    keys: Sequence[str]
    numbers: Sequence[float]
    """The first number of every key, then the second of every key, and so on."""

    @classmethod
    def of(cls, rows: Mapping[str, Sequence[float]]) -> Columns:
        return cls(list(rows), list(chain.from_iterable(zip(*rows.values()))))

    def rows(self) -> Iterator[tuple[str, tuple[float, ...]]]:
        if not self.keys:
            return iter(())
        count = len(self.keys)
        columns = (self.numbers[start : start + count] for start in range(0, len(self.numbers), count))
        return zip(self.keys, zip(*columns))

    def pack(self) -> bytes:
        """Returns the numbers with like bytes side by side, as which they compress best."""
        doubles = struct.pack(f">{len(self.numbers)}d", *self.numbers)
        return b"".join(doubles[place::_DOUBLE_BYTES] for place in range(_DOUBLE_BYTES))

    @classmethod
    def read(cls, keys: list[str], width: int, source: BytesIO) -> Columns:
        """Reads `width` numbers for each key. Raises one of `BAD_DATA`."""
        if type(keys) is not list or not set(map(type, keys)) <= {str}:
            raise ValueError("the keys are not a list of texts")
        if not keys:
            return cls(keys, ())
        count = len(keys) * width
        planes = read_exactly(source, count * _DOUBLE_BYTES)
        doubles = bytearray(len(planes))
        for place in range(_DOUBLE_BYTES):
            doubles[place::_DOUBLE_BYTES] = planes[place * count : (place + 1) * count]
        numbers = struct.unpack(f">{count}d", doubles)
        if not abs(sum(numbers)) < LARGEST:
            raise ValueError("a number is out of range")
        return cls(keys, numbers)


def read_exactly(source: BytesIO, count: int) -> bytes:
    if len(data := source.read(count)) != count:
        raise ValueError("the numbers are cut short")
    return data


class RunningSums:
    """Adds up columns. While the keys stay the same, as they mostly do, it does nothing for each key."""

    def __init__(self) -> None:
        self._rows: dict[str, tuple[float, ...]] = {}
        self._latest = Columns([], ())
        """The sums of the keys that were added last, which are newer than their rows."""

    def add(self, columns: Columns) -> None:
        if columns.keys == self._latest.keys:
            self._latest = Columns(columns.keys, list(map(add, self._latest.numbers, columns.numbers)))
        else:
            rows = self.by_key()
            self._latest = Columns.of(
                {key: tuple(map(add, rows[key], row)) if key in rows else row for key, row in columns.rows()}
            )

    def by_key(self) -> Mapping[str, tuple[float, ...]]:
        self._rows.update(self._latest.rows())
        return self._rows

    def forget(self, keys: Sequence[str]) -> None:
        self.by_key()
        self._latest = Columns([], ())
        for key in keys:
            del self._rows[key]
