"""The VM or container that a process runs in, and what its owner calls it."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.model.usage.attribution import proxmox_owner
from baytop.engine.samples.base import Sample
from baytop.engine.samples.consumers import BusyDatasets, Guest, Guests
from baytop.engine.samples.system import Processes

_CGROUPS: tuple[tuple[Literal["vm", "container"], str], ...] = (
    ("vm", r"/qemu\.slice/(?P<id>[0-9]+)\.scope"),  # Proxmox
    ("container", r"/lxc/(?P<id>[0-9]+)(?:/|$)"),  # Proxmox
    ("vm", r"/machine-qemu-(?:[0-9]+-)?(?P<name>[^/\n]+)\.scope"),  # libvirt under systemd
    ("vm", r"/machine/(?:qemu-[0-9]+-)?(?P<name>[^/\n]+)\.libvirt-qemu"),
    ("container", r"/machine-lxc-(?:[0-9]+-)?(?P<name>[^/\n]+)\.scope"),
    ("container", r"/lxc(?:\.payload[./]|/)(?P<name>[^/\n]+)"),  # LXC, LXD and Incus
    ("container", r"/systemd-nspawn@(?P<name>[^/\n]+)\.service"),
    ("container", r"/machine\.slice/machine-(?P<name>[^/\n]+)\.scope"),
    ("container", r"(?:/|docker-|libpod-|crio-|containerd-)(?P<id>[0-9a-f]{12})[0-9a-f]{52}(?:\.scope|/|$)"),
)
_PROXMOX_FOLDERS = {"vm": "/etc/pve/qemu-server", "container": "/etc/pve/lxc"}
_PROXMOX_NAME = re.compile(r"^(?:name|hostname): *(\S+)", re.M)
_DOCKER_FOLDERS = ("/var/lib/docker/containers", "/mnt/.ix-apps/docker/containers")
_DOCKER_NAME = re.compile(r'"Name":\s*"/([\w.-]+)"')
QEMU_NAME = re.compile(r"\0-name\0(?:guest=)?([^\0,]+)")
QEMU_PROGRAM = re.compile(r"kvm$|qemu-(?:system|kvm)")
_UNNAMED_QEMU = "pid "
_MOST_GUESTS = 64
_NAME_GOOD_FOR_S = 3600.0


def guest_of(pid: int, program: str, cgroups: str) -> Guest | None:
    """Return the guest that a process's cgroups name. A QEMU outside any is one too, known by its pid."""
    text = re.sub(r"\\x([0-7][0-9a-f])", lambda match: chr(int(match[1], 16)), cgroups)
    for kind, pattern in _CGROUPS:
        if match := re.search(pattern, text, re.M):
            return Guest(kind, match[1], match.groupdict().get("name"))
    return Guest("vm", f"{_UNNAMED_QEMU}{pid}") if QEMU_PROGRAM.match(program) else None


class GuestNames(Source):
    """Looks up a guest's name when it is first busy. That reads real files, so it is a source of its own."""

    name = "guests"
    period = 2.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._named: dict[Guest, tuple[float, str | None]] = {}

    def read(self) -> Iterable[Sample]:
        facts, now = self.machine.latest_facts, time.monotonic()
        busy = [process.guest for process in facts.latest(Processes).processes]
        busy += [proxmox_owner(use.name) for use in facts.latest(BusyDatasets).datasets]
        for guest in filter(None, busy):
            if not guest.name and (guest not in self._named or now > self._named[guest][0]):
                self._named.pop(guest, None)
                self._named[guest] = (now + _NAME_GOOD_FOR_S, name_of(self.machine, guest))
        self._named = dict(list(self._named.items())[-_MOST_GUESTS:])
        yield Guests(tuple(replace(guest, name=name) for guest, (_, name) in self._named.items() if name))


def name_of(machine: Machine, guest: Guest) -> str | None:
    if guest.id.startswith(_UNNAMED_QEMU):
        match = QEMU_NAME.search(machine.attribute(f"/proc/{guest.id.split()[1]}/cmdline"))
    elif len(guest.id) < 12:
        match = _PROXMOX_NAME.search(machine.attribute(f"{_PROXMOX_FOLDERS[guest.kind]}/{guest.id}.conf"))
    else:
        configs = (
            machine.attribute(f"{folder}/{entry}/config.v2.json")
            for folder in _DOCKER_FOLDERS
            for entry in machine.entries(folder)
            if entry.startswith(guest.id)
        )
        match = _DOCKER_NAME.search(next(configs, ""))
    return match[1] if match else None
