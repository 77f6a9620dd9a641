"""Pools that have stopped all I/O."""

from collections.abc import Iterable

from baytop.engine.findings.advice.members import advise_on_suspension
from baytop.engine.findings.kind import Harm, Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import part_id
from baytop.engine.samples.pools import PoolKstats

# Nothing explains it: it stands beside its cause, because it needs a cure of its own.
POOL_SUSPENDED = Kind(
    "pool_suspended", Tier.POOL, Impact.STOPPED, does=Harm.FAILS | Harm.HANGS, needs=("zfs kstats",)
)
_MULTIHOST = (
    "With multihost on, some releases refuse to clear a pool: see that no other host has it, and restart."
)


class PoolSuspended(Rule):
    kinds = (POOL_SUSPENDED,)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in (pool for pool in model.pools.all if pool.suspended):
            step, command, _ = advise_on_suspension(model, pool)
            kstats = model.facts.latest(PoolKstats).pools
            evidence = [
                f"the kernel's state for it is {kstat.state}" for kstat in kstats if kstat.pool == pool.name
            ]
            evidence += [
                f"zpool says {pool.info.state}" + (pool.info.message_id and f" ({pool.info.message_id})")
            ]
            yield Problem(
                POOL_SUSPENDED,
                Subject("pool", pool.name),
                "critical",
                f"pool {pool.name} is {step}",
                evidence=[*evidence, *[_MULTIHOST] * bool(command)],
                remedy=Remedy(
                    f"Once its disks are connected, run: {command}" if command else _MULTIHOST, command
                ),
                disks=tuple(pool.disks),
                parts=(part_id("pool", pool.name),),
            )
