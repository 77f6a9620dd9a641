"""Uses of a stand-in disk's second partition, written as sysfs, udev and LVM would show them."""

import itertools

ESP = {"ID_PART_ENTRY_TYPE": "c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "ID_FS_TYPE": "vfat"}
_NUMBERS = itertools.count(100)
_BACKUP = """vg{0} {{
\tphysical_volumes {{

\t\tpv0 {{
\t\t\tid = "uuid-{0}"
\t\t}}
\t}}

\tlogical_volumes {{

\t\tvm-1 {{
\t\t\tsegment1 {{
\t\t\t\tstripes = [
\t\t\t\t\t"pv0", 0
\t\t\t\t]
\t\t\t}}
\t\t}}
\t}}
}}"""


def _partition(tree, disk, mib=1000, **udev):
    tree.add_partition(disk, f"{disk}2", mib=mib, **udev)
    return f"{disk}2"


def _mapping(tree, disk, label, uuid):
    name = f"dm-{next(_NUMBERS)}"
    tree.add_mapping(name, label, uuid, f"{disk}/{_partition(tree, disk)}")
    return name


def _swap(tree, disk):
    swaps = tree.path("/proc/swaps")
    tree.write(
        "/proc/swaps",
        f"{swaps.read_text() if swaps.exists() else ''}/dev/{_partition(tree, disk)} partition 9 1 -2",
    )


def _btrfs_member(tree, disk):
    tree.write(f"/sys/fs/btrfs/{disk}/devices/{_partition(tree, disk, mib=0)}", "")


def _inactive_volume(tree, disk):
    _partition(tree, disk, ID_FS_TYPE="LVM2_member", ID_FS_UUID=f"uuid-{disk}")
    tree.write(f"/etc/lvm/backup/vg{disk}", _BACKUP.format(disk))


def _unknown_holder(tree, disk):
    tree.write(f"/sys/block/{disk}/{_partition(tree, disk)}/holders/drbd{next(_NUMBERS)}", "")


HOLDING = {
    "/srv": lambda tree, disk: tree.mount(_mapping(tree, disk, f"vg{disk}-srv", "LVM-x"), "/srv"),
    "the volume vgsda/vm-100": lambda tree, disk: _mapping(tree, disk, f"vg{disk}-vm--100", "LVM-x"),
    "the volume vgsda/vm-1": _inactive_volume,
    "swap on sda2": _swap,
    "the file system on sda2": _btrfs_member,
    "/boot": lambda tree, disk: tree.mount(_partition(tree, disk), "/boot"),
    "an unmounted xfs file system on sda2": lambda tree, disk: _partition(tree, disk, ID_FS_TYPE="xfs"),
    "an encrypted volume that is not open on sda2": lambda tree, disk: _partition(
        tree, disk, ID_FS_TYPE="crypto_LUKS"
    ),
    "sda2 (of unknown use)": _partition,
    "the volume drbd": _unknown_holder,
}
"""By how the loss is named when the disk is sda."""
HARMLESS = {
    "nothing": lambda tree, disk: None,
    "swap that is off": lambda tree, disk: _partition(tree, disk, ID_FS_TYPE="swap"),
    "a small blank partition": lambda tree, disk: _partition(tree, disk, mib=8),
}
