"""Running totals of the errors that the kernel logs or counts, however great the flood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from baytop.engine.findings.incidents import Incident, fading_time
from baytop.engine.findings.kind import Kind
from baytop.engine.model.model import Model
from baytop.engine.samples.base import Frame
from baytop.engine.samples.kernel import Category, KernelLine

KeyT = TypeVar("KeyT", bound=Hashable)
_MINUTE_S = 60.0
_MOST_SPELLS = 1000


@dataclass
class Spell:
    """Like lines, with no pause between them that is long enough for a finding to fade."""

    line: KernelLine
    """The latest. One that stands for a counter has no text."""
    first: float
    count: int = 0
    most_in_a_minute: float = 0.0
    _minute_began: float = float("-inf")
    _in_this_minute: float = 0.0

    @property
    def last(self) -> float:
        return self.line.last_time

    @property
    def is_of_boot(self) -> bool:
        """Whether it was over when the machine had booted."""
        return self.field("during") == "boot"

    def field(self, name: str) -> str:
        return self.line.fields.get(name, "")

    def add(self, line: KernelLine) -> None:
        count = line.count * max(1, int(line.fields.get("errors", 1)))
        self.count += count
        if line.last_time >= self.last:
            self.line = line
        if line.time - self._minute_began > _MINUTE_S:
            self._minute_began, self._in_this_minute = line.time, 0.0
        if line.dated:
            self._in_this_minute += count / max(1.0, (line.last_time - line.time) / _MINUTE_S)
        self.most_in_a_minute = max(self.most_in_a_minute, self._in_this_minute)


class Spells:
    """A rule's memory of some categories. Lines are alike if their part and the fields in `by` are."""

    def __init__(self, kind: Kind, *categories: Category, by: tuple[str, ...] = ()) -> None:
        self._kind, self._categories, self._by = kind, categories, ("reporter", *by)
        self._spells: dict[Hashable, Spell] = {}
        self._totals: dict[Hashable, int] = {}

    @property
    def all(self) -> list[Spell]:
        return list(self._spells.values())

    def observe(self, model: Model, frame: Frame) -> None:
        for line in frame.of(KernelLine):
            if line.category in self._categories:
                self._add(model, line)

    def take_counter(self, model: Model, part: str, total: int, least_at_first: float, **fields: str) -> None:
        """Note a counter's growth. What it holds when first seen is of unknown age, and may be too little."""
        captured = (*fields.items(), ("reporter", "counter"))
        line = KernelLine(model.time, "", self._categories[0], part=part, count=total, captured=captured)
        key = self._key(line)
        before, self._totals[key] = self._totals.get(key), total
        if before is None:
            if total >= least_at_first:
                self._add(model, replace(line, dated=False))
        elif total > before:
            self._add(model, replace(line, count=total - before))
        elif total < before:
            self._spells.pop(key, None)

    def grouped(self, model: Model, key: Callable[[Spell], KeyT | None]) -> dict[KeyT, list[Spell]]:
        """Sort the spells by a key, oldest first, without those that had faded before a group's latest."""
        groups: dict[KeyT, list[Spell]] = {}
        for spell in sorted(self._spells.values(), key=lambda spell: spell.last):
            if (group := key(spell)) is not None:
                groups.setdefault(group, []).append(spell)
        for spells in groups.values():
            since = incident_of(spells).last - fading_time(model, self._kind)
            spells[:] = [spell for spell in spells if spell.last >= since]
        return groups

    def _key(self, line: KernelLine) -> Hashable:
        fields = line.fields
        return line.category, line.part, line.disks, *(fields.get(name) for name in self._by)

    def _add(self, model: Model, line: KernelLine) -> None:
        key = self._key(line)
        spell = self._spells.pop(key, None)
        if spell is None or line.time - spell.last > fading_time(model, self._kind):
            spell = Spell(line, line.time)
        spell.add(line)
        self._spells[key] = spell
        if len(self._spells) > _MOST_SPELLS:
            del self._spells[next(iter(self._spells))]


def count_of(spells: Iterable[Spell]) -> int:
    """Count errors once, though several reporters may each have told of them."""
    by_reporter: Counter[str] = Counter()
    for spell in spells:
        by_reporter[spell.field("reporter")] += spell.count
    return max(by_reporter.values(), default=0)


def incident_of(spells: Sequence[Spell]) -> Incident:
    """Give the times of some spells. The log loses its oldest lines, so it also dates a counter's latest error."""
    dated = [spell for spell in spells if spell.line.dated] or spells
    lines = (replace(spell.line, time=spell.first, until=spell.last) for spell in dated)
    return Incident(sorted(lines, key=lambda line: line.time))


def values(spells: Iterable[Spell], field: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (spell.field(field) for spell in spells))))


def having(spells: Iterable[Spell], **fields: str) -> list[Spell]:
    return [spell for spell in spells if all(spell.field(name) == value for name, value in fields.items())]


def quoted(spells: Sequence[Spell], most: int = 1) -> list[str]:
    """Return the kernel's own words for the latest of some spells."""
    texts = dict.fromkeys(spell.line.text for spell in spells if spell.line.text)
    return [f"the kernel logged: {text}" for text in list(texts)[-most:]]
