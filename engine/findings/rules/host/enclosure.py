"""An enclosure's failed fans and power supplies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from baytop.engine.findings.kind import Harm, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject, Unknown
from baytop.engine.model.model import Model
from baytop.engine.samples.bays import EnclosurePart, EnclosureParts, PartRole

ENCLOSURE_FAULT = Kind(
    "enclosure_fault", Tier.HOST, does=Harm.HEAT, noticed_within=120.0, needs=("fans and supplies",)
)

_FAILED = ("critical", "unrecoverable")
_ABSENT = ("unsupported", "not installed")  # their other bits mean nothing
_REMEDIES: dict[PartRole, str] = {
    "power supply": "Check that supply's cord and switch, and replace it if they are in order. "
    "Leave any other supply in place.",
    "fan": "Replace the fan, and watch the disks' temperatures until then. "
    "Some backplanes say this of a header that has no fan.",
}


class EnclosureFault(Rule):
    kinds = (ENCLOSURE_FAULT,)

    def evaluate(self, model: Model) -> Iterable[Problem | Unknown]:
        by_enclosure: dict[str, list[EnclosureParts]] = defaultdict(list)
        for report in model.facts.all(EnclosureParts).values():
            by_enclosure[report.enclosure].append(report)  # a shelf with two expanders reports twice
        for identity, reports in by_enclosure.items():
            subject = Subject("enclosure", identity)
            if troubled := [report for report in reports if any(map(_is_faulty, report.parts))]:
                yield _problem(model, subject, troubled)
            elif not any(report.parts for report in reports):
                yield Unknown(ENCLOSURE_FAULT, subject)


def _is_faulty(part: EnclosurePart) -> bool:
    return part.status in (*_FAILED, "noncritical") or (bool(part.flags) and part.status not in _ABSENT)


def _has_failed(part: EnclosurePart) -> bool:
    stopped = not {"Fail", "AC fail", "DC fail"}.isdisjoint(part.flags)
    return _is_faulty(part) and (part.status in _FAILED or stopped)


def _has_none_left(report: EnclosureParts, role: PartRole) -> bool:
    fitted = [part for part in report.parts if part.role == role and part.status not in _ABSENT]
    return bool(fitted) and all(map(_has_failed, fitted))


def _words(part: EnclosurePart) -> str:
    if "AC fail" in part.flags:
        return "has no mains power"
    return "has failed" if _has_failed(part) else "reports trouble"


def _problem(model: Model, subject: Subject, reports: list[EnclosureParts]) -> Problem:
    faulty = list(dict.fromkeys(part for report in reports for part in report.parts if _is_faulty(part)))
    # A supply comes first, since it often drives the fans that stop with it.
    faulty.sort(key=lambda part: (not _has_failed(part), part.role == "fan"))
    first = faulty[0]
    places = [place for place in model.bays.places if place.enclosure and place.enclosure.id == subject.id]
    disks = [place.disk for place in places if place.disk]
    title = next((disk.enclosure for disk in disks), None) or reports[0].name or reports[0].device
    more = f", and {len(faulty) - 1} more of its fans and supplies" if len(faulty) > 1 else ""
    none_left = any(_has_none_left(report, role) for report in reports for role in _REMEDIES)
    lacks_air = any(part.role == "fan" and _has_failed(part) for part in faulty)
    return Problem(
        ENCLOSURE_FAULT,
        subject,
        "critical" if none_left else "warning",
        f"a {first.role} of enclosure {title} {_words(first)} ({first.name}){more}",
        evidence=[
            *(f"{part.name}: {', '.join([part.status, *part.flags])}" for part in faulty),
            f"reported by {' and '.join(report.device for report in reports)}",
        ],
        remedy=Remedy(_REMEDIES[first.role]),
        parts=tuple(disk.id for disk in disks),
        does=None if lacks_air else Harm.NONE,
    )
