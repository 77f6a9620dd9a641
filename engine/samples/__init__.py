"""Everything that the sampler can say. Importing this package registers every kind."""

from baytop.engine.samples import bays, disks, hardware, network, pools, session, stress, system

__all__ = ["bays", "disks", "hardware", "network", "pools", "session", "stress", "system"]
