"""What a disk did in some stretch of time, in a form that can be added to another stretch."""

from __future__ import annotations

import math
import struct
import zlib
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

_STEPS_PER_OCTAVE = 8  # so a percentile is within 4.5% of the true one
_BYTES_PER_REQUEST = 256 << 10
"""Moving this much counts as one more request."""


@lru_cache(maxsize=4096)
def latency_step(ms: float) -> int:
    return round(math.log2(ms) * _STEPS_PER_OCTAVE)


def percentile_ms(latencies: Counter[int], percent: float) -> float | None:
    remaining = max(1, math.ceil(sum(latencies.values()) * percent / 100))
    for step in sorted(latencies):
        remaining -= latencies[step]
        if remaining <= 0:
            return float(2 ** (step / _STEPS_PER_OCTAVE))
    return None


def median_octave(latencies: Counter[int]) -> float:
    """Return log2 of the median in ms, placed within its step so that a small drift shows."""
    remaining = sum(latencies.values()) / 2
    for step in sorted(latencies):
        if remaining <= latencies[step]:
            return (step - 0.5 + remaining / latencies[step]) / _STEPS_PER_OCTAVE
        remaining -= latencies[step]
    raise ValueError("there are no latencies")


def pack_latencies(latencies: Counter[int]) -> bytes | None:
    """Return, deflated, the lowest step and then the count of each step from it on, as 32-bit integers."""
    if not latencies:
        return None
    steps = range(min(latencies), max(latencies) + 1)
    return zlib.compress(
        struct.pack(f"<i{len(steps)}I", steps[0], *(latencies.get(step, 0) for step in steps))
    )


def unpack_latencies(packed: bytes | None) -> Counter[int]:
    if packed is None:
        return Counter()
    data = zlib.decompress(packed)
    lowest, *counts = struct.unpack(f"<i{len(data) // 4 - 1}I", data)
    return Counter({step: count for step, count in enumerate(counts, lowest) if count})


class Sums(NamedTuple):
    """The figures that are simply added. They are columns of `hours` and `days`."""

    seconds: float = 0.0
    counted_seconds: float = 0.0
    """Those in which the block counters were read."""
    reads: int = 0
    writes: int = 0
    read_bytes: int = 0
    write_bytes: int = 0
    completions: int = 0
    wait_ms: int = 0
    busy_ms: int = 0
    failed_probes: int = 0
    degree_seconds: float = 0.0
    measured_seconds: float = 0.0
    """Those in which the temperature was known."""

    def plus(self, other: Sums) -> Sums:
        return Sums._make(mine + theirs for mine, theirs in zip(self, other))

    @property
    def effort(self) -> float | None:
        """The work asked of the disk, in requests a second. Its busy time would grow with its own slowness."""
        work = self.reads + self.writes + (self.read_bytes + self.write_bytes) / _BYTES_PER_REQUEST
        return work / self.counted_seconds if self.counted_seconds else None


class Load(NamedTuple):
    """Latency under one level of load. The sums are weighted by probes."""

    probes: int = 0
    octaves: float = 0.0
    effort: float = 0.0

    def plus(self, other: Load) -> Load:
        return Load(self.probes + other.probes, self.octaves + other.octaves, self.effort + other.effort)


def load_level(effort: float) -> int:
    """Level 0 is next to idle, and each further one is twice the work."""
    return int(math.log2(max(1.0, effort / 2)))


@dataclass
class Tally:
    sums: Sums = field(default_factory=Sums)
    latencies: Counter[int] = field(default_factory=Counter)
    hottest_c: float | None = None
    loads: dict[int, Load] = field(default_factory=dict)

    @classmethod
    def of_steady_load(cls, sums: Sums, latencies: Counter[int], hottest_c: float | None) -> Tally:
        """Return the tally of a stretch that is short enough to have one level of load."""
        probes, effort, loads = sum(latencies.values()), sums.effort, {}
        if probes and effort is not None:
            loads[load_level(effort)] = Load(probes, probes * median_octave(latencies), probes * effort)
        return cls(sums, latencies, hottest_c, loads)

    def add(self, other: Tally) -> None:
        self.sums = self.sums.plus(other.sums)
        self.latencies.update(other.latencies)
        self.hottest_c = max(filter(None, (self.hottest_c, other.hottest_c)), default=None)
        for level, load in other.loads.items():
            self.loads[level] = self.loads.get(level, Load()).plus(load)
