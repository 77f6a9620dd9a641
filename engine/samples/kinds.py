"""Every kind of sample, by its name in the stream. Importing a module registers its kinds."""

from baytop.engine.samples import bays, disks, excerpt, hardware, network, pools, session, stress, system
from baytop.engine.samples.base import SAMPLE_KINDS

__all__ = [
    "SAMPLE_KINDS",
    "bays",
    "disks",
    "excerpt",
    "hardware",
    "network",
    "pools",
    "session",
    "stress",
    "system",
]
