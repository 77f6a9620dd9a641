"""Finds the parts that a user names."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.model.model import Model
from baytop.engine.model.parts.part import Part
from baytop.engine.model.usage.attribution import pool_of
from baytop.engine.samples.disks import Disk, Mounts

_NOT_ON_DISKS = ("/dev/", "/proc/", "/sys/", "/run/")


def find_parts(model: Model, name: str) -> list[Part]:
    """Find a device, a mount point or a path under one, a pool, dataset, guest, serial or bay."""
    parts, name = model.parts, name.rstrip("/") or name[:1]
    plain = name.removeprefix("/dev/zvol/").removeprefix("/dev/")
    found = (
        [part for part in parts if name in (part.id, *part.mounts) or plain == part.name]
        or list(filter(None, [parts.device(name) or parts.get(f"pool:{name}")]))
        or [part for part in parts if name and name.casefold() in map(str.casefold, other_names(part))]
        or parts.all_of(place.disk.id for place in model.bays.find(name) if place.disk)
        or _holding(model, name)
    )
    return [part for part in found if not part.gone] or found


def other_names(part: Part) -> Iterator[str]:
    yield from (part.name, part.label)
    if isinstance(part.device, Disk):
        yield from (part.device.serial, part.device.wwn)
    elif part.type in ("vm", "container", "export"):
        yield part.name.split(" ", 2 if part.type == "export" else 1)[-1]
    elif part.type == "vdev" and part.pool:
        yield f"{part.pool.name}/{part.name}"


def _holding(model: Model, name: str) -> list[Part]:
    """Find the mount above a path, or the pool that stands for a dataset which is not listed."""
    if not name.startswith("/"):
        return [pool for pool in model.parts.all_of([f"pool:{pool_of(name)}"]) if pool.unlisted]
    mounts = {
        mount: part for part in sorted(model.parts, key=lambda part: not part.gone) for mount in part.mounts
    }
    # The mount table also has those that are on no disk, such as NFS and tmpfs.
    points = [*mounts, *(point for point, _ in model.facts.latest(Mounts).holders)]
    nearest = max(
        (point for point in points if f"{name}/".startswith(point.rstrip("/") + "/")), key=len, default=""
    )
    is_elsewhere = nearest == "/" and f"{name}/".startswith(_NOT_ON_DISKS)
    return [mounts[nearest]] if nearest in mounts and not is_elsewhere else []
