"""Whether a disk can be pulled without any pool or array losing data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from baytop.engine.model.disk import DiskState
from baytop.engine.model.disks import Disks
from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import (
    PERHAPS_WHOLE,
    ROLES_WITHOUT_DATA,
    SURELY_WHOLE,
    Doubt,
    Margin,
    Member,
)
from baytop.engine.model.pools.pool import PoolState

Verdict = Literal["can_go", "wait", "keep"]
Reason = Literal[
    "stopped",
    "needed",
    "journal",
    "unsure",
    "other_hung",
    "redundant",
    "filling",
    "log",
    "given_up",
    "no_data",
]
_VERDICTS: dict[Reason, Verdict] = {  # of a disk's several reasons, the first counts
    "stopped": "keep",
    "needed": "keep",
    "journal": "keep",
    "unsure": "wait",
    "other_hung": "wait",
    "redundant": "can_go",
    "filling": "can_go",
    "log": "can_go",
    "given_up": "can_go",
    "no_data": "can_go",
}
_ERROR_DOUBTS = ("outdated", "data_errors", "member_errors")


@dataclass(frozen=True)
class Pull:
    reason: Reason
    pools: tuple[str, ...]
    """The pools that this reason is about."""
    vdev: str
    margin: Margin | None = None
    doubt: Doubt | None = None
    """What to wait for, if the reason is `unsure`."""
    others: tuple[DiskState, ...] = ()
    """The other failed, slow or hung disks of the vdev. The same redundancy is not promised to two."""

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS[self.reason]


def judge_pull(model: Model, disk: DiskState) -> Pull | None:
    """None for a disk that is in no pool, or has gone. Its partitions may serve several, and the worst counts."""
    memberships = model.pools.top_vdevs_by_disk.get(disk.id)
    if not memberships or disk.gone_since is not None:
        return None
    pulls = [_judge_in(pool, top, disk, model.disks) for pool, top in memberships]
    order = list(_VERDICTS)
    worst = min(
        pulls, key=lambda pull: (order.index(pull.reason), pull.margin.at_least if pull.margin else 0)
    )
    if worst.verdict == "can_go":
        return worst
    pools = (name for pull in pulls if pull.reason == worst.reason for name in pull.pools)
    return replace(worst, pools=tuple(dict.fromkeys(pools)))


def _judge_in(pool: PoolState, top: Member, disk: DiskState, disks: Disks) -> Pull:
    neighbours = dict.fromkeys(
        disk_id for leaf in top.leaves() for disk_id in leaf.disks if disk_id != disk.id
    )
    ailing = tuple(
        other
        for other in map(disks.get, neighbours)
        if other and (other.failed_as or other.slow or other.is_silent)
    )
    reason, doubt = _find_reason(pool, top, disk.id, {other.id for other in ailing if other.is_silent})
    return Pull(reason, (pool.name,), top.name, top.margin, doubt, ailing)


def _find_reason(pool: PoolState, top: Member, disk_id: str, hung: set[str]) -> tuple[Reason, Doubt | None]:
    role = top.vdev.role
    own = [leaf for leaf in top.leaves() if disk_id in leaf.disks]
    in_use = [leaf for leaf in own if leaf.contents != "none"]
    if pool.stopped:
        return "stopped", None
    if pool.outdated and (role in ROLES_WITHOUT_DATA or not in_use):
        return "unsure", "outdated"  # it may have been put to use since
    if role in ROLES_WITHOUT_DATA:
        return "filling" if top.vdev.resilvering else "no_data", None
    if role == "journal":
        return "journal" if in_use else "given_up", None
    surely_left = top.redundancy(SURELY_WHOLE, without=own)
    doubt = next((leaf.doubt for leaf in top.leaves() if leaf.doubt and leaf not in own), None)
    if role == "log" and surely_left < 0:
        return "log" if in_use else "given_up", None
    if not in_use:
        # What it holds may be the only good copy of something, though the pool has stopped asking.
        return ("unsure", doubt) if surely_left < 0 and doubt in _ERROR_DOUBTS else ("given_up", None)
    if top.redundancy(PERHAPS_WHOLE, without=own) < 0:
        unplaced = top.name.startswith("raid10") and not top.vdev.copy_sets
        return ("unsure", "layout") if unplaced else ("needed", None)
    if surely_left < 0:
        return "unsure", doubt
    if all(leaf.contents == "partial" for leaf in in_use):
        return "filling", None
    silent = [leaf for leaf in top.leaves() if hung.intersection(leaf.disks)]
    return "other_hung" if top.redundancy(SURELY_WHOLE, without=own + silent) < 0 else "redundant", None
