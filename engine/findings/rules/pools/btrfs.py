"""Members of a btrfs file system that have errors, or are missing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from baytop.engine.findings.analysis.incidents import shown_for, timed
from baytop.engine.findings.analysis.totals import (
    Counters,
    count_of,
    having,
    incident_of,
    logged,
    quoted,
    sorted_by,
    values,
)
from baytop.engine.findings.analysis.volumes import Volume, btrfs_with, find_volume, mounted_btrfs
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Limit, Tier
from baytop.engine.findings.rule import Cured, Problem, Remedy, Rule, Subject
from baytop.engine.findings.wording.evidence import identities, ids
from baytop.engine.model.kernel_log import Total
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import UNIDENTIFIED, part_id
from baytop.engine.model.pull import damaged_disks
from baytop.engine.samples.faults import Btrfs, BtrfsMember
from baytop.engine.units import counted, listed

BTRFS_DEVICE = Kind(
    "btrfs_device",
    Tier.POOL,
    does=Harm.FAILS | Harm.CORRUPTS,
    shows=Harm.FAILS | Harm.CORRUPTS | Harm.HANGS | Harm.BAD_WRITES,
    needs=("kernel log", "file systems"),
    marks={"warning": "suspect", "critical": "suspect"},
    limits={"old_errors": Limit(3, "errors", "of unknown age; any new one counts"), **shown_for(168)},
    age="timeless",
)
_ALIKE_TIMES = 3
_COUNTERS_LAG_S = 35.0
"""The counters that were read last may be from before a cure."""
_NOUNS = ("write error", "read error", "flush error", "corrupt block", "stale block")
_OUTCOMES = {"unrepaired": "could not be repaired", "repaired": "repaired from another copy"}
_LAYERS_ADVICE = (
    "Copy off what matters. Check each layer beneath it, down to the disk: a full thin pool fails requests too. "
    "Then scrub, and zero the counts with btrfs device stats -z."
)


class BtrfsDevices(Rule):
    kinds = (BTRFS_DEVICE,)

    def __init__(self) -> None:
        self._counters = Counters(BTRFS_DEVICE, "btrfs_counts")

    def evaluate(self, model: Model) -> Iterable[Problem | Cured]:
        everything = logged(model, BTRFS_DEVICE, "btrfs_error", "btrfs_counts")
        for member in values((total for total in everything if self._is_cured(model, total)), "member"):
            yield Cured(BTRFS_DEVICE, Subject("btrfs member", member))
        by_name = sorted_by(
            model,
            BTRFS_DEVICE,
            everything,
            lambda total: None if self._is_over(model, total) else total.field("member"),
        )
        problems = {member: _logged(model, member, totals) for member, totals in by_name.items()}
        by_file_system: dict[str, list[Problem]] = {}
        for member, problem in problems.items():
            if problem:
                by_file_system.setdefault(by_name[member][-1].field("name"), []).append(problem)
        for name, members in by_file_system.items():
            yield from _one_if_shared(model, name, members)
        shown = [total for member, totals in by_name.items() for total in totals if _holds(problems[member])]
        yield from self._counted(model, [total for totals in by_name.values() for total in totals], shown)
        yield from self._missing(model)

    def _is_over(self, model: Model, total: Total) -> bool:
        has_gone = model.signatures.name_now(total.field("name"), total.last) is None
        return has_gone or self._is_cured(model, total)

    def _is_cured(self, model: Model, total: Total) -> bool:
        """Say whether its device has since been replaced, or the counts have been zeroed."""
        is_absence = total.line.category == "btrfs_missing"
        for cure in (cure for cure in logged(model, BTRFS_DEVICE, "btrfs_cleared") if cure.turn > total.turn):
            if cure.field("member"):
                if cure.field("member") == total.field("member"):
                    return True
            elif cure.field("name") == total.field("name") and bool(cure.field("absent")) == is_absence:
                return True
        return False

    def _counted(
        self, model: Model, logged_totals: Sequence[Total], shown: Sequence[Total]
    ) -> Iterator[Problem]:
        """Report from sysfs the members that the log does not tell of, since it alone gives their names."""
        least = max(1.0, BTRFS_DEVICE.limit(model, "old_errors"))
        cures = logged(model, BTRFS_DEVICE, "btrfs_cleared")
        for btrfs in (btrfs for btrfs in mounted_btrfs(model) if btrfs.devices):
            name, present = btrfs.devices[0], [member for member in btrfs.members if not member.missing]
            for member in (member for member in present if member.errors):
                count = sum(member.errors or ())
                self._counters.take(model, "", count, least, name=name, devid=str(member.devid))
            if any(_is_of(btrfs, cure) and model.time - cure.last < _COUNTERS_LAG_S for cure in cures):
                continue
            erring = [member for member in present if any(member.errors or ())]
            told = [total for total in logged_totals if _is_of(btrfs, total)]
            if len(values((total for total in shown if _is_of(btrfs, total)), "member")) >= len(erring):
                continue
            problems = []
            for member in erring:
                totals = having(self._counters.totals.values(), name=name, devid=str(member.devid))
                if totals and member.errors not in [_counts(total) for total in told]:
                    problems.append(_from_counters(model, btrfs, member, totals))
            yield from _one_if_shared(model, name, problems)

    def _missing(self, model: Model) -> Iterator[Problem]:
        by_name = sorted_by(
            model,
            BTRFS_DEVICE,
            logged(model, BTRFS_DEVICE, "btrfs_missing"),
            lambda total: None if self._is_over(model, total) else total.field("name"),
        )
        # Where sysfs lists the members it has the last word: one that was late at boot may have come since.
        for btrfs in (btrfs for btrfs in mounted_btrfs(model) if btrfs.members):
            totals = [total for name in btrfs.devices for total in by_name.pop(name, ())]
            devids = [str(member.devid) for member in btrfs.members if member.missing]
            name = btrfs.devices[0] if btrfs.devices else btrfs.label
            if devids:
                problem = _absence(model, name, devids, totals)
                yield timed(model, problem, incident_of(totals), lasting=True) if totals else problem
        for name, totals in by_name.items():
            yield timed(model, _absence(model, name, values(totals, "devid"), totals), incident_of(totals))


def _holds(problem: Problem | None) -> bool:
    return problem is not None and problem.end is None


def _is_of(btrfs: Btrfs, total: Total) -> bool:
    return total.field("name") in btrfs.devices or total.field("member") in btrfs.devices


def _counts(total: Total) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", total.field("counts"))))


def _figures(counts: Sequence[int]) -> list[Evidence]:
    return [
        Evidence(counted(count, noun), f"{noun.replace(' ', '_')}s", count, "errors", 1)
        for count, noun in zip(counts, _NOUNS)
        if count
    ]


def _logged(model: Model, member: str, totals: Sequence[Total]) -> Problem | None:
    counts = max(map(_counts, totals), key=sum)
    fresh = [total for total in totals if total.line.category == "btrfs_error"]
    if not fresh and sum(counts) < BTRFS_DEVICE.limit(model, "old_errors"):
        return None
    volume, count = find_volume(model, member, totals[-1].line), count_of(fresh)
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
    has_only_failed = not any(counts[3:]) and set(values(fresh, "reporter")) <= {"counts", "io"}
    if fresh and has_only_failed and _is_alone_on_layers(model, volume, totals):
        problem = replace(problem, disks=(), remedy=Remedy(_LAYERS_ADVICE, "baytop tree"))
    problem = replace(
        problem,
        evidence=(
            *figures,
            *outcomes,
            *([] if fresh else ["these were counted before it was last mounted"]),
            *identities(volume.disks),
            *quoted(totals, 2),
        ),
        covers=tuple(part_id("file system", name) for name in values(fresh, "name") or ["btrfs"] if fresh),
    )
    incident = incident_of(fresh or totals)
    # A cause is matched by when the trouble began: btrfs goes on writing to a member that has gone.
    return replace(timed(model, problem, incident), latest=incident.start)


def _is_alone_on_layers(model: Model, volume: Volume, totals: Sequence[Total]) -> bool:
    """Any layer may have failed the requests. A disk that fails one says so itself, and is then the cause."""
    btrfs = btrfs_with(model, totals[-1].field("name"))
    is_mapped = any(part.layer and part.type != "partition" for part in model.parts.all_of(volume.parts))
    return is_mapped and btrfs is not None and max(len(btrfs.devices), len(btrfs.members)) == 1


def _from_counters(model: Model, btrfs: Btrfs, member: BtrfsMember, totals: Sequence[Total]) -> Problem:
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
    return timed(model, problem, incident_of(totals))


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


def _absence(model: Model, name: str, devids: Sequence[str], totals: Sequence[Total]) -> Problem:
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
            *quoted(totals),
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
