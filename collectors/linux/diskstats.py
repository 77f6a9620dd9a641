"""Block-layer counters from /proc/diskstats."""

import re
from collections.abc import Container, Iterable
from operator import itemgetter

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import UNKNOWN, Sample
from baytop.engine.samples.disks import Disk, DiskCounters

_CELLS = itemgetter(3, 5, 6, 7, 9, 10, 14, 17, 18, 12, 13, 11)
_OLD_KERNEL = [str(UNKNOWN)] * 6
_MILLISECOND_COLUMNS = (2, 5, 7, 9, 10)
_READS = 0
_WRITES = 3
_NVME_PATH = re.compile(r"(nvme\d+)c\d+(n\d+)")


def parse_diskstats(text: str, wanted: Container[str]) -> tuple[dict[str, list[int]], list[str]]:
    """The wanted devices' rows in the order of `DiskCounters`, and the names of all devices."""
    rows, names = {}, []
    for line in text.splitlines():
        cells = line.split()
        if len(cells) < 14:
            continue
        names.append(cells[2])
        if cells[2] in wanted:
            try:
                rows[cells[2]] = [*map(int, _CELLS(cells if len(cells) >= 20 else cells + _OLD_KERNEL))]
            except ValueError:
                continue
    return rows, names


def _summed(paths: list[list[int]]) -> list[int]:
    row = [UNKNOWN if UNKNOWN in cells else sum(cells) for cells in zip(*paths)]
    for column in _MILLISECOND_COLUMNS:
        if row[column] != UNKNOWN:
            row[column] %= 1 << 32  # each path wraps there, so their sum must too
    return row


class Diskstats(Source):
    name = "disk counters"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._names: list[str] = []
        self._reads: dict[str, list[int]] = {}
        self._disks: list[Disk] = []
        self._owners: dict[str, str] = {}
        """Disk ids by device name."""
        self._hidden_paths: dict[str, list[str]] = {}
        """Under NVMe's own multipath: `nvme0c0n1` and the like, by their disk's name."""
        self._wanted: set[str] = set()

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        try:
            text = self.machine.read("/proc/diskstats")
        except OSError as error:
            raise Unavailable(f"cannot read /proc/diskstats: {error.strerror}") from error
        at = self.machine.clock.now()
        rows, names = parse_diskstats(text, self._wanted)
        relisted = bool(self._names) and names != self._names
        if disks is not self._disks or names != self._names:
            self._plan(disks, names)
            rows, _ = parse_diskstats(text, self._wanted)
        before, self._reads = self._reads, rows
        if relisted or any(
            row[_READS] < before[name][_READS] for name, row in rows.items() if name in before
        ):
            self.machine.wake("disks")
        if self._hidden_paths:
            rows = self._without_hidden_paths(rows)
        yield DiskCounters.from_rows(at, self._by_id(rows))

    def _plan(self, disks: list[Disk], names: list[str]) -> None:
        self._disks, self._names, self._hidden_paths = disks, names, {}
        self._owners = {path.name: disk.id for disk in disks for path in disk.paths}
        self._wanted = set(self._owners)
        for path in filter(None, map(_NVME_PATH.fullmatch, names)):
            if (name := path[1] + path[2]) in self._owners:
                self._hidden_paths.setdefault(name, []).append(path[0])
                self._wanted.add(path[0])

    def _without_hidden_paths(self, rows: dict[str, list[int]]) -> dict[str, list[int]]:
        """Before Linux 6.2 only the paths count I/O, and the disk's row stays at zero. Since then both do."""
        rows = rows.copy()
        for name, hidden in self._hidden_paths.items():
            paths = [rows.pop(path) for path in hidden if path in rows]
            if paths and name in rows and not rows[name][_READS] and not rows[name][_WRITES]:
                rows[name] = _summed(paths)
        return rows

    def _by_id(self, rows: dict[str, list[int]]) -> dict[str, list[int]]:
        if len(rows) == len(self._owners) == len(self._disks):
            return {disk_id: rows[name] for name, disk_id in self._owners.items()}
        by_id = {}
        for disk in self._disks:
            paths = [rows[path.name] for path in disk.paths if path.name in rows]
            if len(paths) == len(disk.paths):
                by_id[disk.id] = paths[0] if len(paths) == 1 else _summed(paths)
        return by_id
