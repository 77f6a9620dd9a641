"""Pane 3: every pool in a few lines, or in full with its vdev tree."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from baytop.engine.findings.pool_advice import describe_doubt, describe_margin, replacements
from baytop.engine.model.pools.members import Margin, Member
from baytop.engine.model.pools.pool import SOURCE_NAMES, PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.samples.pools import Tunables
from baytop.engine.samples.session import Severity
from baytop.engine.series import metrics
from baytop.engine.series.history import peak
from baytop.engine.text.pool_cards import Card, cards_for
from baytop.engine.text.scans import describe_ended, describe_finish, describe_reported, format_progress
from baytop.engine.units import (
    counted,
    format_bytes,
    format_duration,
    format_ms,
    format_percent,
    format_rate,
)
from baytop.tui.bars import pool_style
from baytop.tui.charts import bar, graph, graph_width, round_top
from baytop.tui.panes.latency import disk_mark
from baytop.tui.panes.scan_limit import limit_rows
from baytop.tui.panes.vdev_tree import tree_lines
from baytop.tui.rows import LEVEL_MARKS, LEVEL_STYLES, Row, Span, cell, heading, joined, spread, wrapped
from baytop.tui.view import Line, View


def _margin(margin: Margin | None, healthy: bool, severity: Severity | None) -> Span:
    """`severity` is that of the pool's worst card."""
    if healthy and margin and margin.at_most == 0:
        return "not redundant", "dim"
    if margin and margin.can_lose is None:
        return describe_margin(margin), LEVEL_STYLES["unknown"]
    return describe_margin(margin), "dim" if healthy else LEVEL_STYLES[severity or "warning"]


class PoolsView(View):
    id, title, hotkey = "pools", "Pools", "3"

    def caption(self) -> Row:
        state = self.scene.state
        for source in filter(None, map(state.source, SOURCE_NAMES.values())):
            if source.state == "stale" and source.last_answer:
                return [(f"as of {format_duration(state.time - source.last_answer)} ago", "bold warning")]
        arc = state.pools.arc
        return (
            [(f"ARC {format_bytes(arc.size_bytes)}, hits {format_percent(arc.hit_percent)}", "dim")]
            if arc
            else []
        )

    def draw(self, width: int, height: int) -> list[Row]:
        state = self.scene.state
        pools = sorted(
            state.pools.all,
            key=lambda it: (
                not it.suspended,
                it.state == "ONLINE",
                not it.active_scans,
                not cards_for(state, it, 1),
            ),
        )
        failing = [
            name for name in SOURCE_NAMES.values() if (it := state.source(name)) and it.state == "stale"
        ]
        has_zfs = any(pool.family == "zfs" for pool in pools)
        rows = self.source_warning(width, *failing, *(["zpool"] if has_zfs or not pools else []))
        if not pools:
            self.scrolled_rows([], width, height)
            return rows or [
                [
                    (
                        "no ZFS pool, md array or LVM RAID volume"
                        if state.source("zpool")
                        else "asking zpool",
                        "dim",
                    )
                ]
            ]
        room = height - len(rows)
        if self.zoomed:
            lines = [line for pool in pools for line in self._in_full(pool, width)] + list(
                self._tunables(width)
            )
            return rows + self.scrolled_rows(lines, width, room)
        for detail in (2, 1, 0):
            lines = [line for pool in pools for line in self._in_brief(pool, width, detail)]
            if len(lines) <= room:
                break
        rows += self.scrolled_rows(lines, width, room)
        return rows + self._rate_graph(metrics.HOST, width, height - len(rows))

    def _title(self, pool: PoolState, width: int) -> Line:
        space = pool.space
        used: Row = []
        if space and space.size_bytes and space.allocated_bytes is not None:
            share = space.allocated_bytes / space.size_bytes
            fullness = self.scene.state.findings.severity_of(pool.name, "pool_full")
            used = [*bar([(share, LEVEL_STYLES[fullness or "info"])], 8), (" ", "dim")] if width >= 60 else []
            used.append((f"{format_percent(100 * share):>3} of {format_bytes(space.size_bytes):>7}", "dim"))
        names = min(14, max(len(it.name) for it in self.scene.state.pools.all))
        parts = [(pool.name.ljust(names), "bold text"), (pool.state, pool_style(pool.state))]
        healthy = pool.state == "ONLINE" and not pool.is_short_of_members
        if not pool.suspended and (width >= 56 or not healthy):
            worst = cards_for(self.scene.state, pool, 1) if not healthy else []
            parts.append(_margin(pool.margin, healthy, worst[0].severity if worst else None))
        return Line(spread(joined(parts, width, " "), used, width), f"pool {pool.name}")

    def _in_brief(self, pool: PoolState, width: int, detail: int) -> Iterator[Line]:
        state = self.scene.state
        yield self._title(pool, width)
        for progress in pool.active_scans:
            yield from map(Line, self._scan(pool, progress, width, detail))
        for card in cards_for(state, pool, detail + 1):
            yield from self._card(card, width, detail > 1 or pool.suspended)
        if detail:
            yield from self._doubt(pool, width)
        if pool.info.not_understood:
            yield Line([("  ", "text"), ("some lines were not understood (3 shows them)", "warning")])
        for top in pool.top_vdevs if detail > 1 else ():
            if top.vdev.role != "spare":
                yield Line(partial(self._marks, top, width))
        if detail and not pool.active_scans and pool.scans:
            newest = max(pool.scans, key=lambda it: it.scan.ended or 0.0)
            yield Line([(f"  {describe_ended(newest, state.wall)}", "dim")])

    def _doubt(self, pool: PoolState, width: int) -> Iterator[Line]:
        if (margin := pool.margin) and margin.doubt and not pool.suspended:
            text = f"before pulling a disk: {describe_doubt(margin.doubt)}"
            yield from map(Line, wrapped(text, LEVEL_STYLES["unknown"], width, ("  ", "text")))

    def _marks(self, top: Member, width: int) -> Row:
        state, marks = self.scene.state, Row()
        for slot in top.slots:
            disk = state.disks.get(next((it for leaf in reversed(slot.leaves()) for it in leaf.disks), None))
            if not slot.may_have_all_data:
                marks.append(
                    ("✖", "critical") if all(leaf.failed for leaf in slot.leaves()) else ("○", "warning")
                )
            else:
                marks.append(disk_mark(self.scene, disk) if disk and not slot.is_pair else ("■", "good"))
        name = top.name if top.vdev.role == "data" else f"{top.vdev.role} {top.name if top.children else ''}"
        row = [(f"  {cell(name, min(19, width // 3))} ", "dim"), *marks]
        return row + ([(f"  {self._log_load(top)}", "dim")] if top.vdev.role == "log" else [])

    def _log_load(self, top: Member) -> str:
        disks = filter(None, (self.scene.state.disks.get(it) for leaf in top.leaves() for it in leaf.disks))
        io = max((disk.io for disk in disks if disk.io), key=lambda io: io.busy_percent or 0.0, default=None)
        if io is None or not io.writes_per_s:
            return "" if io is None else "idle"
        return f"{io.writes_per_s:.0f} writes/s at {format_ms(io.await_ms)}, {format_percent(io.busy_percent)} busy"

    def _scan(self, pool: PoolState, progress: Progress, width: int, detail: int) -> Iterator[Row]:
        state = self.scene.state
        troubled = progress.stalled_for or progress.suspended or progress.scan.state != "running"
        label = f"  {progress.title} " + (f"{progress.scan.vdev} " if len(pool.active_scans) > 1 else "")
        figures = f" {format_progress(progress.percent):>5}" + (
            f" {format_rate(progress.bytes_per_s):>9}" if progress.bytes_per_s is not None else ""
        )
        cells = max(3, min(60, width - len(label) - len(figures)))
        done = bar([((progress.percent or 0.0) / 100, "warning" if troubled else "good")], cells, "█")
        yield [(label, "text"), *done, (figures, "bold text")]
        outlook = (progress.outlook(state.time), "warning" if troubled else "text")
        yield [
            ("  ", "text"),
            *joined([outlook, (describe_finish(progress, state.wall), "text")], width - 2, ", "),
        ]
        yield from limit_rows(state, pool, progress, width, detail)
        if detail and (
            theirs := describe_reported(progress, "zpool" if pool.family == "zfs" else "the kernel")
        ):
            yield [(f"  {theirs}", "dim")]

    def _card(self, card: Card, width: int, in_full: bool) -> Iterator[Line]:
        style = LEVEL_STYLES[card.severity]
        first, *rest = wrapped(card.headline, style, width, (f"  {LEVEL_MARKS[card.severity]} ", style))
        yield Line(first, card.disk and f"card {card.disk}", card.disk)
        yield from map(Line, rest)
        for fact in card.facts if self.zoomed else ():
            yield from map(Line, wrapped(fact, "text", width, ("    ", "text")))
        if in_full and card.command:
            yield from map(Line, wrapped(card.command, "accent", width, ("    $ ", "dim")))

    def _rate_graph(self, key: str, width: int, height: int) -> list[Row]:
        values = (
            self.scene.series(metrics.SCAN_BYTES, key, graph_width(width), self.zoomed) if height >= 2 else []
        )
        return (
            graph(values, height, round_top(peak(values), 1 << 20), "good", format_rate, "scan")
            if peak(values)
            else []
        )

    def _in_full(self, pool: PoolState, width: int) -> Iterator[Line]:
        state, info = self.scene.state, pool.info
        yield self._title(pool, width)
        for progress in pool.scans:
            ended = [[(f"  {describe_ended(progress, state.wall, True)}", "dim")]]
            yield from map(Line, self._scan(pool, progress, width, 3) if progress.active else ended)
        yield from map(Line, self._rate_graph(pool.name, width, 4))
        yield from (
            Line([(f"  {words}", "text")]) for top in pool.top_vdevs for words in replacements(state, top)
        )
        yield from self._doubt(pool, width)
        for card in cards_for(state, pool):
            yield from self._card(card, width, True)
        facts = [f"transaction groups sync in {format_ms(pool.sync_ms)}"] if pool.sync_ms is not None else []
        facts += [
            f"log: {load}"
            for top in pool.top_vdevs
            if top.vdev.role == "log" and (load := self._log_load(top))
        ]
        facts += [counted(info.data_errors or 0, "data error")] if info.data_errors else []
        notes = [
            (", ".join([*facts, *info.remarks]), "dim"),
            (info.status if pool.state != "ONLINE" else "", "dim"),
        ]
        for text, style in [
            *notes,
            *((f"not understood: {line}", "warning") for line in info.not_understood),
        ]:
            yield from map(Line, wrapped(text, style, width, ("  ", "text")) if text else ())
        yield from tree_lines(self.scene, pool, width)
        yield Line([])

    def _tunables(self, width: int) -> Iterator[Line]:
        values = (self.scene.state.facts.get(Tunables) or Tunables()).values
        if values:
            yield Line(heading("What governs rebuild speed (read only)", width))
            text = "  ".join(f"{name}={value}" for name, value in values.items())
            yield from map(Line, wrapped(text, "dim", width))
