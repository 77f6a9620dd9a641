"""What the command and the burn-in process tell each other. The process answers with a list of sheets."""

from dataclasses import field
from typing import Optional

from baytop.engine.burn_in.sheet import Sheet, Stop
from baytop.engine.frozen import frozen
from baytop.engine.protocol.settings import Settings


@frozen
class Order:
    settings: Settings
    sheets: list[Sheet]
    """A new one for each disk."""
    earlier: list[Optional[Sheet]]
    """For each, the one to go on with if it proves to be that disk's."""


@frozen
class GuardNote:
    """What the guard has seen since its last note, by disk id. While none comes, the reads pause."""

    stops: dict[str, Stop] = field(default_factory=dict)
    celsius: dict[str, float] = field(default_factory=dict)
    new_errors: dict[str, dict[str, int]] = field(default_factory=dict)
