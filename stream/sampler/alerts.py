"""Runs the user's command for each new finding."""

import os
from collections import deque
from collections.abc import Iterable

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.session import Event
from baytop.engine.state import State
from baytop.engine.units import printable

_TIME_LIMIT = 30.0


class Alerts(Source):
    """The finding is handed over in the environment, so its text can never become part of a command."""

    name = "alert command"
    period = 3600.0
    timeout = _TIME_LIMIT + 5

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._waiting: deque[dict[str, str]] = deque()

    def observe(self, state: State) -> None:
        for found in state.findings.raised:
            disks = [disk for disk_id in found.disks if (disk := state.disks.get(disk_id))]
            values = {
                "HOST": state.host.name,
                "KIND": found.kind,
                "SEVERITY": found.severity,
                "SUMMARY": found.summary,
                "EVIDENCE": "; ".join(found.evidence),
                "DISKS": " ".join(disk.name for disk in disks),
                "BAYS": ", ".join(disk.bay for disk in disks if disk.bay),
            }
            self._waiting.append({f"BAYTOP_{name}": printable(value) for name, value in values.items()})
            self.machine.wake(self.name)

    def read(self) -> Iterable[Sample]:
        program, *arguments = self.machine.settings.alert_command
        program = self.machine.programs.require(os.path.expanduser(program))
        while self._waiting:
            output = self.machine.programs.run(
                program, *arguments, timeout=_TIME_LIMIT, env=self._waiting.popleft(), may_detach=True
            )
            if output.status:
                message = f"the alert command failed: {output.stderr_tail}"
                yield Event(self.machine.clock.now(), "baytop", message, "warning", burst="alert")
