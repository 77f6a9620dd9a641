"""The same checksum errors on many disks, which point at something that they share."""

from collections.abc import Iterable, Iterator

from baytop.engine.findings.analysis.pool_errors import checksum_spread, damage_evidence, list_command
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import describe_part
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import part_id
from baytop.engine.model.pools.contents import has_data_errors
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.units import listed

CHECKSUM_SPREAD = Kind(
    "checksum_spread",
    Tier.POOL,
    shows=Harm.CORRUPTS | Harm.BAD_WRITES,
    supersedes=("data_errors", "scrub_errors"),
    needs=("zpool",),
)
_ADVICE = (
    "The disks are unlikely to be at fault. "
    "Test the memory (memtest86+), then the controller, its cables and the power supply."
)


class ChecksumSpread(Rule):
    kinds = (CHECKSUM_SPREAD,)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        spreads = {
            pool: leaves
            for pool in model.pools.all
            if not pool.suspended and (leaves := checksum_spread(pool))
        }
        if not spreads:
            return
        disk_ids = tuple(
            dict.fromkeys(disk for leaves in spreads.values() for leaf in leaves for disk in leaf.disks)
        )
        damaged = [pool for pool in spreads if has_data_errors(pool.info)]
        then = "restore the damaged files from a backup, and scrub" if damaged else "scrub"
        yield Problem(
            CHECKSUM_SPREAD,
            Subject("pool", next(iter(spreads)).name),
            "warning",
            f"{sum(map(len, spreads.values()))} disks of {listed([pool.name for pool in spreads])} have checksum errors: "
            "suspect the memory, controller or power",
            evidence=[
                *(_counts(pool, leaves) for pool, leaves in spreads.items()),
                *_shared_parts(model, disk_ids),
                *(line for pool in damaged for line in damage_evidence(model, pool)),
            ],
            remedy=Remedy(f"{_ADVICE} Then {then}.", list_command(damaged[0]) if damaged else ""),
            parts=disk_ids,
            covers=tuple(part_id("pool", pool.name) for pool in spreads),
        )


def _counts(pool: PoolState, leaves: list[Member]) -> Evidence:
    counts = [leaf.vdev.checksum_errors or 0 for leaf in leaves]
    each = f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"
    text = f"{pool.name}: checksum errors on {listed([leaf.name for leaf in leaves])}, {each} each, and no read or write errors"
    return Evidence(text, "checksum_errors", sum(counts), "errors")


def _shared_parts(model: Model, disk_ids: tuple[str, ...]) -> Iterator[str]:
    controllers = {disk.controller for disk in model.disks.all_of(disk_ids) if disk.controller}
    if len(controllers) == 1:
        yield f"all are on {describe_part(model, *controllers)}"
        if (part := model.parts.blame(disk_ids, model.disks.by_id)) and part.type != "controller":
            yield f"they are most of the disks behind {part.type} {part.name}"
    elif controllers:
        yield f"they are on {len(controllers)} controllers, which leaves the memory or the power"
