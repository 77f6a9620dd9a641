"""A simulated machine whose disks and ping target freeze when told to."""

from collections import defaultdict

from baytop.engine.samples.network import Pings, PingTarget, PingTargets
from tests.support.freezing import Freezer
from tests.support.simulation import START, Second, Simulation, make_disk

LOADS = {
    "idle": Second(),
    "light": Second(reads=5, await_ms=10, busy_ms=50),
    "moderate": Second(probe_ms=15, reads=40, await_ms=16, busy_ms=400),
    "streaming": Second(probe_ms=30, writes=170, request_bytes=1 << 20, await_ms=18, busy_ms=1000),
    "a deep queue": Second(probe_ms=220, reads=160, request_bytes=8192, await_ms=200, busy_ms=1000),
}


class Stalling:
    """Times are seconds from the start."""

    def __init__(self, disks=3, *samples, load=LOADS["idle"]):
        disks = [make_disk(number) for number in range(disks)] if isinstance(disks, int) else disks
        self.simulation = Simulation(disks, PingTargets((PingTarget("vm"),)), *samples)
        self.state = self.simulation.state
        self.load = load
        self.frames = []
        self.raised = []
        self.samples = defaultdict(list)
        """By the second at whose end they arrive."""
        self._freezers = defaultdict(Freezer)
        self._ping_stalls = {}

    def freeze(self, starts, length_s=1.5, *disks):
        for disk in disks or ("id1",):
            for start in starts:
                self._freezers[disk].add(start, length_s)
        return self

    def stall_pings(self, starts):
        self._ping_stalls |= dict.fromkeys(map(int, starts), (930_000, 730_000, 530_000, 330_000))
        return self

    def until(self, end, changes=None):
        while (tick := round(self.simulation.time - START)) < end:
            work = {disk.id: self._freezers[disk.id].apply(tick, self.load) for disk in self.simulation.disks}
            pings = Pings(
                "vm", START + tick + 1, (950, 750, 550, 350), self._ping_stalls.get(tick, (300,) * 4)
            )
            self.frames.append(self.simulation.frame(work | (changes or {}), pings, *self.samples[tick]))
            self.state.apply(self.frames[-1])
            self.raised += [found.kind for found in self.state.findings.raised]
        assert not [source for source in self.state.sources if source.broken]
        return self

    @property
    def incidents(self):
        return self.state.stalls.incidents.all

    @property
    def findings(self):
        return self.state.findings.active


def every(period_s, count, first=40.4):
    return [first + period_s * number for number in range(count)]


def period_of(finding):
    return next((line.value for line in finding.measurements if line.name == "period"), None)
