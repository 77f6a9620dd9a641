"""A stress run's results as a table of text, for the screen and the reports alike."""

from __future__ import annotations

from collections.abc import Callable

from baytop.engine.samples.stress import StressRow, StressRun
from baytop.engine.units import (
    UNKNOWN_TEXT,
    format_celsius,
    format_count,
    format_duration,
    format_ms,
    format_rate,
)


def stress_table(run: StressRun) -> tuple[list[str], list[list[str]]]:
    """Returns the heads, and the cells of each row. `trouble` is a column only if some row has any."""
    running = run.state == "running"
    survey = run.plan is not None and run.plan.kind == "survey"
    columns: dict[str, Callable[[StressRow], str]] = {"": lambda row: row.name}
    if any(map(_trouble, run.rows)):
        columns["trouble"] = _trouble
    if survey:
        columns["alone"] = lambda row: format_rate(row.alone_bytes_per_s)
    columns |= {
        "now" if running else "together" if survey else "throughput": lambda row: format_rate(
            row.bytes_per_s_now if running and row.transferred_bytes else row.bytes_per_s
        ),
        "ops/s": _operations_per_s,
        "p50": lambda row: format_ms(row.p50_ms),
        "p99": lambda row: format_ms(row.p99_ms),
        "max": lambda row: format_ms(row.max_ms),
        "errors": lambda row: str(row.errors),
        "hottest": lambda row: format_celsius(row.max_temperature_c),
    }
    return list(columns), [[cell(row) for cell in columns.values()] for row in run.rows]


def _trouble(row: StressRow) -> str:
    if row.error:
        return "failed"
    return f"no answer for {format_duration(row.no_answer_s)}" if row.no_answer_s else ""


def _operations_per_s(row: StressRow) -> str:
    return format_count(row.operations / row.seconds) if row.operations and row.seconds else UNKNOWN_TEXT


def total_rate(run: StressRun) -> float | None:
    rates = [
        row.bytes_per_s_now if run.state == "running" else row.bytes_per_s
        for row in run.rows
        if row.transferred_bytes
    ]
    return sum(rate or 0.0 for rate in rates) if rates else None
