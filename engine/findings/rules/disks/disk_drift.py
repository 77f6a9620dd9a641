"""Disks that have grown slower over weeks or months."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.findings.analysis.weekly_drift import Comparison, compare_disks
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import identities
from baytop.engine.model.model import Model
from baytop.engine.samples.baselines import Baselines
from baytop.engine.samples.bays import Enclosures, Labels
from baytop.engine.samples.pools import Pools
from baytop.engine.samples.session import Limits
from baytop.engine.times import format_day
from baytop.engine.units import counted, format_ms

DISK_DRIFT = Kind(
    "disk_drift",
    Tier.DISK,
    shows=Harm.SLOWS,
    noticed_within=float("inf"),
    needs=("history",),
    marks={"warning": "suspect"},
    limits={"times": Limit(1.5, "times", "its first latency, beyond what its peers have gained")},
    age="timeless",
)
_LEAST_GAIN_MS = 0.2
_TIMES_ITS_MODEL = 1.25
"""A new flash or shingled disk answers fast where nothing is written yet, and then only catches up."""


class DiskDrift(Rule):
    kinds = (DISK_DRIFT,)

    def __init__(self) -> None:
        self._revision = -1
        self._problems: list[Problem] = []

    def evaluate(self, model: Model) -> Iterable[Problem]:
        revision = (
            model.facts.revision_of(Baselines, Limits, Enclosures, Labels, Pools) + model.disks.revision
        )
        if revision != self._revision:
            self._revision, self._problems, limit = revision, [], DISK_DRIFT.limit(model, "times")
            for comparisons in compare_disks(model):
                slower = [comparison for comparison in comparisons if _has_drifted(comparison, limit)]
                # Under load, waiting for other requests hides part of it, so its lightest load is enough.
                lightest = min(comparisons, key=lambda comparison: comparison.change.level)
                convincing = lightest in slower or 2 * len(slower) > len(comparisons)
                # A rare load may have met one bad day, so some of it must show under the commonest too.
                usual = comparisons[0]
                convincing &= usual.change.ratio >= limit**0.5 * max(1.0, usual.peers_ratio)
                if convincing and lightest.change.disk.gone_since is None:
                    self._problems.append(_problem(slower, limit))
        return self._problems


def _has_drifted(comparison: Comparison, limit: float) -> bool:
    change = comparison.change
    return (
        change.ratio >= limit * max(1.0, comparison.peers_ratio)
        and change.latest_ms - change.first_ms >= _LEAST_GAIN_MS
        and change.latest_ms >= _TIMES_ITS_MODEL * (comparison.model_ms or 0.0)
    )


def _problem(slower: list[Comparison], limit: float) -> Problem:
    main = slower[0].change
    disk = main.disk
    return Problem(
        DISK_DRIFT,
        Subject("disk", disk.id),
        "warning",
        f"{disk.title} has grown {main.ratio:.1f}x slower since {format_day(main.past.compared_from)}",
        evidence=[*(_evidence(comparison, limit) for comparison in slower), *identities([disk])],
        remedy=Remedy(
            "Run a long SMART self-test, and have a spare ready. Vibration, heat and a poor cable can slow a disk too.",
            action="latency",
        ),
        disks=(disk.id,),
    )


def _evidence(comparison: Comparison, limit: float) -> Evidence:
    change = comparison.change
    load = f"at {2 << change.level} to {4 << change.level} requests a second" if change.level else "when idle"
    text = (
        f"{load}, its probes took {format_ms(change.first_ms)} at first and {format_ms(change.latest_ms)} lately; "
        f"for {counted(comparison.peers, 'peer')} the change is {comparison.peers_ratio - 1:+.0%}"
    )
    return Evidence(text, "latency", change.latest_ms, "ms", change.first_ms * limit)
