"""What to do about a pool's members. The commands are for the user to copy; baytop runs none of them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from baytop.engine.model.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import Member
from baytop.engine.model.pools.pools import PoolState
from baytop.engine.samples.session import Severity
from baytop.engine.units import counted, listed

_CAN_BE_REPLACED = "it can be replaced"


@dataclass(frozen=True)
class Card:
    severity: Severity
    headline: str
    facts: tuple[str, ...] = ()
    command: str = ""
    disk: str = ""


def describe_margin(can_lose: int | None) -> str:
    if can_lose is None:
        return ""
    if can_lose > 0:
        return f"can lose {counted(can_lose, 'more disk')}"
    return "no redundancy left" if can_lose == 0 else "has lost too many disks"


def member_title(model: Model, member: Member) -> str:
    disks = [disk.title for disk_id in member.disks if (disk := model.disks.get(disk_id))]
    name = "a member" if member.name == "missing" else member.vdev.was or member.name  # md's empty slot
    return listed(disks) or (f"the old {name.removesuffix('/old')}" if name.endswith("/old") else name)


def replacements(model: Model, top: Member) -> list[str]:
    """Which member is taking the place of which."""
    words = []
    for pair in (member for member in top.walk() if member.is_pair):
        old, new = pair.children[0].leaves()[0], pair.children[-1].leaves()[-1]
        name = f"distributed spare {new.name}" if new.is_distributed_spare else member_title(model, new)
        verb = (
            "has been covered by"
            if new.has_all_data and pair.name.startswith("spare")
            else "is being replaced by"
        )
        words.append(f"{member_title(model, old)} {verb} {name}")
    return words


def _slots_held(top: Member, disk: DiskState) -> int:
    """How many of a vdev's whole members would be lost with this disk."""
    sources = ([leaf for leaf in slot.leaves() if leaf.has_all_data] for slot in top.slots)
    return sum(bool(leaves) and all(disk.id in leaf.disks for leaf in leaves) for leaves in sources)


def _tops_on(model: Model, disk: DiskState) -> list[tuple[PoolState, Member, int]]:
    """Each vdev with redundancy to count that has a part of the disk, and what it could still lose without it."""
    return [
        (pool, top, top.can_lose - _slots_held(top, disk))
        for pool, top in model.pools.top_vdevs_by_disk.get(disk.id, ())
        if top.can_lose is not None
    ]


def _needed_by(model: Model, disk: DiskState) -> list[str]:
    """The pools that cannot do without it. Its partitions may serve several."""
    names = (pool.name for pool, top, left in _tops_on(model, disk) if left < 0 and top.vdev.role != "log")
    return list(dict.fromkeys(names))


def pull_advice(model: Model, disk: DiskState) -> str:
    """Whether a disk that still works can be spared."""
    top_vdevs = _tops_on(model, disk)
    if not top_vdevs:
        return ""
    if needed_by := _needed_by(model, disk):
        return f"do not pull it now: {listed(needed_by)} would stop"
    pool, top, left = min(top_vdevs, key=lambda it: (it[1].vdev.role == "log", it[2]))
    if left < 0:
        return f"{pool.name} would go on without this log device, with slower synchronous writes"
    if not any(disk.id in leaf.disks and leaf.has_all_data for _, it, _ in top_vdevs for leaf in it.leaves()):
        return "it is still being filled; pulling it loses no data, but the rebuild starts again"
    margin = f"{top.name.partition(':')[0]} {describe_margin(top.can_lose)}"
    return f"{_CAN_BE_REPLACED} ({margin}){_ordering_caveat(model, top, disk)}"


def _ordering_caveat(model: Model, top: Member, disk: DiskState) -> str:
    """The same redundancy must not be promised to two ailing disks."""
    others = (
        model.disks.get(disk_id) for leaf in top.leaves() for disk_id in leaf.disks if disk_id != disk.id
    )
    ailing = [other for other in others if other and (other.failed_as or other.slow or other.is_silent)]
    if failed := [other.title for other in ailing if other.failed_as]:
        return f", after {listed(failed)}"
    return ", but only one disk at a time" if ailing else ""


def cards_for(model: Model, pool: PoolState, most: int | None = None) -> list[Card]:
    if pool.suspended:
        return [_suspension_card(model, pool)]
    return list(islice((card for top in pool.top_vdevs for card in _member_cards(model, pool, top)), most))


def _suspension_card(model: Model, pool: PoolState) -> Card:
    needed = [
        leaf for top in pool.top_vdevs if top.can_lose is not None for leaf in top.leaves() if not leaf.failed
    ]
    disks = [disk for leaf in needed for disk_id in leaf.disks if (disk := model.disks.get(disk_id))]
    missing = [disk.title for disk in disks if disk.gone_since is not None]
    command = shlex.join(["zpool", "clear", pool.name])
    if missing:
        return Card("critical", f"suspended: reconnect {listed(missing)}, then clear the pool", (), command)
    unknown = not needed or any(not leaf.disks and not leaf.is_distributed_spare for leaf in needed)
    if unknown:
        return Card(
            "critical", "suspended: see that all its disks are connected, then clear the pool", (), command
        )
    return Card("critical", "suspended, and its disks are back: clear the pool to resume", (), command)


def _member_cards(model: Model, pool: PoolState, top: Member) -> Iterator[Card]:
    margin = (f"{top.name}: {describe_margin(top.can_lose)}",) if top.can_lose is not None else ()
    replaced = [
        leaf
        for pair in top.walk()
        if pair.is_pair and pair.name.startswith("replacing")
        for leaf in pair.children[0].leaves()
    ]
    for leaf in top.leaves():
        disk = model.disks.get(next(iter(leaf.disks), None))
        if not (leaf.failed or leaf.vdev.state == "OFFLINE" or (disk and disk.health in ("slow", "hung"))):
            continue
        title, facts, disk_id = (
            member_title(model, leaf),
            (*_identity(disk), *margin),
            disk.id if disk else "",
        )
        command = "" if leaf in replaced else _replace_command(pool, leaf)
        if leaf.vdev.state == "OFFLINE" and leaf not in replaced:
            headline = f"{title} is offline: {_objection(model, disk) or 'it can be pulled, or brought back'}"
            yield Card(
                "warning", headline, facts, shlex.join(["zpool", "online", pool.name, leaf.name]), disk_id
            )
        elif leaf.failed:
            yield Card(
                "critical",
                f"{title} {_describe_failure(model, disk, leaf in replaced)}",
                facts,
                command,
                disk_id,
            )
        elif disk and top.vdev.role != "spare":
            advice = pull_advice(model, disk)
            command = command if advice.startswith(_CAN_BE_REPLACED) and pool.family == "zfs" else ""
            yield Card("warning", f"{title} is {disk.health}: {advice}".rstrip(": "), facts, command, disk_id)


def _objection(model: Model, disk: DiskState | None) -> str:
    """Why a disk that one vdev has given up must stay all the same."""
    needed_by = _needed_by(model, disk) if disk else []
    return f"do not pull it now, {listed(needed_by)} cannot do without it" if needed_by else ""


def _describe_failure(model: Model, disk: DiskState | None, being_replaced: bool) -> str:
    if disk and disk.gone_since is None:
        return f"has failed: {_objection(model, disk) or 'pull it'}"
    return "is missing, and is being replaced" if being_replaced else "is missing: reconnect or replace it"


def _identity(disk: DiskState | None) -> tuple[str, ...]:
    if disk is None:
        return ()
    parts = (
        f"bay {disk.bay}" if disk.bay else "",
        f"serial {disk.info.serial}" if disk.info.serial else "",
        disk.info.model,
    )
    return (", ".join(filter(None, parts)),)


def _replace_command(pool: PoolState, leaf: Member) -> str:
    if pool.family == "lvm":
        volume = re.sub(r"(?<!-)-(?!-)", "/", pool.name, count=1).replace("--", "-")
        return shlex.join(["lvconvert", "--repair", volume])
    if pool.family == "md":
        removal = [] if leaf.name == "missing" else ["--remove", f"/dev/{leaf.name}"]
        return shlex.join(["mdadm", f"/dev/{pool.name}", *removal, "--add", "/dev/NEW_DISK"])
    if leaf.vdev.role in ("spare", "cache"):
        return shlex.join(["zpool", "remove", pool.name, leaf.name])
    return shlex.join(["zpool", "replace", pool.name, leaf.name, "NEW_DISK"])


def replacement_advice(model: Model, disk: DiskState) -> tuple[str, str]:
    """Return what its pools say to replacing a disk, and the command for that. Either may be empty."""
    places = model.pools.top_vdevs_by_disk.get(disk.id, ())
    for pool, top in places:
        if any(disk.id in leaf.disks and leaf.failed for leaf in top.leaves()) or pool.suspended:
            for card in cards_for(model, pool):
                if card.disk == disk.id or pool.suspended:
                    return card.headline, card.command
    commands = [
        _replace_command(pool, slot)
        for pool, top in places
        for slot in top.slots
        if pool.family == "zfs" and not slot.children and disk.id in slot.disks
    ]
    advice = pull_advice(model, disk)
    if commands and _needed_by(model, disk):
        advice += "; connect the new disk beside it"
    return advice, next(iter(commands), "")
