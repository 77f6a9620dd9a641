"""The first screen in a few lines without borders, for a small split beside other windows."""

from __future__ import annotations

from baytop.engine.series import metrics
from baytop.engine.units import format_ms
from baytop.tui.context import STATUS_STYLES, ViewContext
from baytop.tui.drawing.charts import graph_width, latency_graph
from baytop.tui.drawing.rows import Row, joined
from baytop.tui.panes.cpu import CpuView
from baytop.tui.panes.events import EventsView
from baytop.tui.panes.latency import LatencyView, disk_mark
from baytop.tui.panes.network import NetworkView
from baytop.tui.panes.pool_lines import pool_summaries
from baytop.tui.panes.throughput import ThroughputView
from baytop.tui.view import Line, View

_LABEL_WIDTH = 6
_LEAST_GRAPH_LINES = 2


class CompactView(View):
    id, title = "compact", "Compact"

    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        kinds = {
            "disks": LatencyView,
            "ping": NetworkView,
            "I/O": ThroughputView,
            "CPU": CpuView,
            "event": EventsView,
        }
        self._summed_up = {label: kind(scene) for label, kind in kinds.items()}

    def draw(self, width: int, height: int) -> list[Row]:
        scene, room = self.scene, width - _LABEL_WIDTH
        disks, ping, *others = (
            _labelled(label, view.summary(room)) for label, view in self._summed_up.items()
        )
        pools = [_labelled("pool", row) for row in pool_summaries(scene.state, room)]
        troubled = self._troubled(width)[: max(1, height // 2)]
        pools = pools[: max(1, height - len(troubled) - 2)]
        lines = [*troubled, *pools, disks, ping, *others] if troubled else [disks, *pools, ping, *others]
        rows = self.scrolled_rows(lines[:height], width, height)
        if (spare := height - len(rows)) >= _LEAST_GRAPH_LINES:
            rows += latency_graph(
                scene.series(metrics.LATENCY_MS, metrics.HOST, graph_width(width), False), spare
            )
        return rows

    def _troubled(self, width: int) -> list[Line]:
        scene, lines = self.scene, []
        for disk in scene.troubled_disks():
            style = STATUS_STYLES[disk.health]
            parts = [disk.title, disk.remark(scene.state.time, brief=True)]
            parts += [format_ms(disk.latency_now_ms)] if disk.health == "slow" else []
            row = [
                disk_mark(scene, disk),
                (" ", "text"),
                *joined(((part, style) for part in parts), width - 2, " "),
            ]
            lines.append(Line(row, disk.id, disk.id))
        return lines


def _labelled(label: str, row: Row) -> Line:
    return Line([(label.ljust(_LABEL_WIDTH), "dim"), *row])
