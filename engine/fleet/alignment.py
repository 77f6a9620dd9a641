"""Sets one host's slow moments against another's, on the frames of the first."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from baytop.engine.compat import bit_count
from baytop.engine.findings.analysis.coincidence import coincidence
from baytop.engine.fleet.member import FleetHost
from baytop.engine.series.history import peak

FRAMES = 180
_LATEST_SPIKES = 15
_FEWEST_STEADY = 8
_MOST = 0.8
_SELDOM = 0.1
_FEWEST_QUICK = 5
_OVERLAP = 0.45
"""Of an interval, to either side: the frames of two hosts do not begin together."""
Series = Sequence["float | None"]


class Match(NamedTuple):
    proven: bool
    plausible: bool
    """Enough to keep a finding that was proven."""
    since: float
    typical_ms: float
    words: str


class Lineup:
    """A symptom's frames as bits, of which bit 0 is the latest."""

    def __init__(
        self, member: FleetHost, metrics: Sequence[str], key: str, since: float, floor_ms: float
    ) -> None:
        """`since` is when the symptom began, on the common clock."""
        self._interval, self._end = member.state.host.interval, member.time
        self.start = self._end - FRAMES * self._interval
        values = self.series(member, metrics, key, (0.0,))
        length = max(0, round((self._end - since) / self._interval)) + _LATEST_SPIKES
        ordered = sorted(value for value in values[:length] if value is not None)
        limit = max(floor_ms, ordered[len(ordered) * 9 // 10] / 4) if ordered else floor_ms
        slow = {age: value for age, value in enumerate(values[:length]) if value and value > limit}
        self.spikes = 0
        for age, value in slow.items():  # a long request shows in the frame in which it ends
            self.spikes |= ((2 << min(FRAMES, int(value / 1000 / self._interval))) - 1) << age
        self.spikes &= (1 << FRAMES) - 1
        self._quick = _bits(values, -1.0) & ~_bits(values, limit) & ~self.spikes
        self._latest_ages = [age for age in range(FRAMES) if self.spikes >> age & 1][:_LATEST_SPIKES]
        self._latest = sum(1 << age for age in self._latest_ages)
        self.typical_ms = median(list(slow.values())[:_LATEST_SPIKES]) if slow else 0.0

    def series(
        self,
        member: FleetHost,
        metrics: Sequence[str],
        key: str,
        leans: Sequence[float] = (-_OVERLAP, _OVERLAP),
    ) -> Series:
        """Return the peak of some metrics in each frame, latest first."""
        shifts = [lean * self._interval - member.shift for lean in leans]
        rows = [
            member.state.history.series(metric, key, self.start + shift, self._end + shift, FRAMES)
            for metric in metrics
            for shift in shifts
        ]
        return [peak(values) for values in zip(*rows)][::-1]

    def lately(self, series: Series) -> list[float]:
        """Return a series' values at the latest spikes; none if it lacks most. A starved sampler skips some."""
        known = [value for age in self._latest_ages if (value := series[age]) is not None]
        return known if len(known) >= len(self._latest_ages) / 2 else []

    @property
    def is_telling(self) -> bool:
        """There are enough spikes to say that something did not go with them."""
        return len(self._latest_ages) >= _FEWEST_STEADY

    def match(self, series: Series, limit_ms: float) -> Match:
        """Test whether the spikes come when another series is over a limit."""
        stalls = _bits(series, limit_ms)
        both = stalls & self.spikes
        values = [series[age] or 0.0 for age in range(FRAMES) if both >> age & 1]
        since, typical = self._end - both.bit_length() * self._interval, median(values or [0.0])
        # The calm before the first spike would make any two troubles look related.
        test = coincidence(self.spikes, stalls, max(1, self.spikes.bit_length()))
        if test.significant:
            chance = f"chance would give {test.by_chance * test.spikes:.0f}"
            return Match(True, True, since, typical, f"{test.hits} of {test.spikes} slow spells; {chance}")
        met, count = bit_count(self._latest & stalls), len(self._latest_ages)
        # A lasting state has no spells to count. It must be absent while the symptom is, away from its edges.
        quick = self._quick & ~(self.spikes << 1 | self.spikes << 2 | self.spikes >> 1 | self.spikes >> 2)
        also, calm = bit_count(quick & stalls), bit_count(quick)
        breaks = bit_count(
            self._quick & ((1 << self._latest.bit_length()) - (self._latest & -self._latest or 1))
        )
        lasting = self.is_telling and breaks <= (1 - _MOST) * count and met >= _MOST * count
        words = f"{met} of the last {count} slow readings" + (
            f", and {also} of {calm} quick ones" if calm else ""
        )
        proven = lasting and (calm < _FEWEST_QUICK or also <= _SELDOM * calm)
        return Match(proven, met > count / 2, since, typical, words)


def _bits(series: Series, above: float) -> int:
    return sum(1 << age for age, value in enumerate(series) if value is not None and value > above)
