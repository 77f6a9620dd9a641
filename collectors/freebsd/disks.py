"""The disks, from GEOM and CAM. Nothing here opens one."""

import os
from collections.abc import Iterable
from dataclasses import replace

from baytop.collectors.errors import Unavailable
from baytop.collectors.freebsd.cam import Attachment, parse_devlist
from baytop.collectors.freebsd.device_tree import hops_to
from baytop.collectors.freebsd.geom import parse_geom
from baytop.collectors.freebsd.sysctl import Sysctl, driver_of
from baytop.collectors.identity import Register
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.disk_names import matches
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Disk, DiskPath, Inventory

_SAS_DRIVERS = ("mpr", "mps", "mpi3mr", "isci", "pmspcbsd")


class FreebsdDisks(Source):
    name = "disks"
    period = 60.0  # devd and the disk counters wake it sooner

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._sysctl = Sysctl(machine)
        self._register = Register(machine.settings.disks)

    def read(self) -> Iterable[Sample]:
        machine, xml = self.machine, self._sysctl.text("kern.geom.confxml")
        if not xml:
            machine.disks_changed()  # or the sources that wait for the list would never answer
            raise Unavailable("the kernel does not list its disks here (kern.geom.confxml); is this a jail?")
        patterns = machine.settings.disks + machine.settings.extra_disks
        attachments, lack = self._attachments()
        found = [
            self._place(disk, attachments.get(disk.name))
            for disk in parse_geom(xml)
            if disk.transport != "loop" or any(matches(disk, pattern) for pattern in patterns)
        ]
        inventory = self._register.update(found)
        unmatched = self._register.unmatched()
        self.detail = f"no disk matches {', '.join(unmatched)}" if unmatched else lack
        if machine.facts.get(Inventory) != inventory:
            yield inventory
            machine.disks_changed()

    def _attachments(self) -> tuple[dict[str, Attachment], str]:
        """With the reason, if they are not known."""
        try:
            output = self.machine.programs.run("camcontrol", "devlist", "-v")
        except Unavailable as lack:
            return {}, f"the controllers are not known: {lack}"
        reason = "camcontrol needs root" if "denied" in output.stderr else output.complaint
        return parse_devlist(output.stdout), f"the controllers are not known: {reason}" * bool(output.status)

    def _place(self, disk: Disk, attachment: Attachment | None) -> Disk:
        disk = replace(disk, node_inode=self._inode(disk.name))
        if attachment is None:
            return disk
        hops, driver = hops_to(self._sysctl, attachment.adapter), driver_of(attachment.adapter)
        is_sas = disk.transport == "scsi" and driver in _SAS_DRIVERS
        return replace(
            disk,
            id="-".join(["port", *(hop.name for hop in hops), attachment.address.split(":", 2)[2]]),
            transport="usb" if driver == "umass" else "sas" if is_sas else disk.transport,
            paths=(DiskPath(disk.name, hops, attachment.address, attachment.adapter),),
            numa_node=self._sysctl.domain_of(hops[0].name),
        )

    def _inode(self, name: str) -> int:
        try:
            return os.stat(self.machine.path(f"/dev/{name}")).st_ino
        except OSError:
            return 0
