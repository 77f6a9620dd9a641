"""What paces a running scan on Linux: md's speed limits and traffic, and the scan's kernel threads."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import Scans
from baytop.engine.samples.scan_work import ArrayTraffic, ScanThreads, SyncLimits

_KERNEL_THREAD_FLAG = 0x00200000
_THREAD_NAMES = re.compile(r"md\w+_(raid\d+|resync|reshape)|dsl_scan_iss|vdev_rebuild")
_SPEED = re.compile(r"([0-9]{1,12}) \((local|system)\)")
_SEARCH_EVERY_S = 6.0
_MS_PER_TICK = 1000 // os.sysconf("SC_CLK_TCK")


class Thread(NamedTuple):
    name: str
    cpu_ms: int
    last_cpu: int


def parse_scan_thread(stat: str) -> Thread | None:
    """Return the thread that a /proc/PID/stat describes, if it is one of the kernel's that scans."""
    head, _, tail = stat.rpartition(") ")
    name, cells = head.partition("(")[2], tail.split()
    if not _THREAD_NAMES.fullmatch(name) or len(cells) < 37:
        return None
    flags, user, system, last_cpu = (int(cells[index]) for index in (6, 11, 12, 36))
    return Thread(name, (user + system) * _MS_PER_TICK, last_cpu) if flags & _KERNEL_THREAD_FLAG else None


class ScanPace(Source):
    """Reads nothing while no scan runs."""

    name = "scan pace"
    period = 2.0
    _thread_pids: frozenset[str] = frozenset()
    _other_pids: frozenset[str] = frozenset()
    _search_due = 0.0

    def read(self) -> Iterable[Sample]:
        running = {
            family: [scan.pool for scan in listed.scans if scan.state == "running"]
            for family in ("zfs", "md")
            if (listed := self.machine.latest_facts.get(Scans, family))
        }
        if arrays := running.get("md"):
            yield from map(self._limits, arrays)
            yield ArrayTraffic.from_rows(self.machine.clock.now(), dict(self._traffic(arrays)))
        if any(running.values()):
            yield self._threads()
        else:
            self._other_pids, self._search_due = frozenset(), 0.0

    def _limits(self, array: str) -> SyncLimits:
        folder = f"/sys/block/{array}/md"
        least, most = (
            _SPEED.fullmatch(self.machine.attribute(f"{folder}/sync_speed_{end}")) for end in ("min", "max")
        )
        return SyncLimits(
            array,
            int(least[1]) if least else None,
            int(most[1]) if most else None,
            bool(least and least[2] == "local"),
            bool(most and most[2] == "local"),
            self.machine.number(f"{folder}/group_thread_cnt"),
        )

    def _traffic(self, arrays: list[str]) -> Iterator[tuple[str, tuple[int, int]]]:
        for array in arrays:
            cells = re.findall(r"[0-9]{1,20}", self.machine.attribute(f"/sys/block/{array}/stat"))
            if len(cells) >= 7:
                yield array, (int(cells[0]) + int(cells[4]), int(cells[2]) + int(cells[6]))

    def _threads(self) -> ScanThreads:
        """Read the threads that are known, and now and then each process that is new."""
        machine, pids = self.machine, self._thread_pids
        if time.monotonic() >= self._search_due:
            self._search_due = time.monotonic() + _SEARCH_EVERY_S
            listed = frozenset(filter(str.isdecimal, machine.entries("/proc")))
            pids, self._other_pids = listed - self._other_pids, listed
        found = {
            pid: thread
            for pid in sorted(pids)
            if (thread := parse_scan_thread(machine.attribute(f"/proc/{pid}/stat")))
        }
        self._thread_pids = frozenset(found)
        self._other_pids -= self._thread_pids
        rows = {f"{pid} {thread.name}": (thread.cpu_ms, thread.last_cpu) for pid, thread in found.items()}
        return ScanThreads.from_rows(machine.clock.now(), rows)
