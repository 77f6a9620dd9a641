"""What the kernel complains of and no other rule understands: an oops, a lockup, or repeated errors of a part."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from baytop.engine.findings.evidence import identities, ids, titles
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.incidents import Incident, grouped, joined, latest_run, shown_for, split
from baytop.engine.findings.kind import Impact, Kind, Layer, Limit
from baytop.engine.findings.log_rule import LogRule, Trouble
from baytop.engine.findings.rule import Problem, Remedy, Subject
from baytop.engine.findings.unknown_lines import UNKNOWN, level_of, parts_named, quotes
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.model import Model
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.units import counted

KERNEL_ERRORS = Kind(
    "kernel_errors",
    Layer.SERVICE,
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
_ADVICE = "baytop does not know the cause. Read the kernel's lines, and search for the first; pull no disk on this alone."
_FAULTS = {"oops": "the kernel had an oops", "lockup": "a CPU was locked up"}


class KernelErrors(LogRule):
    kinds = (KERNEL_ERRORS,)

    def troubles(self, model: Model, log: KernelLog) -> Iterable[Trouble]:
        if faults := latest_run(split(log.of("oops", "lockup"), _ONE_RUN_S)):
            yield _of_the_kernel(joined(faults))
        # Drivers try what a device may lack as they start and resume.
        lines = (line for line in log.of(*UNKNOWN) if level_of(line) <= _CRITICAL or not log.is_routine(line))
        limit = KERNEL_ERRORS.limit(model, "errors")
        for subject, own in grouped(lines, lambda line: _subject_of(model, line)).items():
            runs = [run for run in split(own, _ONE_RUN_S) if _weight(run, limit) >= limit]
            if runs:
                yield _of_a_part(model, subject, joined(latest_run(runs)), limit)


def _weight(run: Incident, limit: float) -> float:
    weights = (
        limit if level_of(line) <= _CRITICAL else 1.0 if level_of(line) == _ERROR else 1 / 3
        for line in run.lines
    )
    return sum(weight * line.count for weight, line in zip(weights, run.lines))


def _subject_of(model: Model, line: KernelLine) -> Subject | None:
    """Return the part that storage or its network rests on, or else the storage driver that speaks."""
    parts = parts_named(model, line)
    if len(parts) == 1:
        part = parts[0].rests_on[0] if parts[0].type == "partition" and parts[0].rests_on else parts[0]
        return Subject(part.type, part.id.removeprefix(f"{part.type}:"))
    if line.names or "driver" in line.fields:
        return Subject("driver", line.part or line.fields["driver"])
    return (
        Subject("host", "platform")
        if line.category == "unknown_driver" and level_of(line) <= _CRITICAL
        else None
    )


def _of_the_kernel(incident: Incident) -> Trouble:
    first = (incident.of("oops") or incident.lines)[0]
    place = next(iter(incident.values("place")), "")
    problem = Problem(
        KERNEL_ERRORS,
        Subject("host", "kernel"),
        "warning",
        f"{_FAULTS[first.category]}{place and f' in {place}'}, for a cause that baytop does not know",
        quotes(incident.lines),
        Remedy(
            "Save the kernel's log, and restart when you can: whatever it was doing may never finish. If it recurs, "
            "try another kernel, and test the memory."
            if first.category == "oops"
            else "In a VM, see whether its host was short of CPU or paused it. Otherwise read the stack that follows "
            "in the kernel's log.",
            action="events",
        ),
        anywhere=True,
    )
    return Trouble(problem, incident)


def _of_a_part(model: Model, subject: Subject, incident: Incident, limit: float) -> Trouble:
    disks = [disk] if subject.type == "disk" and (disk := model.disks.get(subject.id)) else []
    count = sum(line.count for line in incident.lines)
    name = titles(disks) or ("the host" if subject.type == "host" else subject.id)
    problem = Problem(
        KERNEL_ERRORS,
        subject,
        "warning",
        f"the kernel logged {counted(count, 'error')} about {name} that baytop does not understand",
        (
            Evidence(f"{counted(count, 'line')} that no table knows", "errors", count, "errors", limit),
            *quotes(incident.lines),
            *identities(disks),
        ),
        Remedy(_ADVICE, action="events"),
        ids(disks),
    )
    return Trouble(replace(problem, anywhere=subject.type in ("driver", "host")), incident)
