"""The reasons for which a stress run or a burn-in is stopped without being asked."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.collectors.machine import Machine
from baytop.engine.burn_in.plan import use_of
from baytop.engine.burn_in.sheet import Stop
from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.stress import StressRun
from baytop.engine.state import State
from baytop.engine.stress.plan import FIO_LAYOUT_SECONDS, ON_DISKS, ON_FILES, SPIN_UP_SECONDS

_VIEWER_SILENCE_S = 10.0
_OVERRUN_S = 15.0
_RECENT_ENTRIES = 200
_DISK_FAULTS = ("io", "medium", "scsi", "nvme", "ata")
_PATH_FAULTS = ("uas", "controller")
"""Families of the kernel's categories. A fault of the path puts other disks at risk, so it ends any run."""


def temperature_limit(settings: Settings, disk: Disk) -> float:
    flash = disk.rotating is False
    return settings.stress_flash_temperature_limit if flash else settings.stress_temperature_limit


def too_hot(settings: Settings, disks: Iterable[DiskState]) -> str | None:
    """Names a disk that is over its temperature limit, if there is one."""
    for disk in disks:
        limit = temperature_limit(settings, disk.info)
        if (disk.temperature_c or 0.0) > limit:
            return f"{disk.title} is at {disk.temperature_c:.0f} °C, over the limit of {limit:.0f} °C"
    return None


def viewer_is_silent(machine: Machine) -> bool:
    return machine.viewer_seen is not None and machine.clock.now() - machine.viewer_seen > _VIEWER_SILENCE_S


def reason_to_stop(machine: Machine, state: State, run: StressRun) -> str | None:
    """Says why the whole run must stop, if it must."""
    assert run.plan
    extra = {"fio": FIO_LAYOUT_SECONDS, "survey": SPIN_UP_SECONDS + len(run.plan.disks)}.get(
        run.plan.kind, 0.0
    )
    if state.time - run.started > run.plan.seconds + extra + _OVERRUN_S:
        return "it overran its time limit"
    disks = state.disks.all_of(run.loaded_disks)
    if not disks and run.plan.kind in ON_FILES:  # it is not known which disks hold the files
        disks = [disk for disk in state.disks if (disk.gone_since or state.time) > run.started]
    for disk in disks:
        if disk.gone_since is not None:
            return f"{disk.title} has dropped"
        if (pool := state.pools.get(disk.pool)) and pool.suspended and run.plan.kind in ON_FILES:
            return f"{pool.name} is suspended"
    watched = {disk.id: disk for disk in disks}
    for entry in state.log.entries[-_RECENT_ENTRIES:]:
        named = [watched[disk_id] for disk_id in entry.disks if disk_id in watched]
        if entry.last_time >= run.started and _is_fault(entry, ("hba",)):  # a card's lines name no disk
            return f"a disk controller logged an error: {entry.message}"
        if not named or entry.last_time < run.started:
            continue
        if _is_fault(entry, _DISK_FAULTS + _PATH_FAULTS) and not _is_one_disks_own(entry, run):
            return f"{named[0].title} logged an error: {entry.message}"
        if entry.code == "disk_returned" and entry.time > run.started:
            return entry.message  # it dropped and returned between two looks
    return too_hot(machine.settings, disks)


def disks_to_withdraw(state: State, run: StressRun) -> dict[str, str]:
    """Returns, by disk id, why a disk must be read no more while the others go on."""
    return {
        disk.id: f"{disk.title} logged an error: {entry.message}"
        for entry in reversed(state.log.entries[-_RECENT_ENTRIES:])
        if entry.last_time >= run.started and _is_one_disks_own(entry, run)
        if (disk := state.disks.get(entry.disks[0])) and disk.id in run.loaded_disks
    }


def faults_logged(state: State, disk: DiskState, since: float) -> list[LogEntry]:
    """Returns the kernel's complaints about a disk or its path."""
    return [
        entry
        for entry in state.log.entries[-_RECENT_ENTRIES:]
        if entry.time >= since and disk.id in entry.disks and _is_fault(entry, _DISK_FAULTS + _PATH_FAULTS)
    ]


def reason_to_stop_burn_in(settings: Settings, state: State, disk: DiskState, since: float) -> Stop | None:
    """Says why one disk's burn-in must stop. It goes on through bad sectors, unless the disk is in use."""
    returned = any(
        entry.code == "disk_returned" and entry.time > since and disk.id in entry.disks
        for entry in state.log.entries[-_RECENT_ENTRIES:]
    )
    if disk.gone_since is not None or returned:
        return Stop("dropped", "it dropped off its bus")
    for entry in faults_logged(state, disk, since):
        if _is_fault(entry, _PATH_FAULTS):
            return Stop("guard", f"its path logged an error ({entry.code}), which puts other disks at risk")
        if use_of(state, disk):
            return Stop("guard", f"it logged an error ({entry.code}) while in use, so it is spared the rest")
    if (pool := state.pools.get(disk.pool)) and pool.suspended:
        return Stop("guard", f"{pool.name} is suspended")
    heat = too_hot(settings, [disk])
    return Stop("guard", heat) if heat else None


def _is_fault(entry: LogEntry, families: tuple[str, ...]) -> bool:
    return entry.source == "kernel" and entry.severity != "info" and entry.code.partition("_")[0] in families


def _is_one_disks_own(entry: LogEntry, run: StressRun) -> bool:
    """Say whether it is a fault of one disk, in a run that loads each disk by itself."""
    separate = run.plan is not None and run.plan.kind in ON_DISKS
    return separate and len(entry.disks) == 1 and _is_fault(entry, _DISK_FAULTS)
