"""Remembers which processes wrote lately, since a writer may be gone by the time that it is asked for."""

from __future__ import annotations

from baytop.engine.model.context import Context
from baytop.engine.samples.system import CHILDREN, Process, Processes


class TopWriters:
    def __init__(self) -> None:
        self._seen: Processes | None = None
        self._written: dict[str, tuple[float, Process]] = {}

    @property
    def busiest(self) -> Process | None:
        size, process = max(self._written.values(), key=lambda item: item[0], default=(0.0, None))
        return process if size > 65536 else None

    def update(self, context: Context) -> None:
        processes = context.facts.get(Processes)
        if processes is None or processes is self._seen:
            return
        self._seen = processes
        self._written = {
            name: (size * 0.8, process) for name, (size, process) in self._written.items() if size > 4096
        }
        for process in processes.processes:
            # Ended children are credited to their parent, which is a poorer answer than a writer seen alive.
            weight = 0.1 if process.name.endswith(CHILDREN) else 1.0
            earlier = self._written.get(process.name, (0.0, process))[0]
            self._written[process.name] = (earlier + weight * process.write_bytes, process)
