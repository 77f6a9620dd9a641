"""The one logarithmic scale on which every latency is drawn."""

import math

LOWEST_MS = 0.1
HIGHEST_MS = 3000.0
_DECADES = math.log10(HIGHEST_MS / LOWEST_MS)


def latency_level(ms: float) -> float:
    """Returns a latency's place on the scale, from 0 to 1."""
    return 0.0 if ms <= LOWEST_MS else min(1.0, math.log10(ms / LOWEST_MS) / _DECADES)


def latency_at(level: float) -> float:
    return LOWEST_MS * math.pow(10, level * _DECADES)
