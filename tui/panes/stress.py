"""Pane 0: the stress run's progress, and then its result."""

from baytop.engine.stress.plan import describe_elapsed
from baytop.engine.text.stress_table import stress_table, total_rate
from baytop.engine.units import format_duration, format_rate
from baytop.tui.drawing.charts import bar
from baytop.tui.drawing.columns import Column, Columns
from baytop.tui.drawing.rows import Row, wrapped
from baytop.tui.frame.layout import Need
from baytop.tui.view import Line, View


class StressView(View):
    id, title, hotkey = "stress", "Stress", "0"
    weight = 3.0

    def caption(self) -> Row:
        run, label = self.scene.state.stress, self.scene.keys.label
        hint = f"{label('stop_stress')} stops it" if run.state == "running" else f"{label('back')} hides it"
        return [(f"{format_rate(total_rate(run))} in all", "text"), (f"  {hint}", "dim")] if run.plan else []

    def need(self, width: int) -> Need:
        run, lines = self.scene.state.stress, len(self._outcome(width))
        results = max(len(run.rows), len(run.plan.disks) if run.plan else 0, 1)
        return Need(lines + 2, lines + 1 + results)

    def summary(self, width: int) -> Row:
        return self._outcome(width)[0]

    def _outcome(self, width: int) -> list[Row]:
        """Return the run's progress, or how it ended."""
        state = self.scene.state
        run = state.stress
        if run.plan is None:
            return [
                [(f"there has been no stress run; {self.scene.keys.label('start_stress')} starts one", "dim")]
            ]
        elapsed = (run.ended or state.time) - run.started
        if run.state == "running":
            times = f" {describe_elapsed(run.plan, elapsed)} {run.phase}"
            done = bar([(elapsed / max(run.plan.seconds, 0.1), "accent")], max(4, width // 4), "█")
            return [[(f"{run.plan.kind} ", "bold text"), *done, (times, "text")]]
        words = f"{run.plan.kind} run {run.state} after {format_duration(elapsed)}{run.reason and f': {run.reason}'}"
        rows = wrapped(words, "good" if run.state == "finished" else "warning", width)
        for line in run.verdict:
            rows += wrapped(line, "bold warning" if run.suspects else "text", width)
        return rows

    def draw(self, width: int, height: int) -> list[Row]:
        run, rows = self.scene.state.stress, self._outcome(width)
        if run.plan is None:
            return rows
        heads, cells = stress_table(run)
        widths = [max(7, *map(len, texts)) for texts in zip(heads, *cells)]
        table = Columns(
            [Column(head, widths[at], max(0, at - 2), bool(at)) for at, head in enumerate(heads)], width
        )
        lines = []
        for result, texts in zip(run.rows, cells):
            style = "bold warning" if result.errors or result.disk in run.suspects else "text"
            row = table.row({head: (text, style) for head, text in zip(heads, texts)})
            lines.append(Line(row, result.name, result.disk))
        rows += [table.heads()] if lines else []
        return rows + self.scrolled_rows(lines, width, height - len(rows))
