"""Bays on Linux: the enclosure class in sysfs, else sg_ses, else ledctl."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from baytop.collectors.programs import Output
from baytop.controls.leds import BaySource, LedError, NoLed
from baytop.controls.sg_ses import parse_join
from baytop.engine.model.disk_names import natural_key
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
    lack = "no enclosure was found: try `modprobe ses`, or install sg3-utils or ledmon and run with sudo"

    def list_enclosures(self, disks: list[Disk]) -> list[Enclosure]:
        merged: dict[str, Enclosure] = {}
        for enclosure in (*self._from_sysfs(disks), *self._from_sg_ses(disks)):
            while enclosure.id in merged and _holds_other_disks(merged[enclosure.id], enclosure):
                enclosure = replace(enclosure, id=f"{enclosure.id}+")  # cheap backplanes share one id
            if enclosure.bays:
                merged[enclosure.id] = _merge(merged.get(enclosure.id), enclosure)
        seated = {bay.disk for enclosure in merged.values() for bay in enclosure.bays}
        rest = [disk for disk in disks if disk.id not in seated and disk.transport in ("sata", "sas", "nvme")]
        if rest and self.machine.programs.find("ledctl"):
            known = (self.machine.latest_facts.get(Enclosures) or Enclosures()).enclosures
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
            self._write_sysfs(bay, led, on)
        elif enclosure.method == "ledctl":
            self._run_ledctl(bay, led, on)
        elif (output := self._run_sg_ses(bay, "set" if on else "clear", led)).status:
            raise LedError(f"{bay.name}: sg_ses failed: {output.stderr_tail}")

    def read_led(self, enclosure: Enclosure, bay: Bay, led: Led) -> bool | None:
        if enclosure.method == "sysfs":
            return self._sysfs_led(bay.handle, led)
        if enclosure.method == "sg_ses":
            return {"0": False, "1": True}.get(self._run_sg_ses(bay, "get", led).stdout.strip())
        return None

    def _write_sysfs(self, bay: Bay, led: Led, on: bool) -> None:
        try:
            with open(self.machine.path(f"{bay.handle}/{led}"), "r+b", buffering=0) as file:
                file.write(b"1" if on else b"0")
        except OSError as error:
            advice = "; run with sudo" if isinstance(error, PermissionError) else ""
            raise LedError(f"{bay.name}: cannot set the {led} LED: {error.strerror}{advice}") from error

    def _run_sg_ses(self, bay: Bay, action: str, led: Led) -> Output:
        device, selector = bay.handle.split()
        field = "ident" if led == "locate" else "fault"
        return self.machine.programs.run(
            "sg_ses", selector, f"--{action}={field}", str(self.machine.path(device))
        )

    def _run_ledctl(self, bay: Bay, led: Led, on: bool) -> None:
        pattern = f"{_LEDCTL_PATTERNS[led, on]}={self.machine.path(bay.handle)}"
        output = self.machine.programs.run("ledctl", "--listed-only", pattern)  # or it resets all other bays
        # It can say this and still report success, and it grumbles about other controllers in any case.
        if re.search(r"device not supported|pattern ignored", output.stdout + output.stderr):
            raise NoLed(f"{bay.name} has no LED that ledctl can control")
        if output.status:
            exit_messages = output.stderr.strip().rpartition("\n")[2]
            raise LedError(f"{bay.name}: ledctl failed: {exit_messages[:200] or output.stderr_tail}")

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
            bays.sort(key=_bay_order)
            product = " ".join(
                machine.attribute(f"{folder}/device/{part}") for part in ("vendor", "model")
            ).strip()
            identity = machine.attribute(f"{folder}/id")
            yield Enclosure(identity if identity.strip("0x") else address, product, "sysfs", tuple(bays))

    def _from_sg_ses(self, disks: list[Disk]) -> Iterator[Enclosure]:
        machine, taken = self.machine, self.machine.entries(_CLASS)
        addresses: dict[str, str] = {}
        for name in machine.entries("/sys/class/scsi_generic") if machine.programs.find("sg_ses") else ():
            device = f"/sys/class/scsi_generic/{name}/device"
            if machine.number(f"{device}/type") == _SCSI_ENCLOSURE and machine.link_name(device) not in taken:
                addresses = addresses or {
                    machine.attribute(f"/sys/block/{path.name}/device/sas_address"): disk.id
                    for disk in disks
                    for path in disk.paths
                }
                output = machine.programs.run("sg_ses", "--join", str(machine.path(f"/dev/{name}")))
                yield parse_join(f"/dev/{name}", output.stdout, addresses)


def _holds_other_disks(known: Enclosure, other: Enclosure) -> bool:
    disks = {bay.name: bay.disk for bay in known.bays if bay.disk}
    return known.method != other.method or any(
        bay.disk and disks.get(bay.name, bay.disk) != bay.disk for bay in other.bays
    )


def _merge(known: Enclosure | None, other: Enclosure) -> Enclosure:
    """A shelf with two expanders shows twice, and each may list other bays and link other disks."""
    if known is None:
        return other
    bays = {bay.name: bay for bay in known.bays}
    bays |= {
        bay.name: bay for bay in other.bays if bay.name not in bays or (bay.disk and not bays[bay.name].disk)
    }
    return replace(known, bays=tuple(sorted(bays.values(), key=_bay_order)))


def _bay_order(bay: Bay) -> tuple[int, tuple[object, ...]]:
    return bay.slot or 0, natural_key(bay.name)
