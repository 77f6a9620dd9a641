"""The state in Prometheus's text format. What is unknown is left out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Optional

from baytop.engine.findings.catalog import KINDS
from baytop.engine.state import State
from baytop.engine.units import printable

Reading = tuple[str, dict[str, str], Optional[float]]
_HELP = {
    "updated_timestamp_seconds": "When this file was written.",
    "disk_state": "1 for the state that the disk is in.",
    "disk_probe_median_seconds": "The median of the last 60 probes.",
    "disk_probe_max_seconds": "The longest of the last 60 probes.",
    "disk_silent_seconds": "How long requests have waited with none completing.",
    "disk_probe_errors_total": "Probes that failed.",
    "disk_read_bytes_total": "Bytes read since baytop started, without its probes.",
    "disk_written_bytes_total": "Bytes written since baytop started.",
    "disk_temperature_celsius": "The temperature that the disk reports.",
    "pool_state": "1 for the state that the pool is in.",
    "pool_redundancy_disks": "How many more disks its weakest vdev can lose, at least.",
    "pool_redundancy_known": "0 while it may be able to lose more than that.",
    "scan_progress_ratio": "How much of a running scan is done.",
    "scan_bytes_per_second": "The recent rate of a running scan.",
    "scan_remaining_seconds": "The time that a running scan still needs.",
    "ping_round_trip_seconds": "The latest round trip.",
    "ping_jitter_seconds": "The running jitter.",
    "ping_loss_ratio": "The share of pings lost in the last minute.",
    "findings": "Active findings that are not muted.",
    "findings_muted": "Active findings that are muted.",
    "source_up": "1 if the source answers.",
}


def _scaled(value: float | None, divisor: float) -> float | None:
    return None if value is None else value / divisor


def _readings(state: State) -> Iterator[Reading]:
    yield "updated_timestamp_seconds", {}, state.wall
    for disk in state.disks:
        labels = {"disk": disk.id}
        described = {"name": disk.name, "bay": disk.bay or "", "pool": disk.pool or "", "state": disk.health}
        yield "disk_state", labels | described, 1
        figures = disk.recent_figures()
        if disk.latency_now_ms is not None:
            yield "disk_probe_median_seconds", labels, _scaled(figures.p50_ms, 1000)
            yield "disk_probe_max_seconds", labels, _scaled(figures.max_ms, 1000)
        yield "disk_silent_seconds", labels, disk.silent_for
        yield "disk_probe_errors_total", labels, disk.probe_errors
        yield "disk_read_bytes_total", labels, disk.io_totals.read_bytes
        yield "disk_written_bytes_total", labels, disk.io_totals.write_bytes
        yield "disk_temperature_celsius", labels, disk.temperature_c
    for pool in state.pools.all:
        yield "pool_state", {"pool": pool.name, "state": pool.state}, 1
        if margin := pool.margin:
            yield "pool_redundancy_disks", {"pool": pool.name}, margin.at_least
            yield "pool_redundancy_known", {"pool": pool.name}, int(margin.known)
        for progress in pool.active_scans:
            labels = {"pool": pool.name, "kind": progress.title, "vdev": progress.scan.vdev}
            yield "scan_progress_ratio", labels, _scaled(progress.percent, 100)
            yield "scan_bytes_per_second", labels, progress.bytes_per_s
            yield "scan_remaining_seconds", labels, progress.eta_s
    for target in state.network.active_targets:
        labels = {"target": target.info.name}
        yield "ping_round_trip_seconds", labels, None if target.silent_for else _scaled(target.last_ms, 1000)
        yield "ping_jitter_seconds", labels, _scaled(target.jitter_ms, 1000)
        yield "ping_loss_ratio", labels, _scaled(target.recent_loss_percent, 100)
    for kind in KINDS:
        muted = [found.muted for found in state.findings.active if found.kind == kind]
        yield "findings", {"kind": kind}, muted.count(False)
        yield "findings_muted", {"kind": kind}, muted.count(True)
    for source in state.sources:
        yield "source_up", {"source": source.name}, int(source.state == "ok")


def _escaped(text: str) -> str:
    """Escape a label's value. The format has no escape for control characters, so they are spelled out."""
    return r"\n".join(printable(line).replace("\\", r"\\").replace('"', r"\"") for line in text.split("\n"))


def render_metrics(state: State) -> str:
    families: dict[str, dict[str, float]] = {}
    for name, labels, value in _readings(state):
        if value is not None:
            pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
            # One series given twice would make node_exporter drop the file.
            families.setdefault(name, {})[f"{{{pairs}}}" if pairs else ""] = value
    lines = []
    for name, series in families.items():
        lines.append(f"# HELP baytop_{name} {_HELP[name]}\n")
        lines.append(f"# TYPE baytop_{name} {'counter' if name.endswith('_total') else 'gauge'}\n")
        lines += [f"baytop_{name}{labels} {round(value, 7)}\n" for labels, value in series.items()]
    return "".join(lines)
