"""Follows the kernel's log to learn which disk bore each name at each time."""

from __future__ import annotations

import re
from dataclasses import dataclass

from baytop.engine.samples.disks import Disk

_USB_NEW = re.compile(r"usb (\S+): new .* USB device")
_USB_SERIAL = re.compile(r"usb (\S+): SerialNumber: (.*)")
_USB_HOST = re.compile(r"scsi host(\d+): (?:uas$|usb-storage (\S+?):)")
_USB_GONE = re.compile(r"usb (\S+): USB disconnect")
_SCSI_DISK = re.compile(r"sd (\d+:\d+:\d+:\d+): \[(\w+)\] (\d+ \d+-byte|Synchronizing SCSI cache|)")


def whole_disk(name: str) -> str:
    """`sdp` for `sdp1`, and `nvme0n1` for `nvme0n1p2`."""
    match = re.fullmatch(r"(x?[shv]d[a-z]+)\d+|(.*\d)p\d+", name)
    return match[1] or match[2] if match else name


@dataclass(eq=False)
class Attachment:
    """One stay of one disk under one name."""

    name: str
    address: str
    port: str = ""
    usb_serial: str = ""
    ended: bool = False
    disk_id: str = ""

    @property
    def usb_identity(self) -> tuple[str, str] | None:
        return (self.usb_serial, self.address.rpartition(":")[2]) if self.usb_serial else None


class KernelNames:
    def __init__(self) -> None:
        self._latest: dict[str, Attachment] = {}
        self._serials: dict[str, str] = {}
        self._host_ports: dict[str, str] = {}
        self._newest_port = ""
        self._has_adopted = False

    def learn(self, text: str) -> None:
        if match := _SCSI_DISK.match(text):
            address, name, step = match.groups()
            known = self._latest.get(name)
            if known is None or known.address != address or (known.ended and step.endswith("byte")):
                if known:
                    known.ended = True
                port = self._host_ports.get(address.partition(":")[0], "")
                known = self._latest[name] = Attachment(name, address, port, self._serials.get(port, ""))
            known.ended |= step.startswith("Synchronizing")
        elif match := _USB_NEW.match(text):
            self._newest_port = match[1]
            self._serials.pop(match[1], None)
        elif match := _USB_SERIAL.match(text):
            self._serials[match[1]] = match[2]
        elif match := _USB_HOST.match(text):
            self._host_ports[match[1]] = match[2] or self._newest_port

    def adopt(self, disks: list[Disk]) -> None:
        """Tie present disks to their attachments, also those whose arrival the log no longer holds, or lost."""
        first, self._has_adopted = not self._has_adopted, True
        for disk in disks:
            for path in disk.paths:
                port = next((hop.name for hop in path.hops if hop.role == "port"), "")
                known = self._latest.get(path.name)
                # A suspend logs the same line as a removal, and at the start the list of disks is the newer.
                resumed = first and known is not None and known.ended and known.address == path.address
                if known is None or resumed or known.disk_id not in ("", disk.id):
                    known = self._latest[path.name] = Attachment(path.name, path.address, port)
                if known.address == path.address and not known.ended:
                    known.disk_id, known.port = disk.id, port or known.port

    def named_by(self, category: str, part: str, text: str) -> list[Attachment]:
        """The attachments that a line is about."""
        if category.startswith(("usb", "ata")):
            named = [it for it in self._latest.values() if it.port == part and not it.ended]
            if _USB_GONE.match(text):
                for attachment in named:
                    attachment.ended = True
            return named
        if category == "uas_reset":
            return [it for it in self._latest.values() if f"host{it.address.partition(':')[0]}" == part]
        if category in ("scsi_abort", "scsi_attention"):
            return [it for it in self._latest.values() if it.address == part]
        if category == "nvme_error":
            return [it for it in self._latest.values() if it.name.startswith(f"{part}n")]
        known = self._latest.get(whole_disk(part))
        return [known] if known else []

    def identify(self, attachment: Attachment) -> str:
        """A disk that left before the start is known only if the same USB serial has come back."""
        if not attachment.disk_id and attachment.usb_identity:
            heirs = {it.disk_id for it in self._latest.values() if it.usb_identity == attachment.usb_identity}
            if len(heirs := heirs - {""}) == 1:
                return heirs.pop()
        return attachment.disk_id
