"""Who is using a disk or a pool, and what ZFS itself adds to their wait."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from baytop.engine.model.consumer import KIND_WORDS, STORES, Consumer
from baytop.engine.model.disk import DiskState
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.text.zfs_work import describe_work
from baytop.engine.units import format_rate, listed
from baytop.tui.charts import bar, latency_spark
from baytop.tui.columns import Column, Columns, text_column
from baytop.tui.context import ViewContext
from baytop.tui.rows import LEVEL_MARKS, LEVEL_STYLES, Row, heading, width_of, wrapped
from baytop.tui.view import Line, View

_LABEL_WIDTH = 13
_RATE_WIDTH = 9
_MOST_BAR_CELLS = 30
_FEWEST_BAR_CELLS = 5
_MOST_TXG_CELLS = 40


def _as_tree(consumers: list[Consumer]) -> list[tuple[str, Consumer]]:
    """Put each consumer under the first busy dataset that it uses. A VM with one zvol shows on that line."""
    stores = {it.name: it for it in consumers if it.kind in STORES}
    below: dict[str | None, list[Consumer]] = {}
    for consumer in consumers:
        store = next((stores[name] for name in consumer.on if name in stores), None)
        if store and consumer.kind in ("vm", "container") and store.guest == consumer.guest:
            below.setdefault(None, []).extend([consumer] if len(consumer.on) > 1 else [])
        else:
            below.setdefault(store.name if store else None, []).append(consumer)
    rows = []
    for consumer in below.get(None, []):
        users = below.get(consumer.name, []) if consumer.kind in STORES else []
        rows += [("", consumer), *(("└ " if user is users[-1] else "├ ", user) for user in users)]
    return rows


def _remark(branch: str, consumer: Consumer) -> str:
    places = "" if branch and len(consumer.on) == 1 else listed(consumer.on, 2)
    guest = consumer.guest if consumer.kind in (*STORES, "process") else None
    return ", ".join(filter(None, (guest, places and f"on {places}")))


class ConsumersView(View):
    title, hotkey = "Who is using it", "u"
    hints = "tab next pool, / filter"

    def __init__(self, scene: ViewContext) -> None:
        super().__init__(scene)
        self._pool: str | None = None
        self._disk: str | None = None

    def aim_at(self, line: Line | None, selected_disk: str) -> None:
        """Show only the disk or pool of a line that the user has chosen in another pane."""
        self._disk = (line.disk if line else selected_disk) or None
        self._pool = line.key.removeprefix("pool ") if line and line.key.startswith("pool ") else None

    def press(self, key: str) -> bool:
        if key not in ("tab", "shift+tab"):
            return super().press(key)
        choices = [None, *(pool.name for pool in self.scene.state.pools.all)]
        if self._disk or self._pool not in choices:
            self._pool = self._disk = None
        else:
            self._pool = choices[(choices.index(self._pool) + (1 if key == "tab" else -1)) % len(choices)]
        return True

    def caption(self) -> Row:
        disk = self.scene.state.disks.get(self._disk or "")
        return [(disk.title if disk else self._pool or "the whole machine", "text")]

    def draw(self, width: int, height: int) -> list[Row]:
        return self.scrolled_rows(self._all_lines(width), width, height)

    def _all_lines(self, width: int) -> Iterator[Line]:
        state = self.scene.state
        disk, consumers = state.disks.get(self._disk or ""), state.consumers
        chosen = disk.pool if disk else self._pool
        pools = [pool for pool in state.pools.all if pool.name == chosen or not (disk or chosen)]
        loads = {pool.name: sum(it.bytes_per_s for it in consumers.busiest(pool.name)) for pool in pools}
        # By whether they are busy, and not how busy, so that they keep their places.
        for pool in sorted(pools, key=lambda pool: not loads[pool.name]):
            yield from self._of_pool(pool, disk, width, in_full=bool(chosen or loads[pool.name]))
        if disk and not pools:
            yield Line(heading(disk.title, width))
            yield from self._table(consumers.busiest(disk=disk), width)
        elif not chosen and ((others := [it for it in consumers.now if not it.pools]) or not pools):
            yield Line(heading("On no known pool" if pools else "This machine", width))
            yield from self._table(others, width)
        for source in filter(None, map(state.source, ("datasets", "processes", "clients", "guests"))):
            if source.detail:
                style = "warning" if source.state == "stale" or source.broken else "dim"
                yield from map(Line, wrapped(source.detail, style, width, (f"{source.name}: ", style)))

    def _of_pool(self, pool: PoolState, disk: DiskState | None, width: int, in_full: bool) -> Iterator[Line]:
        state = self.scene.state
        yield Line(heading(f"{pool.name}, which {disk.name} is part of" if disk else pool.name, width))
        for found in state.findings.about(pool.name, "pool_slow"):
            style = LEVEL_STYLES[found.severity]
            yield from map(
                Line, wrapped(found.summary, style, width, (f"{LEVEL_MARKS[found.severity]} ", style))
            )
        for progress in pool.active_scans:
            yield Line([(f"its {progress.title} moves {format_rate(progress.bytes_per_s)}", "accent")])
        yield from self._table(state.consumers.busiest(pool.name, disk), width, pool)
        if in_full and pool.name in state.zfs.pools:
            yield from self._inside(pool, width)
        yield Line([])

    def _table(self, consumers: list[Consumer], width: int, pool: PoolState | None = None) -> Iterator[Line]:
        rows = _as_tree([it for it in consumers if self.scene.matches(it.title, it.guest, *it.on)])
        if not rows:
            source = self.scene.state.source("datasets" if pool and pool.family == "zfs" else "processes")
            counted = bool(source and source.state == "ok")
            nobody = "nobody is seen reading or writing" if counted else "-- who uses it is not known"
            yield Line([("nothing matches the filter" if consumers else nobody, "dim")])
            return
        names = [branch + it.name for branch, it in rows]
        columns = [
            text_column("who", names, max(12, width - 2 * _RATE_WIDTH - 28)),
            text_column("is", [KIND_WORDS.get(it.kind, it.kind) for _, it in rows], 12, 2),
            Column("read", _RATE_WIDTH),
            Column("write", _RATE_WIDTH),
            text_column("pid", [str(it.pid or "") for _, it in rows], 8, 3),
            text_column("user", [it.user for _, it in rows], 12, 3),
            text_column("for", [_remark(*row) for row in rows], max(14, width // 4), 1),
        ]
        table, most = Columns(columns, width), max(it.bytes_per_s for _, it in rows)
        yield Line(table.heads())
        for branch, consumer in rows:
            yield Line(partial(_row, table, branch, consumer, most))

    def _inside(self, pool: PoolState, width: int) -> Iterator[Line]:
        state = self.scene.state
        yield Line([])
        for name, text in describe_work(state, pool):
            first, *rest = wrapped(text, "text", width, (name.ljust(_LABEL_WIDTH), "dim"))
            cells = min(_MOST_TXG_CELLS, width - width_of(first) - 2)
            if name == "txg sync" and cells > 0:
                times = [float(txg.sync_ms) for txg in state.zfs.of(pool.name).txgs]
                first = [*first, ("  ", "text"), *latency_spark(times[-cells:])]
            yield from map(Line, (first, *rest))


def _row(table: Columns, branch: str, consumer: Consumer, most: float) -> Row:
    read, written = consumer.read_bytes_per_s, consumer.write_bytes_per_s
    cells = {
        "who": (branch + consumer.name, "text" if branch else "bold text"),
        "is": (KIND_WORDS.get(consumer.kind, consumer.kind), "dim"),
        "read": (format_rate(read), "read" if read else "dim"),
        "write": (format_rate(written), "write" if written else "dim"),
        "pid": (str(consumer.pid or ""), "text"),
        "user": (consumer.user or "", "text"),
        "for": (_remark(branch, consumer), "accent"),
    }
    room = min(table.rest, _MOST_BAR_CELLS)
    shares = [(read / most, "read"), (written / most, "write")]
    return [*table.row(cells), *(bar(shares, room) if room >= _FEWEST_BAR_CELLS else ())]
