"""Linux's NFS and LIO exports, loop devices and containers, and what is stacked on its zvols."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from baytop.collectors.linux.guests import guest_of, name_of
from baytop.collectors.linux.open_files import parse_mountinfo, places_of
from baytop.collectors.linux.stacking import Stacking
from baytop.collectors.machine import Machine
from baytop.collectors.mounts import unescape_mount
from baytop.collectors.stack import MOST_OTHERS, StackSource
from baytop.engine.samples.consumers import Guest
from baytop.engine.samples.disks import Layer

_BACKSTORES = "/sys/kernel/config/target/core"
_CGROUPS = "/sys/fs/cgroup"
_CONTAINER_PARENTS = ("", "/lxc", "/docker", "/system.slice", "/machine.slice")
_SNAPS = "/var/lib/snapd/"


class LinuxStack(StackSource):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._containers: dict[str, Guest] = {}

    def served(self) -> Iterator[tuple[str, str]]:
        machine = self.machine
        for path in map(unescape_mount, re.findall(r"^/\S*", machine.attribute("/var/lib/nfs/etab"), re.M)):
            yield f"NFS export {path}", path
        for kind in machine.entries(_BACKSTORES):
            for name in machine.entries(f"{_BACKSTORES}/{kind}"):
                if path := machine.attribute(f"{_BACKSTORES}/{kind}/{name}/udev_path"):
                    yield f"LIO export {name}", path

    def layers_of(self, zvols: list[str]) -> list[Layer]:
        stacking = Stacking(self.machine) if zvols else None
        return [layer for name in zvols if stacking for layer in stacking.from_device(name, "zvol")]

    def loops(self) -> list[Layer]:
        """Those that `--disk` names are disks."""
        machine = self.machine
        backings = {
            name: path
            for name in machine.entries("/sys/block")
            if name.startswith("loop") and not machine.disk_names.present(name)
            if (path := machine.attribute(f"/sys/block/{name}/loop/backing_file"))
            and not path.startswith(_SNAPS)
        }
        if not backings:
            return []
        stacking, layers = Stacking(machine), []
        for name in sorted(backings, key=lambda name: not backings[name].startswith("/dev/"))[:MOST_OTHERS]:
            loop, *above = stacking.from_device(name, "loop")
            layers += [replace(loop, below=(self.holder_of(backings[name]),)), *above]
        return layers

    def containers(self) -> list[Guest]:
        """A container's mounts are read once, when it is first seen."""
        machine, known, self._containers = self.machine, self._containers, {}
        for parent in _CONTAINER_PARENTS:
            for group in (f"{parent}/{entry}" for entry in machine.entries(_CGROUPS + parent)):
                guest = known.get(group) or (guest_of(0, "", group) if "conmon" not in group else None)
                if guest and guest.kind == "container" and len(self._containers) < MOST_OTHERS:
                    guest = guest if group in known else self._placed(guest, group)
                    self._containers |= {group: guest} if guest else {}
        return [guest for guest in self._containers.values() if guest.datasets or guest.devices]

    def _placed(self, guest: Guest, group: str) -> Guest | None:
        machine = self.machine
        for folder, _, _ in os.walk(machine.path(_CGROUPS + group)):
            inner = folder.removeprefix(str(machine.path(_CGROUPS)))
            if pid := machine.attribute(f"{_CGROUPS}{inner}/cgroup.procs").partition("\n")[0]:
                table = machine.attribute(f"/proc/{pid}/mountinfo")
                if table != machine.attribute("/proc/self/mountinfo"):  # or it is its supervisor
                    datasets, devices = places_of(parse_mountinfo(table).values())
                    name = guest.name or name_of(machine, guest)
                    return replace(guest, name=name, datasets=datasets, devices=devices)
        return None
