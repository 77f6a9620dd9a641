"""Who used the storage, and ZFS's own figures, for snapshots and reports."""

from __future__ import annotations

from typing import Any

from baytop.cli.reports.layout import Section, Table
from baytop.engine.state import State
from baytop.engine.text.zfs_work import describe_work
from baytop.engine.times import iso_time
from baytop.engine.units import format_bytes, format_duration, format_rate, listed

_ROWS = 20
_TXGS = 10


def consumers_json(state: State) -> list[dict[str, Any]]:
    return [
        {
            **{name: value for name, value in total.mean._asdict().items() if name != "disks"},
            "read_bytes": round(total.read_bytes),
            "write_bytes": round(total.write_bytes),
            "busy_s": total.seconds,
        }
        for total in state.consumers.totals
    ]


def zfs_json(state: State) -> dict[str, Any] | None:
    zfs, arc = state.zfs, state.pools.arc
    if not (zfs.pools or arc):
        return None
    pools = [
        {
            "name": pool.name,
            "commits_per_s": work.commits_per_s,
            "throttle": work.throttle and work.throttle._asdict(),
            "queues": work.queues and work.queues._asdict(),
            "txgs": [
                {"number": txg.number, "ended": iso_time(state.wall_at(txg.ended))}
                | {"sync_ms": txg.sync_ms, "dirty_bytes": txg.dirty_bytes}
                for txg in list(work.txgs)[-_TXGS:]
            ],
        }
        for pool in state.pools.all
        if (work := zfs.pools.get(pool.name))
    ]
    shared = zfs.shared and zfs.shared._asdict()
    return {"arc": arc and arc._asdict(), "all_pools": shared, "limits": zfs.limits, "pools": pools}


def consumers_section(state: State) -> Section:
    """Lists those that moved the most bytes, so that a short burst does not push out a night's load."""
    totals = sorted(state.consumers.totals, key=lambda total: -total.read_bytes - total.write_bytes)
    rows = [
        (
            total.latest.title,
            total.latest.pool or "",
            listed(total.latest.on, 2) or total.latest.guest or "",
            format_rate(total.mean.read_bytes_per_s),
            format_rate(total.mean.write_bytes_per_s),
            format_duration(total.seconds),
            format_bytes(total.read_bytes + total.write_bytes),
        )
        for total in totals[:_ROWS]
    ]
    heads = ("who", "pool", "on, or for", "read", "write", "busy for", "in all")
    return Section("Who used the storage", table=Table(heads, rows, range(3, 7)))


def zfs_section(state: State) -> Section:
    lines = []
    for pool in state.pools.all:
        if pool.name in state.zfs.pools and state.consumers.busiest(pool.name):
            lines += [pool.name, *(f"  {name}: {text}" for name, text in describe_work(state, pool))]
    return Section("Inside ZFS, at the end", lines)
