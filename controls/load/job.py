"""What the sampler and the load process tell each other, and what each kind of load shares."""

import time
from dataclasses import dataclass, field

from baytop.engine.samples.disks import Mounts
from baytop.engine.samples.stress import StressPlan, StressRow
from baytop.engine.series.histogram import Histogram


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    path: str
    size_bytes: int
    sector_bytes: int
    node_inode: int


@dataclass(frozen=True)
class Job:
    plan: StressPlan
    devices: tuple[Device, ...] = ()
    journal: str = ""
    """The folder in which scratch directories are noted, so that they are removed after a crash."""
    mounts: Mounts = field(default_factory=Mounts)


@dataclass(frozen=True)
class Report:
    rows: tuple[StressRow, ...] = ()
    phase: str = ""
    done: bool = False
    error: str = ""


class LoadError(Exception):
    """The message is for the user."""


class Meter:
    """Counts one thread's work. Another thread may read it."""

    def __init__(self, name: str, disk: str = "") -> None:
        self.name, self.disk = name, disk
        self.error = ""
        self.alone: float | None = None
        self.restart()

    def restart(self) -> None:
        self.transferred = self._reported = 0
        self.began = self.last = self._reported_at = time.perf_counter()
        self._latencies = Histogram()

    def count(self, size: int, started: float) -> None:
        self.last = now = time.perf_counter()
        self.transferred += size
        self._latencies.add((now - started) * 1000)

    def row(self) -> StressRow:
        now, latencies, transferred = time.perf_counter(), self._latencies, self.transferred
        rate = (transferred - self._reported) / (now - self._reported_at) if now > self._reported_at else None
        self._reported, self._reported_at = transferred, now
        p50, p99, most = (it and float(f"{it:.3g}") for it in map(latencies.percentile, (50, 99, 100)))
        return StressRow(
            self.name, self.disk, transferred, latencies.count, round(self.last - self.began, 4), int(bool(self.error)),
            rate and round(rate), self.alone, p50, p99, most,
        )  # fmt: skip


class Load:
    phase = ""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.meters: list[Meter] = []

    def run(self) -> None:
        """Until its time is up. Raises `LoadError`."""
        raise NotImplementedError

    def rows(self) -> tuple[StressRow, ...]:
        return tuple(meter.row() for meter in self.meters)

    def clean_up(self) -> None:
        """Called from another thread, perhaps while `run` is stuck."""
