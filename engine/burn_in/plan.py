"""What a burn-in will do, how far it has come, and what it leaves untested."""

from __future__ import annotations

from collections.abc import Sequence

from baytop.engine.burn_in.sheet import STAGES, Sheet
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.parts.losses import running_on
from baytop.engine.samples.stress import StressPlan
from baytop.engine.state import State
from baytop.engine.stress.plan import warnings_for
from baytop.engine.times import format_moment
from baytop.engine.units import format_duration, format_rate, listed

WRITES_UNTESTED = (
    "Nothing is written, so it is not tested whether each sector can be written and keeps its data, nor how "
    "fast the disk writes, which is where SMR shows. `badblocks -wsv -b 8192 DEVICE` tests the first, "
    "and ERASES the disk."
)
_STAGE_WORDS = {
    "smart_before": "reading SMART",
    "short": "short self-test",
    "surface": "reading the surface",
    "seek": "seek test",
    "long": "long self-test",
    "smart_after": "reading SMART again",
}


def use_of(state: State, disk: DiskState) -> str | None:
    """Say what is using a disk, if anything is."""
    uses = running_on(state.parts, disk.id)
    if disk.pool:
        return f"in the pool {disk.pool}"
    if any(part.type == "file system" for part in uses):
        return "mounted"
    return f"under {listed([part.name for part in uses])}" if uses else None


def describe_burn_in(disks: Sequence[DiskState]) -> str:
    return (
        f"Burn in {listed([disk.title for disk in disks], 8)}: SMART before and after, the short and long "
        "self-tests, a read of the whole surface and a seek test. On large disks that takes days."
    )


def burn_in_warnings(state: State, disks: Sequence[DiskState]) -> list[str]:
    by_use: dict[str, list[str]] = {}
    for disk in disks:
        if use := use_of(state, disk):
            by_use.setdefault(use, []).append(disk.name)
    return [
        *(
            f"In use ({use}): {listed(names, 8)}. Other work there will be slowed, and speed is not judged."
            for use, names in by_use.items()
        ),
        *warnings_for(state, StressPlan("read", disks=tuple(disk.id for disk in disks))),
    ]


def describe_resuming(sheet: Sheet) -> str:
    if sheet.stage == "done":
        return f"{sheet.disk.name} has finished the burn-in that began {format_moment(sheet.started)}"
    return (
        f"{sheet.disk.name} resumes the burn-in that began {format_moment(sheet.started)}, "
        f"with {_surface_percent(sheet)}% of its surface read"
    )


def seconds_left(sheet: Sheet, now: float) -> float | None:
    """Estimates the time to the end. None until the disk's speed or its own estimate is known."""
    if sheet.at_rest:
        return 0.0
    rate, size = sheet.bytes_per_s, sheet.disk.size_bytes
    has_tests = sheet.no_smart is None and not any(
        test.state == "unavailable" for test in sheet.self_tests.values()
    )
    # A long self-test reads the whole surface too.
    whole_read_s = size / rate if rate else sheet.expected_s.get("long")
    if whole_read_s is None:
        return None
    ahead = STAGES[STAGES.index(sheet.stage) :]
    left = whole_read_s * (1 - sheet.covered_bytes / size) if "surface" in ahead else 0.0
    for name, guess in (("short", min(120.0, whole_read_s)), ("long", whole_read_s)):
        if has_tests and name in ahead:
            expected, test = sheet.expected_s.get(name, guess), sheet.self_tests.get(name)
            by_clock = expected - (now - test.started) if test else expected
            done = test.done_percent if test else None
            left += max(0.0, by_clock if done is None else expected * (1 - done / 100))
    return left


def describe_progress(sheet: Sheet, now: float) -> str:
    """Says in one line where a disk is: `sdb: reading the surface, 41%, 212 MiB/s, about 9h10m left`."""
    name = sheet.disk.name
    if sheet.at_rest:
        return f"{name}: stopped, {sheet.stop.words}" if sheet.stop else f"{name}: finished"
    parts = [_STAGE_WORDS[sheet.stage]]
    if sheet.stage == "surface":
        rates = [rate for zone in sheet.zones if (rate := zone.bytes_per_s)]
        parts += [f"{_surface_percent(sheet)}%", *map(format_rate, rates[-1:])]
    elif (test := sheet.self_tests.get(sheet.stage)) and test.done_percent is not None:
        parts.append(f"{test.done_percent}%")
    if (left := seconds_left(sheet, now)) is not None:
        parts.append(f"about {format_duration(left)} left")
    if sheet.unreadable:
        parts.append("UNREADABLE sectors")
    return f"{name}: {', '.join(parts)}"


def untested(sheet: Sheet) -> list[str]:
    """Lists what could not be tested on this disk. That is not held against it."""
    if sheet.no_smart:
        lines = [f"SMART, self-tests and temperature: {sheet.no_smart}"]
    else:
        tests = sheet.self_tests.items()
        lines = [f"the {name} self-test: {test.words}" for name, test in tests if test.state == "unavailable"]
    return [*lines, f"its speed, since it was {sheet.use}"] if sheet.use else lines


def _surface_percent(sheet: Sheet) -> int:
    return 100 * sheet.covered_bytes // sheet.disk.size_bytes
