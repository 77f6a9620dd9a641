"""A stress run's results as a table of text, for the screen and the reports alike."""

from __future__ import annotations

from baytop.engine.samples.stress import StressRun
from baytop.engine.units import UNKNOWN_TEXT, format_celsius, format_count, format_ms, format_rate


def stress_table(run: StressRun) -> tuple[list[str], list[list[str]]]:
    running, survey = run.state == "running", bool(run.plan and run.plan.kind == "survey")
    heads = ["", *["alone"] * survey, "now" if running else "together" if survey else "throughput"]
    heads += ["ops/s", "p50", "p99", "max", "errors", "hottest"]
    rows = [
        [
            row.name,
            *[format_rate(row.alone_bytes_per_s)] * survey,
            format_rate(row.bytes_per_s_now if running and row.transferred_bytes else row.bytes_per_s),
            format_count(row.operations / row.seconds) if row.operations and row.seconds else UNKNOWN_TEXT,
            *map(format_ms, (row.p50_ms, row.p99_ms, row.max_ms)),
            str(row.errors),
            format_celsius(row.max_temperature_c),
        ]
        for row in run.rows
    ]
    return heads, rows


def total_rate(run: StressRun) -> float | None:
    rates = [
        row.bytes_per_s_now if run.state == "running" else row.bytes_per_s
        for row in run.rows
        if row.transferred_bytes
    ]
    return sum(rate or 0.0 for rate in rates) if rates else None
