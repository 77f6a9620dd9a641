"""The kernel's storage messages, from the buffer that dmesg prints."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from baytop.collectors.errors import Unavailable
from baytop.collectors.freebsd.sysctl import Sysctl
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.hardware import KernelLine
from baytop.engine.samples.session import Event, Severity
from baytop.engine.units import counted

_PREFIX = re.compile(r"(?:<([0-9]{1,4})>|\[[0-9.]+\] )*")
_DISK = r"^\(((?:a|n)?da\d+):[^)]*\): "
# The first match wins, and its first group is the part.
_RULES: list[tuple[str, Severity, str]] = [
    ("controller_died", "critical", r"^([xeou]hci)\w*: host (?:controller halted|(?:controller|system) error)"),
    ("usb_reset", "warning", r"^([xeou]hci\d+): Resetting controller"),
    ("usb_disconnect", "warning", r"^(umass\d+): at uhub\d+, .*\(disconnected\)"),
    ("usb_error", "warning", r"^()(?:usb_alloc_device|usbd_\w+|uhub_reattach_port): "),
    ("io_error", "critical", _DISK + r"Error \d+, "),
    ("ata_crc", "warning", _DISK + r"(?:CAM status: Uncorrectable parity/CRC|ATA status: .*ICRC)"),
    ("scsi_error", "warning", _DISK + r"(?:CAM status: (?!SCSI Status|ATA Status)|ATA status: )"),
    ("scsi_error", "warning", _DISK + r"SCSI sense: (?!ILLEGAL REQUEST|.*Medium not present)"),
    ("disk_detached", "warning", r"^((?:a|n)?da\d+): .* detached$"),
    ("ata_error", "warning", r"^(ahcich\d+): (?:Timeout|Poll timeout|AHCI reset: device not ready)"),
    ("sas_error", "warning", r"^((?:mp[rs]|mpi3mr|mrsas)\d+): .*(?:IOC Fault|Reinitializing|Sending (?:abort|.*reset))"),
    ("nvme_error", "warning", r"^(nvme\d+): .*(?:[Rr]esetting controller|timeout|failing outstanding|ABORTED)"),
    ("pool_suspended", "critical", r"Pool '(.+)' has encountered an uncorrectable I/O failure"),
    ("nfs", "warning", r"nfs server \S+ ()not responding"),
]  # fmt: skip
_COMPILED = [(category, severity, re.compile(pattern)) for category, severity, pattern in _RULES]


class Message(NamedTuple):
    text: str
    category: str
    severity: Severity
    part: str


def storage_messages(text: str) -> Iterator[Message]:
    for line in text.splitlines():
        prefix = _PREFIX.match(line)
        assert prefix
        if int(prefix[1] or 0) >> 3:
            continue  # any facility but the kernel's: a program wrote it to the console
        line = line[prefix.end() :]
        for category, severity, pattern in _COMPILED:
            if match := pattern.search(line):
                yield Message(line[:300], category, severity, match[1])
                break


def added_text(old: str, new: str) -> str:
    """The buffer is a ring with no sequence numbers: the end of the old text is the start of the new."""
    first_line, start = new[: new.find("\n") + 1], -1
    while first_line and (start := old.find(first_line, start + 1)) >= 0:
        if new.startswith(old[start:]):
            return new[len(old) - start :]
    return new


class MessageBuffer(Source):
    name = "kernel log"
    period = 2.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._sysctl = Sysctl(machine)
        self._text: str | None = None
        self._disks: list[Disk] = []

    def read(self) -> Iterable[Sample]:
        earlier_disks, self._disks = self._disks, self.machine.wait_for_disks()
        if (data := self._sysctl.raw("kern.msgbuf")) is None:
            raise Unavailable("no permission to read the kernel's log: run as root", retry_after=600.0)
        whole_lines = data[: data.rfind(b"\n") + 1].replace(b"\0", b"").decode(errors="replace")
        old, self._text, now = self._text, whole_lines, self.machine.clock.now()
        if old is None:
            if before := list(storage_messages(whole_lines)):
                # They carry no time, and their names may since have passed to other disks.
                number = counted(len(before), "storage message")
                yield Event(
                    now, "kernel", f"dmesg has {number} from before the start; the last: {before[-1].text}"
                )
            return
        for message, count in list(Counter(storage_messages(added_text(old, whole_lines))).items())[-100:]:
            # A disk that has just dropped off is only in the earlier list.
            disks = _behind(message.part, earlier_disks) or _behind(message.part, self._disks)
            ids, names = tuple(disk.id for disk in disks), tuple(disk.name for disk in disks)
            part = (
                disks[0].paths[0].hops[-1].name
                if disks and message.part.startswith("umass")
                else message.part
            )
            yield KernelLine(now, message.text, message.category, message.severity, part, ids, names, count)


def _behind(part: str, disks: list[Disk]) -> list[Disk]:
    return [
        disk
        for disk in disks
        if part and any(part in (it.name, it.location, *(hop.name for hop in it.hops)) for it in disk.paths)
    ]
