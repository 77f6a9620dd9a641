"""What to do about a pool's members. The commands are for the user to copy; baytop runs none of them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from baytop.engine.model.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.pools.members import Doubt, Margin, Member
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pull import Pull, judge_pull
from baytop.engine.samples.session import Severity
from baytop.engine.units import counted, listed

_DOUBTS: dict[Doubt, str] = {
    "copying": "it is not known which disks hold all their data, so wait until the copying has ended",
    "changed": "a disk has just been added or has come back, so wait for its resilver",
    "unfinished": "the last resilver left data uncopied, so wait for a scrub without errors",
    "member_errors": "a disk with errors may lack data, so add the new disk first and wait until it is filled",
    "data_errors": "some data is damaged, so add the new disk first and wait until it is filled",
    "outdated": "the last reading is out of date, so wait for a new one",
    "layout": "it is not known which disks mirror which, so wait until the array is whole",
}


@dataclass(frozen=True)
class Card:
    severity: Severity
    headline: str
    facts: tuple[str, ...] = ()
    command: str = ""
    disk: str = ""


def describe_margin(margin: Margin | None) -> str:
    if margin is None:
        return ""
    if margin.can_lose is None:
        return "margin unknown"
    if margin.at_least > 0:
        return f"can lose {'' if margin.known else 'at least '}{counted(margin.at_least, 'more disk')}"
    return "no redundancy left" if margin.at_least == 0 else "has lost too many disks"


def describe_doubt(doubt: Doubt | None) -> str:
    """Why the margin is not known, and what to wait for."""
    return _DOUBTS[doubt or "copying"]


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


def describe_pull(pull: Pull) -> str:
    pools = listed(list(pull.pools))
    if pull.reason == "redundant":
        failed = [other.title for other in pull.others if other.failed_as]
        order = (
            f", after {listed(failed)}" if failed else ", but only one disk at a time" if pull.others else ""
        )
        return f"it can be replaced ({pull.vdev.partition(':')[0]} {describe_margin(pull.margin)}){order}"
    hung = listed([other.title for other in pull.others if other.is_silent])
    return {
        "stopped": f"do not pull it now: {pools} has stopped, and may need it to start again",
        "needed": f"do not pull it now: {pools} would stop",
        "journal": f"do not pull it now: it is the journal of {pools}, which would stop taking writes",
        "unsure": f"do not pull it yet: in {pools}, {describe_doubt(pull.doubt)}",
        "other_hung": f"do not pull it yet: {pools} would depend on {hung}, so wait for an answer from there",
        "filling": "it is still being filled; pulling it loses no data, but the rebuild starts again",
        "log": f"{pools} would go on without this log device, with slower synchronous writes",
        "given_up": f"it can be pulled: {pools} no longer uses it",
        "no_data": f"it can be pulled: {pools} does not depend on it",
    }[pull.reason]


def pull_advice(model: Model, disk: DiskState) -> str:
    """Whether a disk can be spared; empty if it is in no pool."""
    pull = judge_pull(model, disk)
    return describe_pull(pull) if pull else ""


def cards_for(model: Model, pool: PoolState, most: int | None = None) -> list[Card]:
    if pool.suspended:
        return [_suspension_card(model, pool)]
    return list(islice((card for top in pool.top_vdevs for card in _member_cards(model, pool, top)), most))


def _suspension_card(model: Model, pool: PoolState) -> Card:
    needed = [leaf for top in pool.top_vdevs if top.margin for leaf in top.leaves() if not leaf.failed]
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
    margin = (f"{top.name}: {describe_margin(top.margin)}",) if top.margin else ()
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
        command = "" if leaf in replaced or pool.stopped else _replace_command(pool, leaf)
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
            pull = judge_pull(model, disk)
            command = command if pull and pull.reason == "redundant" and pool.family == "zfs" else ""
            yield Card("warning", f"{title} is {disk.health}: {advice}".rstrip(": "), facts, command, disk_id)


def _objection(model: Model, disk: DiskState | None) -> str:
    """Why a disk that one vdev has given up must stay all the same."""
    pull = judge_pull(model, disk) if disk else None
    if pull is None or pull.verdict == "can_go":
        return ""
    if pull.reason == "needed":
        return f"do not pull it now, {listed(list(pull.pools))} cannot do without it"
    return describe_pull(pull)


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
    if commands and (pull := judge_pull(model, disk)) and pull.reason == "needed":
        advice += "; connect the new disk beside it"
    return advice, next(iter(commands), "")
