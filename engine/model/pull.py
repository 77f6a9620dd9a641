"""Whether a disk can be pulled with nothing lost, in a pool or outside one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Literal

from baytop.engine.frozen import frozen
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import losses, places_of
from baytop.engine.model.parts.part import beneath
from baytop.engine.model.pools.members import (
    PERHAPS_WHOLE,
    ROLES_WITHOUT_DATA,
    SURELY_WHOLE,
    Doubt,
    Margin,
    Member,
)
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.samples.hardware import Smart

Verdict = Literal["can_go", "wait", "keep"]
Reason = Literal[
    "stopped",
    "needed",
    "journal",
    "mounted",
    "unsure",
    "other_hung",
    "other_damaged",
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
    "mounted": "keep",
    "unsure": "wait",
    "other_hung": "wait",
    "other_damaged": "wait",
    "redundant": "can_go",
    "filling": "can_go",
    "log": "can_go",
    "given_up": "can_go",
    "no_data": "can_go",
}
_ERROR_DOUBTS = ("outdated", "data_errors", "member_errors", "unfinished")


@frozen
class Pull:
    reason: Reason
    pools: tuple[str, ...]
    """The pools that this reason is about."""
    vdev: str
    margin: Margin | None = None
    doubt: Doubt | None = None
    """What to wait for, if the reason is `unsure`."""
    others: tuple[DiskState, ...] = ()
    """The other failed, slow, hung or damaged disks of the vdev. The same redundancy is not promised to two."""
    in_doubt: tuple[DiskState, ...] = ()
    """Those of them that `other_hung` or `other_damaged` is about."""
    along: tuple[DiskState, ...] = ()
    """The other disks of the same drive."""
    losses: tuple[str, ...] = ()
    """All outside its pools that would go with it. With any, the reason is `mounted` or a graver one."""

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS[self.reason]


def judge_pull(model: Model, disk: DiskState) -> Pull | None:
    """Judge the pulling of a disk's whole drive. Return None if nothing is on it, or it has gone."""
    return judge_removal(model, [disk])


def judge_removal(model: Model, disks: Iterable[DiskState]) -> Pull | None:
    """Judge the loss of some drives at once. Their partitions may serve several pools, and the worst counts."""
    asked = [disk.id for disk in disks if disk.gone_since is None]
    ids = dict.fromkeys(part for disk_id in asked for part in model.pools.drives.get(disk_id, (disk_id,)))
    parts = model.parts
    others = parts.remembered(("neighbours", *ids), lambda: _neighbours(model, ids))
    ailing = [(other.id, other.is_silent, other.slow) for other in others if other.silent_for or other.slow]
    # Rules and cards ask at every frame, and the answer seldom changes.
    key: tuple[Hashable, ...] = (
        "pull",
        tuple(asked),
        model.pools.assessments,
        damage_revision(model),
        *ailing,
    )
    key += model.layers.unanswering(model)
    return parts.remembered(key, lambda: _judge_removal(model, asked, list(ids)))


def _neighbours(model: Model, ids: Iterable[str]) -> list[DiskState]:
    leaves = (leaf for place in places_of(model.parts.all_of(ids)) for leaf in place.top.leaves())
    return model.disks.all_of({disk for leaf in leaves for disk in leaf.disks})


def _judge_removal(model: Model, asked: list[str], ids: list[str]) -> Pull | None:
    leaving = model.disks.all_of(ids)
    parts = model.parts.all_of(ids)
    places = dict.fromkeys((pool, top) for pool, top, _ in places_of(parts))
    pulls = [_judge_in(model, pool, top, set(ids)) for pool, top in places]
    if lost := tuple(losses(model.parts, parts)):
        pulls.append(Pull("mounted", tuple(pool.name for pool, _ in places), ""))
    if not pulls:
        return None
    order = list(_VERDICTS)
    worst = min(
        pulls, key=lambda pull: (order.index(pull.reason), pull.margin.at_least if pull.margin else 0)
    )
    worst = replace(worst, along=tuple(disk for disk in leaving if disk.id not in asked), losses=lost)
    if worst.verdict == "can_go":
        return replace(worst, reason="unsure", doubt="partial") if model.host.is_partial else worst
    pools = (name for pull in pulls if pull.reason == worst.reason for name in pull.pools)
    return replace(worst, pools=tuple(dict.fromkeys(pools)))


def _judge_in(model: Model, pool: PoolState, top: Member, leaving: set[str]) -> Pull:
    ids = dict.fromkeys(disk_id for leaf in top.leaves() for disk_id in leaf.disks if disk_id not in leaving)
    neighbours = model.disks.all_of(ids)
    hung = {other.id for other in neighbours if other.is_silent} | (behind_hung_layers(model, top) - leaving)
    damaged = {other.id for other in damaged_disks(model, ids) if not other.failed_as}
    reason, doubt = _find_reason(pool, top, leaving, hung, damaged)
    ailing = tuple(
        other for other in neighbours if other.failed_as or other.slow or other.id in hung | damaged
    )
    in_doubt = tuple(
        other for other in neighbours if other.id in (hung if reason == "other_hung" else damaged)
    )
    return Pull(reason, (pool.name,), top.name, top.margin, doubt, ailing, in_doubt)


def behind_hung_layers(model: Model, top: Member) -> set[str]:
    """Return the disks that the vdev cannot reach, since a cipher or the like on them does not answer."""
    names, members = model.layers.unanswering(model), model.parts.members
    return {
        disk_id
        for leaf in (top.leaves() if names else ())
        if leaf in members
        and any(part.layer and part.layer.name in names for part in beneath([members[leaf]]))
        for disk_id in leaf.disks
    }


def _reports_damage(model: Model, disk: DiskState) -> bool:
    """Say whether a disk tells that it is failing, or cannot read some sectors, which its pool may not know yet."""
    smart = model.facts.get(Smart, disk.id)
    if smart is None:
        return False
    failed_test = smart.self_tests and smart.self_tests.failed
    return smart.passed is False or bool(
        smart.pending or smart.uncorrectable or smart.media_errors or failed_test
    )


def _unreadable(model: Model) -> frozenset[str]:
    return frozenset(disk_id for line in model.kernel.of("medium_error") for disk_id in line.disks)


def damage_revision(model: Model) -> Hashable:
    """Changes whenever `damaged_disks` may."""
    return model.facts.revision_of(Smart), _unreadable(model)


def damaged_disks(model: Model, disk_ids: Iterable[str]) -> list[DiskState]:
    """Return those whose SMART data or whose answers to the kernel show damage."""
    unreadable, disks = _unreadable(model), model.disks.all_of(disk_ids)
    return [disk for disk in disks if disk.id in unreadable or _reports_damage(model, disk)]


def _find_reason(
    pool: PoolState, top: Member, leaving: set[str], hung: set[str], damaged: set[str]
) -> tuple[Reason, Doubt | None]:
    def leaves_on(disk_ids: set[str]) -> list[Member]:
        return [leaf for leaf in top.leaves() if disk_ids.intersection(leaf.disks)]

    role, own = top.vdev.role, leaves_on(leaving)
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
        if surely_left < 0 and doubt in _ERROR_DOUBTS:
            return "unsure", doubt
        is_fallback = damaged and top.redundancy(PERHAPS_WHOLE, without=leaves_on(leaving | damaged)) < 0
        return "other_damaged" if is_fallback else "given_up", None
    if top.redundancy(PERHAPS_WHOLE, without=own) < 0:
        unplaced = top.name.startswith("raid10") and not top.vdev.copy_sets
        return ("unsure", "layout") if unplaced else ("needed", None)
    if surely_left < 0:
        return "unsure", doubt
    if all(leaf.contents == "partial" for leaf in in_use):
        return "filling", None
    if top.redundancy(SURELY_WHOLE, without=leaves_on(leaving | hung)) < 0:
        return "other_hung", None
    if top.redundancy(SURELY_WHOLE, without=leaves_on(leaving | hung | damaged)) < 0:
        return "other_damaged", None
    return "redundant", None
