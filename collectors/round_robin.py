"""Shares a fixed number of reads among thousands of things, nearly all of which are idle."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Hashable
from itertools import islice
from typing import Generic, TypeVar

KeyT = TypeVar("KeyT", bound=Hashable)
_WARM_TURNS = 15


class RoundRobin(Generic[KeyT]):
    """Picks what is new, what was busy lately, and those of the rest that have waited longest."""

    def __init__(self, most_warm: int = 100) -> None:
        self._most_warm = most_warm
        self._waiting: OrderedDict[KeyT, None] = OrderedDict()
        self._warm_until: OrderedDict[KeyT, int] = OrderedDict()
        self._turn = 0

    def pick(self, present: Collection[KeyT], idle: int) -> list[KeyT]:
        self._turn += 1
        for key in self._waiting.keys() - present:
            del self._waiting[key]
        new = [key for key in present if key not in self._waiting]
        warm = [
            key for key, until in self._warm_until.items() if until >= self._turn and key in self._waiting
        ]
        picked = dict.fromkeys([*warm, *new])
        picked.update(dict.fromkeys(list(islice((key for key in self._waiting if key not in picked), idle))))
        for key in picked:
            self._waiting[key] = None
            self._waiting.move_to_end(key)
        return list(picked)

    def keep_warm(self, key: KeyT) -> None:
        """Have it picked in each of the next few turns, unless many others are kept warm after it."""
        self._warm_until[key] = self._turn + _WARM_TURNS
        self._warm_until.move_to_end(key)
        if len(self._warm_until) > self._most_warm:
            self._warm_until.popitem(last=False)
