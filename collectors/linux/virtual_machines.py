"""The QEMU guests of this machine: how each can be recognised, and what its disks lie on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from baytop.collectors.errors import Unavailable
from baytop.collectors.linux.guests import QEMU_NAME, QEMU_PROGRAM
from baytop.collectors.linux.open_files import OpenFiles
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.host_relations import VirtualMachine, VirtualMachines

_UUID = re.compile(r"(?:\0--?uuid\0|[\0,]uuid=)([0-9a-fA-F-]{36})")
# A device's options are `key=value` or, as a newer libvirt writes them, JSON.
_MAC = re.compile(r'(?:,mac(?:addr)?=|"mac": ?")([0-9a-fA-F:]{17})')
_SERIAL = re.compile(r'(?:[\0,]serial=|"serial": ?")([^\0,"]+)')
_PROXMOX_ID = re.compile(r"\0-id\0([0-9]+)")
_MOST_MACHINES = 256
_MOST_SERIALS = 32


def parse_command_line(text: str) -> VirtualMachine:
    name, uuid = QEMU_NAME.search(text), _UUID.search(text)
    return VirtualMachine(
        name[1] if name else None,
        uuid[1].lower() if uuid else None,
        tuple(mac.lower() for mac in _MAC.findall(text)),
        tuple(dict.fromkeys(_SERIAL.findall(text)))[:_MOST_SERIALS],
        id=number[1] if (number := _PROXMOX_ID.search(text)) else "",
    )


class VirtualMachineSource(Source):
    name = "virtual machines"
    period = 60.0
    timeout = 10.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._open_files = OpenFiles(machine)

    def read(self) -> Iterable[Sample]:
        machine = self.machine
        machine.wait_for_disks()  # without their names, the devices that a guest has open are not known
        pids = [
            int(entry)
            for entry in machine.entries("/proc")
            if entry.isdecimal() and QEMU_PROGRAM.match(machine.attribute(f"/proc/{entry}/comm"))
        ]
        yield VirtualMachines(tuple(map(self._describe, pids[:_MOST_MACHINES])))
        if not pids:
            raise Unavailable("no QEMU guest is running", retry_after=self.period)

    def _describe(self, pid: int) -> VirtualMachine:
        guest = parse_command_line(self.machine.attribute(f"/proc/{pid}/cmdline"))
        places = self._open_files.of(pid)
        return replace(guest, datasets=places.datasets, devices=places.devices)
