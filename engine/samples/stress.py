"""Stress runs: what was asked, and how it is going."""

from typing import Literal, Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import DiskId, Fact, HostName, Sentence, Term, Text

StressKind = Literal["read", "seek", "survey", "write", "fio", "iperf3", "blink"]
StressState = Literal["running", "finished", "stopped", "failed"]
StressStage = Literal["making_files", "waking", "alone", "together"]
FIO_PRESETS = ("randread", "randwrite", "read", "write", "mixed", "syncwrite")
LONGEST_RUN_SECONDS = 7 * 86400.0
NO_ANSWER_SECONDS = 4.0
"""A disk that keeps a run waiting this long has hung."""


@frozen
class StressPlan:
    kind: StressKind
    seconds: float = 30.0
    disks: tuple[DiskId, ...] = ()
    region: Literal["start", "middle", "end"] = "start"
    directory: Text = ""
    streams: int = 1
    size_bytes: int = 1 << 30
    """Of all scratch files together."""
    preset: Term = ""
    server: HostName = ""
    port: int = 5201


@frozen
class StressRow:
    """One disk, stream or job."""

    name: Text
    disk: DiskId = ""
    transferred_bytes: int = 0
    operations: int = 0
    seconds: float = 0.0
    errors: int = 0
    bytes_per_s_now: Optional[float] = None
    alone_bytes_per_s: Optional[float] = None
    """In a survey; the other figures are then those of all disks together."""
    p50_ms: Optional[float] = None
    p99_ms: Optional[float] = None
    max_ms: Optional[float] = None
    max_temperature_c: Optional[float] = None
    no_answer_s: Optional[float] = None
    """The longest wait for one read, answered or not, if it reached `NO_ANSWER_SECONDS`."""
    error: Optional[str] = None
    """Why it left the run early."""

    @property
    def bytes_per_s(self) -> Optional[float]:
        return self.transferred_bytes / self.seconds if self.seconds > 0 else None


@frozen
class StressRun(Fact):
    """The latest run. It has no plan before the first."""

    kind = "stress_run"
    plan: Optional[StressPlan] = None
    state: StressState = "finished"
    request: int = 0
    started: float = 0.0
    ended: Optional[float] = None
    phase: Text = ""
    """`stage` in words, to be shown."""
    reason: str = ""
    rows: tuple[StressRow, ...] = ()
    verdict: tuple[Sentence, ...] = ()
    suspects: tuple[Text, ...] = ()
    """The disk ids, controllers and hubs that the verdict blames."""
    loaded_disks: tuple[DiskId, ...] = ()
    """The disks that the run keeps busy, directly or through a file system."""
    stage: Optional[StressStage] = None
