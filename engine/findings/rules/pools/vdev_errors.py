"""Read, write and checksum errors that ZFS has counted against one member."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from baytop.engine.findings.analysis.pool_errors import checksum_spread, describe_errors
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import identities
from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.units import listed
from baytop.engine.wording.redundancy import member_title, pull_advice

VDEV_ERRORS = Kind(
    "vdev_errors",
    Tier.POOL,
    shows=Harm.FAILS | Harm.CORRUPTS,
    needs=("zpool",),
    marks={"warning": "suspect"},
    limits={"checksum": Limit(2, "errors", "of one member; any read or write error counts")},
)
_MOST_APART = 3
_MOST_TOLD = 6


class VdevErrors(Rule):
    kinds = (VDEV_ERRORS,)
    every = 1

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], tuple[int, float | None]] = {}
        """By pool and member: its errors, and when they were last seen to grow."""
        self._pools_seen: set[str] = set()

    def evaluate(self, model: Model) -> Iterable[Problem]:
        before, self._counts = self._counts, {}
        problems: dict[str, Problem] = {}
        for pool in (pool for pool in model.pools.all if pool.ailing and not pool.suspended):
            shared, limit = checksum_spread(pool), VDEV_ERRORS.limit(model, "checksum")
            leaves = [
                leaf
                for _, leaf in pool.ailing
                if leaf not in shared
                and not (leaf.lost or leaf.is_distributed_spare)
                and (
                    leaf.vdev.read_errors
                    or leaf.vdev.write_errors
                    or (leaf.vdev.checksum_errors or 0) >= limit
                )
            ]
            for leaf in leaves:
                count, grew_at = before.get((pool.name, leaf.name), (0, None))
                growing = leaf.error_count > count and pool.name in self._pools_seen
                self._counts[pool.name, leaf.name] = (leaf.error_count, model.time if growing else grew_at)
            for group in [leaves] if len(leaves) > _MOST_APART else [[leaf] for leaf in leaves]:
                times = (self._counts[pool.name, leaf.name][1] for leaf in group)
                latest = max(filter(None, times), default=None)
                problem = (
                    _many(model, pool, group, latest)
                    if len(group) > 1
                    else _one(model, pool, group[0], latest)
                )
                problems.setdefault(problem.id, problem)  # a disk may serve several pools
        self._pools_seen = {pool.name for pool in model.pools.all if pool.top_vdevs}
        return problems.values()


def _counted(pool: PoolState, leaf: Member) -> Evidence:
    text = f"{pool.name}: {leaf.name} has {describe_errors(leaf.vdev)} since the pool was imported or cleared"
    return Evidence(text, "errors", leaf.error_count, "errors")


def _one(model: Model, pool: PoolState, leaf: Member, latest: float | None) -> Problem:
    disks = model.disks.all_of(leaf.disks)
    advice = "Check its SMART data and its cable, then clear the count and scrub. If errors return, it needs replacing"
    pull = pull_advice(model, disks[0]) if len(disks) == 1 else ""
    return Problem(
        VDEV_ERRORS,
        Subject("disk", leaf.disks[0] if len(leaf.disks) == 1 else f"{pool.name}/{leaf.name}"),
        "warning",
        f"{member_title(model, leaf)} has {describe_errors(leaf.vdev)} in {pool.name}",
        evidence=[_counted(pool, leaf), *identities(disks)],
        remedy=Remedy(
            f"{advice}; {pull}." if pull else f"{advice}.",
            f"{shlex.join(['zpool', 'clear', pool.name, leaf.name])} && {shlex.join(['zpool', 'scrub', pool.name])}",
            "events",
        ),
        disks=leaf.disks,
        latest=latest,
    )


def _many(model: Model, pool: PoolState, leaves: list[Member], latest: float | None) -> Problem:
    return Problem(
        VDEV_ERRORS,
        Subject("pool", pool.name),
        "warning",
        f"{len(leaves)} members of {pool.name} have errors ({listed([member_title(model, leaf) for leaf in leaves], 3)})",
        evidence=[_counted(pool, leaf) for leaf in leaves[:_MOST_TOLD]],
        remedy=Remedy(
            "So many seldom fail together: check their cable, controller and power before any disk.",
            action="events",
        ),
        parts=tuple(disk for leaf in leaves for disk in leaf.disks),
        latest=latest,
    )
