"""Bays on Linux: the enclosure class in sysfs, else sg_ses, else ledctl."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from baytop.controls.leds import BaySource, LedError
from baytop.controls.sg_ses import parse_join
from baytop.engine.disk_names import natural_key
from baytop.engine.samples.bays import Bay, Enclosure, Enclosures, Led
from baytop.engine.samples.disks import Disk

_CLASS = "/sys/class/enclosure"
_SCSI_ENCLOSURE = 13
_LEDCTL_PATTERNS = {
    ("locate", True): "locate",
    ("locate", False): "locate_off",
    ("fault", True): "failure",
    ("fault", False): "normal",
}


class LinuxBays(BaySource):
    lack = "no enclosure was found: try `modprobe ses`, or install sg3-utils or ledmon"

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        merged: dict[str, Enclosure] = {}
        for enclosure in (*self._from_sysfs(disks), *self._from_sg_ses(disks)):
            if enclosure.bays:
                merged[enclosure.id] = _merge(merged.get(enclosure.id), enclosure)
        seated = {bay.disk for enclosure in merged.values() for bay in enclosure.bays}
        rest = [disk for disk in disks if disk.id not in seated and disk.transport in ("sata", "sas", "nvme")]
        if rest and self.machine.programs.find("ledctl"):
            known = (self.machine.facts.get(Enclosures) or Enclosures()).enclosures
            earlier = {
                bay.disk: bay for enclosure in known if enclosure.method == "ledctl" for bay in enclosure.bays
            }
            bays = tuple(
                replace(earlier.get(it.id) or Bay(""), name=it.name, disk=it.id, handle=f"/dev/{it.name}")
                for it in rest
            )
            merged["ledctl"] = Enclosure("ledctl", "through ledctl", "ledctl", bays)
        return list(merged.values())

    def write_led(self, enclosure: Enclosure, bay: Bay, led: Led, on: bool) -> None:
        if enclosure.method == "sysfs":
            try:
                with open(self.machine.path(f"{bay.handle}/{led}"), "r+b", buffering=0) as file:
                    file.write(b"1" if on else b"0")
            except OSError as error:
                advice = "; run with sudo" if isinstance(error, PermissionError) else ""
                raise LedError(f"{bay.name}: cannot set the {led} LED: {error.strerror}{advice}") from error
            return
        if enclosure.method == "sg_ses":
            device, selector = bay.handle.split()
            arguments = [
                selector,
                f"--{'set' if on else 'clear'}={'ident' if led == 'locate' else 'fault'}",
                device,
            ]
        else:
            arguments = [
                "--listed-only",
                f"{_LEDCTL_PATTERNS[led, on]}={bay.handle}",
            ]  # or it resets all other bays
        output = self.machine.programs.run(enclosure.method, *arguments)
        if output.status or "not supported" in output.stderr:
            raise LedError(f"{bay.name}: {enclosure.method} failed: {output.complaint}")

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        if enclosure.method == "sysfs":
            return self._sysfs_led(bay.handle, led)
        if enclosure.method == "sg_ses":
            device, selector = bay.handle.split()
            output = self.machine.programs.run(
                "sg_ses", selector, f"--get={'ident' if led == 'locate' else 'fault'}", device
            )
            return {"0": False, "1": True}.get(output.stdout.strip())
        return None

    def _sysfs_led(self, folder: str, led: Led) -> bool | None:
        value = self.machine.number(f"{folder}/{led}")
        return None if value is None else value != 0

    def _from_sysfs(self, disks: list[Disk]) -> Iterator[Enclosure]:
        machine = self.machine
        by_name = {path.name: disk.id for disk in disks for path in disk.paths}
        for address in machine.entries(_CLASS):
            folder, bays = f"{_CLASS}/{address}", []
            if re.search(r"/usb\d+/", machine.resolve(folder)):
                continue  # some USB disks pose as enclosures
            for entry in machine.entries(folder):
                handle = f"{folder}/{entry}"
                if entry not in ("device", "subsystem") and os.path.exists(machine.path(f"{handle}/slot")):
                    slot = machine.number(f"{handle}/slot")
                    disk = next(filter(None, map(by_name.get, machine.entries(f"{handle}/device/block"))), "")
                    locate, fault = self._sysfs_led(handle, "locate"), self._sysfs_led(handle, "fault")
                    slot = slot if slot is not None and slot >= 0 else None
                    bays.append(Bay(entry.strip(), slot, disk, locate=locate, fault=fault, handle=handle))
            bays.sort(key=lambda bay: (bay.slot or 0, natural_key(bay.name)))
            product = " ".join(
                machine.attribute(f"{folder}/device/{part}") for part in ("vendor", "model")
            ).strip()
            identity = machine.attribute(f"{folder}/id")
            yield Enclosure(identity if identity.strip("0x") else address, product, "sysfs", tuple(bays))

    def _from_sg_ses(self, disks: list[Disk]) -> Iterator[Enclosure]:
        machine, taken = self.machine, self.machine.entries(_CLASS)
        for name in machine.entries("/sys/class/scsi_generic") if machine.programs.find("sg_ses") else ():
            device = f"/sys/class/scsi_generic/{name}/device"
            if machine.number(f"{device}/type") == _SCSI_ENCLOSURE and machine.link_name(device) not in taken:
                addresses = {
                    machine.attribute(f"/sys/block/{path.name}/device/sas_address"): disk.id
                    for disk in disks
                    for path in disk.paths
                }
                yield parse_join(
                    f"/dev/{name}", machine.programs.run("sg_ses", "--join", f"/dev/{name}").stdout, addresses
                )


def _merge(known: Enclosure | None, other: Enclosure) -> Enclosure:
    """A shelf with two expanders shows twice, and each may link other disks."""
    if known is None:
        return other
    disks = {(bay.slot, bay.name): bay.disk for bay in other.bays}
    return replace(
        known,
        bays=tuple(replace(bay, disk=bay.disk or disks.get((bay.slot, bay.name), "")) for bay in known.bays),
    )
