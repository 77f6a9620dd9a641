"""Power state, health and temperature through smartctl, asked so that no disk is woken."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.smart_json import parse_smartctl
from baytop.collectors.source import Source
from baytop.engine.model.disk import IDLE_STATUSES
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Disk, DiskPower
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.state import State
from baytop.engine.units import listed

_AT_ONCE = 3
_MOST_STUCK = 16
_LOSES_TURN_AFTER = 2.0
_STUCK_AFTER = 15.0
_CALM = 5.0
_BUSY = 1.0
_UNDER_STRESS = 20.0
# Naming the type spares smartctl the probing that can wake a disk. A USB bridge's is looked up by its id.
_LINUX_TYPES = {"sata": "sat", "sas": "scsi", "scsi": "scsi", "nvme": "nvme"}
_ASKED = ("sata", "sas", "scsi", "nvme", "usb")


class SmartSource(Source):
    """Each disk has at most one call outstanding, and a stuck one gives up its turn."""

    name = "smart"
    period = _CALM

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._asked_at: dict[str, float] = {}
        self._outstanding: dict[str, float] = {}
        self._idle: set[str] = set()
        self._woken: set[str] = set()
        self._stressed: tuple[str, ...] = ()

    def observe(self, state: State) -> None:
        idle = {disk.id for disk in state.disks if disk.probe_mode in IDLE_STATUSES}
        self._woken |= self._idle - idle
        self._idle = idle
        self._stressed = state.stress.loaded_disks if state.stress.state == "running" else ()

    def read(self) -> Iterable[Sample]:
        machine, now = self.machine, time.monotonic()
        disks = [disk for disk in machine.wait_for_disks() if disk.transport in _ASKED]
        if not disks:
            raise Unavailable("no disk here has SMART")
        lack = self._lack()
        if lack:
            for disk in disks:
                yield self._suspended(disk) or DiskPower(disk.id, "unknown")
            raise Unavailable(lack)
        outstanding = dict(self._outstanding)
        stuck = [disk.name for disk in disks if now - outstanding.get(disk.id, now) > _STUCK_AFTER]
        self.detail = f"smartctl has not answered for {listed(stuck)}" if stuck else ""
        overdue = sum(now - asked > _LOSES_TURN_AFTER for asked in outstanding.values())
        free = _AT_ONCE - len(outstanding) + min(overdue, _MOST_STUCK)
        due = [disk for disk in disks if disk.id not in outstanding and self._is_due(disk, now)]
        self.period = _BUSY if len(due) > max(0, free) else _CALM
        for disk in sorted(due, key=lambda disk: self._asked_at.get(disk.id, 0.0))[: max(0, free)]:
            self._asked_at[disk.id] = self._outstanding[disk.id] = now
            self._woken.discard(disk.id)
            threading.Thread(target=self._ask, args=(disk,), daemon=True).start()

    def _lack(self) -> str:
        if self.machine.programs.find("smartctl") is None:
            return "smartctl is not installed; it comes with smartmontools"
        return "smartctl needs root: run with sudo" if os.geteuid() and self.machine.is_real else ""

    def _is_due(self, disk: Disk, now: float) -> bool:
        wait = self.machine.settings.smart_interval
        if disk.id in self._stressed or disk.id in self._woken:
            wait = min(wait, _UNDER_STRESS)
        elif disk.id in self._idle:
            wait = max(wait, 3600.0)  # on some disks any command restarts the spin-down timer
        return now - self._asked_at.get(disk.id, float("-inf")) >= wait

    def _suspended(self, disk: Disk) -> DiskPower | None:
        """Opening a disk that the kernel has suspended would resume it."""
        status = self.machine.attribute(f"/sys/block/{disk.name}/device/power/runtime_status")
        return DiskPower(disk.id, "asleep", self.machine.clock.now()) if status == "suspended" else None

    def _ask(self, disk: Disk) -> None:
        try:
            for sample in self._samples(disk):
                self.machine.emit(sample)
        except Unavailable as lack:
            self.machine.emit(Smart(disk.id, problem=str(lack)))
            self.machine.emit(DiskPower(disk.id, "unknown"))
        finally:
            del self._outstanding[disk.id]
            self.machine.wake(self.name)

    def _samples(self, disk: Disk) -> list[Sample]:
        machine = self.machine
        if suspended := self._suspended(disk):
            return [suspended, Temperature(disk.id)]
        device_type = _LINUX_TYPES.get(disk.transport) if machine.platform == "linux" else None
        arguments = ["--json", "-n", "standby,3", *(["-d", device_type] if device_type else [])]
        arguments += ["-i"] if disk.id in self._idle else ["-i", "-H", "-A"]
        if device_type == "scsi" and disk.id not in self._idle:
            arguments += ["-l", "error"]
        node = disk.name.replace("nvd", "nvme").replace("nda", "nvme")  # FreeBSD asks the controller
        if disk.name.startswith("nda") and disk.paths[0].hops:
            node = disk.paths[0].hops[0].name  # its number need not be the disk's
        at = machine.clock.now()
        output = machine.programs.run("smartctl", *arguments, str(machine.path(f"/dev/{node}")))
        reading = parse_smartctl(disk.id, output.stdout)
        if reading.asleep:
            return [DiskPower(disk.id, "asleep", at), Temperature(disk.id)]
        power = DiskPower(disk.id, "awake" if reading.answered or reading.smart.model else "unknown")
        if "-H" not in arguments:
            return [power, Temperature(disk.id)]
        return [power, reading.smart, Temperature(disk.id, reading.celsius)]
