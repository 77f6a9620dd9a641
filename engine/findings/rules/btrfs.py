"""Members of a btrfs file system that have errors, or are missing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from baytop.engine.findings.evidence import identities, ids
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.incidents import shown_for, timed
from baytop.engine.findings.kind import Harm, Kind, Layer, Limit
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.spells import Spell, Spells, count_of, having, incident_of, quoted, values
from baytop.engine.findings.volumes import Volume, btrfs_with, find_volume, mounted_btrfs
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import UNIDENTIFIED, part_id
from baytop.engine.model.pull import damaged_disks
from baytop.engine.samples.base import Frame
from baytop.engine.samples.faults import Btrfs, BtrfsMember
from baytop.engine.units import counted, listed

BTRFS_DEVICE = Kind(
    "btrfs_device",
    Layer.POOL,
    does=Harm.FAILS | Harm.CORRUPTS,
    shows=Harm.FAILS | Harm.CORRUPTS | Harm.HANGS | Harm.BAD_WRITES,
    needs=("kernel log", "file systems"),
    marks={"warning": "suspect", "critical": "suspect"},
    limits={"old_errors": Limit(3, "errors", "of unknown age; any new one counts"), **shown_for(168)},
    age="timeless",
)
_ALIKE_TIMES = 3
_NOUNS = ("write error", "read error", "flush error", "corrupt block", "stale block")
_OUTCOMES = {"unrepaired": "could not be repaired", "repaired": "repaired from another copy"}


class BtrfsDevices(Rule):
    kinds = (BTRFS_DEVICE,)

    def __init__(self) -> None:
        self._errors = Spells(BTRFS_DEVICE, "btrfs_error", "btrfs_counts", by=("name", "member"))
        self._absences = Spells(BTRFS_DEVICE, "btrfs_missing", by=("name", "devid"))
        self._cures = Spells(BTRFS_DEVICE, "btrfs_cleared", by=("name", "member", "absent"))
        self._counters = Spells(BTRFS_DEVICE, "btrfs_counts", by=("name", "devid"))

    def observe(self, model: Model, frame: Frame) -> None:
        for spells in (self._errors, self._absences, self._cures):
            spells.observe(model, frame)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        logged = self._errors.grouped(
            model, lambda spell: None if self._is_cured(spell) else spell.field("member")
        )
        problems = {member: _logged(model, member, spells) for member, spells in logged.items()}
        by_file_system: dict[str, list[Problem]] = {}
        for member, problem in problems.items():
            if problem:
                by_file_system.setdefault(logged[member][-1].field("name"), []).append(problem)
        for name, members in by_file_system.items():
            yield from _one_if_shared(model, name, members)
        shown = [spell for member, spells in logged.items() for spell in spells if _holds(problems[member])]
        yield from self._counted(model, [spell for spells in logged.values() for spell in spells], shown)
        yield from self._missing(model)

    def _is_cured(self, spell: Spell) -> bool:
        """Say whether its device has since been replaced, or the counts have been zeroed."""
        is_absence = spell.line.category == "btrfs_missing"
        for cure in (cure for cure in self._cures.all if cure.last > spell.last):
            if cure.field("member"):
                if cure.field("member") == spell.field("member"):
                    return True
            elif cure.field("name") == spell.field("name") and bool(cure.field("absent")) == is_absence:
                return True
        return False

    def _counted(self, model: Model, logged: Sequence[Spell], shown: Sequence[Spell]) -> Iterator[Problem]:
        """Report from sysfs the members that the log does not tell of, since it alone gives their names."""
        least = max(1.0, BTRFS_DEVICE.limit(model, "old_errors"))
        for btrfs in (btrfs for btrfs in mounted_btrfs(model) if btrfs.devices):
            name, present = btrfs.devices[0], [member for member in btrfs.members if not member.missing]
            for member in (member for member in present if member.errors):
                total = sum(member.errors or ())
                self._counters.take_counter(model, "", total, least, name=name, devid=str(member.devid))
            erring = [member for member in present if any(member.errors or ())]
            told = [spell for spell in logged if _is_of(btrfs, spell)]
            if len(values((spell for spell in shown if _is_of(btrfs, spell)), "member")) >= len(erring):
                continue
            problems = []
            for member in erring:
                spells = having(self._counters.all, name=name, devid=str(member.devid))
                if spells and member.errors not in [_counts(spell) for spell in told]:
                    problems.append(_from_counters(model, btrfs, member, spells))
            yield from _one_if_shared(model, name, problems)

    def _missing(self, model: Model) -> Iterator[Problem]:
        logged = self._absences.grouped(
            model, lambda spell: None if self._is_cured(spell) else spell.field("name")
        )
        # Where sysfs lists the members it has the last word: one that was late at boot may have come since.
        for btrfs in (btrfs for btrfs in mounted_btrfs(model) if btrfs.members):
            spells = [spell for name in btrfs.devices for spell in logged.pop(name, ())]
            devids = [str(member.devid) for member in btrfs.members if member.missing]
            name = btrfs.devices[0] if btrfs.devices else btrfs.label
            if devids:
                problem = _absence(model, name, devids, spells)
                yield timed(model, problem, incident_of(spells), lasting=True) if spells else problem
        for name, spells in logged.items():
            yield timed(model, _absence(model, name, values(spells, "devid"), spells), incident_of(spells))


def _holds(problem: Problem | None) -> bool:
    return problem is not None and problem.end is None


def _is_of(btrfs: Btrfs, spell: Spell) -> bool:
    return spell.field("name") in btrfs.devices or spell.field("member") in btrfs.devices


def _counts(spell: Spell) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", spell.field("counts"))))


def _figures(counts: Sequence[int]) -> list[Evidence]:
    return [
        Evidence(counted(count, noun), f"{noun.replace(' ', '_')}s", count, "errors", 1)
        for count, noun in zip(counts, _NOUNS)
        if count
    ]


def _logged(model: Model, member: str, spells: Sequence[Spell]) -> Problem | None:
    counts = max(map(_counts, spells), key=sum)
    fresh = [spell for spell in spells if spell.line.category == "btrfs_error"]
    if not fresh and sum(counts) < BTRFS_DEVICE.limit(model, "old_errors"):
        return None
    volume, count = find_volume(model, member, spells[-1].line), count_of(fresh)
    noun, name = (
        ("I/O error", "errors") if having(fresh, reporter="io") else ("corrupt block", "corrupt_blocks")
    )
    figures = _figures(counts) or [Evidence(counted(count, noun), name, count, "errors", 1)]
    outcomes = [
        Evidence(f"{counted(number, 'block')} {words}", outcome, number, "blocks")
        for outcome, words in _OUTCOMES.items()
        if (number := count_of(having(fresh, reporter=outcome)))
    ]
    is_lost = bool(having(fresh, reporter="unrepaired"))
    problem = _erring(volume, member, figures, is_lost)
    problem = replace(
        problem,
        evidence=(
            *figures,
            *outcomes,
            *([] if fresh else ["these were counted before it was last mounted"]),
            *identities(volume.disks),
            *quoted(spells, 2),
        ),
        covers=tuple(part_id("file system", name) for name in values(fresh, "name") or ["btrfs"] if fresh),
    )
    incident = incident_of(fresh or spells)
    # A cause is matched by when the trouble began: btrfs goes on writing to a member that has gone.
    return replace(timed(model, problem, incident), latest=incident.start)


def _from_counters(model: Model, btrfs: Btrfs, member: BtrfsMember, spells: Sequence[Spell]) -> Problem:
    volumes = [find_volume(model, name) for name in btrfs.devices]
    figures = _figures(member.errors or ())
    if len(btrfs.members) == 1:
        problem = _erring(volumes[0], volumes[0].device, figures, is_lost=False)
    else:
        name = f"devid {member.devid} of {btrfs.label or volumes[0].device}"
        problem = _erring(volumes[0]._replace(disks=[], parts=()), name, figures, is_lost=False)
        problem = replace(
            problem,
            evidence=(*figures, f"it is one of {listed(btrfs.devices, 8)}; the command says which"),
        )
    return timed(model, problem, incident_of(spells))


def _erring(volume: Volume, member: str, figures: list[Evidence], is_lost: bool) -> Problem:
    restore = "Restore the files that the kernel's log names from a backup. " if is_lost else ""
    return Problem(
        BTRFS_DEVICE,
        Subject("btrfs member", member),
        "critical" if is_lost else "warning",
        f"btrfs member {member} has had {listed([figure.text for figure in figures])}"
        + (", and some data could not be repaired" if is_lost else ""),
        evidence=figures,
        remedy=Remedy(
            f"{restore}Check its cable and SMART data, scrub, and zero the counts with -z. If they grow again, "
            "use btrfs replace, and leave the old disk in until that has ended.",
            f"btrfs device stats {volume.path}" if volume.disks else "btrfs filesystem show",
        ),
        disks=ids(volume.disks) if len(volume.disks) == 1 else (),
        parts=volume.parts,
    )


def _one_if_shared(model: Model, name: str, members: list[Problem]) -> list[Problem]:
    """Join members with about as many corrupt blocks and no other errors: the data was bad when it was written."""
    figures = [
        {
            line.name: line.value or 0
            for line in member.evidence
            if isinstance(line, Evidence) and line.unit == "errors"
        }
        for member in members
    ]
    counts = [each.get("corrupt_blocks", 0) if len(each) == 1 else 0 for each in figures]
    if len(members) < 2 or not all(map(_holds, members)) or not 0 < max(counts) <= _ALIKE_TIMES * min(counts):
        return members
    if damaged_disks(model, (disk for member in members for disk in member.disks)):
        return members
    worst = max(members, key=lambda member: member.severity == "critical")
    restore = ", and restore the files that the kernel's log names" if worst.severity == "critical" else ""
    joined = replace(
        worst,
        subject=Subject("file system", name or "btrfs"),
        summary=f"{len(members)} members of btrfs on {name} have corrupt blocks: suspect the memory, controller or power",
        evidence=(*(member.summary for member in members), "none has had a read or write error"),
        remedy=Remedy(
            "The disks are unlikely to be at fault. Test the memory (memtest86+), then the controller and the "
            f"power supply. Only then scrub{restore}.",
            worst.remedy.command,
        ),
        disks=(),
        parts=tuple(disk for member in members for disk in member.parts),
    )
    return [joined]


def _absence(model: Model, name: str, devids: Sequence[str], spells: Sequence[Spell]) -> Problem:
    btrfs = btrfs_with(model, name)
    title = (btrfs and btrfs.label) or find_volume(model, name).title
    count = max(1, len(devids))
    return Problem(
        BTRFS_DEVICE,
        Subject("file system", name or "btrfs"),
        "critical",
        f"btrfs{f' on {title}' if title else ''} is missing {counted(count, 'device')}"
        + (f" (devid {listed(devids)})" if devids else ""),
        evidence=(
            Evidence(f"{counted(count, 'member')} cannot be found", "missing", count, "devices", 1),
            *quoted(spells),
        ),
        remedy=Remedy(
            "Pull no other disk, and reconnect the missing one. Then scrub. That does not mend NOCOW files, as VM "
            "images often are, so restore from a backup any that were written meanwhile. "
            "If the disk is dead and `btrfs filesystem df` shows a RAID profile with a second copy for data and "
            "metadata, mount with -o degraded and use btrfs replace with its devid.",
            "btrfs filesystem show",
        ),
        parts=(UNIDENTIFIED, *ids(disk for disk in model.disks if not disk.pool)),
        anywhere=True,
        covers=(part_id("file system", name or "btrfs"),),
        impact=f"btrfs{f' on {title}' if title else ''} has lost a member",
        losses=count,
    )
