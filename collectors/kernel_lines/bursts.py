"""Folds repeated lines into bursts, and keeps a flood of one kind from hiding the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from baytop.collectors.kernel_lines.table import Line
from baytop.engine.model.event_log import BURST_GAP
from baytop.engine.samples.kernel import KernelLine

Named = tuple[tuple[str, str], ...]
"""The disks that a line is about: the name of each, and its id if that is known."""

_MOST_OF_A_CATEGORY = 300
_MOST_OF_A_KEY = 30
_MOST_SECTORS = 20
_SHOWN_CHARS = 300


@dataclass
class _Burst:
    first: Line
    named: Named
    key: Hashable
    last_time: float
    count: int = 1

    def sample(self, dated: bool) -> KernelLine:
        line = self.first
        return KernelLine(
            line.time,
            line.text[:_SHOWN_CHARS],
            line.category,
            line.severity,
            line.part,
            tuple(disk_id for _, disk_id in self.named),
            tuple(name for name, _ in self.named),
            self.count,
            tuple(line.fields.items()),
            line.sector,
            self.last_time if self.last_time > line.time else None,
            dated,
        )


def fold(lines: Iterable[tuple[Line, Named]], disks: int, dated: bool = True) -> tuple[list[KernelLine], int]:
    """The bursts, oldest first, and the number of lines that there was no room for."""
    bursts: list[_Burst] = []
    latest: dict[Hashable, _Burst] = {}
    sectors: dict[str, set[int | None]] = {}
    for line, named in lines:
        if line.harmless:
            continue
        sector = None
        if line.category == "medium_error":  # how many different sectors are bad matters
            known = sectors.setdefault(line.part, set())
            if len(known) < _MOST_SECTORS:
                known.add(line.sector)
            sector = line.sector if line.sector in known else None
        key = (line.category, line.severity, line.part, named, sector, *line.fields.items())
        burst = latest.get(key)
        if burst and line.time - burst.last_time <= BURST_GAP and line.category != "usb_disconnect":
            burst.count, burst.last_time = burst.count + 1, line.time
        else:
            latest[key] = _Burst(line, named, key, line.time)
            bursts.append(latest[key])
    kept = _newest_of_each(_merge_oldest(bursts), _MOST_OF_A_CATEGORY + 2 * disks)
    left_out = sum(burst.count for burst in bursts) - sum(burst.count for burst in kept)
    return [burst.sample(dated) for burst in kept], left_out


def _merge_oldest(bursts: list[_Burst]) -> list[_Burst]:
    """Of a line that has come again and again, all but the latest bursts become one."""
    surplus = Counter(burst.key for burst in bursts)
    oldest: dict[Hashable, _Burst] = {}
    merged = []
    for burst in bursts:
        first = oldest.setdefault(burst.key, burst)
        if first is not burst and surplus[burst.key] > _MOST_OF_A_KEY:
            surplus[burst.key] -= 1
            first.count, first.last_time, burst.count = first.count + burst.count, burst.last_time, 0
        else:
            merged.append(burst)
    return merged


def _newest_of_each(bursts: list[_Burst], most: int) -> list[_Burst]:
    counts: Counter[str] = Counter()
    kept = []
    for burst in reversed(bursts):
        counts[burst.first.category] += 1
        if counts[burst.first.category] <= most:
            kept.append(burst)
    return kept[::-1]
