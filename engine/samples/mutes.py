"""What the user does not want to be told. It travels in the stream, so that a replay agrees."""

from typing import Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import Fact, Term
from baytop.engine.samples.session import Severity


@frozen
class Mute:
    """Silences one finding for as long as it is no worse than it was."""

    id: str
    severity: Severity
    disks: tuple[str, ...] = ()
    explains: tuple[str, ...] = ()
    until: Optional[float] = None
    """On the machine's own clock. Without it, the mute ends with the finding."""
    counts: Optional[dict[Term, float]] = None
    """The finding's counts at the time, by name. Older recordings have none."""


@frozen
class Mutes(Fact):
    """Those that were set on the screen or with `baytop mute`."""

    kind = "mutes"
    mutes: tuple[Mute, ...] = ()


@frozen
class ConfigMutes(Fact):
    """The config's `[mute]` section. It holds however bad a finding gets."""

    kind = "config_mutes"
    kinds: tuple[Term, ...] = ()
    subjects: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
