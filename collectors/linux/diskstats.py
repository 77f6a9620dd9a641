"""Block-layer counters from /proc/diskstats."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from operator import itemgetter, lt

from baytop.collectors.errors import Unavailable
from baytop.collectors.layer_load import LayerMeter
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import UNKNOWN, Sample
from baytop.engine.samples.disks import Disk, DiskCounters

_PLACES = (3, 5, 6, 7, 9, 10, 14, 17, 18, 12, 13, 11)
_CELLS = itemgetter(*_PLACES)
_LINE_CELLS = 20
"""Since Linux 5.5."""
_OLD_KERNEL = [str(UNKNOWN)] * 6
_MILLISECOND_COLUMNS = (2, 5, 7, 9, 10)
_READS = 0
_WRITES = 3
_NVME_PATH = re.compile(r"(nvme\d+)c\d+(n\d+)")


def parse_diskstats(text: str, wanted: Container[str]) -> tuple[dict[str, list[int]], list[str]]:
    """Return the wanted devices' rows in the order of `DiskCounters`, and the names of all devices."""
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
        self._reads: dict[str, int] = {}
        self._disks: list[Disk] = []
        self._owners: dict[str, str] = {}
        """Disk ids by device name."""
        self._hidden_paths: dict[str, list[str]] = {}
        """Under NVMe's own multipath: `nvme0c0n1` and the like, by their disk's name."""
        self._wanted: set[str] = set()
        self._lines: list[int] | None = None
        """Each owner's line in the file, where every disk has exactly one."""
        self._columns: dict[int, tuple[list[str], list[int]]] = {}
        self._layers = LayerMeter(machine)
        self._layer_lines: tuple[object, set[str], dict[str, list[int]]] = (None, set(), {})

    def read(self) -> Iterable[Sample]:
        disks = self.machine.wait_for_disks()
        try:
            text = self.machine.read("/proc/diskstats")
        except OSError as error:
            raise Unavailable(f"cannot read /proc/diskstats: {error.strerror}") from error
        at = self.machine.clock.now()
        yield from self._layers.take(at, self._layer_rows(text))
        if disks is self._disks and (counters := self._by_columns(at, text)):
            yield counters
            return
        rows, names = parse_diskstats(text, self._wanted)
        relisted = bool(self._names) and names != self._names
        if disks is not self._disks or names != self._names:
            self._plan(disks, names)
            rows, _ = parse_diskstats(text, self._wanted)
        before, self._reads = self._reads, {name: row[_READS] for name, row in rows.items()}
        if relisted or any(reads < before.get(name, 0) for name, reads in self._reads.items()):
            self.machine.wake("disks")
        if self._hidden_paths:
            rows = self._without_hidden_paths(rows)
        yield DiskCounters.from_rows(at, self._by_id(rows))

    def _layer_rows(self, text: str) -> dict[str, list[int]]:
        """Parse only the lines that have changed."""
        wanted = self._layers.wanted
        if not wanted:
            return {}
        lines = set(text.splitlines())
        known, rows = self._layer_lines[1:] if self._layer_lines[0] is wanted else (set(), {})
        rows = rows | parse_diskstats("\n".join(lines - known), wanted)[0]
        self._layer_lines = wanted, lines, rows
        return rows

    def _plan(self, disks: list[Disk], names: list[str]) -> None:
        self._disks, self._names, self._hidden_paths = disks, names, {}
        self._owners = {path.name: disk.id for disk in disks for path in disk.paths}
        self._wanted = set(self._owners)
        for path in filter(None, map(_NVME_PATH.fullmatch, names)):
            if (name := path[1] + path[2]) in self._owners:
                self._hidden_paths.setdefault(name, []).append(path[0])
                self._wanted.add(path[0])
        line_of = {name: line for line, name in enumerate(names)}
        is_plain = len(self._wanted) == len(self._owners) == len(disks) and self._wanted <= line_of.keys()
        self._lines, self._columns = [line_of[name] for name in self._owners] if is_plain else None, {}

    def _by_columns(self, at: float, text: str) -> DiskCounters | None:
        """Parse whole columns, and only those that have changed. None unless all is as at the last reading."""
        cells, lines = text.split(), self._lines
        if not lines or len(cells) != _LINE_CELLS * len(self._names) or cells[2::_LINE_CELLS] != self._names:
            return None
        columns = []
        for place in _PLACES:
            written, known = cells[place::_LINE_CELLS], self._columns.get(place)
            if known is None or known[0] != written:
                try:
                    known = self._columns[place] = (written, list(map(int, map(written.__getitem__, lines))))
                except ValueError:
                    return None
            columns.append(known[1])
        if self._reads.keys() != self._owners.keys():
            return None
        if any(map(lt, columns[_READS], map(self._reads.__getitem__, self._owners))):
            return None
        self._reads = dict(zip(self._owners, columns[_READS]))
        return DiskCounters(at, tuple(self._owners.values()), *columns)

    def _without_hidden_paths(self, rows: dict[str, list[int]]) -> dict[str, list[int]]:
        """Fold NVMe's hidden paths into their disks.

        Before Linux 6.2 only the paths count I/O, and the disk's row stays at zero. Since then both do.
        """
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
