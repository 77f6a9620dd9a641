"""Everything known about a machine at one time, and the step that takes it to the next."""

from __future__ import annotations

from baytop.engine.findings.tracker import Findings
from baytop.engine.model.bays import Bays
from baytop.engine.model.disks import Disks
from baytop.engine.model.event_log import EventLog
from baytop.engine.model.facts import Facts
from baytop.engine.model.hardware import Hardware
from baytop.engine.model.network import Network
from baytop.engine.model.pools.pools import PoolSet
from baytop.engine.model.system import System
from baytop.engine.samples.base import Fact, Frame
from baytop.engine.samples.session import Event, HostInfo, SourceStatus
from baytop.engine.samples.stress import StressRun
from baytop.engine.series.history import History
from baytop.engine.units import format_duration

_CLOCK_STEP = 2.0
_NO_HOST = HostInfo("")


class State:
    """A pure function of the frames applied to it: the same frames always give the same state."""

    def __init__(self, history_seconds: float = 600.0, detecting: bool = True) -> None:
        """Without `detecting` there are no findings, and a frame costs half as much."""
        self._detecting = detecting
        self.time = self.wall = self.started = self._first_frame = 0.0
        self.elapsed = 0.0
        """The seconds that the latest frame covers."""
        self.frames = 0
        self.facts = Facts()
        self.history = History()
        self.log = EventLog()
        self.disks = Disks()
        self.bays = Bays()
        self.hardware = Hardware()
        self.pools = PoolSet()
        self.network = Network()
        self.system = System()
        self.findings = Findings()
        self._history_seconds = history_seconds
        self._earlier_clocks: list[tuple[float, float]] = []

    @property
    def host(self) -> HostInfo:
        return self.facts.get(HostInfo) or _NO_HOST

    @property
    def history_start(self) -> float:
        """`history` is complete from this time on."""
        return max(self._first_frame, self.time - self._history_seconds)

    @property
    def stress(self) -> StressRun:
        return self.facts.get(StressRun) or StressRun()

    @property
    def sources(self) -> list[SourceStatus]:
        return list(self.facts.all(SourceStatus).values())

    def source(self, name: str) -> SourceStatus | None:
        """None until the source first answers or goes stale, and where the platform has no such source."""
        return self.facts.get(SourceStatus, name)

    def wall_at(self, time: float) -> float:
        """What the machine's clock said then, even if it has been set since."""
        return time + next(
            (offset for until, offset in self._earlier_clocks if time <= until), self.wall - self.time
        )

    def apply(self, frame: Frame) -> None:
        if self.frames and frame.time <= self.time:
            return  # a keyframe that restates what is already known
        for sample in frame.samples:
            if isinstance(sample, Fact):
                self.facts.put(sample)
            elif isinstance(sample, Event):
                self.log.add(sample)
        self._advance_clock(frame)
        # Each part may read those before it.
        for part in (
            self.disks,
            self.bays,
            self.hardware,
            self.pools,
            self.network,
            self.system,
        ):
            part.update(self, frame)
        if self._detecting:
            self.findings.update(self, frame)
        if self.frames % 30 == 0:
            self.history.forget_before(self.time - self._history_seconds)

    def _advance_clock(self, frame: Frame) -> None:
        interval = self.host.interval
        self.elapsed = frame.time - self.time if self.frames else interval
        if not self.frames:
            self.started = self._first_frame = frame.time
        elif abs(step := frame.wall - self.wall_at(frame.time)) > _CLOCK_STEP:
            self._earlier_clocks = [*self._earlier_clocks[-100:], (self.time, self.wall - self.time)]
            way = "forward" if step > 0 else "back"
            self.log.add(Event(frame.time, "baytop", f"the clock went {way} by {format_duration(abs(step))}"))
        if self.elapsed > 2 * interval + 2:
            self.log.add(
                Event(self.time, "baytop", f"gap: no data for {format_duration(self.elapsed)}", "warning")
            )
            self.elapsed = interval
        self.time, self.wall = frame.time, frame.wall
        self.frames += 1
        self.history.begin(frame.time - self.elapsed, frame.time)
