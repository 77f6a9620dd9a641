"""What one minute adds to a report's figures. Totals can be merged, so a day needs none of its frames."""

from __future__ import annotations

import json
import zlib
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from operator import add, sub
from typing import Any, Optional

from baytop.engine.model.consumer import Consumer
from baytop.engine.protocol.serialize import from_plain, to_plain
from baytop.engine.samples.network import PingTarget
from baytop.engine.samples.stress import StressRun
from baytop.engine.series.histogram import Histogram, step_of
from baytop.stream.format.chunks import BAD_DATA, TOTALS, Chunk, Damage, unpack
from baytop.stream.format.codec import to_json

SUM_COUNTS = {"disks": 12, "targets": 3, "nodes": 4, "interfaces": 1, "scans": 2, "consumers": 3, "phys": 1}
"""How many sums a key of each group has. docs/recording-format.md names them."""
_MOST_RUNS = 100
_MOST_CONSUMERS = 2000
_COUNTED_AT_ONCE = 10_000
_LARGEST = 1e30
_NAMES = tuple[str, ...]
_CONSUMER_ROW: Any = tuple[
    str, str, Optional[str], float, float, Optional[int], Optional[str], Optional[str], _NAMES, _NAMES, _NAMES
]


@dataclass
class Latencies:
    lowest: float
    highest: float
    steps: array[int]
    """The step of the histogram in which each fell."""

    @classmethod
    def of(cls, values: list[float]) -> Latencies:
        return cls(min(values), max(values), array("h", sorted(map(step_of, values))))


@dataclass
class Totals:
    """Each table is by group, then by key."""

    frames: int = 0
    sums: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    highs: dict[str, dict[str, float]] = field(default_factory=dict)
    latencies: dict[str, dict[str, Latencies]] = field(default_factory=dict)
    targets: tuple[PingTarget, ...] = ()
    consumers: dict[str, Consumer] = field(default_factory=dict)
    runs: tuple[StressRun, ...] = ()
    """Those that ended."""
    gaps: tuple[tuple[float, float], ...] = ()

    def to_chunk(self, time: float) -> Chunk:
        plain = to_plain(self)
        plain["latencies"] = {
            group: {
                key: [each.lowest, each.highest, *map(sub, each.steps, [0, *each.steps])]
                for key, each in by_key.items()
            }
            for group, by_key in self.latencies.items()
        }
        return Chunk(TOTALS, time, zlib.compress(to_json(plain).encode()))

    @classmethod
    def from_chunk(cls, chunk: Chunk) -> Totals:
        text = unpack(zlib.decompressobj(), chunk.payload)
        try:
            plain = json.loads(text)
            totals = cls(
                from_plain(int, plain.get("frames", 0)),
                {
                    group: _checked_sums(plain["sums"].get(group, {}), count)
                    for group, count in SUM_COUNTS.items()
                },
                from_plain(dict[str, dict[str, float]], plain["highs"]),
                {
                    group: {key: _read_latencies(row) for key, row in rows.items()}
                    for group, rows in plain["latencies"].items()
                },
                from_plain(tuple[PingTarget, ...], plain.get("targets", [])),
                {key: _read_consumer(row) for key, row in plain["consumers"].items()},
                from_plain(tuple[StressRun, ...], plain.get("runs", [])),
                from_plain(tuple[tuple[float, float], ...], plain.get("gaps", [])),
            )
        except BAD_DATA as error:
            raise Damage(str(error)) from error
        if totals.consumers.keys() != totals.sums["consumers"].keys():
            raise Damage("the consumers do not fit their sums")
        return totals


def _checked_sums(rows: dict[str, list[float]], count: int) -> dict[str, list[float]]:
    if any(len(row) != count or not abs(sum(row)) < _LARGEST for row in rows.values()):
        raise ValueError("a sum is out of range")
    return rows


def _read_latencies(row: list[Any]) -> Latencies:
    steps = array("h", list(accumulate(row[2:])))
    if not (0 <= row[0] <= row[1] < _LARGEST and steps):
        raise ValueError("a latency is out of range")
    return Latencies(row[0], row[1], steps)


def _read_consumer(row: list[Any]) -> Consumer:
    """Fields that a later version has added are left out."""
    return Consumer(*from_plain(_CONSUMER_ROW, row[: len(Consumer._fields)]))


class _MergedLatencies:
    def __init__(self) -> None:
        self._lowest, self._highest = _LARGEST, 0.0
        self._counts: Counter[int] = Counter()
        self._uncounted = array("h")

    def add(self, latencies: Latencies) -> None:
        if latencies.lowest < self._lowest:
            self._lowest = latencies.lowest
        if latencies.highest > self._highest:
            self._highest = latencies.highest
        self._uncounted += latencies.steps
        if len(self._uncounted) > _COUNTED_AT_ONCE:
            self._count()

    def histogram(self) -> Histogram:
        self._count()
        return Histogram.from_steps(self._counts, self._lowest, self._highest)

    def _count(self) -> None:
        self._counts.update(self._uncounted)
        del self._uncounted[:]


class MergedTotals:
    """The totals of any number of minutes, which are added oldest first."""

    def __init__(self) -> None:
        self.frames = 0
        self.sums: dict[str, dict[str, list[float]]] = {group: {} for group in SUM_COUNTS}
        self.highs: dict[str, dict[str, float]] = {}
        self.targets: dict[str, PingTarget] = {}
        self.consumers: dict[str, Consumer] = {}
        self.runs: list[StressRun] = []
        self.gaps: list[tuple[float, float]] = []
        self._latencies: dict[str, dict[str, _MergedLatencies]] = {}

    def add(self, totals: Totals) -> None:
        self.frames += totals.frames
        self.gaps += totals.gaps
        for group, rows in totals.sums.items():
            sums = self.sums[group]
            sums |= {key: list(map(add, sums[key], row)) if key in sums else row for key, row in rows.items()}
        for group, values in totals.highs.items():
            highs = self.highs.setdefault(group, {})
            highs |= {key: value for key, value in values.items() if value > highs.get(key, -1.0)}
        for group, by_key in totals.latencies.items():
            merged = self._latencies.setdefault(group, defaultdict(_MergedLatencies))
            for key, latencies in by_key.items():
                merged[key].add(latencies)
        self.targets |= {target.name: target for target in totals.targets}
        self.consumers |= totals.consumers
        if len(self.consumers) > 2 * _MOST_CONSUMERS:
            self._forget_small_consumers()
        self.runs = [*self.runs, *(run for run in totals.runs if run not in self.runs)][-_MOST_RUNS:]

    def histogram(self, group: str, key: str) -> Histogram:
        merged = self._latencies.get(group, {}).get(key)
        return merged.histogram() if merged else Histogram()

    def _forget_small_consumers(self) -> None:
        sums = self.sums["consumers"]
        for key in sorted(sums, key=lambda key: sum(sums[key][1:]))[:-_MOST_CONSUMERS]:
            del sums[key], self.consumers[key]
