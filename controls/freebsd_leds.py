"""Bays on FreeBSD, through sesutil."""

from __future__ import annotations

from baytop.collectors.freebsd.ses_devices import look_at, look_at_all
from baytop.collectors.machine import Machine
from baytop.controls.leds import BaySource, LedError
from baytop.controls.shelves import Shelves
from baytop.engine.samples.bays import Bay, Enclosure, Led
from baytop.engine.samples.disks import Disk


class SesutilBays(BaySource):
    """A bay is addressed by its element, never by its disk: to sesutil, `da1` also means `ada1`."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._shelves = Shelves(lambda identity, device: f"{identity}-{device}", views_match=True)

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        disk_ids = {path.name: disk.id for disk in disks for path in disk.paths}
        devices, self.lack = look_at_all(self.machine, disk_ids)
        return self._shelves.merge([(device.name, device.enclosure) for device in devices])

    def write_led(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> None:
        device, element = bay.handle.split()
        output = self.machine.programs.run("sesutil", led, "-u", device, element, "on" if on else "off")
        if output.status:
            raise LedError(f"{bay.name}: sesutil failed: {output.stderr_tail}")

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        devices = look_at(self.machine, bay.handle.split()[0], {})
        same = (other for device in devices for other in device.enclosure.bays if other.handle == bay.handle)
        return next((other.locate if led == "locate" else other.fault for other in same), None)
