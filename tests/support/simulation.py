"""Made-up machines, frame by frame, for tests and benchmarks of the engine and the stream."""

from __future__ import annotations

from dataclasses import dataclass, replace

from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Disk, DiskCounters, DiskPath, Hop, Inventory, ProbeMode, Probes
from baytop.engine.samples.session import HostInfo
from baytop.engine.state import State

START = 1_800_000_000.0


def disk_name(number):
    return "sd" + (disk_name(number // 26 - 1)[2:] if number >= 26 else "") + chr(ord("a") + number % 26)


def make_disk(number, controller="hba0", hops=(), **changes):
    name = changes.get("name", disk_name(number))
    path = DiskPath(name, (Hop("controller", controller, "mpt3sas"), *hops))
    disk = Disk(
        f"id{number}", name, "MG07SCA14TA", f"SERIAL{number:04}", "", 14 << 40, 512, True, "sas", (path,)
    )
    return replace(disk, **changes)


@dataclass
class Second:
    """What one disk does in one frame, beside its probe."""

    probe_ms: float | None = 10.0
    reads: int = 0
    writes: int = 0
    request_bytes: int = 65536
    await_ms: float = 0.0
    busy_ms: float = 0.0
    hung: bool = False
    mode: int = ProbeMode.PROBING
    waiting_ms: float = 0.0
    """The age of an unanswered probe at the frame's end, on a disk that is not `hung` throughout."""
    in_flight: int = 0


class Simulation:
    def __init__(self, disks, *samples):
        self.disks = list(disks)
        self.time = START
        self.clock_offset = 0.0
        self.state = State()
        self._first = [HostInfo("testhost", "linux"), *samples]
        self._listed = None
        self._counters = {}
        self._waited_ms = {}

    def frame(self, seconds=None, *samples):
        """The next frame. `seconds` has a `Second` by disk id; any other disk is idle and sound."""
        self.time += 1
        samples, self._first, probes = [*self._first, *samples], [], {}
        if self.disks != self._listed:
            self._listed = list(self.disks)
            samples.append(Inventory(tuple(self.disks)))
        for disk in (disk for disk in self.disks if disk.present):
            it = (seconds or {}).get(disk.id) or Second()
            waited = self._waited_ms[disk.id] = self._waited_ms.get(disk.id, 0) + 1000 if it.hung else 0
            probe = 0.0 if it.hung or it.mode != ProbeMode.PROBING else it.probe_ms or 0.0
            probes[disk.id] = (round(probe * 1000), max(round(it.waiting_ms), waited - 500), 0, int(it.mode))
            read_ms, write_ms, sectors = (
                it.reads * it.await_ms + probe,
                it.writes * it.await_ms,
                it.request_bytes // 512,
            )
            busy = 1000 if it.hung else min(1000, it.busy_ms + probe)
            step = (
                it.reads + bool(probe),
                it.reads * sectors + 8 * bool(probe),
                read_ms,
                it.writes,
                it.writes * sectors,
            )
            step += (write_ms, 0, 0, 0, busy, read_ms + write_ms)
            before = self._counters.get(disk.id, [0] * 12)
            self._counters[disk.id] = [
                *(old + round(new) for old, new in zip(before, step)),
                it.in_flight or int(it.hung),
            ]
        counters = DiskCounters.from_rows(self.time, {disk_id: self._counters[disk_id] for disk_id in probes})
        return Frame(
            self.time,
            self.time + self.clock_offset,
            [counters, Probes.from_rows(self.time, probes), *samples],
        )

    def run(self, count=1, seconds=None, *samples):
        """Applies that many frames to `state`; the samples go with the first."""
        for index in range(count):
            self.state.apply(self.frame(seconds, *(() if index else samples)))
        return self.state
