"""`baytop burn-in`."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from dataclasses import replace

import psutil

from baytop.cli.arguments import Options
from baytop.cli.config import Config, load_config
from baytop.cli.consent import confirm, refuse_if_nobody_can_confirm, refuse_if_read_only
from baytop.cli.detach import Started, detach, must_leave_sudo, run_outside_sudo
from baytop.cli.errors import Failure, UsageError
from baytop.cli.live.burn_in_progress import BurnInProgress
from baytop.cli.live.session import live_feed, settle, wait_until
from baytop.cli.reports.burn_in import burn_in_document, result_sections
from baytop.cli.reports.document import to_json
from baytop.cli.reports.layout import as_text
from baytop.cli.streams import tell
from baytop.cli.targets import find_all_disks
from baytop.controls.burn_in.messages import Order
from baytop.controls.burn_in.runner import BurnInRunner
from baytop.controls.burn_in.sheets import claim, holder_of, load_sheet, path_of, save_sheet, set_aside, sign
from baytop.engine.burn_in.plan import (
    WRITES_UNTESTED,
    burn_in_warnings,
    describe_burn_in,
    describe_resuming,
    use_of,
)
from baytop.engine.burn_in.sheet import Sheet, Stop
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.samples.disks import Disk, Inventory
from baytop.engine.state import State
from baytop.engine.units import listed, printable

_LOOKING_INTERVAL_S = 0.25
_GUARD_INTERVAL_S = 1.0
_TEMPERATURE_INTERVAL_S = 20.0
_LONGEST_LISTING_S = 60.0
_LOOK_EVERY_S = 0.1
_DOING = "burning in"


def run(options: Options) -> int:
    config = load_config(options)
    if options.hosts or options.group:
        raise UsageError("a burn-in runs on the machine that has the disks: start it there, with --detach")
    refuse_if_read_only(config.settings)
    state, disks = _find(options, config)
    locks = [claim(disk.info) for disk in disks]
    if not any(locks) and not options.restart:
        return _follow(options, [disk.info for disk in disks])
    if busy := [disk.name for disk, lock in zip(disks, locks) if lock is None]:
        raise Failure(f"another burn-in is testing {listed(busy)}: wait for it, or name only other disks")
    earlier = [None if options.restart else _sheet_to_resume(disk.info) for disk in disks]
    for sheet in filter(None, earlier):
        tell(f"{describe_resuming(sheet)}; --restart starts anew")
    waiting = [disk for disk, sheet in zip(disks, earlier) if not (sheet and sheet.stage == "done")]
    leaves_sudo = options.detach and waiting and must_leave_sudo()
    if waiting:
        refuse_if_nobody_can_confirm(options)
        plan = [WRITES_UNTESTED, f"{describe_burn_in(waiting)} It only reads, and erases nothing."]
        confirm(options, plan, burn_in_warnings(state, waiting))
    if leaves_sudo:
        for lock in filter(None, locks):
            lock.close()
        return run_outside_sudo(options, confirmed=True)
    sheets = [
        Sheet(disk.info, time.time(), booted=psutil.boot_time(), use=use_of(state, disk)) for disk in disks
    ]
    for disk, resumed in zip(disks, earlier):
        if resumed is None:
            set_aside(disk.info)
    order = Order(config.settings, sheets, earlier)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # it outlives the connection

    def work(started: Started | None = None) -> list[Sheet]:
        for lock in filter(None, locks):
            sign(lock, os.getpid())
        return _burn_in(options, config, order, started)

    if options.detach and waiting:
        _print_directions(options, str(detach(work).pid))
        return 0
    return _deliver(options, work())


def _find(options: Options, config: Config) -> tuple[State, list[DiskState]]:
    named = tuple(name for name in options.targets if name != "*")
    config = config.with_settings(extra_disks=named, interval=_LOOKING_INTERVAL_S)
    with live_feed(options, config) as feed:
        settle(feed, config.settings)
        state = feed.newest
    disks = find_all_disks(state, options.targets)
    for disk in disks:
        if disk.gone_since is not None or not disk.info.size_bytes:
            raise UsageError(f"{disk.name} is not there")
        if not os.access(os.path.join(config.settings.root, "dev", disk.name), os.R_OK):
            raise Failure(f"cannot read {disk.name}" + ("; run with sudo" if os.geteuid() else ""))
    return state, disks


def _sheet_to_resume(disk: Disk) -> Sheet | None:
    try:
        sheet = load_sheet(disk)
    except ValueError as error:
        tell(f"warning: {disk.name} starts anew, since {path_of(disk)} is damaged: {error}")
        return None
    if sheet is None or sheet.delivered:
        return None
    sheet.disk = replace(sheet.disk, name=disk.name)
    return sheet


def _burn_in(options: Options, config: Config, order: Order, started: Started | None) -> list[Sheet]:
    """Runs the tests under the guard, whose sampler looks at these disks only and lets the others sleep."""
    config = config.with_settings(
        disks=tuple(sheet.disk.id for sheet in order.sheets),
        probe=False,
        always_probe=False,
        ping=(),
        interval=min(config.settings.interval, _GUARD_INTERVAL_S),
        smart_interval=min(config.settings.smart_interval, _TEMPERATURE_INTERVAL_S),
    )
    with live_feed(options, config) as feed:
        if not wait_until(feed, lambda state: state.facts.get(Inventory), _LONGEST_LISTING_S):
            raise Failure("the disks could not be listed")
        stops: list[Stop] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stops.append(Stop("asked", "it was told to stop")))
        runner, guarded = BurnInRunner(order, feed.newest.time), None

        def warning() -> str | None:
            return runner.save_error and f"warning: the progress is not being saved: {runner.save_error}"

        with BurnInProgress(lambda: runner.sheets, warning):
            while not runner.ended.is_set():
                feed.wait(_LOOK_EVERY_S)
                if started and runner.has_begun:
                    started(_DOING, list(filter(None, [warning()])))
                    started = None
                if stops or feed.failure:
                    runner.stop(stops[0] if stops else Stop("guard", f"its guard has failed: {feed.failure}"))
                    runner.ended.wait(_LOOK_EVERY_S)
                elif feed.newest.time != guarded:
                    guarded = feed.newest.time
                    runner.guard(feed.newest)
        sheets = runner.finish()
    if unsaved := warning():
        tell(unsaved)
    if started:
        if not any(sheet.stage != "smart_before" for sheet in sheets):
            raise Failure(f"the burn-in did not start: {sheets[0].disk.name}: {sheets[0].reasons[0]}")
        started(_DOING, list(filter(None, [unsaved])))
    return sheets


def _deliver(options: Options, sheets: list[Sheet]) -> int:
    print(to_json(burn_in_document(sheets)) if options.json else as_text(result_sections(sheets)), flush=True)
    if all(sheet.finished for sheet in sheets):  # with the connection lost, the line above has raised
        for sheet in sheets:
            sheet.delivered = True
            with contextlib.suppress(OSError):  # the result would only be shown once more
                save_sheet(sheet)
    return 0 if all(sheet.verdict == "pass" for sheet in sheets) else 1


def _print_directions(options: Options, pid: str) -> None:
    lines = (
        f"{_DOING}, in the background, as process {pid}",
        "watch it, or get its result: the same command without --detach",
        f"stop it:  kill {pid}",
    )
    if options.json:
        tell(lines[1])
        print(to_json({"schema": 1, "pid": int(pid) if pid.isdecimal() else None, "results": []}))
    else:
        print("\n".join(map(printable, lines)))


def _follow(options: Options, disks: Sequence[Disk]) -> int:
    """Shows the progress of a burn-in that another process runs, and then its result."""
    pid = holder_of(disks[0])
    if options.detach:
        _print_directions(options, pid)
        return 0
    tell(f"process {pid} is already burning these in. Ctrl-C ends only this view; `kill {pid}` stops it.")

    def saved() -> list[Sheet]:
        with contextlib.suppress(OSError, ValueError):
            return list(filter(None, map(load_sheet, disks)))
        return []

    locks = []
    with BurnInProgress(saved, lambda: None):
        for disk in disks:
            while (lock := claim(disk)) is None:
                time.sleep(_LOOK_EVERY_S)
            locks.append(lock)
    sheets = saved()
    if len(sheets) < len(disks) or not all(sheet.verdict for sheet in sheets):
        raise Failure(f"process {pid} has ended without a result; the same command resumes the burn-in")
    return _deliver(options, sheets)
