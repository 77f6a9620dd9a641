"""One frame's figures as flat rows, for CSV and JSON Lines."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from baytop.cli.reports.document import rounded
from baytop.engine.findings.finding import Finding
from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.inventory.disk import Io
from baytop.engine.model.inventory.disks import total_io
from baytop.engine.state import State
from baytop.engine.times import iso_time
from baytop.engine.units import printable
from baytop.stream.format.summary import Summary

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
    "nfs": (
        "role",
        "mountpoint",
        "operation",
        "per_s",
        "bytes_per_s",
        "round_trip_ms",
        "execute_ms",
        "retransmissions",
    ),
    "events": ("began", "source", "severity", "count", "message"),
}
_FORMULA = re.compile(r"""(^|;)([\s"]*[=+@-])""")
Tables = dict[str, list[dict[str, Any]]]
Rows = tuple[str, str, Tables]
"""The time, the target if there are several hosts, and its tables."""
Row = tuple[Any, ...]


def tables_of(state: State) -> Tables:
    """Return a state's rows by table. The events are those since the last call."""
    cells: dict[str, Iterable[Row]] = {
        "disks": _disks(state),
        "ping": _ping(state),
        "host": [_host(state)],
        "events": _events(state),
        "nfs": _nfs(state),
    }
    return {
        name: [dict(zip(COLUMNS[name], map(rounded, row))) for row in rows] for name, rows in cells.items()
    }


def events_of(summaries: Iterable[Summary]) -> list[dict[str, Any]]:
    """Return each event and finding once, as it was at its latest."""
    rows: dict[tuple[Any, ...], Row] = {}
    for summary in summaries:
        offset = summary.wall - summary.end
        for entry in summary.log:
            rows[entry.identity] = _event(entry, entry.time + offset)
        for found in summary.findings:
            rows[found.start, found.kind, found.subject] = finding_row(
                found, (found.start or summary.end) + offset
            )
    return [dict(zip(COLUMNS["events"], row)) for row in rows.values()]


def spreadsheet_safe(value: Any) -> Any:
    """Keep a cell from being taken for a formula.

    A spreadsheet would run text that begins like a formula, also after a semicolon if it splits there.
    """
    return _FORMULA.sub(r"\1'\2", printable(value)) if isinstance(value, str) else value


def _disks(state: State) -> Iterator[Row]:
    for disk in state.disks:
        names = (disk.id, disk.name, disk.bay, disk.pool)
        io = disk.io or [None] * len(Io._fields)
        yield *names, disk.health, disk.probe_ms, disk.silent_for or None, *io, disk.temperature_c


def _ping(state: State) -> Iterator[Row]:
    for target in state.network.active_targets:
        longest = max((reply.ms for reply in target.new_replies), default=None)
        yield target.info.name, len(target.new_replies), longest, target.jitter_ms, target.lost


def _host(state: State) -> Row:
    io, load = total_io(state.disks), state.system.load
    scan = next((progress for pool in state.pools.all for progress in pool.active_scans), None)
    return (
        *((io.read_bytes_per_s, io.write_bytes_per_s) if io else (None, None)),
        *((scan.percent, scan.bytes_per_s) if scan else (None, None)),
        *((load.busy, load.system) if load else (None, None)),
        state.system.io_pressure,
    )


def _nfs(state: State) -> Iterator[Row]:
    """Yield the rows for NFS. A server counts its calls together, and only its bytes by direction."""
    nfs = state.system.nfs
    yield from (("client", *operations) for operations in nfs.client)
    if server := nfs.server:
        yield "server", None, "all", server.calls_per_s, None, None, None, None
        yield "server", None, "read", None, server.read_bytes_per_s, None, None, None
        yield "server", None, "write", None, server.written_bytes_per_s, None, None, None


def _events(state: State) -> Iterator[Row]:
    for entry in state.log.take_changed():
        yield _event(entry, state.wall_at(entry.time))
    for found in state.findings.raised:
        yield finding_row(found, state.wall_at(found.start or state.time))


def _event(entry: LogEntry, wall: float) -> Row:
    return iso_time(wall), entry.source, entry.severity, entry.count, entry.message


def finding_row(found: Finding, wall: float) -> Row:
    return iso_time(wall), found.kind, found.severity, 1, found.summary
