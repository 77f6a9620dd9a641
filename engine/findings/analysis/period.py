"""Finds the period of moments of which some were missed, and some have another cause."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

_MOST_MOMENTS = 16
_MOST_STEPS = 8
_DRIFT = 0.01
_LEAST_SHARE = 0.5
_CHANCE_IF_ALL_FIT = 0.12
_CHANCE_IF_SOME_FIT = 0.02
_CONFIRMING_RUN = 4
_MOST_GLIMPSED_SHARE = 0.15


class Period(NamedTuple):
    seconds: float
    fitting: tuple[float, ...]
    """The moments that keep to it."""
    of: int
    by_chance: float
    """Roughly, how often random moments would fit a period as well."""


def find_period(moments: Sequence[float], precision_s: float) -> Period | None:
    """Return the period of the latest moments, if they have one. `precision_s` is how far a gap may be off."""
    moments = sorted(moments)[-_MOST_MOMENTS:]
    gaps = {
        later - earlier for index, earlier in enumerate(moments) for later in moments[index + 1 : index + 3]
    }
    guesses = {round(gap / steps / precision_s * 4) * precision_s / 4 for gap in gaps for steps in (1, 2, 3)}
    fits = (
        _fit(moments, first, guess, max(precision_s, _DRIFT * guess))
        for guess in sorted(guesses)
        if guess > 3 * precision_s
        for first in range(min(3, len(moments) - 2))
    )
    best = min(filter(None, fits), key=lambda period: period.by_chance, default=None)
    if best and best.by_chance < (
        _CHANCE_IF_ALL_FIT if len(best.fitting) == best.of else _CHANCE_IF_SOME_FIT
    ):
        return best
    return None


def confirm_period(
    earlier: float, later: float, glimpses: Sequence[float], precision_s: float
) -> Period | None:
    """Return the period of two sure moments, if glimpses complete an unbroken run and are otherwise rare."""
    for steps in range(1, _CONFIRMING_RUN):
        seconds = (later - earlier) / steps
        for first in range(steps + 1 - _CONFIRMING_RUN, 1):
            due = [earlier + (first + step) * seconds for step in range(_CONFIRMING_RUN)]
            nearby = [
                moment for moment in glimpses if due[0] - precision_s <= moment <= due[-1] + precision_s
            ]
            met = [
                any(abs(moment - time) <= precision_s for moment in (earlier, later, *nearby)) for time in due
            ]
            strays = sum(all(abs(moment - time) > 2 * precision_s for time in due) for moment in nearby)
            share = (strays + 1) * 2 * precision_s / max(due[-1] - due[0], precision_s)
            if all(met) and share < _MOST_GLIMPSED_SHARE:
                return Period(seconds, tuple(due), _CONFIRMING_RUN, share ** (_CONFIRMING_RUN - 2))
    return None


def _fit(moments: Sequence[float], first: int, guess: float, tolerance: float) -> Period | None:
    """Follow the moments that lie whole periods apart. Each is measured from the last, so drift does no harm."""
    chain, steps_taken = [moments[first]], list[int]()
    steps = 1
    while steps <= _MOST_STEPS and (due := chain[-1] + steps * guess) - tolerance <= moments[-1]:
        candidate = moments[bisect_left(moments, due - tolerance)]
        if candidate <= due + tolerance:
            chain.append(candidate)
            steps_taken.append(steps)
            if len(chain) > 2:  # one gap is too rough a measure
                guess = (candidate - chain[0]) / sum(steps_taken)
            steps = 1
        else:
            steps += 1
    if len(chain) < max(3, _LEAST_SHARE * len(moments)):
        return None
    # The first gap sets the period; each further one could have fitted by luck, the more so after a miss.
    luck = (2 * tolerance / guess) ** (len(chain) - 2) * math.prod(steps_taken)
    return Period(guess, tuple(chain), len(moments), luck * math.comb(len(moments), len(chain)))
