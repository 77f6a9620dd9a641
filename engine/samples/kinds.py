"""Every kind of sample, by its name in the stream. Importing a module registers its kinds."""

from baytop.engine.samples import bays, disks, hardware, network, pools, session, stress, system
from baytop.engine.samples.base import KINDS

__all__ = ["KINDS", "bays", "disks", "hardware", "network", "pools", "session", "stress", "system"]
