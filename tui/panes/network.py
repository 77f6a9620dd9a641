"""Pane 4: pings, interfaces, bonds and NFS."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from baytop.engine.model.host.network import LATE_MS, Target
from baytop.engine.samples.network import Bonds, Interfaces
from baytop.engine.series import metrics
from baytop.engine.series.history import peak
from baytop.engine.units import (
    counted,
    format_count,
    format_duration,
    format_link_speed,
    format_ms,
    format_percent,
    format_rate,
)
from baytop.tui.drawing.charts import graph_width, latency_graph, latency_spark, round_top, spark
from baytop.tui.drawing.rows import LEVEL_STYLES, Row, Span, cell, joined
from baytop.tui.frame.layout import WITH_GRAPHS, Need
from baytop.tui.view import Line, View

_OWN_KINDS = ("bond_degraded", "nfs_slow")
_MOST_ZOOMED_GRAPH_LINES = 12
_BESIDE_NAME = len(" 0.30 ms ±0.05 ms")


class NetworkView(View):
    id, title, hotkey = "network", "Network", "4"

    def caption(self) -> Row:
        names = [target.info.name for target in self.scene.state.network.active_targets]
        if names == ["localhost"] and self.scene.feed.playback.live and not self.zoomed:
            return [(f"{self.scene.keys.label('choose_pings')} adds a target", "dim")]
        return self.span_caption()

    def need(self, width: int) -> Need:
        state = self.scene.state
        targets, bonds = state.network.active_targets, list(self._bonds(width))
        others = len([*bonds, *self._nfs(width), *self._interfaces(width)])
        troubled = any(target.silent_for for target in targets) or self._severity() in ("warning", "critical")
        urgent = len(targets) + len(bonds) + len(list(self._nfs(width))) if troubled else 0
        lines = 2 * len(targets) or len(self.source_warning(width, "ping"))
        return Need(urgent, max(1, lines + others), WITH_GRAPHS if targets else 0)

    def _severity(self) -> str | None:
        active = self.scene.state.findings.active
        return next(
            (found.severity for found in active if found.kind in _OWN_KINDS and not found.muted), None
        )

    def summary(self, width: int) -> Row:
        targets = self.scene.state.network.active_targets
        if not targets:
            return next(iter(self.source_warning(width, "ping")), [])
        worst = max(targets, key=lambda target: (target.silent_for or 0.0, target.info.name != "localhost"))
        return next(self._target(worst, width, 0))

    def draw(self, width: int, height: int) -> list[Row]:
        targets = self.scene.state.network.active_targets
        others = [*self._bonds(width), *self._nfs(width), *self._interfaces(width)]
        count = max(1, len(targets))
        each = (height - min(len(others), max(height // 2, height - 2 * count))) // count - 1
        each = max(each, int(height >= 2 * count and not self._severity()))
        each = min(each, _MOST_ZOOMED_GRAPH_LINES) if self.zoomed else each
        rows = [] if targets else self.source_warning(width, "ping")
        for target in targets:
            rows += self._target(target, width, each)
        return self.scrolled_rows(map(Line, rows + others), width, height)

    def _target(self, target: Target, width: int, graph_height: int) -> Iterator[Row]:
        name, loss = target.info.name, target.recent_loss_percent
        if target.info.note:
            yield [(f"{name} ", "bold text"), (target.info.note, "warning")]
            return
        if target.silent_for:
            now = (f"no reply for {format_duration(max(1.0, target.silent_for))}", "bold critical")
        else:
            late = (target.last_ms or 0.0) > LATE_MS
            now = (
                f"{format_ms(target.last_ms):>7}" + (" late" if late else ""),
                "bold warning" if late else "text",
            )
        shown, jitter = cell(name, max(8, width - _BESIDE_NAME)).rstrip(), format_ms(target.jitter_ms)
        roomy = len(f"{shown} {now[0]} jitter {jitter}") + 2 * (width >= 50) <= width
        parts: list[Span] = [
            (shown, "bold text"),
            now,
            ((f"loss {format_percent(loss)}" if loss else ""), "warning"),
            (f"jitter {jitter}" if roomy else f"±{jitter}", "dim"),
            ((f"loss {format_percent(loss)}" if not loss else ""), "dim"),
            ((f"{target.recent_late} late" if target.recent_late else ""), "warning"),
        ]
        if self.zoomed:
            parts += [(f"p{rank} {format_ms(target.histogram.percentile(rank))}", "dim") for rank in (50, 99)]
            parts += [
                (f"max {format_ms(target.histogram.maximum)}", "dim"),
                (f"{target.lost} of {target.sent} lost", "dim"),
                (target.info.address if target.info.address != name else "", "dim"),
            ]
        yield joined(parts, width, " " if width < 50 else "  ")
        if graph_height == 1:
            yield latency_spark(self.scene.series(metrics.PING_MS, name, width, self.zoomed))
        elif graph_height > 1:
            ever = target.lost or target.late or self.zoomed
            series = partial(self.scene.series, key=name, cells=graph_width(width), zoomed=self.zoomed)
            losses = series(metrics.PING_LOSS) if ever else []
            lossy = any(losses) and graph_height > 2
            yield from latency_graph(series(metrics.PING_MS), graph_height - lossy)
            if lossy:
                yield [("  overdue ", "dim"), ("".join("✖" if loss else " " for loss in losses), "critical")]

    def _interfaces(self, width: int) -> Iterator[Row]:
        state = self.scene.state
        interfaces = state.facts.latest(Interfaces).interfaces
        yield from self.source_warning(width, "interfaces")[:1]
        names = min(12, max((len(interface.name) for interface in interfaces), default=0))
        for interface in interfaces:
            rates = state.network.interfaces.get(interface.name)
            received, sent = map(format_rate, rates[:2] if rates else (None, None))
            traffic = [(f"↓{received:>9}", "read"), (f"↑{sent:>9}", "write")]
            parts = [
                (cell(interface.name, names), "text"),
                *(traffic if interface.up else [("down", "critical")]),
            ]
            parts += [(counted(rates.errors, "error"), "warning")] if rates and rates.errors else []
            if interface.speed_mbit is not None:
                parts.append((format_link_speed(interface.speed_mbit), "dim"))
            yield joined(parts, width, " " if width < 50 else "  ")
            if self.zoomed and interface.up:
                for metric, style in ((metrics.RECEIVED_BYTES, "read"), (metrics.SENT_BYTES, "write")):
                    values = self.scene.series(metric, interface.name, graph_width(width), True)
                    top = round_top(peak(values), 1 << 17)
                    yield [(f"{format_rate(top):>9} ", "dim"), *spark(values, top, style)]

    def _bonds(self, width: int) -> Iterator[Row]:
        for bond in self.scene.state.facts.latest(Bonds).bonds:
            members = [
                (f"■ {member.name}", "good")
                if member.up and member.aggregated
                else (f"✖ {member.name}", "critical")
                for member in bond.members
            ]
            faults = [
                (fault, LEVEL_STYLES[found.severity])
                for found in self.scene.state.findings.about(bond.name, "bond_degraded")
                for fault in found.evidence[:-1]
            ]
            yield joined([(bond.name, "bold text"), *members, *faults, (bond.mode, "dim")], width)

    def _nfs(self, width: int) -> Iterator[Row]:
        nfs = self.scene.state.system.nfs
        if server := nfs.server:
            parts = [
                ("NFS server", "bold text"),
                (f"{format_count(server.calls_per_s)} calls/s", "text"),
                (f"read {format_rate(server.read_bytes_per_s)}", "read"),
                (f"write {format_rate(server.written_bytes_per_s)}", "write"),
            ]
            yield joined(parts, width)
        for load in nfs.client:
            if load.per_s or self.zoomed:
                severity = self.scene.state.findings.severity_of(load.mountpoint, "nfs_slow")
                style = LEVEL_STYLES.get(severity or "", "text")
                parts = [
                    (f"{load.mountpoint} {load.operation}", "text"),
                    (f"takes {format_ms(load.execute_ms)}", style),
                    (f"round trip {format_ms(load.round_trip_ms)}", style),
                    (f"{format_count(load.per_s)} ops/s", "dim"),
                    (format_rate(load.bytes_per_s), "dim"),
                    ((f"{load.retransmissions} resent" if load.retransmissions else ""), "warning"),
                ]
                yield joined(parts, width)
