"""Puts on the map what uses the block devices and pools: file systems, swap and guests."""

from __future__ import annotations

from baytop.engine.model.facts import Facts
from baytop.engine.model.parts.graph import Parts
from baytop.engine.model.parts.part import Part, part_id
from baytop.engine.samples.faults import FileSystemErrors
from baytop.engine.samples.ties import VirtualMachines

FACTS = (FileSystemErrors, VirtualMachines)


def add_uses(parts: Parts, facts: Facts) -> None:
    btrfs = (facts.get(FileSystemErrors) or FileSystemErrors()).btrfs
    spanned = [list(filter(None, map(parts.device, each.devices))) for each in btrfs]
    for each, devices in zip(btrfs, spanned):
        if devices:
            part = _add_file_system(parts, devices)
            if any(member.missing for member in each.members):
                parts.stack(part, parts.unidentified())
    members = {device for devices in spanned for device in devices}
    for part in [part for part in parts if part not in members]:
        if (device := part.device) is None:
            continue
        if device.mounts or device.content.open_as == "file system":
            _add_file_system(parts, [part])
        elif device.content.open_as == "swap":
            parts.add(
                "swap", f"swap on {part.name}", part, identity=part_id("swap", part.id)
            ).gone = part.gone
    _add_guests(parts, facts)


def _add_file_system(parts: Parts, devices: list[Part]) -> Part:
    mounts = tuple(mount for part in devices if part.device for mount in part.device.mounts)
    name = mounts[0] if mounts else f"the file system on {devices[0].name}"
    part = parts.add("file system", name, *devices, identity=part_id("file system", devices[0].id))
    part.mounts, part.gone = mounts, all(device.gone for device in devices)
    return part


def file_system_on(device: Part) -> Part | None:
    return next((part for part in device.carries if part.type == "file system"), None)


def _add_guests(parts: Parts, facts: Facts) -> None:
    for number, guest in enumerate((facts.get(VirtualMachines) or VirtualMachines()).machines):
        devices = (file_system_on(device) or device for device in map(parts.device, guest.devices) if device)
        parts.add("vm", f"VM {guest.name or number + 1}", *devices)
