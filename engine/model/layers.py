"""The recent load on the layers above the disks. Figures are worked out only when someone looks."""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import NamedTuple

from baytop.engine.model.context import Context
from baytop.engine.model.inventory.disk import HUNG_AFTER
from baytop.engine.samples.base import UNKNOWN, Frame
from baytop.engine.samples.disks import DiskCounters
from baytop.engine.samples.stack import CountedLayers, LayerLoad, SuspendedLayers
from baytop.engine.samples.system import Processes

MOST_READINGS = 120
_SECTOR_BYTES = 512
_GOOD_FOR = 3  # intervals


class Load(NamedTuple):
    latency_ms: float | None = None
    read_bytes_per_s: float | None = None
    write_bytes_per_s: float | None = None
    silent_for: float = 0.0
    """Seconds for which requests have been in flight while none completed."""
    suspended: bool = False


class LayerLoads:
    def __init__(self) -> None:
        self._read_at: deque[float] = deque(maxlen=MOST_READINGS + 1)
        self._tables: deque[LayerLoad] = deque(maxlen=MOST_READINGS)
        self._waiting_since: dict[str, float] = {}

    def update(self, context: Context, frame: Frame) -> None:
        if context.follows_gap:
            self._read_at.clear()
            self._waiting_since = {}
        for sample in frame.samples:
            if type(sample) is DiskCounters:
                self._read_at.append(sample.at)
            elif type(sample) is LayerLoad:
                self._take(sample)

    def _take(self, table: LayerLoad) -> None:
        # The disk counters of the same reading may come before it or after it.
        previous = next((at for at in reversed(self._read_at) if at < table.at), None)
        follows = self._tables and self._tables[-1].at == previous
        before = self._waiting_since if follows else {}
        self._waiting_since = {
            name: table.at if requests else before.get(name, table.at)
            for name, requests, in_flight in zip(table.keys, table.requests, table.in_flight)
            if in_flight > 0
        }
        self._tables.append(table)

    def longest_silence(self, context: Context) -> float:
        is_fresh = (
            self._waiting_since and context.time - self._tables[-1].at <= _GOOD_FOR * context.host.interval
        )
        return self._tables[-1].at - min(self._waiting_since.values()) if is_fresh else 0.0

    def unanswering(self, context: Context) -> tuple[str, ...]:
        """Return the layers that are suspended, or silent while a process waits. Silence alone may be a miscount."""
        names = context.facts.latest(SuspendedLayers).names
        if self.longest_silence(context) >= HUNG_AFTER and context.facts.latest(Processes).stuck:
            since = self._tables[-1].at - HUNG_AFTER
            names += tuple(name for name, at in self._waiting_since.items() if at <= since)
        return names

    def loads(self, context: Context, readings: int) -> dict[str, Load]:
        """Return the means over the latest readings, by device name, of the layers that are counted."""
        times = list(islice(reversed(self._read_at), readings + 1))
        if (
            len(times) < 2
            or times[0] <= times[-1]
            or context.time - times[0] > _GOOD_FOR * context.host.interval
        ):
            return {}
        sums = {name: [0, 0, 0, 0] for name in context.facts.latest(CountedLayers).names}
        tables = [table for table in self._tables if times[-1] < table.at <= times[0]]
        for table in tables:
            for name, *row in zip(
                table.keys, table.requests, table.wait_ms, table.read_sectors, table.write_sectors
            ):
                if name in sums:
                    row[:2] = (0, 0) if row[1] == UNKNOWN else row[:2]
                    sums[name] = [total + cell for total, cell in zip(sums[name], row)]
        waiting = self._waiting_since if tables and tables[-1].at == times[0] else {}
        scale = _SECTOR_BYTES / (times[0] - times[-1])
        return {
            name: Load(
                wait_ms / requests if requests else None,
                read * scale,
                written * scale,
                max(0.0, times[0] - waiting.get(name, times[0])),
                name in context.facts.latest(SuspendedLayers).names,
            )
            for name, (requests, wait_ms, read, written) in sums.items()
        }

    def latencies(self, name: str, readings: int) -> list[float | None]:
        """Return a layer's latency at each of the latest readings, oldest first."""
        found = {}
        for table in (table for table in self._tables if name in table.keys):
            row = table.keys.index(name)
            if table.requests[row] > 0 and table.wait_ms[row] >= 0:
                found[table.at] = table.wait_ms[row] / table.requests[row]
        return [found.get(at) for at in list(self._read_at)[-readings:]]
