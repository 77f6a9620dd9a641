"""Pane 2: iostat's figures for each disk, with totals for each controller and the host."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from baytop.engine.model.inventory.disk import DiskState, Io
from baytop.engine.model.inventory.disks import total_io
from baytop.engine.samples.system import Process, Processes
from baytop.engine.series import metrics
from baytop.engine.series.history import peak
from baytop.engine.units import UNKNOWN_TEXT, counted, format_count, format_ms, format_percent, format_rate
from baytop.tui.context import STATUS_STYLES, ViewContext
from baytop.tui.drawing.charts import bar, graph, graph_width, rate_spark, round_top, summed
from baytop.tui.drawing.columns import Column, Columns
from baytop.tui.drawing.memo import Memo
from baytop.tui.drawing.rows import Row, Span, joined, spread
from baytop.tui.frame.layout import WITH_GRAPHS, Need
from baytop.tui.panes.calm_rows import CalmRows
from baytop.tui.panes.latency import name_cells, name_columns
from baytop.tui.view import Line, View

_FIGURES = [
    Column("read", 9),
    Column("write", 9),
    Column("r/s", 5, 6),
    Column("w/s", 5, 6),
    Column("await", 7, 2),
    Column("queue", 5, 4),
    Column("busy", 4, 1),
]


def _figures(io: Io | None, style: str) -> dict[str, Span]:
    if io is None:
        return {column.head: (UNKNOWN_TEXT, "dim") for column in _FIGURES}
    queue = UNKNOWN_TEXT if io.queue is None else f"{io.queue:.{int(io.queue < 100)}f}"
    texts = (
        *_rates(io),
        *map(format_count, io[2:4]),
        format_ms(io.await_ms),
        queue,
        format_percent(io.busy_percent),
    )
    return {column.head: (text, style) for column, text in zip(_FIGURES, texts)}


def _rates(io: Io | None) -> Iterator[str]:
    return map(format_rate, io[:2] if io else (None, None))


class ThroughputView(View):
    id, title, hotkey = "throughput", "Throughput", "2"

    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        self._total: Io | None = None
        self._calm_rows = CalmRows(scene)
        self._tables = Memo[tuple[Columns, dict[str, list[DiskState]]]]()

    def caption(self) -> Row:
        read, written = _rates(self._total)
        return [(f"read {read}", "read"), (f"  write {written}", "write"), *self.span_caption(after="  ")]

    def need(self, width: int) -> Need:
        scene, disks = self.scene, list(self.scene.state.disks)
        groups = scene.grouped(disks, scene.group or "controller")
        return Need(
            0, len(self.source_warning(width, "disk counters")) + len(disks) + len(groups) + 2, WITH_GRAPHS
        )

    def summary(self, width: int) -> Row:
        read, written = _rates(total_io(self.scene.state.disks))
        labels = ("read", "write") if width >= 31 else ("r", "w")
        return joined([(f"{labels[0]} {read}", "read"), (f"{labels[1]} {written}", "write")], width)

    def draw(self, width: int, height: int) -> list[Row]:
        scene, disks = self.scene, self.scene.disks(by_load=True)
        self._total = total_io(scene.state.disks)
        rows = self.source_warning(width, "disk counters")
        inputs = (scene.arrangement, disks, width, self.zoomed)
        table, groups = self._tables.get(inputs, lambda: self._table(disks, width))
        wanted = len(rows) + len(disks) + len(groups) + 1
        processes = self._processes(width) if height >= 10 or (height > wanted and not self.zoomed) else []
        wanted += len(processes)
        graphs = self._graphs(width, max(height - wanted, height // 4 if self.zoomed and height > 20 else 0))
        rows += graphs + ([table.heads()] if height > 3 else [])
        room = height - len(rows) - len(processes)
        if not (self.zoomed or self.focused) and len(disks) + len(groups) > room:
            shown = {disk.id for disk in disks[: max(room - len(groups), room // 2)]} | {scene.disk}
        else:
            shown = {disk.id for disk in disks}
        self._calm_rows.start_frame(0 if self.zoomed else min(len(disks), room), width)
        listed = self.scrolled_rows(self._lines_of(groups, shown, table, width), width, room)
        if len(shown) < len(disks):
            self.hidden_lines = f"↓{len(disks) - sum(bool(line.disk) for _, _, line in self._in_sight)}"
        return rows + listed + [Row()] * (room - len(listed)) + processes

    def _table(self, disks: list[DiskState], width: int) -> tuple[Columns, dict[str, list[DiskState]]]:
        scene = self.scene
        table = Columns([*name_columns(disks, 5), *_FIGURES], width, 16 if self.zoomed and width > 100 else 0)
        groups = scene.grouped(disks, scene.group or "controller")
        if not scene.group:  # what has most to show comes first
            groups = dict(sorted(groups.items(), key=lambda item: disks.index(item[1][0])))
        return table, groups

    def _lines_of(
        self, groups: dict[str, list[DiskState]], shown: set[str], table: Columns, width: int
    ) -> Iterator[Line]:
        everything = len(self.scene.state.disks)
        totals = {
            name: self._total if len(members) == everything else total_io(members)
            for name, members in groups.items()
        }
        top = round_top(max((io.bytes_per_s for io in totals.values() if io), default=0.0))
        for name, members in groups.items():
            yield Line(partial(self._group_row, name, members, totals[name], top, width))
            yield from (
                self._calm_rows.line(disk, partial(self._row, disk, table))
                for disk in members
                if disk.id in shown
            )

    def _group_row(self, name: str, members: list[DiskState], io: Io | None, top: float, width: int) -> Row:
        controller, cells = self.scene.state.hardware.controllers.get(name), min(20, width // 5)
        node = f"node{controller.numa_node}" if controller and controller.numa_node is not None else ""
        parts = [
            (f"controller {name.removeprefix('0000:')}" if controller else name, "accent"),
            (counted(len(members), "disk"), "dim"),
            (node, "dim"),
            (controller.driver if controller else "", "dim"),
        ]
        shares = [(io[0] / top, "read"), (io[1] / top, "write")] if io else []
        right = [*bar(shares, cells), (f" {format_rate(io and io.bytes_per_s):>9}", "accent")]
        return spread(joined(parts, width - cells - 11, " "), right, width)

    def _row(self, disk: DiskState, table: Columns) -> Row:
        scene, io = self.scene, disk.io
        idle = disk.health == "ok" and not (io and io.bytes_per_s)
        style = "dim" if idle else STATUS_STYLES[disk.health]
        cells = name_cells(scene, disk) | _figures(io, style)
        if disk.health == "hung":
            cells["await"] = (f">{format_ms(disk.silent_for * 1000)}", style)
        row = table.row(cells)
        if self.zoomed and table.rest >= 8:
            reads, writes = (
                scene.series(metric, disk.id, table.rest, True)
                for metric in (metrics.READ_BYTES, metrics.WRITE_BYTES)
            )
            mostly = "write" if (peak(writes) or 0) > (peak(reads) or 0) else "read"
            row += rate_spark(summed(reads, writes), mostly)
        return row

    def _graphs(self, width: int, height: int) -> list[Row]:
        rows = []
        tracks = (
            (metrics.READ_BYTES, "read", (height + 1) // 2),
            (metrics.WRITE_BYTES, "write", height // 2),
        )
        for metric, style, lines in tracks if height >= len(tracks) else ():
            values = self.scene.series(metric, metrics.HOST, graph_width(width), self.zoomed)
            rows += graph(values, lines, round_top(peak(values)), style, format_rate, style)
        return rows

    def _processes(self, width: int) -> list[Row]:
        seen = self.scene.state.facts.get(Processes)
        if seen is None:
            return [[(f"processes  {UNKNOWN_TEXT}", "dim")]]

        def rate(process: Process, count: int) -> str:
            return f"{process.name} {format_rate(count / (process.seconds or max(seen.seconds, 0.1)))}"

        by_reads = sorted(seen.processes, key=lambda process: -process.read_bytes)
        writers = [(rate(each, each.write_bytes), "write") for each in seen.processes if each.write_bytes]
        readers = [(rate(each, each.read_bytes), "read") for each in by_reads if each.read_bytes]
        stuck = [(f"{each.name} ({each.pid})", "warning") for each in seen.stuck]
        if not self.zoomed:
            spans = [*writers[:2], *readers[:2], *((f"{name} stuck", style) for name, style in stuck[:2])]
            return [joined([("processes", "dim"), *(spans or [("none is doing I/O", "dim")])], width)]
        kinds = (("writing", writers), ("reading", readers), ("stuck  ", stuck))
        return [joined([(name, "dim"), *(spans or [("none", "dim")])], width) for name, spans in kinds]
