"""One frame's figures as flat rows, for CSV and JSON Lines."""

from collections.abc import Iterator
from typing import Any

from baytop.cli.reports.document import rounded
from baytop.engine.disk import Io
from baytop.engine.disks import total_io
from baytop.engine.state import State
from baytop.engine.times import iso_time

COLUMNS = {
    "disks": ("id", "name", "bay", "pool", "state", "probe_ms", "no_answer_s", *Io._fields, "temperature_c"),
    "ping": ("target", "replies", "max_ms", "jitter_ms", "lost_so_far"),
    "host": (
        "read_bytes_per_s",
        "write_bytes_per_s",
        "scan_percent",
        "scan_bytes_per_s",
        "cpu_percent",
        "system_percent",
        "io_pressure_percent",
    ),
    "events": ("began", "source", "severity", "count", "message"),
}


class FrameRows:
    def __init__(self, state: State) -> None:
        self._state = state

    def time(self) -> str:
        return iso_time(self._state.wall)

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        cells = {"disks": self._disks(), "ping": self._ping(), "host": self._host(), "events": self._events()}
        return {
            name: [dict(zip(COLUMNS[name], map(rounded, row), strict=True)) for row in rows]
            for name, rows in cells.items()
        }

    def _disks(self) -> Iterator[tuple[Any, ...]]:
        for disk in self._state.disks:
            io = disk.io or [None] * len(Io._fields)
            yield (
                disk.id,
                disk.name,
                disk.bay,
                disk.pool,
                disk.status,
                disk.probe_ms,
                disk.silent_for or None,
                *io,
                disk.temperature_c,
            )

    def _ping(self) -> Iterator[tuple[Any, ...]]:
        for it in self._state.network.active_targets:
            yield (
                it.info.name,
                len(it.new_replies),
                max((ms for _, ms in it.new_replies), default=None),
                it.jitter_ms,
                it.lost,
            )

    def _host(self) -> Iterator[tuple[Any, ...]]:
        state = self._state
        io, load = total_io(state.disks), state.system.load
        scan = next((progress for pool in state.pools.all for progress in pool.active_scans), None)
        yield (
            *(io[:2] if io else (None, None)),
            *((scan.percent, scan.bytes_per_s) if scan else (None, None)),
            *((load.busy, load.system) if load else (None, None)),
            state.system.io_pressure,
        )

    def _events(self) -> Iterator[tuple[Any, ...]]:
        state = self._state
        for entry in state.log.take_changed():
            yield (
                iso_time(state.wall_at(entry.time)),
                entry.source,
                entry.severity,
                entry.count,
                entry.message,
            )
        for found in state.findings.raised:
            yield (
                iso_time(state.wall_at(found.start or state.time)),
                found.kind,
                found.severity,
                1,
                found.summary,
            )
