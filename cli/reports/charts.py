"""The HTML report's charts, as SVG on one clock."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from baytop.cli.reports.layout import html_text
from baytop.engine.series import metrics
from baytop.engine.series.scales import latency_at, latency_level
from baytop.engine.times import format_moment
from baytop.engine.units import format_ms, format_percent, format_rate
from baytop.stream.digest.digest import CHART_STEPS, Digest

_LEFT = 160
_WIDTH = 900
_LANE = 62
_BAR = 50
_ROW = 14
_AXIS = 22
_HEAT = ("#2f6690", "#3288a0", "#3aa99a", "#62c27f", "#c2cf55", "#f2c14e", "#f98f45", "#f04a4a")
_TICKS = ("start", "middle", "middle", "middle", "end")


class _Chart(NamedTuple):
    metric: str
    title: str
    show: Callable[[float | None], str]
    colour: str = ""
    """Empty for a latency, which has the shared scale and its colours."""


_CHARTS = (
    _Chart(metrics.LATENCY_MS, "Worst disk probe", format_ms),
    _Chart(metrics.PING_MS, "Worst ping", format_ms),
    _Chart(metrics.READ_BYTES, "Read", format_rate, "var(--read)"),
    _Chart(metrics.WRITE_BYTES, "Written", format_rate, "var(--write)"),
    _Chart(metrics.SCAN_BYTES, "Rebuild or scrub", format_rate, "var(--ok)"),
    _Chart(metrics.CPU_PERCENT, "CPU", format_percent, "var(--info)"),
)


def series_of(digest: Digest, metric: str, key: str = metrics.HOST) -> list[float | None]:
    state = digest.state
    steps = min(CHART_STEPS, max(1, state.frames - 1))
    return digest.peaks.series(metric, key, state.started, state.time, steps)


def timeline(digest: Digest) -> str:
    body, top = "".join(_marks(digest)), 24
    for chart in _CHARTS:
        values = series_of(digest, chart.metric)
        if peak := max(filter(None, values), default=None):
            body += _lane(chart, values, peak, top + _LANE)
            top += _LANE
    return _svg("Peaks over time", top + _AXIS, _clock(digest, top) + body)


def heat_map(digest: Digest) -> str:
    """Draw the disks' latency over time. It is empty if no disk was probed."""
    rows = [(disk, series_of(digest, metrics.LATENCY_MS, disk.id)) for disk in digest.state.disks]
    if not any(any(values) for _, values in rows):
        return ""
    body = ""
    for row, (disk, values) in enumerate(rows):
        body += f'<text y="{row * _ROW + 10}">{html_text(disk.title[:24])}</text>'
        body += _bars([(_heat(ms), _ROW - 2) if ms else None for ms in values], (row + 1) * _ROW - 2)
    bottom = len(rows) * _ROW
    return _svg(
        "Latency of each disk",
        bottom + _AXIS + 22,
        _clock(digest, bottom) + body + _legend(bottom + _AXIS + 8),
    )


def _svg(title: str, height: int, body: str) -> str:
    box = f"0 0 {_LEFT + _WIDTH} {height}"
    return f'<div class="wide"><svg viewBox="{box}" role="img" aria-label="{title}">{body}</svg></div>'


def _heat(ms: float) -> str:
    return _HEAT[min(len(_HEAT) - 1, int(latency_level(ms) * len(_HEAT)))]


def _lane(chart: _Chart, values: list[float | None], peak: float, floor: int) -> str:
    def bar(value: float) -> tuple[str, int]:
        share = (
            value / (100 if chart.show is format_percent else peak) if chart.colour else latency_level(value)
        )
        return chart.colour or _heat(value), max(1, round(min(1.0, share) * _BAR))

    scale = "" if chart.colour else ", log scale"
    return (
        f'<text class="name" y="{floor - 26}">{chart.title}</text>'
        f'<text y="{floor - 11}">peak {chart.show(peak)}{scale}</text>'
        f'<path class="grid" d="M0 {floor + 0.5}h{_LEFT + _WIDTH}"/>'
    ) + _bars([bar(value) if value else None for value in values], floor)


def _bars(bars: list[tuple[str, int] | None], floor: int) -> str:
    """Draw bars. Each is a colour and a height. Like neighbours are drawn as one, to keep the file small."""
    step, index, paths = _WIDTH / len(bars), 0, dict[str, str]()
    for bar, run in groupby(bars):
        left = round(_LEFT + index * step)
        index += len(list(run))
        if bar:
            colour, height = bar
            right = round(_LEFT + index * step)
            paths[colour] = paths.get(colour, "") + f"M{left} {floor}v-{height}H{right}V{floor}z"
    return "".join(
        f'<path d="{path}" fill="{colour}" shape-rendering="crispEdges"/>' for colour, path in paths.items()
    )


def _place(digest: Digest, time: float) -> float:
    share = (time - digest.state.started) / max(digest.state.time - digest.state.started, 1e-3)
    return _LEFT + _WIDTH * min(1.0, max(0.0, share))


def _marks(digest: Digest) -> Iterator[str]:
    state = digest.state
    spans = [
        (
            found.start or 0.0,
            found.end or state.time,
            found.summary,
            "critical" if found.severity == "critical" else "warning",
        )
        for found in state.findings.all
    ]
    spans += [
        (entry.time, entry.time, entry.message, "info")
        for entry in state.log.entries
        if entry.source in ("note", "stress")
    ]
    yield '<text class="name" y="15">Findings and notes</text>'
    yield f'<path class="grid" d="M0 24.5h{_LEFT + _WIDTH}"/>'
    for start, end, words, tone in spans:
        width = max(4.0, _place(digest, end) - _place(digest, start))
        left = min(_place(digest, start), _LEFT + _WIDTH - width)
        yield (
            f'<rect x="{left:.1f}" y="5" width="{width:.1f}" height="12" rx="2" fill="var(--{tone})" opacity=".8">'
            f"<title>{html_text(words)}</title></rect>"
        )


def _clock(digest: Digest, bottom: int) -> str:
    state, parts = digest.state, []
    for index, anchor in enumerate(_TICKS):
        time = state.started + (state.time - state.started) * index / (len(_TICKS) - 1)
        left, label = round(_place(digest, time)), format_moment(state.wall_at(time), state.wall)
        parts.append(f'<path class="grid" d="M{left} 0V{bottom + 4}"/>')
        parts.append(f'<text x="{left}" y="{bottom + 17}" text-anchor="{anchor}">{label}</text>')
    return "".join(parts)


def _legend(top: int) -> str:
    parts = []
    for index, colour in enumerate(_HEAT):
        left = _LEFT + index * _WIDTH // len(_HEAT)
        bound = f"from {format_ms(latency_at(index / len(_HEAT)))}" if index else "less"
        parts.append(f'<rect x="{left}" y="{top}" width="14" height="12" rx="2" fill="{colour}"/>')
        parts.append(f'<text x="{left + 19}" y="{top + 10}">{bound}</text>')
    return "".join(parts)
