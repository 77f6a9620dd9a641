"""The error counters of memory, PCIe and file systems."""

from typing import Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import ChosenName, Fact, Term


@frozen
class ModuleErrors:
    label: Term
    """EDAC's name for the module; the controller's, such as `MC0`, for errors that it could not place."""
    corrected: int = 0
    uncorrected: int = 0
    since: Optional[float] = None
    """When the counting began, roughly."""


@frozen
class MemoryErrors(Fact):
    kind = "memory_errors"
    modules: tuple[ModuleErrors, ...] = ()


@frozen
class PcieDeviceErrors:
    address: Term
    driver: Term = ""
    corrected: int = 0
    nonfatal: int = 0
    fatal: int = 0
    causes: tuple[Term, ...] = ()
    """The kernel's names for the errors that it has counted, such as `BadTLP`."""


@frozen
class PcieErrors(Fact):
    kind = "pcie_errors"
    booted: float = 0.0
    devices: tuple[PcieDeviceErrors, ...] = ()


@frozen
class Ext4Errors:
    """What the superblock has recorded since the last check."""

    device: Term
    count: int = 0
    last_wall: Optional[int] = None
    last_function: Term = ""


@frozen
class BtrfsMember:
    devid: int
    missing: bool = False
    errors: Optional[tuple[int, ...]] = None
    """Of writes, reads, flushes, checksums and generations, in its whole life. None before Linux 5.14."""


@frozen
class Btrfs:
    devices: tuple[Term, ...] = ()
    """Those that are present. sysfs does not say which member each one is."""
    label: ChosenName = ""
    members: tuple[BtrfsMember, ...] = ()
    """Empty before Linux 5.6."""


@frozen
class FileSystemErrors(Fact):
    """Of those that are mounted."""

    kind = "file_system_errors"
    ext4: tuple[Ext4Errors, ...] = ()
    btrfs: tuple[Btrfs, ...] = ()
