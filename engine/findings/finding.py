"""What a detector reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Optional

from baytop.engine.samples.base import DiskId, Frame, Text
from baytop.engine.samples.session import Severity

if TYPE_CHECKING:
    from baytop.engine.state import State


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: Text
    """What it is about (a disk id, a pool, a controller). With `kind`, it tells one finding from another."""
    severity: Severity
    summary: Text
    """One plain sentence for the top line, without its duration."""
    evidence: tuple[Text, ...] = ()
    advice: Text = ""
    disks: tuple[DiskId, ...] = ()
    start: Optional[float] = None
    """A detector sets it if the trouble began earlier; a tracked finding always has it."""
    end: Optional[float] = None
    """None while it holds. A detector sets it to report something that is already over."""


class Detector:
    every: ClassVar[int] = 5
    """`detect` is called once in this many frames, and at each of the first few."""

    def observe(self, state: "State", frame: Frame) -> None:
        """Called for every frame, so it must be cheap."""

    def detect(self, state: "State") -> Iterable[Finding]:
        """All that holds now."""
        raise NotImplementedError
