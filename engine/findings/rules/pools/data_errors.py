"""Data that ZFS could not repair."""

from collections.abc import Iterable

from baytop.engine.findings.analysis.pool_errors import (
    checksum_spread,
    damage_evidence,
    damaged_files,
    describe_errors,
    list_command,
)
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import part_id
from baytop.engine.model.pools.contents import has_data_errors
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.units import counted, listed
from baytop.engine.wording.redundancy import member_title

DATA_ERRORS = Kind(
    "data_errors", Tier.POOL, shows=Harm.FAILS, supersedes=("scrub_errors", "vdev_errors"), needs=("zpool",)
)


class DataErrors(Rule):
    kinds = (DATA_ERRORS,)
    every = 1

    def evaluate(self, model: Model) -> Iterable[Problem]:
        for pool in model.pools.all:
            # A suspended pool counts what it cannot reach, and most of that comes back with its disks.
            if not has_data_errors(pool.info) or pool.suspended:
                continue
            count, files = pool.info.data_errors, damaged_files(model, pool)
            errors = counted(count, "data error") if count else "data errors"
            # Where there is no other copy, a member's errors are these errors.
            culprits = [leaf for top, leaf in pool.ailing if top is leaf and top.margin and leaf.error_count]
            advice = (
                "Restore the damaged files from a backup, or delete them, then scrub twice to clear the list."
            )
            if any(path.startswith("<metadata>") for path in files.paths):
                advice = (
                    "The pool's own metadata is damaged, so copy its data off before any export or reboot. "
                    "Then scrub twice, and make the pool anew if the errors stay."
                )
            if missing := _missing_members(model, pool):
                advice = (
                    f"First reconnect {listed(missing)}, and delete nothing: what cannot be read now may come back "
                    "with it. Then scrub twice, and restore from a backup whatever is still listed."
                )
            yield Problem(
                DATA_ERRORS,
                Subject("pool", pool.name),
                "critical",
                f"{pool.name} has damaged files: " + (listed(files.paths, 2) if files.paths else errors),
                evidence=[
                    Evidence(f"ZFS counts {errors} that it could not repair", "data_errors", count, "errors"),
                    *damage_evidence(model, pool),
                    *(
                        f"{leaf.name} has {describe_errors(leaf.vdev)}, and no other disk has a copy"
                        for leaf in culprits[:6]
                    ),
                ],
                remedy=Remedy(advice, list_command(pool)),
                disks=tuple(disk for leaf in culprits for disk in leaf.disks),
                parts=(part_id("pool", pool.name),),
                covers=tuple(disk for leaf in culprits for disk in leaf.disks),
                explainable=bool(missing) or bool(checksum_spread(pool)),
                impact=f"some files in {pool.name} cannot be read" if missing else "",
            )


def _missing_members(model: Model, pool: PoolState) -> list[str]:
    """Name the members with data that the pool cannot reach."""
    leaves = (leaf for top in pool.top_vdevs if top.margin for leaf in top.leaves())
    return [member_title(model, leaf) for leaf in leaves if leaf.contents == "none"]
