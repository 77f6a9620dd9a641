"""Finds the disks and the mount point of a block device that a file system names."""

from __future__ import annotations

import shlex
from typing import NamedTuple

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import UNIDENTIFIED, part_id
from baytop.engine.samples.faults import Btrfs, FileSystemErrors
from baytop.engine.samples.kernel import KernelLine


class Volume(NamedTuple):
    device: str
    mount: str | None
    disks: list[DiskState]
    is_whole: bool = True
    """False if it may have more disks than these."""
    parts: tuple[str, ...] = ()
    """Those of its devices, or the one that stands for a disk which was never seen."""

    @property
    def title(self) -> str:
        return f"{self.device} ({self.mount})" if self.mount else self.device

    @property
    def path(self) -> str:
        """As a word of a command."""
        return shlex.quote(f"/dev/{self.device}")


def find_volume(model: Model, device: str, line: KernelLine | None = None) -> Volume:
    """Find what a device's name stands for.

    A line knows which disk bore the name at its time, which need not be the one that bears it now.
    """
    names = model.disks.names
    disk_ids = line.disks if line and line.names else names.present(device) or names.gone(device)
    disks = model.disks.all_of(disk_ids)
    part = model.parts.device(device)
    if part and set(disk_ids) <= set(model.parts.disks_under([part])):
        mounts = part.device.mounts if part.device and not part.gone else ()
        return Volume(device, next(iter(mounts), None), disks, parts=(part.id,))
    unseen = UNIDENTIFIED if line and line.names else part_id("file system", device)
    return Volume(device, None, disks, parts=tuple(disk.id for disk in disks) or (unseen,))


def mounted_btrfs(model: Model) -> tuple[Btrfs, ...]:
    return model.facts.latest(FileSystemErrors).btrfs


def btrfs_with(model: Model, device: str) -> Btrfs | None:
    return next((btrfs for btrfs in mounted_btrfs(model) if device in btrfs.devices), None)
