"""Which view fills the screen or has the focus, and the keys that change what is shown."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from baytop.tui.context import GROUPS, SORTS, SPANS, ViewContext
from baytop.tui.dialogs.form import Dialog, Prompt
from baytop.tui.panes.bays import BaysView
from baytop.tui.panes.consumers import ConsumersView
from baytop.tui.panes.cpu import CpuView
from baytop.tui.panes.details import DetailsView
from baytop.tui.panes.events import EventsView
from baytop.tui.panes.findings import FindingsView
from baytop.tui.panes.help import HelpView
from baytop.tui.panes.latency import LatencyView
from baytop.tui.panes.network import NetworkView
from baytop.tui.panes.pools import PoolsView
from baytop.tui.panes.stress import StressView
from baytop.tui.panes.throughput import ThroughputView
from baytop.tui.panes.timeline import TimelineView
from baytop.tui.view import View

T = TypeVar("T")
_RESULT_SHOWN_FOR = 300.0


def next_of(choices: Sequence[T], current: T, step: int = 1) -> T:
    return choices[(choices.index(current) + step) % len(choices)] if current in choices else choices[0]


class _Filter(Prompt):
    """It takes effect as it is typed."""

    def __init__(self, scene: ViewContext) -> None:
        explanation = "Words to find in a disk's name, bay, pool, model, serial, controller or state."
        super().__init__("Filter", scene.filter, explanation, lambda text: None)
        self._scene = scene

    def changed(self) -> None:
        self._scene.filter = self.fields[0].value.strip()

    def cancel(self) -> None:
        self._scene.filter = ""
        super().cancel()


class Navigation:
    def __init__(
        self, scene: ViewContext, ask: Callable[[Dialog], None], say: Callable[[str, bool], None]
    ) -> None:
        self._scene, self._ask, self._say = scene, ask, say
        self.timeline = TimelineView(scene)
        kinds = (
            LatencyView,
            ThroughputView,
            PoolsView,
            NetworkView,
            CpuView,
            EventsView,
            BaysView,
            FindingsView,
            StressView,
        )
        self.views: dict[str, View] = {kind.hotkey: kind(scene) for kind in kinds}
        self.views |= {"8": self.timeline, "d": DetailsView(scene), "?": HelpView(scene)}
        self.views["u"] = self._consumers = ConsumersView(scene)
        self.focus = "1"
        self.on_screen: list[str] = []
        self._opened: list[str] = []
        self._dismissed_run: float | None = None

    @property
    def zoomed(self) -> str:
        return self._opened[-1] if self._opened else ""

    @property
    def view(self) -> View:
        return self.views[self.zoomed or self.focus]

    @property
    def shows_stress(self) -> bool:
        state = self._scene.state
        run = state.stress
        if run.plan is None or run.state == "running":
            return run.plan is not None
        return run.started != self._dismissed_run and state.time - (run.ended or 0.0) < _RESULT_SHOWN_FOR

    def press(self, key: str) -> bool:
        scene = self._scene
        if key == "d":
            self._open_disk()
        elif key == "u" and self.zoomed != "u":
            self._open_consumers()
        elif key in self.views:
            self._opened = (
                self._opened[:-1] if key == self.zoomed else [*self._opened, key] if key == "?" else [key]
            )
        elif key == "escape":
            self._go_back()
        elif key in ("tab", "shift+tab", "left", "right") and not self.zoomed:
            self.focus = next_of(
                sorted(self.on_screen) or ["1"], self.focus, 1 if key in ("tab", "right") else -1
            )
        elif key == "enter":
            self._open()
        elif key == "/":
            self._ask(_Filter(scene))
        elif key == "s":
            scene.sort = next_of(SORTS, scene.sort)
            self._say(f"sorted by {scene.sort}", True)
        elif key == "g":
            scene.group = next_of(GROUPS, scene.group)
            self._say(f"grouped by {scene.group}" if scene.group else "not grouped", True)
        elif key in ("+", "=", "-"):
            index = SPANS.index(scene.span) + (-1 if key == "-" else 1)
            scene.span = SPANS[min(max(index, 0), len(SPANS) - 1)]
        else:
            return False
        return True

    def _go_back(self) -> None:
        scene = self._scene
        if self._opened:
            self._opened.pop()
        elif self.shows_stress and scene.state.stress.state != "running":
            self._dismissed_run = scene.state.stress.started
        else:
            scene.filter = scene.disk = ""

    def _open(self) -> None:
        line = self.view.current
        if line and line.finding:
            self.view.select(line)
            self.timeline.go_to_finding(line.finding)
            self._opened.append("8")
        elif line and (time := line.time) is not None:
            self.timeline.go_to(time, lambda state: state.time >= time)
            self._opened.append("8")
        elif line and line.disk:
            self._open_disk()
        elif not self.zoomed:
            if line:
                self.view.select(line)
            self._opened = [self.focus]

    def _open_consumers(self) -> None:
        """The first screen always has a line marked, which counts only once the user has moved to it."""
        chosen = self.zoomed or self._scene.disk or self.focus == PoolsView.hotkey
        self._consumers.aim_at(self.view.current if chosen else None, self._scene.disk if chosen else "")
        self._opened.append("u")

    def _open_disk(self) -> None:
        line = self.view.current
        self._scene.disk = (line.disk if line else "") or self._scene.disk
        if not self._scene.disk:
            self._say("select a disk first", False)
        elif self.zoomed != "d":
            self._opened.append("d")
