"""Block-layer counters from /proc/diskstats."""

from collections.abc import Container, Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import UNKNOWN, Sample
from baytop.engine.samples.disks import DiskCounters

_MILLISECOND_COLUMNS = (2, 5, 7, 9, 10)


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
                n = [*map(int, cells[3:20]), *[UNKNOWN] * (20 - len(cells))]
            except ValueError:
                continue
            rows[cells[2]] = [n[0], n[2], n[3], n[4], n[6], n[7], n[11], n[14], n[15], n[9], n[10], n[8]]
    return rows, names


def _summed(paths: list[list[int]]) -> list[int]:
    row = [UNKNOWN if UNKNOWN in cells else sum(cells) for cells in zip(*paths, strict=True)]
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

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        try:
            text = self.machine.read("/proc/diskstats")
        except OSError as error:
            raise Unavailable(f"cannot read /proc/diskstats: {error.strerror}") from error
        at = self.machine.clock.now()
        rows, names = parse_diskstats(text, {path.name for disk in disks for path in disk.paths})
        before, self._reads = self._reads, rows
        replaced = any(row[0] < before[name][0] for name, row in rows.items() if name in before)
        if replaced or (self._names and names != self._names):
            self.machine.wake("disks")
        self._names = names
        by_id = {}
        for disk in disks:
            paths = [rows[path.name] for path in disk.paths if path.name in rows]
            if len(paths) == len(disk.paths):
                by_id[disk.id] = paths[0] if len(paths) == 1 else _summed(paths)
        yield DiskCounters.from_rows(at, by_id)
