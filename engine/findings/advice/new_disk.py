"""The steps that lay a new disk out like the one that it replaces: partitions, encryption and a boot loader."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from baytop.engine.findings.advice.steps import by_hand, run
from baytop.engine.model.model import Model
from baytop.engine.model.parts.arrays import is_named_by, partition_number
from baytop.engine.model.parts.losses import is_efi, places_of
from baytop.engine.model.parts.part import Part, Place, above
from baytop.engine.model.pools.members import Member
from baytop.engine.samples.disks import Management, Mounts

NEW_DISK = "/dev/NEW_DISK"
_ZFS_OWN_PARTITIONS = [1, 9]
_WITHOUT_IDENTITY = '/^(label-id|last-lba)/d; s/, (uuid=[^,]*|name="[^"]*")//g'


class Stack(NamedTuple):
    """What lies between a disk and a member of a pool."""

    disk: Part | None = None
    partition: int | None = None
    layers: tuple[Part, ...] = ()
    """From the disk upwards."""


def stack_of(model: Model, place: Place, leaf: Member) -> Stack | None:
    """Return a member's stack, if its device is known."""
    device = model.parts.members.get(leaf)
    chain = [device] if device else []
    while chain and chain[0].type != "disk" and chain[0].rests_on:
        chain.insert(0, chain[0].rests_on[0])
    if not (chain and chain[0].type == "disk" and any(is_named_by(part, leaf) for part in chain)):
        return None
    disk, *upper = chain
    partition = next((part for part in upper if part.type == "partition"), None)
    layers = [part for part in upper if part.type != "partition"]
    if place.pool.family == "lvm":
        layers = [part for part in layers if part.type != "lvm"]
    is_whole = (
        place.pool.family == "zfs"
        and partition is device
        and (
            is_named_by(disk, leaf) or sorted(part.number for part in disk.partitions) == _ZFS_OWN_PARTITIONS
        )
    )
    return Stack(disk, partition.number if partition and not is_whole else None, tuple(layers))


def _working_stacks(model: Model, place: Place, leaves: Iterable[Member]) -> Iterator[Stack]:
    for leaf in leaves:
        if leaf is not place.leaf and leaf.contents != "none" and (stack := stack_of(model, place, leaf)):
            yield stack


def _likely_stack(model: Model, place: Place, siblings: list[Stack]) -> Stack:
    """Go by the other members and by the names, for a member whose own device is not known."""
    numbers = [partition_number(leaf) for leaf in (place.leaf, *place.top.leaves())]
    least = 2 if place.pool.family == "zfs" else 1  # ZFS itself makes the first partition of a whole disk
    spelled = next((number for number in numbers if number and number >= least), None)
    name = place.leaf.vdev.was or place.leaf.vdev.path or place.leaf.name
    is_mapped = "mapper/" in name and place.pool.family != "lvm"
    layers = [Part("", "crypt" if name.endswith(".eli") else "dm", name)] * (
        name.endswith(".eli") or is_mapped
    )
    fullest = max(siblings, key=lambda stack: len(stack.layers), default=Stack())
    # A lone log or special device has no siblings, and holds the same secrets as the rest of its pool.
    in_pool = () if siblings else _working_stacks(model, place, place.pool.leaves())
    ciphers = [layer for stack in in_pool for layer in stack.layers if layer.type == "crypt"]
    return Stack(None, fullest.partition or spelled, fullest.layers or tuple(ciphers[:1] or layers))


def _mapping_name(place: Place) -> str:
    """Name a new mapping after the lost member or its pool. A sibling's name would point to the wrong crypttab line."""
    name = (place.leaf.vdev.was or place.leaf.name).rpartition("/")[2]
    return place.pool.name if place.leaf.is_empty_slot or re.fullmatch(r"(dm-)?\d*", name) else name


def joining_gmirror(mirror: str, device: str) -> tuple[str, str]:
    name = mirror.removeprefix("mirror/")
    return run("gmirror", "forget", name), run("gmirror", "insert", name, device)


class NewDisk:
    """Gives the device on the new disk for each of the old one's places, and the steps that make those."""

    def __init__(
        self, model: Model, places: Sequence[Place], old_stays: bool, holds_more: bool, path: str
    ) -> None:
        """`holds_more`: the old disk has something that the others lack, so only its own layout has room for all."""
        self._model, self._places, self.path = model, places, path
        self._is_freebsd = model.host.system == "freebsd"
        self._boot_tool = model.facts.latest(Management).boot_tool
        own = {place: stack_of(model, place, place.leaf) for place in places}
        siblings = {place: list(_working_stacks(model, place, place.top.leaves())) for place in places}
        self._stacks = {place: own[place] or _likely_stack(model, place, siblings[place]) for place in places}
        patterns = {place: [*siblings[place], *filter(None, [own[place]] * old_stays)] for place in places}
        olds = [[stack] for stack in own.values() if stack and old_stays and holds_more]
        self._pattern = _disk_in_most(olds) or _disk_in_most(list(patterns.values()))
        # FreeBSD names the parts of an MBR's slice by letters, and gpart copies one level only.
        self._has_slices = self._is_freebsd and any(
            re.search(r"s\d+$", part.name) for part in self._old_partitions
        )
        self._numbers = {
            place: next((stack.partition for stack in stacks if stack.disk is self._pattern), None)
            for place, stacks in patterns.items()
        }
        self._is_partitioned = any(stack.partition for stack in self._stacks.values())
        self._made: dict[str, list[str]] = {}
        """The steps for each device that is made."""

    def device_for(self, place: Place) -> str:
        stack, device = self._stacks[place], self.path
        if stack.partition:
            device = self._partition(self._numbers[place] or stack.partition)
            if self._pattern and not self._numbers[place]:
                device = f"/dev/NEW_PARTITION_FOR_{place.pool.name}"
                self._made[device] = [
                    by_hand(f"Add a partition for {place.pool.name}, as large as the old one.")
                ]
        for layer in stack.layers:
            device, steps = self._make(layer, device, layer.name if stack.disk else _mapping_name(place))
            self._made[device] = steps
        return device

    def preparation(self) -> Iterator[str]:
        """Yield the steps that make the devices which have been asked for."""
        if self._is_partitioned:
            yield from self._partitioning()
            yield from self._boot_partitions()
        for steps in self._made.values():
            yield from steps

    def boot_loader(self) -> Iterator[str]:
        """Yield what must wait until the new disk is a member."""
        if not self._is_partitioned:
            return
        boot_code = any(part.layer and part.layer.purpose == "boot code" for part in self._old_partitions)
        if self._boot_tool.startswith("grub") and (boot_code or self._holds_the_system()):
            yield by_hand("Once it is filled, make it bootable.")
            yield run(self._boot_tool, self.path)
        elif not (boot_code and self._is_freebsd) and not any(map(is_efi, self._old_partitions)):
            tool = f" with {self._boot_tool}" if self._boot_tool else ""
            yield by_hand(f"If the machine boots from these disks, give the new one a boot loader{tool}.")

    @property
    def _old_partitions(self) -> list[Part]:
        return self._pattern.partitions if self._pattern else []

    def _partition(self, number: int) -> str:
        if self._has_slices:
            return f"/dev/NEW_PARTITION_IN_SLICE_{number}"
        if self._is_freebsd:
            return f"{self.path}p{number}"
        if self.path == NEW_DISK:
            return f"/dev/NEW_PARTITION{number}"
        separator = "-part" if "/by-id/" in self.path else "p" if self.path[-1].isdigit() else ""
        return f"{self.path}{separator}{number}"

    def _partitioning(self) -> Iterator[str]:
        if self._pattern is None:
            yield by_hand("Partition the new disk like the others.")
        elif self._has_slices:
            yield by_hand(
                f"Give the new disk the slices of {self._pattern.name}, and the partitions in them."
            )
        elif self._is_freebsd:
            yield f"{run('gpart', 'backup', self._pattern.name)} | {run('gpart', 'restore', self._geom_name)}"
        else:  # sfdisk copies an MBR as well as a GPT, and refuses a disk that is in use
            dump, edit = run("sfdisk", "--dump", self._pattern.path), run("sed", "-E", _WITHOUT_IDENTITY)
            yield f"{dump} | {edit} | {run('sfdisk', self.path)}"
            yield run("udevadm", "settle")

    @property
    def _geom_name(self) -> str:
        return self.path.removeprefix("/dev/")

    def _boot_partitions(self) -> Iterator[str]:
        # A gmirror keeps no trace of a lost member, so its place may not be among those of the old disk.
        beside = (
            part for part in self._old_partitions if all(it.pool.family == "gmirror" for it in part.places)
        )
        for part in (part for part in beside if part.layer):
            new = self._partition(part.number)
            if is_efi(part) and self._boot_tool == "proxmox-boot-tool":
                yield from (
                    run(self._boot_tool, *words) for words in (("format", new), ("init", new), ("clean",))
                )
            elif is_efi(part) and not (part.mounts or (part.device and part.device.content.type)):
                yield by_hand(f"Format {new} as FAT32, and copy the EFI boot loader to it.")
            elif is_efi(part):
                yield run("dd", f"if={part.path}", f"of={new}", "bs=1024k")
                yield by_hand(
                    "That copied the EFI partition. See that fstab and the firmware can boot from it."
                )
            elif self._is_freebsd and part.layer and part.layer.purpose == "boot code":
                uses = places_of(self._old_partitions)
                loader = (
                    "gptzfsboot"
                    if any(it.pool.family == "zfs" for it in (*uses, *self._places))
                    else "gptboot"
                )
                code = ("-b", "/boot/pmbr", "-p", f"/boot/{loader}", "-i", str(part.number))
                yield run("gpart", "bootcode", *code, self._geom_name)
            for mirror in (upper for upper in part.carries if upper.type == "gmirror"):
                yield from joining_gmirror(mirror.name, new)

    def _holds_the_system(self) -> bool:
        pools = {place.pool for place in self._places}
        mounts = self._model.facts.latest(Mounts)
        on_top = above(part for pool, part in self._model.parts.pools.items() if pool in pools)
        return mounts.holder_of("/boot") in {pool.name for pool in pools} or any(
            mount in ("/", "/boot") for part in on_top for mount in part.mounts
        )

    def _make(self, layer: Part, device: str, old_name: str) -> tuple[str, list[str]]:
        """Return the new counterpart of a layer, on a new device, and the steps that make it."""
        variant = layer.layer.variant if layer.layer else ""
        if layer.type == "crypt" and self._is_freebsd:
            boots = any(
                part.layer and part.layer.purpose in ("efi", "boot code") for part in self._old_partitions
            )
            return f"{device}.eli", [
                by_hand(
                    "Encrypt it with the passphrase or key file of the others, and open it at boot as they are."
                ),
                run("geli", "init", "-l", "256", "-s", "4096", *(("-b", "-g") if boots else ()), device),
                run("geli", "attach", device),
            ]
        if layer.type == "crypt" and variant in ("LUKS1", "LUKS2", ""):
            name = f"{old_name}-new"
            while self._model.parts.device(f"mapper/{name}"):
                name += "2"
            # LUKS2's larger header would leave too little room in the place of a LUKS1.
            return f"/dev/mapper/{name}", [
                run("cryptsetup", "luksFormat", *(("--type", variant.lower()) if variant else ()), device),
                run("cryptsetup", "open", device, name),
                by_hand(f"Put {name} in /etc/crypttab in place of the old disk, and rebuild the initramfs."),
            ]
        made = f"/dev/mapper/NEW_{layer.type.upper()}_DEVICE"
        what = "encryption" if layer.type == "crypt" else layer.type
        return made, [by_hand(f"Set up {what} on {device} as it is for {layer.name}. That gives {made}.")]


def _disk_in_most(stacks_by_place: list[list[Stack]]) -> Part | None:
    """Return the partitioned disk that has a member in the most of these places."""
    counts: dict[Part, int] = {}
    for stacks in stacks_by_place:
        for disk in dict.fromkeys(stack.disk for stack in stacks if stack.partition):
            if disk and not disk.gone:
                counts[disk] = counts.get(disk, 0) + 1
    return max(counts, key=counts.__getitem__, default=None)
