"""ZFS's own figures for a pool, in words."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.model.model import Model
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.zfs_work import PoolWork, Queues
from baytop.engine.units import (
    UNKNOWN_TEXT,
    format_bytes,
    format_count,
    format_duration,
    format_ms,
    format_percent,
    format_rate,
)

_RECENT_S = 60.0


def describe_work(model: Model, pool: PoolState) -> Iterator[tuple[str, str]]:
    """Yield the name and figures of each thing that can keep a program waiting."""
    work = model.zfs.of(pool.name)
    yield "txg sync", _syncs(model, work)
    yield "dirty data", _dirty(model, work)
    yield "sync writes", _commits(model, pool, work)
    yield "waiting", _queues(work.queues)
    yield "ARC", _arc(model)


def _syncs(model: Model, work: PoolWork) -> str:
    parts = []
    if work.syncing_since is not None:
        parts.append(f"one has been syncing for {format_duration(model.time - work.syncing_since)}")
    if recent := work.txgs_between(model.time - _RECENT_S, model.time):
        longest = max(txg.sync_ms for txg in recent)
        parts.append(f"last {format_ms(recent[-1].sync_ms)}, longest in a minute {format_ms(longest)}")
    elif work.txgs:
        parts.append(f"nothing written for {format_duration(model.time - work.txgs[-1].ended)}")
    return "; ".join(parts) or UNKNOWN_TEXT


def _dirty(model: Model, work: PoolWork) -> str:
    recent, throttle = work.txgs_between(model.time - _RECENT_S, model.time), work.throttle
    most = format_bytes(model.zfs.limits.get("zfs_dirty_data_max"))
    size = f"{format_bytes(recent[-1].dirty_bytes)} in the last txg, of {most}" if recent else f"up to {most}"
    if throttle is None:
        return f"{size}; throttle {UNKNOWN_TEXT}"
    if not throttle.waits_per_s:
        return f"{size}; not throttled"
    return f"{size}; {format_count(throttle.waits_per_s)} writes/s held {format_ms(throttle.wait_ms)}"


def _commits(model: Model, pool: PoolState, work: PoolWork) -> str:
    rate = f"{format_count(work.commits_per_s)} commits/s"
    if not any(top.vdev.role == "log" for top in pool.top_vdevs):
        return f"{rate}; no log device" if pool.top_vdevs else rate
    logs = [
        f"log {disk.name} {format_rate(disk.io.write_bytes_per_s)}, {format_ms(disk.io.await_ms)} a write"
        for disk in model.disks
        if disk.pool == pool.name and disk.pool_role == "log" and disk.io and disk.io.writes_per_s
    ]
    return "; ".join([rate, *logs[:2]])


def _queues(queues: Queues | None) -> str:
    if queues is None:
        return UNKNOWN_TEXT
    ways = (
        ("read", queues.sync_read_ms, queues.async_read_ms, queues.disk_read_ms),
        ("write", queues.sync_write_ms, queues.async_write_ms, queues.disk_write_ms),
    )
    parts = [
        f"{name} {format_ms(background if waited is None else waited)} queued + {format_ms(in_disk)} in disk"
        for name, waited, background, in_disk in ways
        if in_disk is not None
    ]
    return "; ".join(parts) or "no request in the second sampled"


def _arc(model: Model) -> str:
    arc, shared = model.pools.arc, model.zfs.shared
    if arc is None:
        return UNKNOWN_TEXT
    size = f"{format_bytes(arc.size_bytes)} of {format_bytes(arc.max_bytes)}, for all pools"
    if shared is None or shared.demand_hit_percent is None:
        return size
    return f"{size}; {format_percent(shared.demand_hit_percent)} hits, {format_count(shared.demand_misses_per_s)} misses/s"
