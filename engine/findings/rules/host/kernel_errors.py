"""What the kernel complains of and no other rule covers: an oops, a lockup, or repeated errors of a part."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from baytop.engine.findings.analysis.incidents import (
    Incident,
    grouped,
    joined,
    latest_run,
    shown_for,
    split,
    timed,
)
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Impact, Kind, Limit, Tier
from baytop.engine.findings.log_rule import LogCache, LogRule, Trouble
from baytop.engine.findings.recent_errors import fresh_errors
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.findings.unknown_lines import NOT_UNDERSTOOD, UNKNOWN, level_of, parts_named, quotes
from baytop.engine.findings.wording.evidence import identities, ids, titles
from baytop.engine.findings.wording.reports import while_working_on
from baytop.engine.model.kernel_log import KernelLog, LineRun
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import part_id
from baytop.engine.samples.kernel import Category, KernelLine
from baytop.engine.samples.pools import ThinPools
from baytop.engine.units import counted, listed

KERNEL_ERRORS = Kind(
    "kernel_errors",
    Tier.SERVICE,
    Impact.AT_RISK,
    gives_way=True,
    needs=("kernel log",),
    marks={"warning": "suspect"},
    limits={
        "errors": Limit(3, "errors", "of one part within an hour; a warning counts a third"),
        **shown_for(24),
    },
    age="ago",
)
_CRITICAL = 2
_ERROR = 3
_ONE_RUN_S = 3600.0
_UNPLUGGING_S = 30.0
_SAME_MOMENT_S = 5.0
_ADVICE = "baytop does not know the cause. Read the kernel's lines, and search for the first; pull no disk on this alone."
_RESTART = (
    "Save the kernel's log, and restart when you can: whatever it was doing may never finish. If it recurs, "
    "try another kernel, and test the memory."
)
_RESUMED = "Find out why its disks could not be reached, or it will happen again. Then scrub it."
_FAULTS: dict[str, tuple[str, str]] = {
    "oops": ("the kernel had an oops", _RESTART),
    "memory": ("the kernel caught a misuse of its memory", _RESTART),
    "panic": ("the kernel panicked", _RESTART),
    "lockup": (
        "a CPU was locked up",
        "In a VM, see whether its host was short of CPU or paused it. Otherwise read the stack that follows "
        "in the kernel's log.",
    ),
    "failed_check": (
        "the kernel's storage code failed one of its own checks",
        "The kernel has carried on. Save its log, see that your backups are recent, and search for the first line: "
        "a newer kernel may have the fix. Pull no disk on this alone.",
    ),
}
"""The summary and the advice for faults of the kernel itself, by their cause or category. The most telling is first."""
_KNOWN: dict[Category, tuple[str, str]] = {
    "mmc_error": (
        "commands to {} have failed or timed out",
        "Copy off what matters. Check the power supply, reseat the card, and replace it if this goes on.",
    ),
    "uas_abort": (
        "commands to the USB disk at {} have timed out",
        "Try another cable, port and power supply. If it goes on, turn UAS off for it with usb-storage.quirks.",
    ),
    "ufs_error": (
        "a command to the UFS storage at {} has timed out",
        "Copy off what matters. If it recurs, try another kernel: power saving on the link is a common cause.",
    ),
    "iscsi_lost": (
        "the iSCSI connection of {} was lost",
        "Check the network to the target, and the target's own log. Keep its disks: this says nothing of them.",
    ),
    "nvme_lost": (
        "the connection of {} to its NVMe target was lost",
        "Check the network to the target, and the target's own log. Keep its disks: this says nothing of them.",
    ),
    "checksum_failed": (
        "data on {} did not match its checksum",
        "Check the disk under it and the memory. An md mirror or parity above it mends the data in a scrub; otherwise "
        "restore it from a backup. A new integrity volume that was not wiped says this of all that is not yet written.",
    ),
    "thin_failed": (
        "the metadata of {} could not be read or written",
        "See whether it is full with lvs -a, and check the disks under it. Copy off what can be read before "
        "lvconvert --repair.",
    ),
    "bcache_failed": (
        "{} has failed, and bcache has stopped using it",
        "In writeback mode the cache holds the only copy of the latest writes: wipe neither device, "
        "and do not force the backing device to run without it.",
    ),
    "md_unstarted": (
        "the array {} could not be started",
        "Reconnect any missing disk, and compare the members with mdadm --examine before you force an assembly. "
        "Never use mdadm --create on them.",
    ),
    "pool_suspended": (
        "ZFS has suspended the pool {}",
        "See zpool status, since older releases log nothing when a pool resumes. If it is still suspended, reconnect "
        "its disks; once they are all back, zpool clear resumes it. Do not export or destroy it meanwhile.",
    ),
    "io_error": (
        "requests to {} have failed",
        "Look at the state of this volume and of the disks under it, and for md at its list of bad blocks.",
    ),
}
"""The summary and the advice for lines that are understood, but have no rule of their own."""
_COMMAND_ERRORS: tuple[Category, ...] = ("ata_error", "scsi_error", "scsi_abort", "nvme_error")
_MANY_COMMAND_ERRORS = 6
_TOLD_OTHERWISE: tuple[Category, ...] = (
    "io_error", "medium_error", "ata_crc", "scsi_crc", "ata_dropped", "ata_disabled", "disk_attached", "disk_detached",
)  # fmt: skip
"""These have rules of their own, or come of a plug."""
_FAILING_FOR_S = 3000.0
"""No longer than a finding that knows their cause, or they would be news when that fades."""
_UNNAMED = {"bcache": "a cache", "checksum": "a device-mapper volume", "thin": "a thin pool"}
_VOLUME = re.compile(r"md\d|dm-\d|bcache\d")


class KernelErrors(LogRule):
    kinds = (KERNEL_ERRORS,)

    def __init__(self) -> None:
        super().__init__()
        self._failing = LogCache(_failing_commands)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        failing = (each for each in self._failing(model) if model.time < each.incident.last + _FAILING_FOR_S)
        problems = [*(timed(model, *each) for each in failing), *super().evaluate(model)]
        return [each for each in problems if not _is_asked_directly(model, each.subject)]

    def troubles(self, model: Model, log: KernelLog) -> Iterable[Trouble]:
        if faults := latest_run(split(_faults(log), _ONE_RUN_S)):
            yield _of_the_kernel(model, joined(faults))
        lines = (line for line in log.of(*UNKNOWN, *_KNOWN) if _counts(model, log, line))
        limit = KERNEL_ERRORS.limit(model, "errors")
        incidents: dict[Subject, Incident] = {}
        for subject, own in grouped(lines, lambda line: _subject_of(model, line)).items():
            runs = [run for run in split(own, _ONE_RUN_S) if _weight(run, limit) >= limit]
            if runs:
                incidents[subject] = joined(latest_run(runs))
        for subject, incident in _with_remarks_taken_in(incidents).items():
            yield _of_a_part(model, subject, incident, limit)


def _is_asked_directly(model: Model, subject: Subject) -> bool:
    """A pool or array that is listed has been started since, or has a finding of its own. So has a thin pool."""
    if subject == Subject("driver", "thin"):
        return model.facts.get(ThinPools) is not None
    return subject.type == "pool" and model.pools.get(subject.id) is not None


def _with_remarks_taken_in(incidents: dict[Subject, Incident]) -> dict[Subject, Incident]:
    """Join a driver's unknown errors that name no part to the known trouble of their moment."""
    result = dict(incidents)
    known = [subject for subject, incident in incidents.items() if incident.of(*_KNOWN)]
    for subject, own in incidents.items():
        if subject.type != "driver" or subject in known or any(line.part for line in own.lines):
            continue
        for other in known:
            if (
                incidents[other].start - _SAME_MOMENT_S <= own.start
                and own.last <= incidents[other].last + _SAME_MOMENT_S
            ):
                result[other] = joined([result[other], result.pop(subject)])
                break
    return result


def _faults(log: KernelLog) -> list[LineRun]:
    """Return the kernel's own faults, without the later signs of one that has been told already."""
    faults, told = [], set()
    for line in log.of("oops", "lockup", "failed_check", "zfs_panic"):
        is_repeat = line.fields.get("extent") == "aftermath" and line.category in told
        told.add("oops" if line.category == "zfs_panic" else line.category)
        if not (is_repeat or line.category == "zfs_panic"):
            faults.append(line)
    return faults


def _counts(model: Model, log: KernelLog, line: KernelLine) -> bool:
    if line.category == "io_error":  # a disk's have their own rule
        is_there = _VOLUME.match(line.part) and any(not part.gone for part in parts_named(model, line))
        return bool(is_there) and not log.is_routine(line)
    if line.category == "pool_suspended":  # on a machine, ZFS itself is asked
        return model.host.is_partial
    if line.category == "mmc_error":
        if line.fields.get("cause") == "start":  # it is tried at ever lower speeds
            return not _is_followed_by(log, line, "card_found")
        if parts_named(model, line):  # a host may have an empty slot, or a wireless card
            return True
    if line.category == "bcache_failed" and any(
        each.time > line.last_time for each in log.of("cache_attached")
    ):
        return False
    if line.category == "uas_abort":  # a disk that has a name has its own rule
        return not (line.names or log.near(line.time, line.time, _UNPLUGGING_S, "usb_disconnect"))
    # Drivers try what a device may lack as they start and resume.
    return _is_grave(line) or not log.is_routine(line)


def _is_followed_by(log: KernelLog, line: KernelLine, category: Category) -> bool:
    return any(each.part == line.part and each.last_time >= line.last_time for each in log.of(category))


def _is_grave(line: KernelLine) -> bool:
    if line.category in UNKNOWN:
        gave_up = level_of(line) == _ERROR and "driver" in line.fields and "giving up" in line.text
        return gave_up or "cause" in line.fields or level_of(line) <= _CRITICAL
    return line.severity == "critical" and line.category != "io_error"


def _weight(run: Incident, limit: float) -> float:
    def of(line: KernelLine) -> float:
        if line.category in UNKNOWN:
            return 1.0 if level_of(line) == _ERROR else 1 / 3
        return float(line.severity != "info")

    return sum((limit if _is_grave(line) else of(line)) * line.count for line in run.lines)


def _subject_of(model: Model, line: KernelLine) -> Subject | None:
    """Return the part that storage or its network rests on, or else the storage driver that speaks."""
    if line.category in ("md_unstarted", "pool_suspended"):
        return Subject("pool", line.part)
    parts = parts_named(model, line)
    if len(parts) == 1:
        part = parts[0].rests_on[0] if parts[0].type == "partition" and parts[0].rests_on else parts[0]
        return Subject(part.type, part.id.removeprefix(f"{part.type}:"))
    if line.category in _KNOWN:
        return Subject("driver", line.part or line.category.partition("_")[0])
    if line.names or "driver" in line.fields:
        return Subject("driver", line.part or line.fields["driver"])
    is_grave = line.category == "unknown_driver" and _is_grave(line)
    return Subject("host", "platform") if is_grave else None


def _of_the_kernel(model: Model, incident: Incident) -> Trouble:
    sorts = grouped(incident.lines, lambda line: line.fields.get("cause", line.category))
    sort = next(name for name in _FAULTS if name in sorts)
    summary, advice = _FAULTS[sort]
    # All is taken from one report, since the next may be of other code. The first is the likeliest cause.
    telling = (line for line in sorts[sort] if {"code", "place", "works_on"} & line.fields.keys())
    report = next(telling, sorts[sort][0])
    code, place, device = (report.fields.get(name, "") for name in ("code", "place", "works_on"))
    summary += f" in {code or place}" if code or place else ""
    summary += while_working_on([device]) if code or device else ", for a cause that baytop does not know"
    part = model.parts.device(device) if device and not report.boots_ago else None
    problem = Problem(
        KERNEL_ERRORS,
        Subject("host", "kernel"),
        "warning",
        summary,
        (
            *quotes([report, *sorts[sort], *incident.lines]),
            *[f"the function was {place}"] * bool(code and place),
        ),
        Remedy(advice + " This says nothing against a disk." * bool(device), action="events"),
        parts=(part.id,) if part else (),
        anywhere=True,
    )
    return Trouble(problem, incident)


def _of_a_part(model: Model, subject: Subject, incident: Incident, limit: float) -> Trouble:
    disks = [disk] if subject.type == "disk" and (disk := model.disks.get(subject.id)) else []
    count = sum(line.count for line in incident.lines)
    name = titles(disks) or ("the host" if subject.type == "host" else subject.id)
    file_system, *others = {line.fields.get("type", "") for line in incident.lines}
    if file_system and not others:  # its own errors say nothing against the disk
        name = (
            file_system
            if subject.id == incident.lines[0].fields.get("driver")
            else f"{file_system} on {name}"
        )
    summary = f"the kernel logged {counted(count, 'error')} about {name} {NOT_UNDERSTOOD}"
    advice, lines = _ADVICE, f"{counted(count, 'line')} that no table knows"
    if known := incident.of(*_KNOWN):
        template, advice = _KNOWN[known[0].category]
        name = _UNNAMED.get(name) or (listed(incident.names) if incident.names and not disks else name)
        summary, lines = template.format(name), f"the kernel logged {counted(count, 'line')} about it"
    stops = incident.of("pool_suspended")
    if stops and all(_is_followed_by(model.kernel, line, "pool_resumed") for line in stops):
        summary, advice, stops = f"the pool {name} was suspended, and has been resumed", _RESUMED, []
    problem = Problem(
        KERNEL_ERRORS,
        subject,
        "critical" if stops else "warning",
        summary,
        (
            Evidence(lines, "errors", count, "errors", limit),
            *quotes(incident.lines),
            *identities(disks),
        ),
        Remedy(advice, action="events"),
        ids(disks),
    )
    return Trouble(replace(problem, anywhere=subject.type in ("driver", "host")), incident)


def _failing_commands(model: Model, log: KernelLog) -> Iterable[Trouble]:
    """Yield the parts whose commands keep failing in a way that no rule has a cause for."""
    lines = (line for line, _ in fresh_errors(model, log) if line.category in _COMMAND_ERRORS)
    for part, own in grouped(lines, lambda line: next(iter(line.names), line.part)).items():
        incident = Incident(own)
        around = incident.near(log, _UNPLUGGING_S, *_TOLD_OTHERWISE)
        is_told = any(line.part == own[0].part or part in line.names for line in around)
        is_offline = "offline" in incident.values("state") or "DID_BAD_TARGET" in incident.values("host")
        count = incident.count(*_COMMAND_ERRORS)
        if is_told or all(map(log.is_routine, own)) or not (is_offline or count >= _MANY_COMMAND_ERRORS):
            continue
        subject = _subject_of(model, own[-1]) or Subject("driver", part)
        disks = incident.disks(model) if subject.type == "disk" else []
        name = titles(disks) or part
        problem = Problem(
            KERNEL_ERRORS,
            subject,
            "warning",
            f"the kernel has taken {name} offline"
            if is_offline
            else f"commands to {name} keep failing or timing out",
            (
                Evidence(f"the kernel logged {counted(count, 'error')}", "errors", count, "errors"),
                *quotes(own),
            ),
            Remedy(_ADVICE, action="events"),
            ids(disks),
            parts=() if disks else (part_id("port", part),),
        )
        yield Trouble(problem, incident)
