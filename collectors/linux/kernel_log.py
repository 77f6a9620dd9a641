"""The kernel's storage messages from /dev/kmsg, those from before the start included."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from baytop.collectors.errors import Unavailable
from baytop.collectors.linux.kernel_lines import Meaning, classify
from baytop.collectors.linux.kernel_names import Attachment, KernelNames, whole_disk
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.model.event_log import BURST_GAP
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.hardware import KernelLine
from baytop.engine.samples.session import Event

_RECORD = re.compile(r"^([0-9]{1,4}),([0-9]{1,19}),([0-9]{1,18}),[^;\n]*;(.*)", re.M)
_MOST_AT_FIRST = 50_000
_MOST_PER_READ = 2000
_MOST_SENT = 300
_BOOT_SECONDS = 60.0


@dataclass
class _Burst:
    time: float
    last_time: float
    text: str
    meaning: Meaning
    attachments: list[Attachment]
    count: int = 1


class KernelLog(Source):
    name = "kernel log"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._descriptor: int | None = None
        self._names = KernelNames()
        self._adopted: list[Disk] = []
        self._sequence: int | None = None
        self._missed = 0
        self._last_read = float("-inf")
        self._unfinished = b""

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        first, began = self._descriptor is None, self.machine.clock.now()
        bursts = self._fold(self._records(_MOST_AT_FIRST if first else _MOST_PER_READ))
        self._last_read = began
        if bursts or disks is not self._adopted:
            self._names.adopt(disks)
            self._adopted = disks
        for burst in bursts[-_MOST_SENT:]:
            yield self._line(burst, disks)
        self._missed += 0 if first else sum(burst.count for burst in bursts[:-_MOST_SENT])
        if self._missed:
            message = "the kernel logs faster than can be read; some lines were passed over"
            yield Event(self.machine.clock.now(), "kernel", message, "warning", burst="flood")
            self._missed = 0

    def _fold(self, records: Iterable[tuple[float, str]]) -> list[_Burst]:
        bursts: list[_Burst] = []
        latest: dict[Meaning, _Burst] = {}
        clock = self.machine.clock
        for since_boot, text in records:
            self._names.learn(text)
            meaning = classify(text)
            if meaning is None or (meaning.severity == "info" and since_boot < _BOOT_SECONDS):
                continue
            # The kernel's stamps drift from the steady clock, by minutes over months. A new line cannot
            # be older than the last look.
            time = min(max(clock.from_monotonic(since_boot), self._last_read), clock.now())
            burst = latest.get(meaning)
            if burst and time - burst.last_time <= BURST_GAP and meaning.category != "usb_disconnect":
                burst.count, burst.last_time = burst.count + 1, time
            else:
                named = self._names.named_by(meaning.category, meaning.part, text)
                latest[meaning] = burst = _Burst(time, time, text[:300], meaning, named)
                bursts.append(burst)
        return bursts

    def _line(self, burst: _Burst, disks: list[Disk]) -> KernelLine:
        category, severity, part = burst.meaning
        line = KernelLine(
            burst.time,
            burst.text,
            category,
            severity,
            part,
            tuple(self._names.identify(attachment) for attachment in burst.attachments),
            tuple(attachment.name for attachment in burst.attachments),
            burst.count,
        )
        if not burst.attachments and not category.startswith("usb_"):
            # Such a part has a lasting name, or the disk is not SCSI and so has no attachment yet.
            name = whole_disk(part)
            named = [
                disk
                for disk in disks
                if disk.name == name or any(hop.name == part for path in disk.paths for hop in path.hops)
            ]
            line = replace(line, disks=tuple(it.id for it in named), names=tuple(it.name for it in named))
        return line

    def _records(self, most: int) -> Iterator[tuple[float, str]]:
        descriptor = self._open()
        for _ in range(most):
            try:
                data = os.read(descriptor, 8192)
            except BlockingIOError:
                return
            except BrokenPipeError:
                continue  # overwritten before it was read; the sequence numbers tell
            if not data:
                return
            whole, _, self._unfinished = (self._unfinished + data).rpartition(b"\n")
            for priority, sequence, microseconds, text in _RECORD.findall(whole.decode(errors="replace")):
                if self._sequence is not None:
                    self._missed += max(0, int(sequence) - self._sequence - 1)
                self._sequence = int(sequence)
                if int(priority) >> 3 == 0:  # any other facility was written by a program
                    yield int(microseconds) / 1e6, text
        os.lseek(descriptor, 0, os.SEEK_END)
        self._missed, self._unfinished = self._missed + 1, b""

    def _open(self) -> int:
        if self._descriptor is None:
            try:
                self._descriptor = os.open(self.machine.path("/dev/kmsg"), os.O_RDONLY | os.O_NONBLOCK)
            except PermissionError as error:
                raise Unavailable("no permission to read the kernel's log: run with sudo") from error
            except OSError as error:
                raise Unavailable(f"cannot open /dev/kmsg: {error.strerror}") from error
        return self._descriptor
