"""Ties effects to their causes, so that one cause makes one finding.

A problem explains another when all of these hold:

- it does a harm that the other shows, from a lower layer or a lower part, or its kind supersedes the other's;
- that harm reaches the other's parts on the map;
- the other began while it was at work, and has not shown again since.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from baytop.engine.findings.catalog import kind_named
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.kind import Harm, Kind
from baytop.engine.findings.rule import Problem
from baytop.engine.model.parts.graph import Parts
from baytop.engine.model.parts.impact import delayed_by, failing_with
from baytop.engine.model.parts.part import UNIDENTIFIED, above, beneath

_AT_FIRST_S = 60.0
_LOGGED_WITHIN_S = 60.0
"""The kernel may log a loss only after the requests that it has failed."""
_BEFORE_S = 120.0
_UNDATED_LOSS_S = 3600.0
"""A loss of redundancy of unknown age is put down only to a cause that was at work this shortly before it was seen."""
_UNDATED_FAULT_S = 300.0
"""The same for a disk that is still there. A cause that faulted it would have left failed requests, which date it."""
_DELAYS = Harm.HANGS | Harm.SLOWS
_NEVER = float("-inf")


class Onset(NamedTuple):
    time: float
    is_known: bool = True
    """False if it was there when the watch began, and so may be of any age."""


class _Reach:
    """The ids of the parts that a cause harms."""

    def __init__(self, parts: Parts, cause: Problem) -> None:
        known = parts.all_of((*cause.where, *cause.covers))
        self.own = {*cause.where, *cause.covers, *(part.id for part in known)}
        self.delayed = self.own | {part.id for part in delayed_by(known)}
        self._known = known

    @property
    def failing(self) -> set[str]:
        """It depends on the pools' margins, which can change while the map does not."""
        return self.own | {part.id for part in failing_with(self._known)}


def find_causes(parts: Parts, problems: Mapping[str, Problem], onsets: Mapping[str, Onset]) -> dict[str, str]:
    """Return, by the id of each problem that is explained, the id of the cause at the root."""
    reaches = {
        key: parts.remembered(("reach", cause.where, cause.covers), partial(_Reach, parts, cause))
        for key, cause in problems.items()
        if cause.harm or cause.kind.supersedes
    }
    reaching: dict[str, list[str]] = {}
    for key in sorted(reaches, key=lambda key: problems[key].kind.layer):
        for place in reaches[key].delayed:
            reaching.setdefault(place, []).append(key)
    causes: dict[str, str] = {}
    for key, effect in problems.items():
        places = [
            part.id if (part := parts.get(name)) else name for name in effect.where if effect.explainable
        ]
        candidates = {other: None for place in places for other in reaching.get(place, ())}
        for other in sorted(candidates, key=lambda other: problems[other].kind.layer):
            if (
                _root(causes, other) != key
                and _harms(problems[other], reaches[other], effect, places)
                and _coincide(problems[other], onsets[other], effect, onsets[key])
            ):
                causes[key] = other
                break
    for key in (key for key, problem in problems.items() if problem.kind.gives_way):
        takers = (
            other for other in problems if _takes_in(parts, problems[other], onsets[other], problems[key])
        )
        if taker := next(takers, None):
            causes[key] = taker
    return {key: _root(causes, key) for key in causes}


def _takes_in(parts: Parts, known: Problem, onset: Onset, unknown: Problem) -> bool:
    """Say whether unknown lines are part of a trouble that is known. A standing state, such as wear, has no lines."""
    if known.kind.gives_way or known.severity == "info" or not (known.start or known.harm or known.impact):
        return False
    if known.subject.type == unknown.subject.type == "host" and known.anywhere:
        return False  # blocked tasks follow from a bug of the kernel, and explain none
    last, until = unknown.latest or onset.time, known.explains_until
    if (onset.is_known and last < onset.time - _BEFORE_S) or (until is not None and last >= until):
        return False
    own = parts.all_of(unknown.where)
    related = {*unknown.where, *(part.id for part in (*above(own), *beneath(own)))}
    is_placed = UNIDENTIFIED not in known.where and any(part.device for part in parts.all_of(known.where))
    return (
        unknown.anywhere
        or (known.anywhere and not is_placed)
        or known.subject.id == unknown.subject.id  # a port whose disk never answered is not on the map
        or not related.isdisjoint(part.id for part in parts.all_of(known.where))
    )


def _harms(cause: Problem, reach: _Reach, effect: Problem, places: list[str]) -> bool:
    harm = cause.harm & effect.kind.shows
    if effect.kind.name in cause.kind.supersedes:
        harmed = reach.delayed
    elif harm and _is_below(cause.kind, effect.kind, reach.own.isdisjoint(places)):
        harmed = reach.delayed if harm & _DELAYS else reach.failing
    else:
        return False
    return not harmed.isdisjoint(places) if effect.anywhere else harmed.issuperset(places)


def _is_below(cause: Kind, effect: Kind, on_a_lower_part: bool) -> bool:
    is_lower = cause.layer < effect.layer or (cause.layer == effect.layer and on_a_lower_part)
    return is_lower and cause.name not in effect.supersedes


def _coincide(cause: Problem, cause_onset: Onset, effect: Problem, onset: Onset) -> bool:
    began = cause_onset.time - cause.kind.noticed_within if cause_onset.is_known else _NEVER
    # What a better description supersedes need only have gone on until then.
    shown = (effect.latest or began) if effect.kind.name in cause.kind.supersedes else onset.time
    if shown < began - _LOGGED_WITHIN_S:
        return False
    undated = _UNDATED_FAULT_S if effect.disks else _UNDATED_LOSS_S
    earliest = onset.time if onset.is_known else onset.time - undated if effect.impact else _NEVER
    last_sign = max(earliest - effect.kind.noticed_within, effect.latest or _NEVER)
    if cause.explains_until is None:
        return True
    last = max(onset.time, last_sign) + _LOGGED_WITHIN_S
    first = earliest - effect.kind.noticed_within
    return last_sign < cause.explains_until and not any(
        start < first and last < end for start, end in cause.pauses
    )


def _root(causes: Mapping[str, str], key: str) -> str:
    while key in causes:
        key = causes[key]
    return key


def can_explain(cause: Kind, effect: Kind) -> bool:
    """Say whether one kind can be the cause of another on the same parts."""
    return effect.name in cause.supersedes or (
        bool(cause.does & effect.shows) and _is_below(cause, effect, False)
    )


def shown_from(finding: Finding, everything: Iterable[Finding]) -> float:
    """Return its start, or the end of the better explanation that stood in its place at first."""
    start, end = finding.start or 0.0, finding.end or float("inf")
    kind, disks = kind_named(finding.kind), set(finding.disks)
    ends = (
        other.end
        for other in everything
        if other.end
        and start < other.end < end
        and (other.start or 0.0) < start + _AT_FIRST_S
        and disks
        and disks.issubset(other.disks)
        and can_explain(kind_named(other.kind), kind)
    )
    return max(ends, default=start)
