"""Pools and arrays that have lost a member."""

from collections.abc import Iterable

from baytop.engine.findings.kind import Kind, Layer
from baytop.engine.findings.pool_advice import cards_for, describe_margin
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import SOURCE_NAMES

POOL_DEGRADED = Kind(
    "pool_degraded",
    Layer.POOL,
    explained_by=("usb_dropout",),
    needs=("zpool", "md", "lvm"),
    marks={"warning": "failed", "critical": "failed"},
)


class PoolDegraded(Rule):
    kinds = (POOL_DEGRADED,)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in model.pools.all:
            if pool.state == "ONLINE" or pool.suspended:
                continue
            failed = [leaf for top in pool.top_vdevs for leaf in top.leaves() if leaf.failed]
            repairing = any(progress.scan.kind != "scrub" for progress in pool.active_scans)
            exposed = pool.state != "DEGRADED" or (not repairing and (pool.can_lose or 0) < 1)
            card = next(iter(cards_for(model, pool, 1)), None)
            yield Problem(
                POOL_DEGRADED,
                Subject("pool", pool.name),
                "critical" if exposed else "warning",
                "; ".join(filter(None, [f"{pool.name} is {pool.state}", describe_margin(pool.margin)])),
                evidence=[f"{leaf.name} is {leaf.vdev.state}" for leaf in failed[:6]],
                remedy=Remedy(card.headline, card.command) if card else Remedy(),
                disks=tuple(disk for leaf in failed for disk in leaf.disks),
                needs=(SOURCE_NAMES.get(pool.family, pool.family),),
            )
