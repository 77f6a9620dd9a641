"""The report as one HTML file: no script, and nothing that is fetched."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape

from baytop.cli.reports.digest import CHART_STEPS, Digest
from baytop.cli.reports.layout import Section, Table
from baytop.engine import metrics
from baytop.engine.scales import latency_level
from baytop.engine.times import format_moment
from baytop.engine.units import format_ms, format_percent, format_rate, printable

_STYLE = """
:root { color-scheme: light dark; --text: #1f2328; --dim: #656d76; --line: #d0d7de; --back: #fff; --ink: #0969da }
@media (prefers-color-scheme: dark) {
  :root { --text: #d8dee9; --dim: #8b949e; --line: #30363d; --back: #0d1117; --ink: #58a6ff } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--back); max-width: 1100px;
  margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; border-bottom: 1px solid var(--line); margin-top: 1.8em }
p { margin: .5em 0 .1em } p.sub { margin: 0 0 0 1.5em; color: var(--dim) }
p.CRITICAL, p.WARNING { font-weight: 600; border-left: 4px solid #d29922; padding-left: .6em; margin-top: 1em }
p.CRITICAL { border-color: #e5534b }
.table { overflow-x: auto; margin-top: .5em } table { border-collapse: collapse; font-size: 13px }
td, th { padding: 2px 12px 2px 0; text-align: left; white-space: pre; vertical-align: top }
td:last-child { white-space: pre-wrap } th { color: var(--dim) } tr + tr { border-top: 1px solid var(--line) }
.right { text-align: right; font-variant-numeric: tabular-nums }
svg { width: 100%; display: block } svg text { font-size: 11px; fill: var(--dim) }
"""
_LEFT, _WIDTH, _HEIGHT, _ROW = 150, 900, 54, 12
_HEAT = ("#2c6e8f", "#2f9e8f", "#57b86b", "#b4c442", "#e3b341", "#f0883e", "#e5534b", "#d2337a")
_CHARTS: tuple[tuple[str, str, Callable[[float | None], str]], ...] = (
    (metrics.LATENCY_MS, "worst disk probe", format_ms),
    (metrics.PING_MS, "worst ping", format_ms),
    (metrics.READ_BYTES, "read", format_rate),
    (metrics.WRITE_BYTES, "written", format_rate),
    (metrics.SCAN_BYTES, "rebuild or scrub", format_rate),
    (metrics.CPU_PERCENT, "CPU", format_percent),
)


def _text(text: str) -> str:
    return escape(printable(text))


def as_html(digest: Digest, sections: Sequence[Section]) -> str:
    head, findings, *rest = sections
    parts = [_section(head, "h1"), _section(findings), "<h2>Timeline</h2>", *_charts(digest)]
    parts += ["<h2>Probe latency of each disk</h2>", _heat_map(digest), *map(_section, rest)]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>{_text(head.title)}</title><style>{_STYLE}</style></head><body>\n"
        + "\n".join(parts)
        + "\n</body></html>"
    )


def _section(section: Section, tag: str = "h2") -> str:
    if section.is_empty:
        return ""
    html = f"<{tag}>{_text(section.title)}</{tag}>"
    for line in section.lines:
        kind = (
            "sub"
            if line.startswith("  ")
            else next((it for it in ("CRITICAL", "WARNING") if line.startswith(it)), "")
        )
        html += f'<p class="{kind}">{_text(line.strip())}</p>'
    return html + (_table(section.table) if section.table and section.table.rows else "")


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        classes = (' class="right"' * (at in table.right) for at in range(len(cells)))
        return (
            "<tr>"
            + "".join(
                f"<{tag}{kind}>{_text(cell)}</{tag}>" for cell, kind in zip(cells, classes, strict=True)
            )
            + "</tr>\n"
        )

    return f'<div class="table"><table>{row(table.heads, "th")}{"".join(row(cells, "td") for cells in table.rows)}</table></div>'


def _series(digest: Digest, metric: str, key: str) -> list[float | None]:
    state = digest.state
    return digest.peaks.series(
        metric, key, state.started, state.time, min(CHART_STEPS, max(1, state.frames - 1))
    )


def _svg(height: float, body: str) -> str:
    return f'<svg viewBox="0 0 {_LEFT + _WIDTH} {height}" role="img">{body}</svg>'


def _charts(digest: Digest) -> Iterator[str]:
    for metric, title, show in _CHARTS:
        values = _series(digest, metric, metrics.HOST)
        peak, step, bars = max(filter(None, values), default=None), _WIDTH / len(values), ""
        for index, value in enumerate(values):
            if value and peak:
                share = max(0.02, latency_level(value)) if show is format_ms else value / peak
                bars += f"M{_LEFT + index * step:.1f} {_HEIGHT}v-{share * (_HEIGHT - 6):.1f}h{step:.2f}V{_HEIGHT}z"
        if peak:
            scale = ", log scale" * (show is format_ms)
            labels = f'<text y="26" style="fill:var(--text)">{title}</text><text y="41">peak {show(peak)}{scale}</text>'
            yield _svg(
                _HEIGHT + 2,
                f'{labels}<path d="{bars}" fill="var(--ink)"/><path d="M{_LEFT} {_HEIGHT}h{_WIDTH}" stroke="var(--line)"/>',
            )
    yield _marks(digest)


def _marks(digest: Digest) -> str:
    state, body = digest.state, '<text y="14" style="fill:var(--text)">findings and notes</text>'

    def place(time: float) -> float:
        return _LEFT + _WIDTH * min(1.0, max(0.0, time - state.started) / max(digest.seconds, 1e-3))

    spans = [
        (
            it.start or 0.0,
            it.end or state.time,
            it.summary,
            "#e5534b" if it.severity == "critical" else "#d29922",
        )
        for it in state.findings.all
    ]
    spans += [
        (it.time, it.time, it.message, "var(--ink)")
        for it in state.log.entries
        if it.source in ("note", "stress")
    ]
    for start, end, words, colour in spans:
        width = max(3.0, place(end) - place(start))
        body += f'<rect x="{place(start):.1f}" y="5" width="{width:.1f}" height="10" '
        body += f'fill="{colour}" opacity=".75"><title>{_text(words)}</title></rect>'
    for quarter, anchor in enumerate(("start", "middle", "middle", "middle", "end")):
        time = state.started + digest.seconds * quarter / 4
        label = format_moment(state.wall_at(time), state.wall)
        body += f'<text x="{place(time):.0f}" y="32" text-anchor="{anchor}">{label}</text>'
    return _svg(38, body)


def _heat_map(digest: Digest) -> str:
    body, disks = "", list(digest.state.disks)
    for row, disk in enumerate(disks):
        values = _series(digest, metrics.LATENCY_MS, disk.id)
        step, cells = _WIDTH / len(values), dict[str, str]()
        for index, value in enumerate(values):
            if value:
                colour = _HEAT[min(len(_HEAT) - 1, math.floor(latency_level(value) * len(_HEAT)))]
                cells[colour] = (
                    cells.get(colour, "")
                    + f"M{_LEFT + index * step:.0f} {row * _ROW}h{step + 1:.0f}v{_ROW - 1}h-{step + 1:.0f}z"
                )
        body += f'<text y="{row * _ROW + 10}">{_text(disk.title[:24])}</text>'
        body += "".join(f'<path d="{path}" fill="{colour}"/>' for colour, path in cells.items())
    bottom = len(disks) * _ROW + 8
    for index, ms in enumerate((0.1, 1, 10, 100, 1000, 5000)):
        colour, left = (
            _HEAT[min(len(_HEAT) - 1, math.floor(latency_level(ms) * len(_HEAT)))],
            _LEFT + index * 80,
        )
        body += f'<rect x="{left}" y="{bottom}" width="14" height="11" fill="{colour}"/>'
        body += f'<text x="{left + 18}" y="{bottom + 10}">{format_ms(ms)}</text>'
    return _svg(bottom + 16, body)
