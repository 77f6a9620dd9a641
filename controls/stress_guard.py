"""The reasons for which a stress run is stopped without being asked."""

from collections.abc import Iterable

from baytop.collectors.machine import Machine
from baytop.engine.disk import DiskState
from baytop.engine.samples.stress import StressRun
from baytop.engine.settings import Settings
from baytop.engine.state import State
from baytop.engine.stress_plan import FIO_LAYOUT_SECONDS, ON_FILES

VIEWER_SILENCE = 10.0
_OVERRUN = 15.0
_FAULTS = ("io ", "scsi ", "uas ", "nvme ", "ata ", "controller ")


def too_hot(settings: Settings, disks: Iterable[DiskState]) -> str:
    for disk in disks:
        flash = disk.info.rotating is False
        limit = settings.stress_flash_temperature_limit if flash else settings.stress_temperature_limit
        if (disk.temperature_c or 0.0) > limit:
            return f"{disk.title} is at {disk.temperature_c:.0f} °C, over the limit of {limit:.0f} °C"
    return ""


def reason_to_stop(machine: Machine, state: State, run: StressRun) -> str:
    assert run.plan
    if machine.viewer_seen is not None and state.time - machine.viewer_seen > VIEWER_SILENCE:
        return "the viewer has gone silent"
    allowance = {"fio": FIO_LAYOUT_SECONDS, "survey": _OVERRUN + len(run.plan.disks)}.get(
        run.plan.kind, _OVERRUN
    )
    if state.time - run.started > run.plan.seconds + allowance:
        return "it overran its time limit"
    disks = list(filter(None, map(state.disks.get, run.loaded_disks)))
    if not disks and run.plan.kind in ON_FILES:  # it is not known which disks hold the files
        disks = [disk for disk in state.disks if (disk.gone_since or state.time) > run.started]
    for disk in disks:
        if disk.gone_since is not None:
            return f"{disk.title} has dropped"
    watched = {disk.id: disk for disk in disks}
    for entry in state.log.entries[-200:]:
        is_fault = entry.source == "kernel" and entry.severity != "info" and entry.burst.startswith(_FAULTS)
        if is_fault and entry.last_time >= run.started and (named := watched.keys() & entry.disks):
            return f"{watched[named.pop()].title} logged an error: {entry.message}"
    return too_hot(machine.settings, disks)
