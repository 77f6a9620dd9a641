"""Pools that will soon be full, and scrubs that get slower."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from statistics import median

from baytop.engine.findings.analysis.filling import WINDOW_DAYS, steady_growth
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Impact, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.past import baselines_of, pool_pasts
from baytop.engine.samples.baselines import Baselines, PastScrub
from baytop.engine.samples.pools import PoolSpace
from baytop.engine.times import format_day
from baytop.engine.units import counted, format_bytes, format_duration, format_rate

POOL_FILLING = Kind(
    "pool_filling",
    Tier.POOL,
    Impact.ADVISORY,
    needs=("history",),
    limits={"days": Limit(30, "days", "until it is full")},
    clear_after=3600.0,
    age="timeless",
)
SCRUB_SLOWER = Kind(
    "scrub_slower",
    Tier.POOL,
    Impact.ADVISORY,
    needs=("history",),
    limits={"times": Limit(1.5, "times", "as long for each byte as the earlier scrubs")},
    age="timeless",
)
_FULL_PERCENT = 100 * 31 / 32
"""ZFS keeps up to a 32nd for itself."""
_SLOW_SCRUBS = 2
_EARLIER_SCRUBS = 2
_SHORTEST_SCRUB_S = 600
_NOTICEABLE_WRITES_SHARE = 0.01


class PoolFilling(Rule):
    kinds = (POOL_FILLING,)

    def __init__(self) -> None:
        self._revision = -1
        self._rates: dict[str, float | None] = {}

    def evaluate(self, model: Model) -> Iterable[Problem]:
        if (revision := model.facts.revision_of(Baselines)) != self._revision:
            self._revision = revision
            self._rates = {past.pool: steady_growth(past.used_percent) for past in baselines_of(model).pools}
        for past in pool_pasts(model):
            if not (rate := self._rates[past.pool]):
                continue
            daily_bytes, size = rate * past.size_bytes / 100, past.size_bytes
            used = next(share for share in reversed(past.used_percent) if share is not None) * size / 100
            space = model.facts.get(PoolSpace, past.pool)
            if space and space.size_bytes and space.allocated_bytes is not None:
                # Space that has been freed or added counts at once, and a passing peak does not.
                size, used = space.size_bytes, min(used, space.allocated_bytes)
            days = max(1, round((size * _FULL_PERCENT / 100 - used) / daily_bytes))
            if days <= (limit := POOL_FILLING.limit(model, "days")):
                yield Problem(
                    POOL_FILLING,
                    Subject("pool", past.pool),
                    "warning",
                    f"{past.pool} will be full in about {counted(days, 'day')}",
                    evidence=[
                        Evidence(
                            f"{format_bytes(used)} of {format_bytes(size)} are allocated",
                            "days",
                            days,
                            "days",
                            limit,
                        ),
                        f"within the last {WINDOW_DAYS} days it has grown by {format_bytes(daily_bytes)} a day",
                    ],
                    remedy=Remedy(
                        "See what grows, snapshots included, and free space or order disks.",
                        shlex.join(["zfs", "list", "-o", "space", "-r", past.pool]),
                    ),
                )


class ScrubSlower(Rule):
    kinds = (SCRUB_SLOWER,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for past in pool_pasts(model):
            scrubs = [
                scrub for scrub in past.scrubs if scrub.seconds >= _SHORTEST_SCRUB_S and scrub.size_bytes > 0
            ]
            earlier, latest = scrubs[:-_SLOW_SCRUBS], scrubs[-_SLOW_SCRUBS:]
            if len(earlier) < _EARLIER_SCRUBS:
                continue
            # The older half, so that a slide does not pull its own yardstick down.
            earlier = earlier[: max(_EARLIER_SCRUBS, len(scrubs) // 2)]
            usual, limit = median(map(_speed, earlier)), SCRUB_SLOWER.limit(model, "times")
            if all(usual >= limit * _speed(scrub) and not _was_busier(scrub, earlier) for scrub in latest):
                times = usual / _speed(latest[-1])
                yield Problem(
                    SCRUB_SLOWER,
                    Subject("pool", past.pool),
                    "warning",
                    f"scrubs of {past.pool} have become {times:.1f}x slower",
                    evidence=[
                        Evidence(
                            f"until {format_day(earlier[-1].ended)} they read {format_rate(usual)}",
                            "slower",
                            times,
                            "times",
                            limit,
                        ),
                        *map(_describe, latest),
                    ],
                    remedy=Remedy(
                        "Watch the next scrub for a disk that holds it back. Fragmentation, many small files "
                        "and other reads slow a scrub too.",
                        action="latency",
                    ),
                )


def _speed(scrub: PastScrub) -> float:
    return scrub.size_bytes / scrub.seconds


def _was_busier(scrub: PastScrub, earlier: Sequence[PastScrub]) -> bool:
    """Say whether a scrub met more load than earlier ones. A scrub gives way to other work."""
    usual = median(before.other_bytes_per_s or 0 for before in earlier)
    return (scrub.other_bytes_per_s or 0) > 2 * usual + _NOTICEABLE_WRITES_SHARE * _speed(scrub)


def _describe(scrub: PastScrub) -> str:
    return (
        f"on {format_day(scrub.ended)}, {format_bytes(scrub.size_bytes)} took {format_duration(scrub.seconds)}: "
        f"{format_rate(_speed(scrub))}"
    )
