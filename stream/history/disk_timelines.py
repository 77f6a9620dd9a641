"""Reads from the history where each disk has been, what has grown, and what was found."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from baytop.engine.compat import pairwise
from baytop.stream.history.records import DiskPlace, FindingRecord, Identity

if TYPE_CHECKING:
    from sqlite3 import Connection


class Stay(NamedTuple):
    since: float
    until: float
    place: DiskPlace

    @property
    def title(self) -> str:
        place = self.place
        return place.bay or place.port or place.name


class Rise(NamedTuple):
    counter: str
    at: float
    by: int


@dataclass
class Life:
    number: int
    disk: Identity
    stays: list[Stay] = field(default_factory=list)
    readings: dict[str, list[tuple[float, int]]] = field(default_factory=dict)
    """By counter: its first reading and each change, with their times."""
    findings: list[FindingRecord] = field(default_factory=list)

    @property
    def place(self) -> DiskPlace:
        return self.stays[-1].place

    @property
    def last_seen(self) -> float:
        return self.stays[-1].until

    def rises(self) -> Iterator[Rise]:
        """Yield each rise of a counter. A fall, as from `zpool clear`, takes nothing back."""
        for counter, readings in self.readings.items():
            for (_, old), (at, new) in pairwise(readings):
                if new > old:
                    yield Rise(counter, at, new - old)

    def grown(self) -> dict[str, int]:
        totals: dict[str, int] = {}
        for rise in self.rises():
            totals[rise.counter] = totals.get(rise.counter, 0) + rise.by
        return totals


def read_findings(database: Connection, now: float) -> list[FindingRecord]:
    rows = database.execute("SELECT * FROM findings WHERE started <= ? ORDER BY started", (now,))
    return [FindingRecord(*row)._replace(disks=tuple(json.loads(row[-1]))) for row in rows]


def read_lives(database: Connection, now: float) -> list[Life]:
    """Return each disk's life until now. What is dated later was written under a wrong clock."""
    lives = {row[0]: Life(row[0], Identity(*row[1:])) for row in database.execute("SELECT * FROM disks")}
    stays = database.execute(
        """SELECT (SELECT min(:now, until) FROM watched WHERE disk = stays.disk AND since <= :now
        ORDER BY since DESC LIMIT 1), * FROM stays WHERE since <= :now ORDER BY disk, since""",
        {"now": now},
    )
    for last_seen, disk, since, until, *place in stays:
        lives[disk].stays.append(Stay(since, min(until, last_seen), DiskPlace(*place)))
    counts = database.execute("SELECT * FROM counts WHERE at <= ? ORDER BY disk, counter, at", (now,))
    for disk, counter, at, value in counts:
        lives[disk].readings.setdefault(counter, []).append((at, value))
    by_id = {life.disk.id: life for life in lives.values() if life.stays}
    for found in read_findings(database, now):
        for life in filter(None, map(by_id.get, found.disks)):
            life.findings.append(found)
    return list(by_id.values())
