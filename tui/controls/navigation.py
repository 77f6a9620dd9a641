"""Which view fills the screen, or has the focus."""

from __future__ import annotations

from typing import TypeVar

from baytop.tui.context import ViewContext
from baytop.tui.panes.registry import FOR_SEVERAL_HOSTS, PANES, VIEWS
from baytop.tui.panes.timeline import TimelineView
from baytop.tui.view import View

V = TypeVar("V", bound=View)
_RESULT_SHOWN_FOR_S = 300.0


class Navigation:
    def __init__(self, scene: ViewContext, compact: bool = False) -> None:
        self._scene = scene
        self.views = {
            kind.id: kind(scene) for kind in (*VIEWS, *(FOR_SEVERAL_HOSTS if scene.feed.hosts else ()))
        }
        self.timeline = self.view_of(TimelineView)
        self.focus = VIEWS[0].id
        self.on_screen: list[str] = []
        """The panes of the first screen, in the order of their numbers."""
        self.is_cramped = False
        """The terminal is too small for the panes."""
        self._wants_compact = compact
        self._opened = ["hosts"] if scene.feed.hosts else []
        self._dismissed_run: float | None = None

    def view_of(self, kind: type[V]) -> V:
        return next(view for view in self.views.values() if isinstance(view, kind))

    @property
    def zoomed(self) -> str | None:
        """The id of the view that fills the screen."""
        return self._opened[-1] if self._opened else None

    @property
    def view(self) -> View:
        return self.views[self.zoomed or (self.focus if self.shows_panes else "compact")]

    @property
    def shows_panes(self) -> bool:
        return not (self.zoomed or self._wants_compact or self.is_cramped)

    @property
    def panes(self) -> list[View]:
        """The views of the first screen, in the order in which they are stacked."""
        return [self.views[name] for name in PANES if name != "stress" or self.shows_stress]

    def put_on_screen(self, view_ids: list[str]) -> None:
        self.on_screen = [view_id for view_id in self.views if view_id in view_ids]
        if self.on_screen and self.focus not in self.on_screen:
            self.focus = self.on_screen[0]

    def toggle_compact(self) -> None:
        self._wants_compact = not self._wants_compact or bool(self._opened)
        self._opened = []

    @property
    def shows_stress(self) -> bool:
        state = self._scene.state
        run = state.stress
        if run.plan is None or run.state == "running":
            return run.plan is not None
        return run.started != self._dismissed_run and state.time - (run.ended or 0.0) < _RESULT_SHOWN_FOR_S

    def open(self, view_id: str, on_top: bool = True) -> None:
        """Fill the screen with a view. If it is `on_top`, going back leads to the present one."""
        if view_id != self.zoomed:
            self.views[view_id].opened_from(self.view)
            below = ["hosts"] if self._opened[:1] == ["hosts"] and view_id != "hosts" else []
            self._opened = [*self._opened, view_id] if on_top else [*below, view_id]

    def close_all(self) -> None:
        self._opened = []

    @property
    def shows_all_hosts(self) -> bool:
        return bool(self._scene.feed.hosts) and self.zoomed in ("hosts", "timeline", "findings")

    def toggle(self, view_id: str) -> None:
        if view_id == self.zoomed:
            self._opened.pop()
        else:
            self.open(view_id, self.views[view_id].opens_on_top)

    def go_back(self) -> None:
        scene = self._scene
        if self._opened == ["hosts"]:
            return
        if self._opened:
            self._opened.pop()
        elif self.shows_stress and scene.state.stress.state != "running":
            self._dismissed_run = scene.state.stress.started
        elif scene.feed.hosts and not (scene.filter or scene.disk):
            self.open("hosts")
        else:
            scene.filter = scene.disk = ""
