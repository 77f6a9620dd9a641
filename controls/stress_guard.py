"""The reasons for which a stress run is stopped without being asked."""

from collections.abc import Iterable

from baytop.collectors.machine import Machine
from baytop.engine.model.disk import DiskState
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.stress import StressRun
from baytop.engine.state import State
from baytop.engine.stress.plan import FIO_LAYOUT_SECONDS, ON_FILES, SPIN_UP_SECONDS

VIEWER_SILENCE = 10.0
_OVERRUN = 15.0
_FAULTS = ("io", "medium", "scsi", "uas", "nvme", "ata", "controller")
"""The families of the kernel's categories that end a run."""


def too_hot(settings: Settings, disks: Iterable[DiskState]) -> str:
    for disk in disks:
        flash = disk.info.rotating is False
        limit = settings.stress_flash_temperature_limit if flash else settings.stress_temperature_limit
        if (disk.temperature_c or 0.0) > limit:
            return f"{disk.title} is at {disk.temperature_c:.0f} °C, over the limit of {limit:.0f} °C"
    return ""


def viewer_is_silent(machine: Machine) -> bool:
    return machine.viewer_seen is not None and machine.clock.now() - machine.viewer_seen > VIEWER_SILENCE


def reason_to_stop(machine: Machine, state: State, run: StressRun) -> str:
    assert run.plan
    extra = {"fio": FIO_LAYOUT_SECONDS, "survey": SPIN_UP_SECONDS + len(run.plan.disks)}.get(
        run.plan.kind, 0.0
    )
    if state.time - run.started > run.plan.seconds + extra + _OVERRUN:
        return "it overran its time limit"
    disks = list(filter(None, map(state.disks.get, run.loaded_disks)))
    if not disks and run.plan.kind in ON_FILES:  # it is not known which disks hold the files
        disks = [disk for disk in state.disks if (disk.gone_since or state.time) > run.started]
    for disk in disks:
        if disk.gone_since is not None:
            return f"{disk.title} has dropped"
        if (pool := state.pools.get(disk.pool)) and pool.suspended and run.plan.kind in ON_FILES:
            return f"{pool.name} is suspended"
    watched = {disk.id: disk for disk in disks}
    for entry in state.log.entries[-200:]:
        named = [watched[disk_id] for disk_id in entry.disks if disk_id in watched]
        if not named or entry.last_time < run.started:
            continue
        if entry.source == "kernel" and entry.severity != "info" and entry.code.partition("_")[0] in _FAULTS:
            return f"{named[0].title} logged an error: {entry.message}"
        if entry.code == "disk_returned" and entry.time > run.started:
            return entry.message  # it dropped and returned between two looks
    return too_hot(machine.settings, disks)
