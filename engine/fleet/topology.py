"""Works out who serves whom, from mounts, addresses and serials."""

from __future__ import annotations

import re
from collections.abc import Sequence

from baytop.engine.fleet.member import FleetHost
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.samples.disks import Disk, Mounts
from baytop.engine.samples.host_relations import Identity, Servers, VirtualMachine, VirtualMachines
from baytop.engine.samples.system import NfsMount, NfsMounts

_STOCK_SERIAL = re.compile(r"drive-\w+\d|QM\d{5}|0*|0?123456789\w*|.{0,3}", re.I)
"""What hypervisors and bridges give to every disk."""
_VIRTUAL_MODEL = re.compile(r"QEMU|VMware|VBOX|Virtual|BHYVE", re.I)


def identity_of(member: FleetHost) -> Identity:
    return member.state.facts.latest(Identity)


def servers_of(member: FleetHost) -> Servers:
    return member.state.facts.latest(Servers)


def nfs_mounts(member: FleetHost) -> tuple[NfsMount, ...]:
    return member.state.facts.latest(NfsMounts).mounts


def host_at(members: Sequence[FleetHost], asker: FleetHost, address: str, name: str = "") -> FleetHost | None:
    """Return the other host that has an address, or else a name. One that several have means none of them."""
    others = [member for member in members if member is not asker]
    having = [member for member in others if address in identity_of(member).addresses]
    named = [member for member in having or others if _is_called(member, name or address)]
    if len(having) == 1 and address not in identity_of(asker).addresses:
        return having[0]
    # A host that has told its addresses, and lacks this one, is only a namesake.
    named = [member for member in named if having or address == name or not identity_of(member).addresses]
    return named[0] if len(named) == 1 else None


def _is_called(member: FleetHost, name: str) -> bool:
    own = {member.state.host.name.lower(), member.target.rpartition("@")[2].lower()}
    return name.lower() in own or name.lower().partition(".")[0] in own - {""}


def hypervisor_of(members: Sequence[FleetHost], guest: FleetHost) -> tuple[FleetHost, VirtualMachine] | None:
    """Return the host that runs a guest, if one of all the virtual machines fits it best."""
    identity = identity_of(guest)
    serials = {
        disk.info.serial for disk in guest.state.disks if not _STOCK_SERIAL.fullmatch(disk.info.serial)
    }

    def fit(machine: VirtualMachine) -> tuple[int, ...]:
        if machine.uuid and identity.uuid and machine.uuid != identity.uuid:
            return ()
        signs = (
            bool(machine.uuid and identity.uuid),
            len(set(machine.hardware_addresses) & set(identity.hardware_addresses)),
            len(serials.intersection(machine.serials)),
            bool(machine.name) and _is_called(guest, machine.name or ""),
        )
        return signs if any(signs) else ()

    fitting = [
        (signs, member, machine)
        for member in members
        if member is not guest
        for machine in member.state.facts.latest(VirtualMachines).machines
        if (signs := fit(machine))
    ]
    top = max((signs for signs, _, _ in fitting), default=None)
    best = [(member, machine) for signs, member, machine in fitting if signs == top]
    return best[0] if len(best) == 1 else None


def disks_under(member: FleetHost, holders: Sequence[str]) -> list[DiskState]:
    """Which pool has a zvol is not known, so it may be any."""
    has_zvol = any(holder.startswith("/dev/zd") for holder in holders)
    pools = [pool.name for pool in member.state.pools.all if has_zvol and pool.family == "zfs"]
    return member.state.disks_holding(*holders, *pools)


def disks_of_export(server: FleetHost, export: str) -> list[DiskState]:
    """Return none if the path leads nowhere but to the root, as one below an NFSv4 root of its own does."""
    mounts = server.state.facts.latest(Mounts)
    holder = mounts.holder_of(export)
    return disks_under(server, [holder]) if holder and holder != mounts.holder_of("/") else []


def is_same_disk(one: Disk, other: Disk) -> bool:
    """Say whether two hosts see one disk. Virtual disks and USB bridges repeat their serials."""
    if one.size_bytes != other.size_bytes or all(map(_may_repeat_serial, (one, other))):
        return False
    if one.wwn and other.wwn:
        return one.wwn == other.wwn
    return one.serial == other.serial and not _STOCK_SERIAL.fullmatch(one.serial)


def _may_repeat_serial(disk: Disk) -> bool:
    return disk.transport in ("usb", "virtio", "loop") or bool(_VIRTUAL_MODEL.search(disk.model))
