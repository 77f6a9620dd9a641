"""Works out from a pool's daily use how fast it fills."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from statistics import median

WINDOW_DAYS = 30
_FEWEST_DAYS = 10
_SHORTEST_SPAN_DAYS = 13
_LAST_STRETCH_DAYS = 8
_NEAR_PEAK_PERCENT = 2.0


def steady_growth(used_percent: Sequence[float | None]) -> float | None:
    """Return the percent a day by which a pool keeps filling, or None if it does not, or if it is too soon to say."""
    known = [(day, used) for day, used in enumerate(used_percent) if used is not None]
    window = [point for point in known if point[0] >= len(used_percent) - WINDOW_DAYS]
    if len(window) < _FEWEST_DAYS or window[-1][0] - window[0][0] < _SHORTEST_SPAN_DAYS:
        return None
    rate, half = _slope(window), len(window) // 2
    # One large copy is no trend, so both halves must rise, and it must not have stopped.
    recent = window[-_LAST_STRETCH_DAYS:]
    halves = min(_slope(window[:half]), _slope(window[half:]))
    if rate <= 0 or recent[-1][1] <= recent[0][1] or halves < rate / 3:
        return _slope(window[half:]) if _has_begun_to_fill(window[half:], known) else None
    return None if _was_emptied([used for _, used in known], rate) else rate


def _has_begun_to_fill(latest: list[tuple[int, float]], known: list[tuple[int, float]]) -> bool:
    """Say whether a pool that was quiet has risen on every day of the last two weeks."""
    rising = all(later > earlier for (_, earlier), (_, later) in zip(latest, latest[1:]))
    return (
        rising
        and len(latest) >= _SHORTEST_SPAN_DAYS
        and not _was_emptied([used for _, used in known], _slope(latest))
    )


def _slope(points: Sequence[tuple[int, float]]) -> float:
    """Return the median of the slopes between all pairs, which a few odd days do not move."""
    return median(
        (later - earlier) / (to - since) for (since, earlier), (to, later) in combinations(points, 2)
    )


def _was_emptied(used: Sequence[float], rate: float) -> bool:
    """Say whether it has been about this full before, and then shed half a month's growth or more."""
    peak = 0.0
    for share in used:
        peak = max(peak, share)
        if peak - share >= rate * WINDOW_DAYS / 2 and used[-1] <= peak + max(rate, _NEAR_PEAK_PERCENT):
            return True
    return False
