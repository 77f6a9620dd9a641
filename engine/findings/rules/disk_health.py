"""What disks say of their own health, and reads that fail."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator
from dataclasses import replace

from baytop.engine.findings.evidence import identities
from baytop.engine.findings.kind import Kind, Layer
from baytop.engine.findings.pool_advice import pull_advice
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject, Unknown
from baytop.engine.model.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import SHORT_READ
from baytop.engine.samples.hardware import KernelLine, Smart
from baytop.engine.units import counted

DISK_HEALTH = Kind(
    "disk_health",
    Layer.DISK,
    explains=("pool_degraded", "disk_missing"),
    explained_by=("usb_dropout",),
    needs=("smart", "kernel log"),
    marks={"warning": "suspect", "critical": "failed"},
)
_UNKNOWN_WHEN_GONE_S = 86400.0
_MANY_REALLOCATED = 100
_ERRORS_SHOWN_FOR = 3600.0
_FAILED_PROBES = 8
_SETTLE = 5.0
"""A disk that is being pulled logs errors just before it goes."""


class DiskHealth(Rule):
    kinds = (DISK_HEALTH,)

    def __init__(self) -> None:
        self._first_reallocated: dict[str, int] = {}
        self._errors: dict[str, tuple[float, float, int]] = {}
        """The first and the latest I/O error of each disk, and their number."""

    def observe(self, model: Model, frame: Frame) -> None:
        for line in frame.of(KernelLine):
            for disk in filter(None, map(model.disks.get, line.disks if line.category == "io_error" else ())):
                if len(line.names) == 1 and line.names[0] in (
                    disk.name,
                    *(it.name for it in disk.info.paths),
                ):
                    first, _, count = self._errors.get(disk.id, (line.time, 0.0, 0))
                    self._errors[disk.id] = (first, line.time, count + line.count)

    def evaluate(self, model: Model) -> Iterable[Problem | Unknown]:
        smarts = model.facts.all(Smart)
        for disk in model.disks:
            smart, subject = smarts.get(disk.id), Subject("disk", disk.id)
            if disk.gone_since is not None:
                self._errors.pop(disk.id, None)
                if model.time - disk.gone_since < _UNKNOWN_WHEN_GONE_S:
                    yield Unknown(DISK_HEALTH, subject)
            elif smart or disk.probe_error or disk.id in self._errors:
                unreadable, told = list(_unreadable(disk)), list(self._signs(smart)) if smart else []
                if signs := [*unreadable, *told, *self._logged(model, disk)]:
                    failing = unreadable or (smart and (smart.passed is False or smart.critical_warning))
                    yield replace(_unhealthy(model, disk, signs, bool(failing)), explainable=not told)
                elif smart and smart.problem:
                    yield Unknown(DISK_HEALTH, subject)

    def _signs(self, smart: Smart) -> Iterator[str]:
        if smart.passed is False:
            yield "its SMART self-assessment says FAILED"
        if smart.critical_warning:
            yield f"it raises critical warning {smart.critical_warning:#04x}"
        counts = (
            (smart.pending, "pending sector"),
            (smart.uncorrectable, "uncorrectable error"),
            (smart.media_errors, "media error"),
        )
        yield from (counted(count, noun) for count, noun in counts if count)
        if smart.reallocated is not None:
            grown = smart.reallocated - self._first_reallocated.setdefault(smart.disk, smart.reallocated)
            if grown > 0 or smart.reallocated >= _MANY_REALLOCATED:
                yield counted(smart.reallocated, "reallocated sector") + (
                    f", {grown} of them new" if grown > 0 else ""
                )
        if (smart.percentage_used or 0) >= 100:
            yield f"{smart.percentage_used}% of its rated writes are used"

    def _logged(self, model: Model, disk: DiskState) -> Iterator[str]:
        first, latest, count = self._errors.get(disk.id, (0.0, 0.0, 0))
        if count and model.time - first > _SETTLE and model.time - latest < _ERRORS_SHOWN_FOR:
            yield f"the kernel has logged {counted(count, 'I/O error')}"


def _unreadable(disk: DiskState) -> Iterator[str]:
    """With two paths, the probed one may only be the standby."""
    refused = disk.probe_error in (errno.EIO, errno.ENXIO, SHORT_READ) and len(disk.info.paths) < 2
    if refused and disk.probe_errors_in_a_row >= _FAILED_PROBES:
        yield f"its last {disk.probe_errors_in_a_row} probes have all failed"


def _unhealthy(model: Model, disk: DiskState, signs: list[str], failing: bool) -> Problem:
    pull = pull_advice(model, disk)
    return Problem(
        DISK_HEALTH,
        Subject("disk", disk.id),
        "critical" if failing else "warning",
        f"{disk.title} {'is failing' if failing else 'shows damage'}: {signs[0]}",
        evidence=(*signs, *identities([disk])),
        remedy=Remedy(
            ("Replace it." if failing else "Run a long SMART self-test, and have a spare ready.")
            + (pull and f" As for its pool, {pull}.")
        ),
        disks=(disk.id,),
    )
