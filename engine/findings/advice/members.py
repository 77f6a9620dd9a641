"""What to do about a member that its pool has lost, or about a disk that must be replaced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from baytop.engine.findings.advice.replacement import (
    appliance_of,
    is_being_replaced,
    is_only_copy,
    places_of_disk,
    plan_replacement,
)
from baytop.engine.findings.advice.steps import run, script
from baytop.engine.findings.rule import Remedy
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.disk_names import volume_path
from baytop.engine.model.model import Model
from baytop.engine.model.parts.losses import is_in_use
from baytop.engine.model.parts.part import Place
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pull import damage_revision, damaged_disks, judge_pull
from baytop.engine.samples.bays import Enclosures, Labels
from baytop.engine.samples.disks import Management, Mounts
from baytop.engine.samples.pools import PoolHistory
from baytop.engine.units import listed
from baytop.engine.wording.redundancy import describe_pull, member_title, namesake_of

_MULTIHOST_SUSPENSION = "ZFS-8000-MM"


class Advice(NamedTuple):
    step: str
    """A few words that follow what is wrong with the member: `pull it`."""
    command: str = ""
    candidates: str = ""
    """A sentence that names the disks which could replace it."""

    @property
    def sentence(self) -> str:
        return f"{self.step[0].upper()}{self.step[1:]}. {self.candidates}".rstrip()


def advice_basis(model: Model) -> object:
    """Changes whenever a pull may become unsafe or a step wrong. All else in advice can wait for a few frames."""
    disks = model.disks.all_of(model.ailing_disks)
    ailing = [(disk.id, disk.is_silent, disk.slow, bool(disk.probe_error)) for disk in disks]
    facts = model.facts.revision_of(Enclosures, Labels, Management, Mounts, PoolHistory)
    revisions = model.parts_revision, model.pools.assessments, damage_revision(model), facts
    return revisions, ailing, model.layers.unanswering(model)


def _present_disk(model: Model, leaf: Member) -> DiskState | None:
    disk = model.disks.get(next(iter(leaf.disks), None))
    return disk if disk and disk.gone_since is None else None


def describe_fault(model: Model, leaf: Member) -> str:
    if leaf.vdev.state == "OFFLINE":
        return "is offline"
    if leaf.vdev.state == "DEGRADED":
        return "has too many errors"
    unnamed_failure = leaf.vdev.state == "FAULTED" and not leaf.disks and not leaf.vdev.was
    return "has failed" if unnamed_failure or _present_disk(model, leaf) else "is missing"


def _has_idle_spare(pool: PoolState) -> bool:
    """Say whether an md array has a spare that it does not fill, as after a rebuild that has broken off."""
    return pool.family == "md" and not pool.scans and any(top.vdev.state == "AVAIL" for top in pool.top_vdevs)


def in_the_interface(model: Model, action: str = "replace it") -> str:
    """Return the words that send the user to an appliance's interface; empty on any other machine."""
    return f"{action} in the {appliance} interface" if (appliance := appliance_of(model)) else ""


def advise(model: Model, place: Place, others: Sequence[Place] = ()) -> Advice:
    """Advise on a member that has failed, is missing or offline, or is DEGRADED.

    `others` are the places of the same disk, where that disk is not known.
    """
    pool, _, leaf = place
    if pool.stopped:
        return Advice(
            f"do not pull or add any disk: {pool.name} has stopped, and may need each one to start again"
        )
    if is_only_copy(place):
        return Advice(reconnecting([pool.name]))
    disk, replaced = _present_disk(model, leaf), is_being_replaced(place)
    pull = judge_pull(model, disk) if disk else None
    if pool.family == "lvm" and (revival := advise_on_revival(model, place)).command:
        return Advice(
            "its disk is there, so refresh the volume, and replace the disk if it fails again",
            revival.command,
        )
    known = model.disks.get(leaf.disks[0]) if len(leaf.disks) == 1 else None
    command, candidates = plan_replacement(
        model, known, (known and places_of_disk(model, known)) or others or [place]
    )
    interface = in_the_interface(model)
    if leaf.vdev.state == "OFFLINE" and not replaced and not damaged_disks(model, leaf.disks):
        step = "it can be brought back" if model.host.is_partial else "it can be pulled, or brought back"
        command = run("zpool", "online", pool.name, leaf.name)
    elif pull is None and not leaf.failed and not replaced:
        step = "it is still in use, so add the new disk beside it and wait until that is filled"
    elif not replaced and (namesake := namesake_of(model, leaf)):
        folder = "/dev/gptid" if model.host.system == "freebsd" else "/dev/disk/by-id"
        step = (
            f"leave {namesake.title} in, since it is another disk now; reconnect or replace the lost one"
            if is_in_use(model.parts, namesake.id)
            else f"replace it only if {namesake.title} is a new disk; if the disks have just changed names, "
            f"export the pool and import it with -d {folder}"
        )
    elif pull is None and not replaced and leaf.vdev.role != "spare" and _has_idle_spare(pool):
        step = "a spare is in place but is not being filled, so find what stops the rebuild before you change any disk"
        return Advice(step, run("mdadm", "--detail", f"/dev/{pool.name}"))
    elif pull is None:
        step = "it is being replaced" if replaced else "reconnect or replace it"
    elif leaf.failed and not pull.along and (interface or "checkpoint -d" in command):
        step = (
            "it can be pulled" if interface else f"first discard the checkpoint of {pool.name}, then pull it"
        )
    else:
        step = "pull it" if leaf.failed and not pull.along else describe_pull(pull)
    if pull and pull.reason == "needed" and leaf.failed:
        step = f"do not pull it now, {listed(pull.pools)} cannot do without it"
    elif pull and pull.verdict != "can_go":
        step = describe_pull(pull)
    if interface and not replaced:
        step, command = f"{step}; {interface}", ""
    return Advice(step, command, candidates)


def reconnecting(holders: Sequence[str]) -> str:
    return f"reconnect it, since it holds the only copy of data in {listed(holders)}"


def advise_on_revival(model: Model, place: Place) -> Remedy:
    """Say how a pool is made to use again a member that it gave up, if nothing speaks against that disk."""
    pool, _, leaf = place
    if leaf.vdev.state != "FAULTED" or not leaf.disks or damaged_disks(model, leaf.disks):
        return Remedy()
    if pool.family == "zfs":
        command = run("zpool", "clear", pool.name)
        return Remedy(f"Then have {pool.name} use what it has faulted again: {command}.", command)
    disk = _present_disk(model, leaf)
    if pool.family not in ("md", "lvm"):
        return Remedy()
    if disk is None or disk.probe_error or disk.is_silent or appliance_of(model):
        return Remedy()
    lost = [
        each
        for each in places_of_disk(model, disk) or [place]
        if each.leaf.vdev.state == "FAULTED"
        and (each.pool.family, each.leaf.vdev.role) == (pool.family, "data")
    ]
    if pool.family == "lvm":
        names = [volume_path(each.pool.name) for each in lost]
        commands = [run("lvchange", "--refresh", name) for name in names]
    else:
        paths = {
            each.pool.name: model.parts.members[each.leaf].path
            for each in lost
            if not (each.pool.stopped or each.pool.info.container or is_only_copy(each))
        }
        names = list(paths)
        commands = [
            run("mdadm", f"/dev/{name}", "--remove", path, "--add", path) for name, path in paths.items()
        ]
    text = f"Then have {listed(names)} use it again: {'; '.join(commands)}."
    return Remedy(text, script(commands)) if commands else Remedy()


def advise_on_suspension(model: Model, pool: PoolState) -> Advice:
    """Advise on a suspended pool. The step follows `pool tank is`."""
    needed = [leaf for top in pool.top_vdevs if top.margin for leaf in top.leaves() if not leaf.failed]
    disks = [disk for leaf in needed for disk_id in leaf.disks if (disk := model.disks.get(disk_id))]
    command = run("zpool", "clear", pool.name)
    if pool.info.message_id == _MULTIHOST_SUSPENSION:
        return Advice("suspended by multihost: make sure that no other host has imported it, then restart")
    if missing := [disk.title for disk in disks if disk.gone_since is not None]:
        return Advice(f"suspended: reconnect {listed(missing)}, then clear the pool", command)
    unplaced = any(not leaf.disks and not leaf.is_distributed_spare for leaf in needed)
    if not needed or unplaced or not all(map(_answers, disks)):
        return Advice("suspended: see that all its disks are connected, then clear the pool", command)
    return Advice("suspended, and its disks are back: clear the pool to resume", command)


def _answers(disk: DiskState) -> bool:
    """Say whether a disk is known to work. One that the kernel has given up stays listed."""
    return bool(disk.recent_probes or disk.former_names) and not (disk.probe_error or disk.is_silent)


def advise_on_restart(pool: PoolState) -> str:
    """Say how a pool that has lost too many members is started again."""
    return {
        "md": "With its disks connected, compare their event counts with mdadm --examine before you force an assembly. "
        "Never use --create or --add, and repair no file system until it runs.",
        "lvm": "Reconnect the lost disk, and refresh the volume with lvchange. Repair no file system until then.",
    }.get(pool.family, "")


def describe_loss(model: Model, place: Place) -> str:
    """Say what has become of a member, as in `sdb has failed: pull it`."""
    title, fault = member_title(model, place.leaf), describe_fault(model, place.leaf)
    if fault == "is missing" and is_being_replaced(place):
        return f"{title} is missing, and is being replaced"
    return f"{title} {fault}: {advise(model, place).step}"


def advise_on_replacing(model: Model, disk: DiskState) -> Advice:
    """Say whether a disk can be taken out, and give the steps that replace it. Either may be empty."""
    places = places_of_disk(model, disk)
    for place in places:
        if place.pool.suspended:
            return advise_on_suspension(model, place.pool)
        if place.leaf.failed:
            return advise(model, place)._replace(step=describe_loss(model, place))
    pull, (command, candidates) = judge_pull(model, disk), plan_replacement(model, disk, places)
    words = [describe_pull(pull) if pull else "", in_the_interface(model) if places else ""]
    if command and pull and pull.verdict == "keep":
        words.append("connect the new disk beside it")
    return Advice("; ".join(filter(None, words)), command, candidates)
