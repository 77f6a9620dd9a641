"""Whether the stalls of one disk or target recur, and what goes with them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

from baytop.engine.compat import pairwise
from baytop.engine.findings.analysis.coincidence import chance_of_at_least
from baytop.engine.findings.analysis.period import Period, confirm_period, find_period
from baytop.engine.frozen import frozen
from baytop.engine.model.stalls.incident import Companion, Stall, StallIncident

HOUR_S = 3600.0
MOST_OCCASIONS = 100
LOOKS_BACK_S = 6 * HOUR_S
_LEAST_SPAN_S = 30.0
"""Stalls that are closer together than this are one bad spell."""
_THREE_WITHIN_S = 1200.0
_WITH_A_DRAG_WITHIN_S = 200.0
_DRAGS_BY_CHANCE = 0.005
_SPIKES_BY_CHANCE = 1e-5
_QUIET_GAPS = 5
_LEAST_QUIET_S = 300.0
_MOST_QUIET_S = 3 * HOUR_S
_COMPANION_SHARE = 0.6
_COMPANION_BY_CHANCE = 0.01


class Occasion(NamedTuple):
    stall: Stall
    incident: StallIncident


class Association(NamedTuple):
    latest: Companion
    hits: int
    by_chance: float
    """How many hits chance would give."""


@frozen
class Recurrence:
    occasions: tuple[Occasion, ...]
    period: Period | None

    @property
    def gap_s(self) -> float:
        """The usual time from one stall to the next."""
        if self.period and len(self.occasions) < len(self.period.fitting):
            return self.period.seconds
        ends = [occasion.stall.end for occasion in self.occasions]
        return median(later - earlier for earlier, later in pairwise(ends))

    @property
    def over_at(self) -> float:
        """When it will have stayed away for long enough to have ended."""
        return self.occasions[-1].stall.end + min(
            max(_QUIET_GAPS * self.gap_s, _LEAST_QUIET_S), _MOST_QUIET_S
        )

    def continued_by(self, occasions: Sequence[Occasion]) -> Recurrence:
        """Return it with any later freezes, since it takes less to keep one going than to find one."""
        last = self.occasions[-1].stall.end
        later = [
            occasion
            for occasion in occasions
            if occasion.stall.end > last and occasion.stall.grade == "freeze"
        ]
        return Recurrence((*self.occasions, *later)[-MOST_OCCASIONS:], self.period)


def find_recurrence(
    occasions: Sequence[Occasion], glimpses: Sequence[float], interval: float, per_hour: float
) -> Recurrence | None:
    """Return how stalls recur, if they do."""
    freezes = [occasion for occasion in occasions if occasion.stall.grade == "freeze"]
    severe = [occasion for occasion in occasions if occasion.stall.grade != "spike"]
    precision_s = max(1.0, 1.1 * interval)
    # Milder stalls may fill the gaps in a period, or only hide it.
    subsets = {len(chosen): chosen for chosen in (occasions, severe, freezes)}.values()
    periodic = [
        (found.period.by_chance, found)
        for found in (_periodic(chosen, precision_s) for chosen in subsets)
        if found and found.period and found.over_at >= occasions[-1].stall.end
    ]
    if periodic:
        return min(periodic, key=lambda pair: pair[0])[1]
    if glimpsed := _glimpsed(freezes, glimpses, precision_s, _THREE_WITHIN_S) or _glimpsed(
        severe, glimpses, precision_s, _WITH_A_DRAG_WITHIN_S
    ):
        return glimpsed
    for chosen, count, hours in (
        (freezes, per_hour, 1),
        (freezes, 1.5 * per_hour, 3),
        (severe, 3 * per_hour, 1),
    ):
        recent = [
            occasion for occasion in chosen if occasion.stall.end >= chosen[-1].stall.end - hours * HOUR_S
        ]
        if len(recent) >= max(2, count) and _span_s(recent) >= _LEAST_SPAN_S:
            first = recent[0].stall.end
            return Recurrence(tuple(occasion for occasion in severe if occasion.stall.end >= first), None)
    return None


def _glimpsed(
    occasions: Sequence[Occasion], glimpses: Sequence[float], precision_s: float, within_s: float
) -> Recurrence | None:
    """Return a recurrence of which the last two stalls were met in full, and others only glimpsed."""
    if len(occasions) < 2 or _span_s(occasions[-2:]) > within_s:
        return None
    if all(stall.grade != "freeze" for stall, _ in occasions[-2:]):
        return None  # a sound disk under load drags now and then, and has odd waits to go with any period
    shorter, longer = sorted(stall.end - stall.start for stall, _ in occasions[-2:])
    if longer > 2 * max(shorter, precision_s):  # one cause would give stalls of about one length
        return None
    moments = [*glimpses, *(occasion.stall.end for occasion in occasions[:-2])]
    period = confirm_period(occasions[-2].stall.end, occasions[-1].stall.end, moments, precision_s)
    if period is None or period.fitting[-1] - period.fitting[0] < _LEAST_SPAN_S:
        return None
    first = period.fitting[0] - precision_s
    return Recurrence(tuple(occasion for occasion in occasions if occasion.stall.end >= first), period)


def _span_s(occasions: Sequence[Occasion]) -> float:
    return occasions[-1].stall.end - occasions[0].stall.end


def _periodic(occasions: Sequence[Occasion], precision_s: float) -> Recurrence | None:
    """Return a recurrence if there is a period, and it is too exact for chance. Milder stalls need more proof."""
    period = find_period([occasion.stall.end for occasion in occasions], precision_s)
    if period is None:
        return None
    fitting = [occasion for occasion in occasions if occasion.stall.end in period.fitting]
    grades = [occasion.stall.grade for occasion in fitting]
    proven = (
        (grades.count("freeze") >= (3 if _span_s(fitting) <= _THREE_WITHIN_S else 4))
        or (len(grades) - grades.count("spike") >= 4 and period.by_chance < _DRAGS_BY_CHANCE)
        or period.by_chance < _SPIKES_BY_CHANCE
    )
    if not proven or _span_s(fitting) < _LEAST_SPAN_S:
        return None
    # The period is sought among the latest stalls, but the run goes back to its last long pause.
    first = occasions.index(fitting[0])
    while (
        first
        and len(occasions) > period.of
        and _span_s(occasions[first - 1 : first + 1]) < _QUIET_GAPS * period.seconds
    ):
        first -= 1
    return Recurrence(tuple(occasions[first:]), period)


def associations(occasions: Sequence[Occasion]) -> Iterator[Association]:
    """Yield what came with most of the stalls, and with more of them than chance allows."""
    met: dict[tuple[str, str], list[Companion]] = {}
    for occasion in occasions:
        for companion in occasion.incident.companions:
            met.setdefault((companion.kind, companion.name), []).append(companion)
    for companions in met.values():
        hits, chance = len(companions), fmean(companion.by_chance for companion in companions)
        if is_beyond_chance(hits, len(occasions), chance):
            yield Association(companions[-1], hits, chance * len(occasions))


def is_beyond_chance(hits: int, count: int, chance: float) -> bool:
    enough = hits >= max(3, _COMPANION_SHARE * count)
    return enough and chance_of_at_least(hits, count, min(1.0, max(0.0, chance))) < _COMPANION_BY_CHANCE
