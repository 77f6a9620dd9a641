"""A resilver or rebuild that keeps starting again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from baytop.engine.findings.analysis.pool_errors import describe_errors
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.pools.missed_writes import REPAIRS
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.samples.pools import PoolHistory
from baytop.engine.units import counted, format_percent
from baytop.engine.wording.redundancy import describe_margin, member_title

RESILVER_RESTARTS = Kind(
    "resilver_restarts",
    Tier.POOL,
    needs=("zpool", "md", "lvm"),
    limits={"restarts": Limit(2, "restarts", "with no disk attached in between; one is usual")},
    found_within=3600.0,  # without ZFS's events, a fresh start counts from nothing
)
_OVER_AFTER_S = 60.0


@dataclass
class _Run:
    """The repairs of one pool that have followed each other."""

    members: frozenset[str]
    attempt: tuple[float | None, float | None]
    seen_at: float
    restarts: int = 0


class ResilverRestarts(Rule):
    kinds = (RESILVER_RESTARTS,)
    every = 2

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}

    def evaluate(self, model: Model) -> Iterable[Problem]:
        self._runs = {
            name: run for name, run in self._runs.items() if model.time - run.seen_at < _OVER_AFTER_S
        }
        for pool in model.pools.all:
            progress = next(
                (progress for progress in pool.active_scans if progress.scan.kind in REPAIRS), None
            )
            if progress is None or pool.suspended:
                continue
            history = model.facts.get(PoolHistory, pool.name)
            restarts = max(self._count(model, pool, progress), history.restarts if history else 0)
            if restarts >= RESILVER_RESTARTS.limit(model, "restarts"):
                yield _restarting(model, pool, progress, restarts)

    def _count(self, model: Model, pool: PoolState, progress: Progress) -> int:
        members = frozenset(leaf.name for top in pool.top_vdevs if top.margin for leaf in top.leaves())
        attempt, run = (progress.scan.started, progress.restarted_at), self._runs.get(pool.name)
        if run is None or not members <= run.members:  # a new disk is a good reason to start again
            run = self._runs[pool.name] = _Run(members, attempt, model.time)
        run.restarts += attempt != run.attempt
        run.attempt, run.seen_at = attempt, model.time
        return run.restarts


def _restarting(model: Model, pool: PoolState, progress: Progress, restarts: int) -> Problem:
    limit = RESILVER_RESTARTS.limit(model, "restarts")
    erring = [leaf for _, leaf in pool.ailing if leaf.error_count]
    return Problem(
        RESILVER_RESTARTS,
        Subject("pool", pool.name),
        "warning",
        f"the {progress.title} of {pool.name} keeps restarting",
        evidence=[
            Evidence(
                f"it has started again {counted(restarts, 'time')}", "restarts", restarts, "restarts", limit
            ),
            f"it is now at {format_percent(progress.percent)}; {describe_margin(pool.margin)}",
            *(f"{member_title(model, leaf)} has {describe_errors(leaf.vdev)}" for leaf in erring[:6]),
        ],
        remedy=Remedy(
            "It starts again whenever a member drops out and returns. Look in the events for that disk, "
            "and check its cable and power. Pull nothing until it has ended.",
            action="events",
        ),
        needs=(pool.source_name,),
    )
