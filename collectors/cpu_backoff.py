"""Tells when a scan is short of CPU time, so that baytop takes less of it."""

from baytop.engine.state import State

_FROM_PERCENT = 70.0
_CPU_WEIGHT = 0.5
_EAGER_FOR_S = 20.0
"""A snapshot needs a few readings, whatever they cost."""


class CpuBackoff:
    def __init__(self) -> None:
        self.is_on = False
        self._cpu_percent = 0.0

    def observe(self, state: State) -> None:
        if load := state.system.load:
            self._cpu_percent += (load.busy - self._cpu_percent) * _CPU_WEIGHT
        self.is_on = (
            self._cpu_percent >= _FROM_PERCENT
            and state.time - state.started > _EAGER_FOR_S
            and any(pool.active_scans for pool in state.pools.all)
        )
