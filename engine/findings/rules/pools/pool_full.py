"""ZFS pools that are nearly full."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Kind, Limit, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.units import format_bytes

POOL_FULL = Kind(
    "pool_full",
    Tier.POOL,
    supersedes=("pool_filling",),
    needs=("zpool",),
    limits={"percent": Limit(90, "%", "allocated"), "critical_percent": Limit(96, "%", "allocated")},
    clear_after=300.0,
)


def _reserved_bytes(size: int) -> int:
    """Return what ZFS keeps back from file systems: spa_get_slop_space in spa_misc.c."""
    return max(min(size >> 5, 128 << 30), min(size >> 1, 128 << 20))


class PoolFull(Rule):
    kinds = (POOL_FULL,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in model.pools.all:
            if not (pool.space and (size := pool.space.size_bytes) and (used := pool.space.allocated_bytes)):
                continue
            percent, limit = 100 * used / size, POOL_FULL.limit(model, "percent")
            exhausted = size - used <= 1.1 * _reserved_bytes(size)
            if percent < limit and not exhausted:
                continue
            evidence: list[Evidence | str] = [
                Evidence(
                    f"{format_bytes(used)} of {format_bytes(size)} are allocated", "used", percent, "%", limit
                )
            ]
            if exhausted:
                evidence.append(f"ZFS keeps the last {format_bytes(_reserved_bytes(size))} for itself")
            yield Problem(
                POOL_FULL,
                Subject("pool", pool.name),
                "critical"
                if exhausted or percent >= POOL_FULL.limit(model, "critical_percent")
                else "warning",
                f"{pool.name} is {int(percent)}% full"
                + (", and has no space left for files" if exhausted else ""),
                evidence=evidence,
                remedy=Remedy(
                    "Free some space, starting with old snapshots, or add a vdev. Writes slow down as a pool fills.",
                    shlex.join(["zfs", "list", "-o", "space", "-r", pool.name]),
                ),
            )
