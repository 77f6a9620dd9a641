"""How ZFS is set up: what a forum asks first."""

from dataclasses import field

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import Fact, Term, Text


@frozen
class ZfsSetup(Fact):
    kind = "zfs_setup"
    version: Term = ""
    """The kernel module's."""
    ashifts: tuple[tuple[Text, tuple[int, ...]], ...] = ()
    """By pool, the values that its vdevs have. A pool is left out if they cannot be read."""
    changed: dict[Term, Term] = field(default_factory=dict)
    """The tunables that are set at boot, or are known not to have their default, with their values now."""
