"""The latest fact of each kind and key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from baytop.engine.samples.base import Fact

FactT = TypeVar("FactT", bound=Fact)
_NONE: Mapping[str, Any] = {}


class Facts:
    def __init__(self) -> None:
        self._by_kind: dict[type[Fact], dict[str, Any]] = {}
        self._revisions: dict[type[Fact], int] = {}

    def put(self, fact: Fact) -> bool:
        """Keep a fact, and say whether it is news.

        An equal fact keeps the old object, so `is` tells a change.
        """
        latest = self._by_kind.setdefault(type(fact), {})
        known = latest.get(fact.key)
        if known is fact or known == fact:
            return False
        latest[fact.key] = fact
        self._revisions[type(fact)] = self._revisions.get(type(fact), 0) + 1
        return True

    def revision_of(self, *kinds: type[Fact]) -> int:
        """Grows whenever a fact of one of these kinds changes."""
        revision = 0
        for kind in kinds:
            revision += self._revisions.get(kind, 0)
        return revision

    def get(self, kind: type[FactT], key: str = "") -> FactT | None:
        return self._by_kind.get(kind, _NONE).get(key)

    def latest(self, kind: type[FactT]) -> FactT:
        """Return the fact of a kind that has no key, or an empty one if there has been none."""
        return self.get(kind) or kind()

    def all(self, kind: type[FactT]) -> Mapping[str, FactT]:
        return self._by_kind.get(kind, _NONE)

    def __iter__(self) -> Iterator[Fact]:
        for latest in self._by_kind.values():
            yield from latest.values()
