"""What the kernel's log says."""

from typing import Literal, Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import DiskId, Occurrence, Term, Text
from baytop.engine.samples.session import Severity

# Recordings hold these names, so none is renamed. The event log folds those that begin with the same word.
Category = Literal[
    "io_error",  # a request failed for good; the block layer's have the fields `status` and `operation`
    "medium_error",  # a sector is bad; each layer tells of it, and the field `layer` says which one did
    "scsi_error",
    "scsi_abort",
    "scsi_crc",  # the sense data blames the link
    "scsi_reset",  # a disk is reset because a command has timed out
    "scsi_attention",
    "scsi_blocked",  # the HBA has lost sight of the disk, and waits for it
    "disk_attached",
    "disk_detached",
    "no_medium",  # such as an empty slot of a card reader
    "removable_error",  # of an optical or floppy drive, and not for lack of a medium
    "path_failed",
    "path_restored",
    "ata_error",
    "ata_crc",
    "ata_dropped",  # the link lost its signal
    "ata_reset",
    "ata_limited",
    "ata_link",
    "ata_disabled",
    "usb_connect",
    "usb_disconnect",
    "usb_reset",
    "usb_power",
    "usb_error",
    "usb_removed",  # a controller is taken away, as with a dock
    "uas_abort",
    "uas_reset",
    "controller_died",  # a USB controller
    "sas_error",
    "hba_fault",
    "hba_reset",
    "hba_dead",
    "hba_recovered",
    "raid_state",  # of a volume of a RAID card
    "raid_damage",
    "nvme_error",
    "nvme_timeout",
    "nvme_reset",
    "nvme_dead",
    "nvme_lost",  # the connection to a target, over a fabric
    "mmc_error",
    "card_found",  # an SD or eMMC card has started
    "ufs_error",
    "iscsi_lost",
    "cache_attached",  # to a bcache device
    "bcache_failed",
    "checksum_failed",  # in dm-integrity, dm-verity or dm-crypt
    "thin_failed",  # the metadata of a thin pool
    "sleep",  # the machine suspends or resumes
    "md",
    "md_members",  # an array starts with so many, or has rebuilt one
    "md_unstarted",
    "pool_suspended",
    "pool_resumed",
    "hung_task",
    "nfs",
    "net_hang",  # a wired card has stopped sending; its part is the interface, or else the PCI address
    "net_reset",
    "net_down",
    "memory_error",
    "machine_check",
    "pcie_error",
    "voltage_low",
    "voltage_normal",
    "thermal",
    "oom_kill",
    "oom_limit",  # a control group met its own limit
    "zfs_panic",
    "fs_error",
    "fs_stopped",
    "fs_record",  # ext4 repeats what its superblock has recorded
    "fs_mounting",
    "fs_mounted",
    "btrfs_error",
    "btrfs_counts",  # of a member's whole life, given at a mount
    "btrfs_missing",
    "btrfs_cleared",  # a member has been replaced, or the counts zeroed
    "oops",
    "lockup",
    "failed_check",  # a WARN_ON in storage code
    "unknown_driver",  # no table knows it, and it is from a driver that storage rests on; the field `level` is the kernel's
    "unknown_other",  # any other error, whose text may hold anything
]

FORMER = "former-"
"""Marks a name of an earlier boot for which no present device was found."""


@frozen
class KernelLine(Occurrence):
    """It may be from before the start, and may stand for `count` lines of one burst."""

    kind = "kernel_line"
    time: float
    text: Text
    category: Category
    severity: Severity = "info"
    part: Text = ""
    """The USB port, controller, ATA port or device that it names."""
    disks: tuple[DiskId, ...] = ()
    """One for each of `names`; empty where the disk that bore the name is not known."""
    names: tuple[Term, ...] = ()
    """What those disks were called at the time."""
    count: int = 1
    captured: tuple[tuple[Term, Text], ...] = ()
    """Named values from the line and its neighbours; `fields` has them as a mapping."""
    sector: Optional[int] = None
    """Where the first failed request began, in units of 512 bytes."""
    until: Optional[float] = None
    """The time of a burst's last line."""
    dated: bool = True
    """False for an old line in a log without times: `time` is then only the latest that it can be."""
    boots_ago: int = 0
    """In a line of an earlier boot, each name outside the text is today's, or else begins with `FORMER`."""

    @property
    def fields(self) -> dict[str, str]:
        return dict(self.captured)

    @property
    def last_time(self) -> float:
        return self.time if self.until is None else self.until
