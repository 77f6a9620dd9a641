"""ZFS's own events, for the log."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping

from baytop.collectors.errors import Unavailable
from baytop.collectors.followed import Child
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.pools import Pools
from baytop.engine.samples.session import Event, Severity

_HEAD = re.compile(r"(\w{3} +\d+ \d{4} \d\d:\d\d:\d\d)\.(\d{3})\d*\s+(\S+)")
_FIELD = re.compile(r' {8}(pool|vdev_path|vdev_state) = "(.*?)"')
_ROUTINE = ("history_event", "config_sync", "pool_reguid")


def describe_event(machine: Machine, time: float, kind: str, fields: Mapping[str, str]) -> Event | None:
    name = kind.partition("zfs.")[2] or kind
    if name in _ROUTINE:
        return None
    path, state, pool = fields.get("vdev_path", ""), fields.get("vdev_state", ""), fields.get("pool", "")
    severity: Severity = "info"
    if kind.startswith("ereport") or (name == "statechange" and state != "ONLINE"):
        severity = "critical" if name == "io_failure" else "warning"
    words = {"io": "I/O error", "checksum": "checksum error", "delay": "slow I/O", "data": "data error"}.get(
        name, name.replace("_", " ").replace(".", " ").replace("statechange", f"a member is now {state}")
    )
    message = (f"{pool}: " if pool else "") + words + (f" ({path.rpartition('/')[2]})" if path else "")
    # A kernel name from an old event may since have passed to another disk.
    lasting = "/disk/" in path or machine.clock.now() - time < 5
    disks = machine.disk_names.present(path) if lasting and path else []
    return Event(time, "zfs", message, severity, tuple(disks), burst=message)


class ZfsEvents(Source):
    name = "zfs events"
    period = 30.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._child: Child | None = None
        self._head: tuple[float, str] | None = None
        self._fields: dict[str, str] = {}
        self._newest = self._resume_after = float("-inf")
        self._second, self._this_second = 0, 0
        self._complaint = ""

    def read(self) -> Iterable[Sample]:
        if self.machine.latest_facts.get(Pools, "zfs") is None:
            raise Unavailable("they wait for the zpool source")
        if self._child and not self._child.alive:
            ended, self._child = self._child, None
            ended.wait()  # for its last words
            lack = f"zpool events needs root and ZFS 0.6.4 ({self._complaint})"
            raise ended.ending(Unavailable(lack, retry_after=300.0))
        if self._child is None:
            self._resume_after = self._newest
            self._child = self.machine.programs.follow("zpool", "events", "-Hfv", on_line=self._take)
        return ()

    def _take(self, line: str) -> None:
        if head := _HEAD.match(line):
            try:
                wall = time.mktime(time.strptime(head[1], "%b %d %Y %H:%M:%S")) + int(head[2]) / 1000
            except (ValueError, OverflowError):
                return
            self._head, self._fields = (wall, head[3]), {}
        elif field := _FIELD.match(line):
            self._fields[field[1]] = field[2]
        elif not line and self._head:
            self._finish(*self._head)
            self._head = None
        elif line and not self._head:
            self._complaint = line[:80]

    def _finish(self, wall: float, kind: str) -> None:
        machine = self.machine
        second = int(time.monotonic())
        self._second, self._this_second = second, self._this_second + 1 if second == self._second else 1
        if wall <= self._resume_after or self._this_second > 600:
            return
        self._newest = wall
        at = min(machine.clock.from_wall(wall), machine.clock.now())
        if event := describe_event(machine, at, kind, self._fields):
            machine.emit(event)
            if not kind.startswith("ereport") and machine.clock.now() - at < 5:
                machine.wake("zpool")
