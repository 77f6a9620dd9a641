"""Finds the disks that are parts of one drive, and so fail and are pulled together."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.engine.model.inventory.disk import DiskState

Drives = dict[str, tuple[str, ...]]
"""By disk id, all the disks of its drive. A disk that is a drive by itself is left out."""

_ACTUATORS = 2


def find_drives(disks: Iterable[DiskState]) -> Drives:
    """Group the namespaces of each NVMe drive, and the two units of each dual-actuator SAS disk."""
    namespaces: dict[tuple[str, str], list[str]] = {}
    units: dict[str, list[str]] = {}
    for disk in (disk for disk in disks if disk.gone_since is None):
        info = disk.info
        if info.transport == "nvme" and info.serial:
            namespaces.setdefault((disk.controller, info.serial), []).append(disk.id)
        elif info.transport == "sas" and info.paths and (target := info.paths[0].address.rpartition(":")[0]):
            units.setdefault(target, []).append(disk.id)
    groups = [
        *(group for group in namespaces.values() if len(group) > 1),
        *(group for group in units.values() if len(group) == _ACTUATORS),  # more are an array's volumes
    ]
    return {disk_id: tuple(group) for group in groups for disk_id in group}
