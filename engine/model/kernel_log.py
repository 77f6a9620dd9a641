"""The kernel's lines, remembered once for all rules, in bounded memory however great the flood."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, replace

from baytop.engine.frozen import frozen
from baytop.engine.model.inventory.signatures import Signatures
from baytop.engine.samples.base import Frame
from baytop.engine.samples.kernel import Category, KernelLine

_TELLING_FIELDS = frozenset(
    [
        "absent",
        "bank",
        "cause",
        "devid",
        "extent",
        "fatal",
        "grade",
        "member",
        "name",
        "place",
        "process",
        "recovered",
        "reporter",
        "signalled",
        "stack",
        "state",
        "waits_in",
        "works_on",
    ]
)
"""Lines that differ in one of these are counted apart."""
_MOST_LINES = 40
_MOST_SOURCES = 2000
"""Of each category, so that a flood of one pushes out no other."""
_MOST_SECTORS = 20
_ONE_RUN_S = 3.0
_AROUND_SLEEP_S = 30.0
_MINUTE_S = 60.0


@frozen
class LineRun(KernelLine):
    """A line, or a run of them that are alike."""

    order: int = 0
    """Tells which of two lines of the same moment came first."""
    sectors: tuple[int, ...] = ()


@dataclass
class Total:
    """A count of like lines, with no pause between them that is long enough for a finding to fade."""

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
    def turn(self) -> tuple[float, int]:
        """What to compare with another's. The kernel gives one time to lines that follow closely."""
        return self.last, getattr(self.line, "order", 0)

    @property
    def is_of_boot(self) -> bool:
        """Whether it was over when the machine had booted."""
        return self.field("during") == "boot"

    def field(self, name: str) -> str:
        return self.line.fields.get(name, "")


def added(total: Total | None, line: KernelLine, fades_after: float) -> Total:
    """Add a line to a total, or begin a new one with it."""
    if total is None or line.time - total.last > fades_after:
        total = Total(line, line.time)
    count = line.count * max(1, int(line.fields.get("errors", 1)))
    total.count += count
    if line.last_time >= total.last:
        total.line = line
    if line.time - total._minute_began > _MINUTE_S:
        total._minute_began, total._in_this_minute = line.time, 0.0
    if line.dated:
        total._in_this_minute += count / max(1.0, (line.last_time - line.time) / _MINUTE_S)
    total.most_in_a_minute = max(total.most_in_a_minute, total._in_this_minute)
    return total


class _Source:
    """The latest like lines of one part, and the total of those before them."""

    def __init__(self) -> None:
        self.lines: deque[LineRun] = deque()
        self._earlier: Total | None = None
        self._total: Total | None = None
        self._fades_after = float("inf")

    def add(self, line: LineRun) -> None:
        self._total, last = None, self.lines[-1] if self.lines else None
        # A storm arrives as one line a frame, and must not push out what went before it.
        if (
            last
            and (last.captured, last.dated, last.severity) == (line.captured, line.dated, line.severity)
            and 0 <= line.time - last.last_time <= _ONE_RUN_S
        ):
            sectors = tuple(dict.fromkeys((*last.sectors, *line.sectors)))[:_MOST_SECTORS]
            self.lines[-1] = replace(
                last, text=line.text, count=last.count + line.count, until=line.last_time, sectors=sectors
            )
            return
        self.lines.append(line)
        if len(self.lines) > _MOST_LINES:
            self._earlier = added(self._earlier, self.lines.popleft(), self._fades_after)

    def total(self, fades_after: float) -> Total:
        if self._total is None or fades_after != self._fades_after:
            self._fades_after, self._total = fades_after, copy(self._earlier)
            for line in self.lines:
                self._total = added(self._total, line, fades_after)
        assert self._total
        return self._total


class KernelLog:
    def __init__(self) -> None:
        self.revision = 0
        self._sources: dict[str, dict[Hashable, _Source]] = {}
        self._sorted: dict[str, list[LineRun]] = {}

    def update(self, frame: Frame, signatures: Signatures) -> None:
        for line in frame.of(KernelLine):
            self.revision += 1
            sources = self._sources.setdefault(line.category, {})
            telling = (field for field in line.captured if field[0] in _TELLING_FIELDS)
            bearer = signatures.changed_at(line.part or line.fields.get("name", ""))
            key = (line.boots_ago, line.part, bearer, line.disks, *telling)
            source = sources[key] = sources.pop(key) if key in sources else _Source()
            source.add(
                LineRun(
                    **vars(line), order=self.revision, sectors=() if line.sector is None else (line.sector,)
                )
            )
            if len(sources) > _MOST_SOURCES:
                del sources[next(iter(sources))]
            self._sorted.pop(line.category, None)

    def of(self, *categories: Category) -> list[LineRun]:
        """Return the latest lines of each part, oldest first."""
        for category in categories:
            if category not in self._sorted:
                lines = (line for source in self._sources.get(category, {}).values() for line in source.lines)
                self._sorted[category] = sorted(lines, key=_place)
        if len(categories) == 1:
            return self._sorted[categories[0]]
        return sorted((line for category in categories for line in self._sorted[category]), key=_place)

    def near(self, start: float, end: float, margin: float, *categories: Category) -> list[LineRun]:
        lines = (line for category in categories for line in self.of(category))
        return sorted(
            (line for line in lines if line.time <= end + margin and start - margin <= line.last_time),
            key=_place,
        )

    def of_last_bearer(self, name: str, *categories: Category) -> list[LineRun]:
        """Return this boot's lines about the last disk to bear a name. Earlier ones may be of another disk."""
        lines = [line for line in self.of("disk_attached", *categories) if name in line.names]
        own: list[LineRun] = []
        for line in sorted(lines, key=lambda line: (line.last_time, line.order)):
            if line.category == "disk_attached":
                own = []
            elif not line.boots_ago:
                own.append(line)
        return own

    def is_routine(self, line: KernelLine) -> bool:
        """Say whether it came while the machine booted or woke, when every device is reset."""
        at_boot = line.fields.get("during") == "boot"
        return at_boot or bool(self.near(line.time, line.time, _AROUND_SLEEP_S, "sleep"))

    def totals(self, fades_after: float, *categories: Category) -> list[Total]:
        """Return a total for each part and sort of line, which counts the lines that are no longer kept too."""
        sources = (source for category in categories for source in self._sources.get(category, {}).values())
        return [source.total(fades_after) for source in sources]


def _place(line: LineRun) -> tuple[float, int]:
    return line.time, line.order
