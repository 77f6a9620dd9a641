"""Block-layer counters from /proc/diskstats."""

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

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        try:
            text = self.machine.read("/proc/diskstats")
        except OSError as error:
            raise Unavailable(f"cannot read /proc/diskstats: {error.strerror}") from error
        at = self.machine.clock.now()
        if disks is not self._disks:
            self._disks, self._owners = disks, {path.name: it.id for it in disks for path in it.paths}
        rows, names = parse_diskstats(text, self._owners)
        before, self._reads = self._reads, rows
        replaced = any(row[0] < before[name][0] for name, row in rows.items() if name in before)
        if replaced or (self._names and names != self._names):
            self.machine.wake("disks")
        self._names = names
        yield DiskCounters.from_rows(at, self._by_id(rows))

    def _by_id(self, rows: dict[str, list[int]]) -> dict[str, list[int]]:
        if len(rows) == len(self._owners) == len(self._disks):
            return {disk_id: rows[name] for name, disk_id in self._owners.items()}
        by_id = {}
        for disk in self._disks:
            paths = [rows[path.name] for path in disk.paths if path.name in rows]
            if len(paths) == len(disk.paths):
                by_id[disk.id] = paths[0] if len(paths) == 1 else _summed(paths)
        return by_id
