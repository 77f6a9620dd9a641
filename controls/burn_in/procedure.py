"""Takes one disk through the stages of its burn-in, from wherever its sheet ends."""

from __future__ import annotations

import errno
import time
from contextlib import ExitStack

from baytop.collectors.smart.parsing import SmartReading, no_reading, parse_smartctl
from baytop.controls.burn_in.bench import Bench, Stopped
from baytop.controls.burn_in.self_test import SelfTestRun
from baytop.controls.burn_in.surface import Surface
from baytop.controls.load.device import opened
from baytop.controls.load.job import LoadError
from baytop.engine.burn_in.sheet import STAGES, Sheet, Stop, zones_of
from baytop.engine.samples.disks import WITH_SMART

_GONE = (errno.ENOENT, errno.ENODEV, errno.ENXIO, errno.ENOLINK)
_SAME_BOOT_S = 10.0


def burn_in(bench: Bench, earlier: Sheet | None, limit_c: float) -> None:
    """Fills in the bench's new sheet, or goes on with the earlier one. Whatever ends it early is noted there."""
    try:
        reading = _read_smart(bench)
        if earlier and _is_same_disk(earlier, bench.sheet, reading):
            _take_over(bench.sheet, earlier)
        if bench.sheet.stage != "done" and reading.celsius and reading.celsius > limit_c:
            words = f"it is at {reading.celsius:.0f} °C, over the limit of {limit_c:.0f} °C"
            raise Stopped(Stop("guard", words))
        while bench.sheet.stage != "done":
            bench.pause()
            _run_stage(bench, reading)
            bench.sheet.stage = STAGES[STAGES.index(bench.sheet.stage) + 1]
    except Stopped as stopped:
        bench.halt(stopped.stop)
    except LoadError as error:
        bench.halt(Stop("dropped", str(error)))
    except OSError as error:
        advice = "; run with sudo" if isinstance(error, PermissionError) else ""
        cause = f"it cannot be read: {error.strerror}{advice}"
        bench.halt(Stop("dropped" if error.errno in _GONE else "error", cause))
    except Exception as error:  # or the run would wait for this disk for ever
        bench.halt(Stop("error", f"{type(error).__name__}: {error}"))


def _run_stage(bench: Bench, first_reading: SmartReading) -> None:
    sheet = bench.sheet
    if sheet.stage == "smart_before":
        sheet.zones, sheet.own_serial = zones_of(sheet.disk.size_bytes), first_reading.serial
        if first_reading.outcome == "answered":
            sheet.before = first_reading.smart
        else:
            sheet.no_smart = first_reading.smart.problem
    elif sheet.stage in ("short", "long"):
        if sheet.before:
            SelfTestRun(bench, sheet.stage).run()
    elif sheet.stage == "smart_after":
        if sheet.before and (reading := _read_smart(bench)).outcome == "answered":
            sheet.after = reading.smart
        sheet.ended = time.time()
    elif not sheet.given_up:
        with ExitStack() as stack:
            with bench.waiting("being opened"):
                surface = Surface(bench, stack.enter_context(opened(bench.device)))
            if sheet.stage == "surface":
                surface.read_all()
            else:
                surface.seek()


def _read_smart(bench: Bench) -> SmartReading:
    disk = bench.sheet.disk
    if disk.transport not in WITH_SMART:
        return no_reading(disk.id, "no_smart", "this kind of device has none")
    output = bench.smartctl("-i", "-H", "-A", "-l", "error", "-l", "selftest", "-l", "xselftest")
    reading = parse_smartctl(disk.id, output.stdout)
    if reading.celsius:
        bench.sheet.hottest_c = max(reading.celsius, bench.sheet.hottest_c or 0.0)
    if reading.outcome in ("failed", "denied"):
        return no_reading(disk.id, "failed", bench.sheet.smartctl_failure or output.stderr_tail)
    # What smartctl says may name the device, whose path can hold a serial.
    return no_reading(disk.id, "no_smart", "it offers none") if reading.outcome == "no_smart" else reading


def _is_same_disk(earlier: Sheet, new: Sheet, reading: SmartReading) -> bool:
    """Says whether the sheet that was filed under this disk's id is really its own."""
    disk = new.disk
    if earlier.own_serial and reading.serial:
        return earlier.own_serial == reading.serial
    if disk.transport == "loop" or (disk.transport != "usb" and (disk.serial or disk.wwn)):
        return True
    # Only its port or its bridge names it, so it must have stayed plugged in.
    return earlier.disk.node_inode == disk.node_inode and abs(earlier.booted - new.booted) < _SAME_BOOT_S


def _take_over(sheet: Sheet, earlier: Sheet) -> None:
    """Copies what the earlier sheet has measured into the new one, which other threads already hold."""
    if earlier.stop and earlier.stop.cause in ("hung", "dropped"):
        earlier.earlier_stops.append(earlier.stop)
    if earlier.stage != "done":
        earlier.resumes += 1
        earlier.use = earlier.use or sheet.use
        earlier.smartctl_failure = earlier.smartctl_failure or sheet.smartctl_failure
    kept = ("disk", "booted", "stop", "verdict", "reasons")
    vars(sheet).update({name: value for name, value in vars(earlier).items() if name not in kept})
