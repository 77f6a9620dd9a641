"""The latest fact of each kind and key."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from baytop.engine.samples.base import Fact

FactT = TypeVar("FactT", bound=Fact)


class Facts:
    def __init__(self) -> None:
        self._by_kind: dict[type[Fact], dict[str, Any]] = {}

    def put(self, fact: Fact) -> bool:
        """True if it is news. An equal fact keeps the old object, so `is` tells a change."""
        latest = self._by_kind.setdefault(type(fact), {})
        known = latest.get(fact.key)
        if known is fact or known == fact:
            return False
        latest[fact.key] = fact
        return True

    def get(self, kind: type[FactT], key: str = "") -> FactT | None:
        return self.all(kind).get(key)

    def all(self, kind: type[FactT]) -> Mapping[str, FactT]:
        return cast(Mapping[str, FactT], self._by_kind.get(kind, {}))

    def __iter__(self) -> Iterator[Fact]:
        for latest in self._by_kind.values():
            yield from latest.values()
