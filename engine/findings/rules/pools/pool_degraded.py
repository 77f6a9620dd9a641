"""Members of pools and arrays that have failed, are missing or are offline, whatever the pool's own state says."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from baytop.engine.findings.advice.members import (
    advice_basis,
    advise,
    advise_on_restart,
    advise_on_revival,
    describe_fault,
)
from baytop.engine.findings.analysis.incidents import AFTERMATH_S, split
from baytop.engine.findings.analysis.pool_errors import checksum_spread, describe_errors
from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import identities
from baytop.engine.model.inventory.disk_names import names_of
from baytop.engine.model.model import Model
from baytop.engine.model.parts.arrays import member_names, partition_number
from baytop.engine.model.parts.part import Place, part_id
from baytop.engine.model.pools.members import ROLES_WITHOUT_DATA
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.samples.pools import PoolHistory
from baytop.engine.units import counted, listed
from baytop.engine.wording.redundancy import (
    describe_doubt,
    describe_impact,
    describe_margin,
    member_title,
    replacements,
)

POOL_DEGRADED = Kind(
    "pool_degraded",
    Tier.POOL,
    shows=Harm.FAILS,
    supersedes=("vdev_errors",),
    noticed_within=30.0,
    needs=("zpool", "md", "lvm"),
    marks={"warning": "failed", "critical": "failed"},
)
# The kernel says DEGRADED before zpool has told which member is lost. That must not make two findings.
_MEMBERS_AWAITED = replace(POOL_DEGRADED, raise_after=10.0)
# An array is inactive while udev adds its members, and mdadm waits 30 s for the last.
_ASSEMBLY_AWAITED = replace(POOL_DEGRADED, raise_after=40.0)
_FIRST_LOOK_S = 10.0
_PARTITION_NUMBER = re.compile(r"(-part|p)?\d+$")
_MOST_APART = 3
"""More lost members than this in one pool have one cause, and make one finding."""
_MOST_TOLD = 6
_DATED_WITHIN_FRAMES = 30


class PoolDegraded(Rule):
    kinds = (POOL_DEGRADED,)
    every = 20  # its basis has all that cannot wait

    def __init__(self) -> None:
        self._seen: set[str] = set()
        """The pools whose members were known at the last look."""
        self._onsets: dict[Subject, tuple[int, float | None]] = {}
        self._given_up: dict[str, list[str]] = {}
        """By array: the disks that it has lost. Once md lets one go, only an empty slot is left of it."""

    def basis(self, model: Model) -> object:
        if not self._onsets:
            return model.pools.assessments
        return advice_basis(model), min(model.frames, _DATED_WITHIN_FRAMES)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        by_subject: dict[Subject, list[Place]] = {}
        first_on: dict[frozenset[str], dict[str, str]] = {}
        given_up, self._given_up = self._given_up, {}
        for pool in model.pools.all:
            if pool.suspended or (pool.state == "ONLINE" and not pool.ailing):
                continue
            unwell = [Place(pool, top, leaf) for top, leaf in pool.ailing if leaf.lost]
            shared = checksum_spread(pool)
            losses = [loss for loss in unwell if loss.leaf not in shared]
            together = len(losses) > _MOST_APART or pool.stopped
            let_go = [disk for disk in given_up.get(pool.name, ()) if disk not in pool.disks]
            for loss in losses:
                disks = loss.leaf.disks or ((let_go.pop(),) if loss.leaf.is_empty_slot and let_go else ())
                self._given_up.setdefault(pool.name, []).extend(disks)
                subject = Subject("pool", pool.name)
                if len(disks) == 1 and not together:
                    subject = Subject("disk", disks[0])
                elif not disks and not together:
                    subject = Subject("pool", _first_to_lack(loss, first_on))
                by_subject.setdefault(subject, []).append(loss)
            if not unwell and pool.state != "ONLINE":
                yield _without_members(model, pool)
        for subject, losses in by_subject.items():
            yield _lost(model, subject, losses, self._onset(model, subject, losses))
        self._onsets = {subject: self._onsets[subject] for subject in by_subject}
        self._seen = {pool.name for pool in model.pools.all if pool.top_vdevs and not pool.suspended}

    def _onset(self, model: Model, subject: Subject, losses: list[Place]) -> float | None:
        """Return when the latest of these members was lost: as it was seen, or else as ZFS's events tell."""
        count, onset = self._onsets.get(subject, (0, None))
        is_new = len(losses) > count
        if is_new and any(loss.pool.name in self._seen for loss in losses):
            onset = model.time
        elif onset is None and (is_new or model.frames <= _DATED_WITHIN_FRAMES):
            onset = max(filter(None, (_lost_at(model, loss) for loss in losses)), default=None)
        self._onsets[subject] = (len(losses), onset)
        return onset


def _first_to_lack(loss: Place, first_on: dict[frozenset[str], dict[str, str]]) -> str:
    """Vdevs and arrays that are left with the same disks have lost the same one, unless they name others."""
    pool, top, leaf = loss
    left = frozenset(disk for other in top.leaves() for disk in other.disks)
    name = "" if leaf.is_empty_slot else (leaf.vdev.was or leaf.name).rpartition("/")[2]
    drive = _PARTITION_NUMBER.sub("", name) if partition_number(leaf) else name if pool.family == "md" else ""
    named = first_on.setdefault(left, {}) if left else {}
    alike = (first for other, first in named.items() if other == drive or not (other and drive))
    return named.setdefault(drive, next(alike, pool.name))


def _lost_at(model: Model, loss: Place) -> float | None:
    """Return when ZFS's events or md's line say that it changed, or else when its disk began its last run of failed requests."""
    history, paths = model.facts.get(PoolHistory, loss.pool.name), member_names(loss.leaf)
    device = model.parts.members.get(loss.leaf)
    paths.update(names_of(device.device) if device and device.device else ())
    changes = [
        change.at
        for change in (history.changes if history else ())
        if change.path.removeprefix("/dev/") in paths
    ]
    if changes:
        return round(max(changes) + model.time - model.wall)
    given_up = [
        line
        for line in model.kernel.of("md")
        if line.dated and line.fields.get("member") in paths and "Disk failure" in line.text
    ]
    failed = given_up or [
        line for line in model.kernel.of("io_error") if line.dated and set(line.disks) & set(loss.leaf.disks)
    ]
    return next((incident.start for incident in split(failed, AFTERMATH_S)[-1:]), None)


def _member_id(model: Model, loss: Place) -> str:
    """A distributed spare is no device of its own."""
    return model.parts.members.get(loss.leaf, model.parts.pools[loss.pool]).id


def _is_exposed(loss: Place) -> bool:
    """Say whether one more failure loses data, and nothing is taking this member's place."""
    pool, top, leaf = loss
    if pool.stopped or top.vdev.role == "journal":
        return True
    if top.margin is None or top.vdev.role == "log":
        return False
    slot = next(slot for slot in top.slots if leaf in slot.leaves())
    refilling = pool.active_scans and any(other.contents == "partial" for other in slot.leaves())
    return top.margin.at_most < 0 or (top.margin.at_most == 0 and not refilling)


def _lost(model: Model, subject: Subject, losses: list[Place], start: float | None) -> Problem:
    pools = list(dict.fromkeys(loss.pool for loss in losses))
    pool, top, leaf = worst = min(
        losses, key=lambda loss: (not _is_exposed(loss), loss.top.margin.at_least if loss.top.margin else 99)
    )
    where = listed([pool.name for pool in pools])
    most_in_one = max(sum(loss.pool is each for loss in losses) for each in pools)
    let_go = model.disks.get(subject.id) if subject.type == "disk" and not leaf.disks else None
    vanished = [let_go] if let_go and let_go.gone_since is not None else []
    if vanished:
        summary = f"{vanished[0].title} is missing in {where}"
    elif subject.type == "pool" and most_in_one > 1:
        names = listed([member_title(model, loss.leaf) for loss in losses if not loss.leaf.is_empty_slot], 3)
        summary = f"{where} {'has' if len(pools) == 1 else 'have'} lost {counted(most_in_one, 'member')}"
        summary += f" ({names})" if names else ""
    else:
        summary = f"{member_title(model, leaf)} {describe_fault(model, leaf)} in {where}"
    if top.vdev.role in (*ROLES_WITHOUT_DATA, "log", "journal"):
        summary += f", as a {top.vdev.role} device"
    else:
        summary += ": it has stopped" if pool.stopped else f": {describe_margin(top.margin)}"
    advice = advise(model, worst, losses if most_in_one == 1 else ())
    text, are_many = advice.sentence, most_in_one > _MOST_APART and subject.type == "pool"
    if are_many and not pool.stopped:
        text = "So many seldom fail together: check their cable, controller and power before any disk."
    members = tuple(dict.fromkeys(disk for loss in losses for disk in loss.leaf.disks))
    disk_ids = members or tuple(disk.id for disk in vanished)
    problem = Problem(
        POOL_DEGRADED,
        subject,
        "critical" if any(map(_is_exposed, losses)) else "warning",
        summary,
        evidence=[
            *dict.fromkeys(line for loss in losses[:_MOST_TOLD] for line in _evidence(model, loss)),
            *identities(model.disks.all_of(disk_ids)),
        ],
        remedy=Remedy(text, "" if are_many else advice.command),
        disks=disk_ids,
        parts=members or tuple(_member_id(model, loss) for loss in losses),
        start=start,
        impact=describe_impact(worst),
        losses=most_in_one,
        needs=tuple({pool.source_name: None for pool in pools}),
    )
    if pool.stopped:
        return _as_stopped(model, pool, problem)
    return replace(problem, afterwards=advise_on_revival(model, worst))


def _as_stopped(model: Model, pool: PoolState, problem: Problem) -> Problem:
    restart = advise_on_restart(pool)
    return replace(
        problem,
        does=Harm.FAILS | Harm.HANGS,
        remedy=Remedy(f"{problem.remedy.text} {restart}".rstrip()),
        covers=(part_id("pool", pool.name), part_id("file system", pool.name)),
        afterwards=Remedy(restart and f"As for {pool.name}: {restart[0].lower()}{restart[1:]}"),
    )


def _evidence(model: Model, loss: Place) -> Iterator[str]:
    pool, top, leaf = loss
    vdev = leaf.vdev
    member = "a slot is empty" if leaf.is_empty_slot else f"{vdev.was or vdev.name} is {vdev.state}"
    details = ", ".join(filter(None, (vdev.note, describe_errors(vdev))))
    yield f"{pool.name} is {pool.state}; {member}" + (f" ({details})" if details else "")
    yield from replacements(model, top)[:_MOST_TOLD]
    if top.margin and top.margin.doubt:
        yield f"{top.name}: {describe_doubt(top.margin.doubt)}"


def _awaits_members(model: Model, pool: PoolState) -> bool:
    source = model.source(pool.source_name)
    is_behind = pool.info.root is None or pool.info.state != pool.state
    is_answering = source is None or source.state == "ok"
    return pool.family == "zfs" and pool.state == "DEGRADED" and is_behind and is_answering


def _without_members(model: Model, pool: PoolState) -> Problem:
    """Report a pool with no member to blame: it is not running, or only its state can be read."""
    if pool.family == "md":
        remedy = Remedy(
            "If it is in use, see which members it lacks before you assemble it.",
            f"mdadm --detail /dev/{pool.name}",
        )
    else:
        remedy = Remedy("See what its own tool says of its members.", action="events")
    if pool.stopped and not pool.is_stray:
        remedy = remedy._replace(text=f"{remedy.text} {advise_on_restart(pool)}".rstrip())
    is_new = pool.state == "INACTIVE" and model.time - model.first_frame > _FIRST_LOOK_S
    return Problem(
        _ASSEMBLY_AWAITED if is_new else _MEMBERS_AWAITED if _awaits_members(model, pool) else POOL_DEGRADED,
        Subject("pool", pool.name),
        "warning" if pool.state == "DEGRADED" or pool.is_stray else "critical",
        f"{pool.name} is {pool.state}",
        evidence=[pool.info.status or "no member is reported as failed"],
        remedy=remedy,
        needs=(pool.source_name,),
        impact=f"{pool.name} is {pool.state}",
    )
