"""What is stacked on each disk, and the other names and mount points of all of it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from baytop.collectors.machine import Machine
from baytop.collectors.mounts import parse_mounts
from baytop.engine.samples.disks import Disk, Layer

_LINK_FOLDERS = ("id", "path", "vdev", "partuuid", "partlabel", "uuid")
_DM_ROLES = {"LVM": "lvm", "CRYPT": "crypt", "mpath": "multipath"}
_MOST_MOUNTS = 4


class Stacking:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._aliases: dict[str, list[str]] = defaultdict(list)
        for folder in (*(f"disk/by-{kind}" for kind in _LINK_FOLDERS), "md"):
            for link in machine.entries(f"/dev/{folder}"):
                self._aliases[machine.link_name(f"/dev/{folder}/{link}")].append(f"{folder}/{link}")
        self._mounts: dict[str, list[str]] = defaultdict(list)
        for device, mountpoint, _ in parse_mounts(machine.attribute("/proc/self/mounts")):
            if device.startswith("/dev/"):
                self._mounts[machine.link_name(device) or device.removeprefix("/dev/")].append(mountpoint)

    def complete(self, disk: Disk) -> Disk:
        folder = f"/sys/block/{disk.name}"
        layers = list(self._holders(folder))
        for entry in self._machine.entries(folder):
            if entry.startswith(disk.name):
                label = re.search(
                    r"^PARTNAME=(.*)", self._machine.attribute(f"{folder}/{entry}/uevent"), re.M
                )
                layers.append(self._layer(entry, "partition", label[1] if label else ""))
                layers += self._holders(f"{folder}/{entry}")
        return replace(
            disk,
            aliases=tuple(self._aliases[disk.name]),
            layers=tuple(dict.fromkeys(layers)),
            mounts=tuple(self._mounts[disk.name][:_MOST_MOUNTS]),
        )

    def _holders(self, folder: str) -> Iterator[Layer]:
        machine = self._machine
        for name in machine.entries(f"{folder}/holders"):
            label = machine.attribute(f"/sys/block/{name}/dm/name")
            owner = machine.attribute(f"/sys/block/{name}/dm/uuid").partition("-")[0]
            role = "md" if name.startswith("md") else _DM_ROLES.get(owner, "dm")
            yield self._layer(name, role, label, *([f"mapper/{label}"] if label else []))
            yield from self._holders(f"/sys/block/{name}")
            for entry in machine.entries(f"/sys/block/{name}") if role == "md" else ():
                if entry.startswith(f"{name}p"):
                    yield self._layer(entry, "partition", "")
                    yield from self._holders(f"/sys/block/{name}/{entry}")

    def _layer(self, name: str, role: str, label: str, *aliases: str) -> Layer:
        return Layer(
            name, role, label, (*aliases, *self._aliases[name]), tuple(self._mounts[name][:_MOST_MOUNTS])
        )
