"""Doubts the findings of a recorder that died, until the new one has had time to judge them."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.collectors.errors import Broken
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.findings.finding import Finding
from baytop.engine.samples.base import Sample
from baytop.engine.state import State
from baytop.stream.status.absence import Absences, Visibility
from baytop.stream.status.status import statuses_with_life

_LONGEST_DOUBT_S = 600.0
"""Some findings take an hour to come back, or need what this recorder does not read."""


class Predecessor(Source):
    name = "last recorder"
    period = 3600.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._absences = Absences(machine.settings)
        self._doubted: list[tuple[Finding, Visibility]] | None = None

    def read(self) -> Iterable[Sample]:
        if self._doubted is None:
            self._doubted = [
                (found, status.viewpoints.get(found.id, Visibility()))
                for status, is_alive in statuses_with_life(self.machine.settings.root)
                if status.is_relied_on and not (is_alive or status.is_public)
                for found in status.findings
                if found.severity != "info" and not found.muted
            ]
        if doubted := self._doubted:
            raise Broken(f"it died, and what it found has yet to be judged again: {doubted[0][0].summary}")
        return ()

    def observe(self, state: State) -> None:
        if not (doubted := self._doubted):
            return
        absent = {found.id for found, _ in self._absences.review(state, doubted)}
        self._doubted = [
            (found, viewpoint)
            for found, viewpoint in doubted
            if state.time - state.started < _LONGEST_DOUBT_S
            and not (found.id in absent or state.findings.holds(found.id))
        ]
        if len(self._doubted) < len(doubted):
            self.machine.wake(self.name)
