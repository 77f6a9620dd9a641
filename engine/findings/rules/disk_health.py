"""What disks say of their own health and temperature, and reads that fail."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from baytop.engine.findings.evidence import identities, ids, titles
from baytop.engine.findings.finding import Detector, Finding
from baytop.engine.findings.pool_advice import pull_advice
from baytop.engine.findings.rules.usb import UsbDropouts
from baytop.engine.model.disk import DiskState
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import SHORT_READ
from baytop.engine.samples.hardware import KernelLine, Smart
from baytop.engine.units import counted

if TYPE_CHECKING:
    from baytop.engine.state import State

HOT_ROTATING_C = 55.0
HOT_FLASH_C = 75.0
_COOLED_BY = 3.0
_MANY_REALLOCATED = 100
_ERRORS_SHOWN_FOR = 3600.0
_FAILED_PROBES = 8
_SETTLE = 5.0
"""A disk that is being pulled logs errors just before it goes."""


class DiskHealth(Detector):
    def __init__(self, dropouts: UsbDropouts) -> None:
        self._dropouts = dropouts
        self._first_reallocated: dict[str, int] = {}
        self._errors: dict[str, tuple[float, float, int]] = {}
        """The first and the latest I/O error of each disk, and their number."""
        self._hot: set[str] = set()

    def observe(self, state: State, frame: Frame) -> None:
        for line in frame.of(KernelLine):
            for disk in filter(None, map(state.disks.get, line.disks if line.category == "io_error" else ())):
                if len(line.names) == 1 and line.names[0] in (
                    disk.name,
                    *(it.name for it in disk.info.paths),
                ):
                    first, _, count = self._errors.get(disk.id, (line.time, 0.0, 0))
                    self._errors[disk.id] = (first, line.time, count + line.count)

    def detect(self, state: State) -> Iterable[Finding]:
        smarts, hot = state.facts.all(Smart), []
        dropped = self._dropouts.dropped
        for disk in state.disks:
            smart = smarts.get(disk.id)
            if disk.gone_since is not None or disk.id in dropped:
                self._errors.pop(disk.id, None)
            known = smart or disk.temperature_c or disk.probe_error or disk.id in self._errors
            if disk.gone_since is not None or not known:
                continue
            unreadable = [] if disk.id in dropped else list(_unreadable(disk))
            if signs := [*unreadable, *(self._signs(smart) if smart else ()), *self._logged(state, disk)]:
                failing = unreadable or (smart and (smart.passed is False or smart.critical_warning))
                yield _unhealthy(state, disk, signs, bool(failing))
            if (disk.temperature_c or 0.0) >= _limit(disk, smart) - _COOLED_BY * (disk.id in self._hot):
                hot.append(disk)
        self._hot = set(ids(hot))
        if hot:
            yield _too_hot(state, sorted(hot, key=lambda disk: -(disk.temperature_c or 0.0)))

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

    def _logged(self, state: State, disk: DiskState) -> Iterator[str]:
        first, latest, count = self._errors.get(disk.id, (0.0, 0.0, 0))
        if count and state.time - first > _SETTLE and state.time - latest < _ERRORS_SHOWN_FOR:
            yield f"the kernel has logged {counted(count, 'I/O error')}"


def _unreadable(disk: DiskState) -> Iterator[str]:
    """With two paths, the probed one may only be the standby."""
    refused = disk.probe_error in (errno.EIO, errno.ENXIO, SHORT_READ) and len(disk.info.paths) < 2
    if refused and disk.probe_errors_in_a_row >= _FAILED_PROBES:
        yield f"its last {disk.probe_errors_in_a_row} probes have all failed"


def _limit(disk: DiskState, smart: Smart | None) -> float:
    usual = HOT_FLASH_C if disk.info.rotating is False else HOT_ROTATING_C
    return min(usual, smart.trip_c) if smart and smart.trip_c and smart.trip_c >= 40 else usual


def _unhealthy(state: State, disk: DiskState, signs: list[str], failing: bool) -> Finding:
    pull = pull_advice(state, disk)
    return Finding(
        "disk_health",
        disk.id,
        "critical" if failing else "warning",
        f"{disk.title} {'is failing' if failing else 'shows damage'}: {signs[0]}",
        (*signs, *identities([disk])),
        ("Replace it." if failing else "Run a long SMART self-test, and have a spare ready.")
        + (pull and f" As for its pool, {pull}."),
        (disk.id,),
    )


def _too_hot(state: State, disks: list[DiskState]) -> Finding:
    return Finding(
        "hot_disk",
        "cooling",
        "warning",
        f"{titles(disks)} {'is' if len(disks) == 1 else 'are'} too hot: {disks[0].temperature_c:.0f} °C",
        tuple(
            f"{disk.title}: {disk.temperature_c:.0f} °C, limit {_limit(disk, state.facts.get(Smart, disk.id)):.0f} °C"
            for disk in disks[:12]
        ),
        "Check the fans and filters, and that empty bays have blanks.",
        ids(disks),
    )
