"""One host among several, and a problem that concerns some of them."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from baytop.engine.findings.finding import Finding
from baytop.engine.findings.rule import Problem
from baytop.engine.samples.host_relations import LOCAL, HostLink, SharedClock
from baytop.engine.state import State

_LATE_S = 3.0


@dataclass(frozen=True, eq=False)
class FleetHost:
    target: str
    state: State
    link: HostLink | None = None
    """None for a recording that was made apart, whose end says nothing of its host."""
    shift: float = 0.0
    """What makes a time of its stream one of the common clock."""

    @property
    def name(self) -> str:
        """How a sentence names it."""
        return (self.state.host.name or LOCAL) if self.target == LOCAL else self.target

    @property
    def time(self) -> float:
        return self.state.time + self.shift

    def is_current(self, now: float) -> bool:
        """Say whether its state is of that time."""
        return bool(self.state.frames) and abs(now - self.time) <= 2 * self.state.host.interval + _LATE_S

    @property
    def clock(self) -> ClockOffset | None:
        """None if it was never measured."""
        shared = self.state.facts.get(SharedClock)
        return ClockOffset(self.state.wall - self.state.time, shared.error_ms / 1000) if shared else None

    @property
    def shown(self) -> State:
        """Its state, with the common clock in place of its own wall clock."""
        state = copy.copy(self.state)
        state.wall = self.time
        state.restore_clock(state.started, [])
        return state

    def on_common_clock(self, found: Finding) -> Finding:
        if not self.shift:
            return found
        start, end = (time and time + self.shift for time in (found.start, found.end))
        return replace(found, start=start, end=end)


class ClockOffset(NamedTuple):
    """In seconds: how far a host's wall clock is ahead of the viewer's, and the most that this can be wrong."""

    ahead: float
    error: float


class Tie(NamedTuple):
    """What a rule across hosts reports."""

    problem: Problem
    hosts: tuple[str, ...]
    """Their targets. The first is where the fault lies, and has the problem's disks."""
    covers: tuple[tuple[FleetHost, Finding], ...] = ()
    """The hosts' own findings that it stands in for."""
