"""Whether spikes fall together with stalls more often than chance would have it.

Each series is an integer with one bit per frame.
"""

import math
from typing import NamedTuple

from baytop.engine.compat import bit_count

_FEWEST = 3


class Coincidence(NamedTuple):
    hits: int
    spikes: int
    by_chance: float
    """The share of spikes that would meet a stall if they came at random times."""
    significant: bool


def runs_of(series: int) -> list[int]:
    """Return each stretch of set bits, as a mask."""
    runs = []
    while series:
        rest = series & (series + (series & -series))
        runs.append(series ^ rest)
        series = rest
    return runs


def chance_of_at_least(hits: int, count: int, chance: float) -> float:
    """Return the probability of so many hits in `count` tries, or more."""
    return sum(math.comb(count, k) * chance**k * (1 - chance) ** (count - k) for k in range(hits, count + 1))


def coincidence(spikes: int, stalls: int, frames: int) -> Coincidence:
    stalls &= (1 << frames) - 1
    runs = runs_of(spikes)
    hits, count = sum(bool(run & stalls) for run in runs), len(runs)
    if not count:
        return Coincidence(0, 0, 0.0, False)
    widened = stalls
    for _ in range(round(bit_count(spikes) / count) - 1):
        widened |= widened >> 1
    chance = bit_count(widened) / frames
    tail = chance_of_at_least(hits, count, chance)
    # Where stalls are so common that any spike would meet one, they must also begin and end together.
    both, spiking, stalling = bit_count(spikes & stalls), bit_count(spikes), bit_count(stalls)
    spread = spiking * (frames - spiking) * stalling * (frames - stalling)
    correlation = (both * frames - spiking * stalling) / math.sqrt(spread) if spread else 0.0
    independent = min(frames, 2 * (count + len(runs_of(stalls))))
    in_step = correlation >= 0.5 and correlation * math.sqrt(independent) >= 2.5
    return Coincidence(hits, count, chance, hits >= max(_FEWEST, 0.6 * count) and (tail < 0.005 or in_step))
