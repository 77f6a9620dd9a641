"""What a disk's SMART data says against it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from baytop.engine.findings.disk_health_kind import DISK_HEALTH
from baytop.engine.findings.finding import Evidence
from baytop.engine.model.context import Context
from baytop.engine.samples.hardware import Smart
from baytop.engine.units import counted, listed


class Grade(IntEnum):
    """The gravest comes first."""

    FAILING = 0
    DAMAGED = 1
    WORN = 2
    WARNING = 3


VERBS = {
    Grade.FAILING: "is failing",
    Grade.DAMAGED: "shows damage",
    Grade.WORN: "is wearing out",
    Grade.WARNING: "gives a warning",
}


class Sign(NamedTuple):
    harm: Grade
    evidence: Evidence


class SmartLimits(NamedTuple):
    reallocated: float
    pending_failing: float
    wear_percent: float


_NVME_SPARE_BIT = 0x01
_NVME_TEMPERATURE_BIT = 0x02
_NVME_RELIABILITY_BIT = 0x04
# NVMe Base Specification, SMART / Health Information log, Critical Warning; smartmontools' nvmeprint.cpp.
_NVME_WARNINGS = {
    _NVME_SPARE_BIT: "its spare flash is below its threshold",
    _NVME_RELIABILITY_BIT: "its reliability is degraded",
    0x08: "it has become read-only",
    0x10: "its protection against power loss has failed",
    0x20: "its persistent memory is unreliable",
}
# SPC's additional sense codes: 0Bh is a warning, where 5Dh predicts a failure.
_SCSI_WARNING = 0x0B
_SCSI_TOO_HOT = (1, 0x0A, 0x0C)
_WEAR_ATTRIBUTE = re.compile(r"Wear_?(Leveling|out)|Life(time)?_?(Left|Remain|Used)|Remaining_Life")
_SPARE_MARGIN_PERCENT = 10
_AMPLE_SPARE_PERCENT = 50
_LOG_HOURS_WRAP = 1 << 16
_RECENT_HOURS = 30 * 24
_FADED_TEST_HOURS = 365 * 24
_COLD_C = 20.0


def limits_of(context: Context) -> SmartLimits:
    return SmartLimits(
        *(DISK_HEALTH.limit(context, name) for name in ("reallocated", "pending_failing", "wear"))
    )


def warns_of_heat(smart: Smart, celsius: float | None) -> bool:
    """Say whether the disk itself says that it is too hot. NVMe has one bit for too hot and too cold."""
    if (smart.critical_warning or 0) & _NVME_TEMPERATURE_BIT:
        return celsius is not None and celsius > _COLD_C
    exception = smart.scsi_exception
    return bool(
        celsius and exception and exception.code == _SCSI_WARNING and exception.qualifier in _SCSI_TOO_HOT
    )


def signs_in(smart: Smart, first: Smart, celsius: float | None, limits: SmartLimits) -> list[Sign]:
    """Return the signs, gravest first. `first` is the disk's first reading, which tells new counts from old."""
    signs = [
        *(() if _fails_by_wear_alone(smart) else _verdict(smart, celsius)),
        *_counts(smart, first, limits),
        *_self_test(smart),
        *_error_log(smart),
        *_wear(smart, limits),
    ]
    return sorted(signs, key=lambda sign: sign.harm)


def _fails_by_wear_alone(smart: Smart) -> bool:
    """Say whether the disk's own alarm means only that it has had its rated writes, which ends its warranty."""
    if smart.critical_warning:
        has_spare = (smart.spare_percent or 0) >= _AMPLE_SPARE_PERCENT
        is_sound = has_spare and not smart.media_errors
        return (
            smart.critical_warning == _NVME_RELIABILITY_BIT
            and is_sound
            and (smart.percentage_used or 0) >= 100
        )
    failing = smart.failing_attributes or ()
    return bool(failing) and all(map(_WEAR_ATTRIBUTE.search, failing))


def _verdict(smart: Smart, celsius: float | None) -> Iterator[Sign]:
    """Yield what the disk's overall verdict shows.

    smartctl says FAILED of any NVMe warning and any SCSI exception, so those speak for themselves.
    """
    bits, exception, hot = smart.critical_warning, smart.scsi_exception, warns_of_heat(smart, celsius)
    if bits:
        if faults := bits & ~_NVME_TEMPERATURE_BIT:
            meanings = listed([meaning for bit, meaning in _NVME_WARNINGS.items() if faults & bit], 5)
            text = f"{meanings or 'it raises a warning of no known meaning'} (critical warning {bits:#04x})"
            yield Sign(Grade.FAILING, Evidence(text, "critical_warning", bits))
        elif not hot:
            yield Sign(
                Grade.WARNING, Evidence(f"its temperature is out of range (critical warning {bits:#04x})")
            )
    elif exception and exception.code == _SCSI_WARNING:
        if not hot:
            yield Sign(Grade.WARNING, Evidence(exception.meaning or f"warning {exception.qualifier:#04x}"))
    elif smart.passed is False:
        yield Sign(Grade.FAILING, Evidence("its SMART self-assessment says FAILED"))
        if exception and exception.meaning:
            yield Sign(Grade.FAILING, Evidence(f"it says: {exception.meaning}"))
    if smart.failing_attributes:
        yield Sign(
            Grade.FAILING, Evidence(f"below its maker's threshold: {listed(smart.failing_attributes)}")
        )


def _counts(smart: Smart, first: Smart, limits: SmartLimits) -> Iterator[Sign]:
    if smart.pending:
        harm = Grade.FAILING if smart.pending >= limits.pending_failing else Grade.DAMAGED
        yield Sign(harm, Evidence(counted(smart.pending, "pending sector"), "pending", smart.pending))
    for count, noun, name in (
        (smart.uncorrectable, "uncorrectable error", "uncorrectable"),
        (smart.media_errors, "media error", "media_errors"),
        (smart.end_to_end_errors, "end-to-end error", "end_to_end_errors"),
    ):
        if count:
            yield Sign(Grade.DAMAGED, Evidence(counted(count, noun), name, count))
    # These are never reset, and a disk can serve for years with a few.
    for count, before, noun, name, limit in (
        (smart.reallocated, first.reallocated, "reallocated sector", "reallocated", limits.reallocated),
        (smart.failed_reads, first.failed_reads, "unreadable request", "failed_reads", limits.reallocated),
    ):
        grown = 0 if count is None or before is None else count - before
        if count and (grown > 0 or count >= limit):
            text = counted(count, noun) + (f", {grown} of them new" if grown > 0 else "")
            yield Sign(Grade.DAMAGED, Evidence(text, name, count, limit=limit))


def _self_test(smart: Smart) -> Iterator[Sign]:
    if smart.self_tests is None or (test := smart.self_tests.failed) is None:
        return
    if smart.self_tests.is_undated:
        yield Sign(Grade.DAMAGED, Evidence(f"a self-test failed at some time ({test.result})"))
        return
    hours, when = 0, ""
    if smart.power_on_hours is not None and test.power_on_hours is not None:
        hours = max(0, smart.power_on_hours - test.power_on_hours) % _LOG_HOURS_WRAP
        when = _ago(hours)
    if hours < _FADED_TEST_HOURS:
        where = "" if test.sector is None else f" at sector {test.sector}"
        text = f"a self-test failed{where}{when}" + (f" ({test.result})" if test.result else "")
        yield Sign(Grade.FAILING if hours < _RECENT_HOURS else Grade.DAMAGED, Evidence(text))


def _error_log(smart: Smart) -> Iterator[Sign]:
    if smart.last_unreadable_hour is None or smart.power_on_hours is None:
        return
    hours = (smart.power_on_hours - smart.last_unreadable_hour) % _LOG_HOURS_WRAP
    if hours < _RECENT_HOURS:
        yield Sign(Grade.DAMAGED, Evidence(f"its error log has an uncorrectable read{_ago(hours)}"))


def _ago(hours: int) -> str:
    return f" {counted(hours, 'power-on hour')} ago" if hours else " within the hour"


def _wear(smart: Smart, limits: SmartLimits) -> Iterator[Sign]:
    spare, threshold, used = smart.spare_percent, smart.spare_threshold_percent, smart.percentage_used
    # A drive that keeps no such figure gives 0 for both.
    if spare is not None and threshold:
        low = spare < _AMPLE_SPARE_PERCENT and spare <= threshold + _SPARE_MARGIN_PERCENT
        if low or (smart.critical_warning or 0) & _NVME_SPARE_BIT:
            text = f"{spare}% of its spare flash is left, and its threshold is {threshold}%"
            yield Sign(Grade.WORN, Evidence(text, "spare", spare, "%", threshold))
    if used is not None and used >= limits.wear_percent:
        text = f"{used}% of its rated writes are used"
        yield Sign(Grade.WORN, Evidence(text, "wear", used, "%", limits.wear_percent))
    if _fails_by_wear_alone(smart):
        named = f" ({listed(smart.failing_attributes)})" if smart.failing_attributes else ""
        yield Sign(Grade.WORN, Evidence(f"it raises its own alarm, for its wear alone{named}"))
