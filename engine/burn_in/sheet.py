"""A disk's burn-in sheet: all that has been measured so far. It is saved, so its fields are never renamed."""

from dataclasses import dataclass, field
from statistics import median
from typing import Literal, Optional, get_args

from baytop.engine.frozen import frozen
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.smart_details import LoggedSelfTest

Stage = Literal["smart_before", "short", "surface", "seek", "long", "smart_after", "done"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Verdict = Literal["pass", "suspect", "fail"]
BLOCK_BYTES = 1 << 20
_MOST_ZONES = 20


@frozen
class Zone:
    start: int
    end: int
    covered_bytes: int = 0
    """How far into it the read has come."""
    timed_bytes: int = 0
    """Those that were read at the first try."""
    seconds: float = 0.0
    worst_ms: Optional[float] = None

    @property
    def bytes_per_s(self) -> Optional[float]:
        return self.timed_bytes / self.seconds if self.seconds else None


@frozen
class Unreadable:
    start: int
    end: int
    exact: bool = True
    """False if only some of these bytes may be bad: there was no time left to tell which."""


@frozen
class Seeks:
    count: int
    p50_ms: Optional[float] = None
    p99_ms: Optional[float] = None
    max_ms: Optional[float] = None


@frozen
class SelfTest:
    state: Literal["running", "passed", "failed", "interrupted", "unavailable"]
    words: str = ""
    sector: Optional[int] = None
    started: float = 0.0
    done_percent: Optional[int] = None
    log_before: tuple[LoggedSelfTest, ...] = ()
    """While it runs: what tells its entry from earlier ones, also after a restart."""


@frozen
class Stop:
    """Why a burn-in ended early. `hung` and `dropped` count against the disk."""

    cause: Literal["asked", "guard", "error", "hung", "dropped"]
    words: str


@dataclass
class Sheet:
    disk: Disk
    started: float
    """By the wall clock, like its other times."""
    ended: Optional[float] = None
    stage: Stage = "smart_before"
    booted: float = 0.0
    use: Optional[str] = None
    """What else was using the disk, whose speed then says little."""
    own_serial: str = ""
    """From SMART. A USB dock gives the kernel the same one for every disk."""
    before: Optional[Smart] = None
    after: Optional[Smart] = None
    no_smart: Optional[str] = None
    self_tests: dict[str, SelfTest] = field(default_factory=dict)
    expected_s: dict[str, float] = field(default_factory=dict)
    zones: list[Zone] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    retried: list[int] = field(default_factory=list)
    """The offsets of blocks that failed, and could then be read piece by piece."""
    given_up: bool = False
    """So much was unreadable that the rest of the surface was left."""
    seeks: Optional[Seeks] = None
    hottest_c: Optional[float] = None
    kernel_errors: dict[str, int] = field(default_factory=dict)
    stop: Optional[Stop] = None
    earlier_stops: list[Stop] = field(default_factory=list)
    resumes: int = 0
    verdict: Optional[Verdict] = None
    reasons: list[str] = field(default_factory=list)
    delivered: bool = False
    """Its result has been shown, so the same command now means another burn-in."""
    smartctl_failure: Optional[str] = None
    """How the first call that failed did so."""

    @property
    def finished(self) -> bool:
        return self.stage == "done" and self.stop is None

    @property
    def at_rest(self) -> bool:
        return self.stage == "done" or self.stop is not None

    @property
    def covered_bytes(self) -> int:
        return sum(zone.covered_bytes for zone in self.zones)

    @property
    def bytes_read(self) -> int:
        """How much of the surface has been read with success, each byte counted once."""
        covered = self.covered_bytes
        return covered - sum(max(0, min(bad.end, covered) - bad.start) for bad in self.unreadable)

    @property
    def bytes_per_s(self) -> Optional[float]:
        """The median of its zones' speeds."""
        rates = [rate for zone in self.zones if (rate := zone.bytes_per_s)]
        return median(rates) if rates else None


def zones_of(size_bytes: int) -> list[Zone]:
    """Divides a disk into zones of whole blocks."""
    blocks = -(-size_bytes // BLOCK_BYTES)
    count = min(_MOST_ZONES, blocks)
    edges = [min(size_bytes, blocks * number // count * BLOCK_BYTES) for number in range(count + 1)]
    return [Zone(start, end) for start, end in zip(edges, edges[1:])]
