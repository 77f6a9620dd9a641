"""The processes that read and write most, and those that are stuck waiting on I/O."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.system import CHILDREN, Process, Processes
from baytop.engine.state import State

_KERNEL_THREAD = 0x00200000
_BYTES = re.compile(r"\nread_bytes: (\d+)\nwrite_bytes: (\d+)")
_SHOWN = 5
_CALM = 10.0
_TROUBLED = 2.0


class _Look(NamedTuple):
    name: str
    started: str
    reaped: str
    """Changes when a child's totals, its I/O among them, are added to this process's."""
    waiting: bool
    read_bytes: int
    write_bytes: int
    kernel: bool = False


class LinuxProcesses(Source):
    """It reads two files a process where psutil would read five, and looks often only during trouble."""

    name = "processes"
    period = _TROUBLED

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._looks: dict[int, _Look] = {}
        self._looked_at = 0.0
        self._troubled_at = float("-inf")
        self.detail = "only your own processes' I/O is seen; run with sudo for all" if os.geteuid() else ""

    def observe(self, state: State) -> None:
        if state.frames < 4 or state.findings.active or state.disks.worst_latency_ms > 100:
            self._troubled_at = state.time
        self.period = _TROUBLED if state.time - self._troubled_at < 5 else _CALM

    def read(self) -> Iterable[Sample]:
        before, now = self._looks, time.monotonic()
        pids = (int(entry) for entry in self.machine.entries("/proc") if entry.isdecimal())
        calm = self.period == _CALM  # a kernel thread is only ever shown as stuck
        kept = {pid: it for pid, it in before.items() if calm and it.kernel and not it.waiting}
        self._looks = {pid: look for pid in pids if (look := kept.get(pid) or self._look(pid))}
        seconds, self._looked_at = now - self._looked_at, now
        if not before:
            return
        seen = []
        for pid, look in self._looks.items():
            last = before.get(pid)
            if last is None or last.started != look.started:
                last = _Look("", "", "0", False, 0, 0)
            read, written = look.read_bytes - last.read_bytes, look.write_bytes - last.write_bytes
            stuck = look.waiting and last.waiting
            if (read > 0 or written > 0 or stuck) and not self._is_prober(pid):
                name = look.name if look.reaped == last.reaped or stuck else look.name + CHILDREN
                waits_in = self.machine.attribute(f"/proc/{pid}/wchan").strip("0") if stuck else ""
                seen.append(Process(pid, name, max(read, 0), max(written, 0), stuck, waits_in))
        shown = [
            *sorted((it for it in seen if it.write_bytes), key=lambda it: -it.write_bytes)[:_SHOWN],
            *sorted((it for it in seen if it.read_bytes), key=lambda it: -it.read_bytes)[:_SHOWN],
            *[it for it in seen if it.stuck][: 2 * _SHOWN],
        ]
        yield Processes(round(seconds, 1) if shown else 1.0, tuple(dict.fromkeys(shown)))

    def _is_prober(self, pid: int) -> bool:
        return self.machine.programs.helper_name(pid) == "the prober"

    def _look(self, pid: int) -> _Look | None:
        head, _, tail = self.machine.attribute(f"/proc/{pid}/stat").rpartition(") ")
        cells = tail.split(" ", 20)
        if len(cells) < 20 or not cells[6].isdecimal():
            return None
        kernel = bool(int(cells[6]) & _KERNEL_THREAD)
        io = None if kernel else _BYTES.search(self.machine.attribute(f"/proc/{pid}/io"))
        read, written = map(int, io.groups()) if io else (0, 0)
        return _Look(head.partition("(")[2], cells[19], cells[8], cells[0] == "D", read, written, kernel)
