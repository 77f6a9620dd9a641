"""The steps that replace a disk in all of its pools and arrays. Every rule and card gives these same ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from baytop.engine.findings.advice.candidates import describe_candidates, find_candidates
from baytop.engine.findings.advice.new_disk import NEW_DISK, NewDisk, joining_gmirror
from baytop.engine.findings.advice.steps import by_hand, is_by_hand, run, script
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.disk_names import volume_path
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import places_of
from baytop.engine.model.parts.part import Place
from baytop.engine.model.pools.members import ROLES_WITHOUT_DATA
from baytop.engine.model.pull import damage_revision, judge_pull
from baytop.engine.samples.bays import Enclosures, Labels
from baytop.engine.samples.disks import Management, Mounts
from baytop.engine.units import listed

_FORGET = "Once its volumes are whole, have LVM forget the old disk: vgreduce --removemissing"
_CHECKPOINT = "ZFS replaces nothing while {0} has a checkpoint. Discarding it gives up rewinding {0} to it."


def appliance_of(model: Model) -> str:
    return model.facts.latest(Management).appliance


def places_of_disk(model: Model, disk: DiskState) -> list[Place]:
    return model.parts.remembered(("places", disk.id), lambda: places_of(model.parts.all_of([disk.id])))


def is_only_copy(place: Place) -> bool:
    """Say whether a member is lost, and with it data that no other member can give."""
    _, top, leaf = place
    is_short = top.margin is not None and top.margin.at_most < 0
    return is_short and leaf.contents == "none" and top.vdev.role not in ("log", "journal")


def is_being_replaced(place: Place) -> bool:
    return any(
        pair.is_pair
        and pair.name.startswith("replacing")
        and place.leaf in pair.children[0].leaves()
        and not pair.children[-1].failed
        for pair in place.top.walk()
    )


class Replacement(NamedTuple):
    steps: str = ""
    """One to a line."""
    candidates: str = ""
    """A sentence that names the disks which could be used."""


def plan_replacement(model: Model, disk: DiskState | None, places: Sequence[Place]) -> Replacement:
    """There are no steps where they would have no source, or go around an appliance."""
    if model.host.is_partial:  # its partitions and ciphers are not known
        return Replacement()
    pull = judge_pull(model, disk) if disk else None
    can_go, losses = pull is not None and pull.verdict == "can_go", pull.losses if pull else ()
    facts = model.facts.revision_of(Enclosures, Labels, Management, Mounts)
    inputs = (model.pools.assessments, facts, damage_revision(model), model.ailing_disks)
    key = ("replacement", disk, tuple(places), can_go, losses, inputs)
    return model.parts.remembered(key, lambda: _plan(model, disk, places, can_go, losses))


def _plan(
    model: Model, disk: DiskState | None, places: Sequence[Place], can_go: bool, losses: Sequence[str]
) -> Replacement:
    places = [place for place in places if not is_being_replaced(place)]
    if not places or not all(map(_can_be_replaced, places)):
        return Replacement()
    candidates = find_candidates(model, disk, places) if not all(map(_dropping, places)) else []
    path = next((candidate.part.path for candidate in candidates if candidate.is_meant), NEW_DISK)
    steps = "" if appliance_of(model) else _steps(model, disk, places, can_go, losses, path)
    return Replacement(steps, describe_candidates(model, candidates))


def _steps(
    model: Model,
    disk: DiskState | None,
    places: Sequence[Place],
    can_go: bool,
    losses: Sequence[str],
    path: str,
) -> str:
    is_out = disk is None or disk.gone_since is not None
    has_failed = any(place.leaf.failed for place in places)
    old_stays = not (has_failed and (is_out or can_go)) and not (disk and is_out)
    filled = [place for place in places if not _dropping(place)]
    new = NewDisk(model, filled, old_stays, bool(losses), path)
    additions = [step for place in filled for step in _adding(model, place, new.device_for(place), old_stays)]
    pools = dict.fromkeys(place.pool.name for place in filled if place.pool.info.has_checkpoint)
    before = [
        *(
            step
            for name in pools
            for step in (by_hand(_CHECKPOINT.format(name)), run("zpool", "checkpoint", "-d", "-w", name))
        ),
        *(
            by_hand(f"Once {place.pool.name} no longer needs its checkpoint, discard that and run: {command}")
            if place.pool.info.has_checkpoint and place.pool.name not in pools
            else command
            for place in places
            if (command := _dropping(place))
        ),
        *(step for place in filled if not old_stays for step in _releasing(model, place)),
    ]
    title = disk.title if disk else "the old disk"
    after = [*new.preparation(), *sorted(additions, key=lambda step: _FORGET in step), *new.boot_loader()]
    if losses and filled:
        after.append(by_hand(f"Before you take {title} out, see to what is only there: {listed(losses)}."))
    if len(before) + len(after) == 1 or not filled or path != NEW_DISK:
        return script([*before, *after])
    if not old_stays:
        change = "Connect the new disk." if is_out else f"Pull {title}, and connect the new disk."
    elif can_go and not has_failed and all(place.pool.family == "zfs" for place in filled):
        change = f"Connect the new disk. With no free bay, pull {title} for it."
    else:
        change = f"Connect the new disk, and leave {title} in."
    has_partitions = any("NEW_PARTITION" in step for step in after if not is_by_hand(step))
    legend = " NEW_DISK stands for it" + (
        ", and NEW_PARTITIONn for its partition n." if has_partitions else "."
    )
    return script([*before, by_hand(change + legend), *after])


def _can_be_replaced(place: Place) -> bool:
    pool, top, _ = place
    is_striped = pool.family == "md" and top.vdev.role == "data" and not top.tolerance
    has_steps = pool.family in ("zfs", "md", "lvm", "gmirror") or (
        pool.family == "graid" and place.leaf.failed  # it cannot copy a member that works
    )
    return has_steps and not (pool.stopped or is_only_copy(place) or is_striped)


def _dropping(place: Place) -> str:
    """Return the command for a member that holds no data, and so needs no successor."""
    pool, top, leaf = place
    if pool.family == "zfs" and leaf.vdev.role in ROLES_WITHOUT_DATA:
        return run("zpool", "remove", pool.name, leaf.name)
    if pool.family == "zfs" and leaf.failed and leaf in top.newcomers("spare"):
        return run("zpool", "detach", pool.name, leaf.name)
    if pool.family == "md" and leaf.vdev.role == "spare":
        return run("mdadm", _array(place), "--remove", "failed" if leaf.failed else f"/dev/{leaf.name}")
    return ""


def _array(place: Place) -> str:
    return f"/dev/{place.pool.info.container or place.pool.name}"


def _releasing(model: Model, place: Place) -> Iterator[str]:
    """Yield what takes a member out of use, where its pool has not given it up."""
    pool, _, leaf = place
    device = model.parts.members[leaf]
    if pool.family == "zfs" and not leaf.failed and not device.gone:
        yield run("zpool", "offline", pool.name, leaf.name)
    elif pool.family == "md" and leaf.vdev.state != "FAULTED" and not leaf.is_empty_slot:
        # mdadm stops at a path that is not there, and a mapping outlasts its disk.
        is_there = not device.gone or device.type not in ("disk", "partition", "member")
        name = device.path if is_there else "detached"
        yield run("mdadm", _array(place), "--fail", name, "--remove", name)


def _adding(model: Model, place: Place, new: str, old_stays: bool) -> Iterator[str]:
    pool, _, leaf = place
    is_copied = old_stays and not leaf.failed
    if pool.family == "zfs":
        yield run("zpool", "replace", pool.name, leaf.name, "NEW_DISK" if new == NEW_DISK else new)
    elif pool.family == "lvm":
        volume = volume_path(pool.name)
        group, old = volume.partition("/")[0], model.parts.members[leaf].rests_on
        yield run("vgextend", group, new)
        if is_copied and old:
            yield run("pvmove", old[0].path, new)
            yield run("vgreduce", group, old[0].path)
        else:
            yield run("lvconvert", "--yes", "--repair", volume, new)
            yield by_hand(f"{_FORGET} {group}")
    elif pool.family == "gmirror":
        yield from joining_gmirror(pool.name, new)
        if is_copied:
            name = pool.name.removeprefix("mirror/")
            yield by_hand(f"Once it is synchronized, run: gmirror remove {name} {leaf.name}")
    elif pool.family == "graid":  # it takes the place of a failed member, whose metadata need not be erased
        yield run("graid", "insert", pool.info.container, new)
    elif leaf.vdev.role == "journal":
        yield by_hand(f"Unmount all that is on {pool.name}: md adds a journal only to a read-only array.")
        yield run("mdadm", "--readonly", f"/dev/{pool.name}")
        yield run("mdadm", _array(place), "--remove", "failed", "--add-journal", new)
    elif is_copied:
        yield run("mdadm", _array(place), "--add", new)
        yield run("mdadm", _array(place), "--replace", model.parts.members[leaf].path)
    else:
        removal = ("--remove", "failed") if leaf.vdev.state == "FAULTED" else ()
        yield run("mdadm", _array(place), *removal, "--add", new)
