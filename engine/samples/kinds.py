"""Every kind of sample, by its name in the stream. Importing a module registers its kinds."""

from baytop.engine.samples import (
    baselines,
    bays,
    consumers,
    disks,
    excerpt,
    faults,
    hardware,
    kernel,
    mutes,
    network,
    pools,
    scan_work,
    session,
    stress,
    system,
    ties,
    zfs_work,
)
from baytop.engine.samples.base import SAMPLE_KINDS

__all__ = [
    "SAMPLE_KINDS",
    "baselines",
    "bays",
    "consumers",
    "disks",
    "excerpt",
    "faults",
    "hardware",
    "kernel",
    "mutes",
    "network",
    "pools",
    "scan_work",
    "session",
    "stress",
    "system",
    "ties",
    "zfs_work",
]
