"""md arrays that have given up on some sectors of members that they still use."""

import shlex
from collections.abc import Iterable

from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import PERHAPS_WHOLE
from baytop.engine.units import counted, listed
from baytop.engine.wording.redundancy import member_title

MD_BAD_BLOCKS = Kind("md_bad_blocks", Tier.POOL, shows=Harm.FAILS, needs=("md",), age="timeless")


class MdBadBlocks(Rule):
    kinds = (MD_BAD_BLOCKS,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        arrays = [(pool, top) for pool in model.pools.all if pool.family == "md" for top in pool.top_vdevs]
        for pool, top in arrays:
            if not (marked := [leaf for leaf in top.leaves() if leaf.vdev.bad_sectors]):
                continue
            unreadable = top.redundancy(PERHAPS_WHOLE, without=marked) < 0
            yield Problem(
                MD_BAD_BLOCKS,
                Subject("pool", pool.name),
                "warning",
                f"{pool.name} has bad blocks on {listed([member_title(model, leaf) for leaf in marked])}: "
                + ("some data may be unreadable" if unreadable else "some data lacks a copy"),
                evidence=[
                    Evidence(
                        f"{leaf.name}: {counted(count, 'sector')} in md's list",
                        "bad_sectors",
                        count,
                        "sectors",
                    )
                    for leaf in marked
                    if (count := leaf.vdev.bad_sectors)
                ],
                remedy=Remedy(
                    "Copy off what matters, and go by each disk's SMART data before you replace it: "
                    "a rebuild passes such entries on to a sound disk.",
                    shlex.join(["mdadm", "--examine-badblocks", f"/dev/{marked[0].name}"]),
                ),
                parts=tuple(disk for leaf in marked for disk in leaf.disks),
            )
