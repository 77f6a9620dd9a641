"""A disk can go only if all that is on it survives."""

import pytest

from baytop.collectors.freebsd.geom import parse_geom
from baytop.collectors.linux.error_counters import FileSystemSource
from baytop.collectors.linux.mdraid import MdSource
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.model.pull import judge_pull
from tests.support.cases import examine
from tests.support.disk_uses import ESP, HARMLESS, HOLDING
from tests.support.pools import tell, vdev
from tests.support.simulation import Simulation
from tests.support.zpool_text import install_zpool, status


@pytest.fixture
def pull(rig, tree, programs):
    """Judges sda, whose first partition is a leg of a mirror."""
    for letter in "abc":
        tree.add_disk(f"sd{letter}", letter.upper())
        tree.add_partition(f"sd{letter}", f"sd{letter}1", ID_FS_TYPE="zfs_member", ID_FS_UUID="7")

    def judge(vdevs=None, disk="A"):
        install_zpool(programs, status(vdevs or vdev("mirror-0", "sda1 sdb1")))
        state = examine(rig, ZpoolSource, MdSource, FileSystemSource)
        return judge_pull(state, state.disks.get(disk))

    return judge


@pytest.mark.parametrize("loss", HOLDING)
def test_any_other_use_keeps_it_and_is_named(tree, pull, loss):
    HOLDING[loss](tree, "sda")
    judged = pull()
    assert judged.verdict == "keep" and [name.rstrip("0123456789") for name in judged.losses] == [
        loss.rstrip("0123456789")
    ]


@pytest.mark.parametrize("use", HARMLESS)
def test_what_holds_no_data_does_not(tree, pull, use):
    HARMLESS[use](tree, "sda")
    assert pull().reason == "redundant"


def test_a_cache_device_stays_for_a_guests_volume(tree, pull):
    HOLDING["the volume vgsda/vm-100"](tree, "sda")
    assert pull(vdev("mirror-0", "sdb1 sdc1") + "cache\nsda1 ONLINE 0 0 0\n").verdict == "keep"


@pytest.mark.parametrize(
    ("other", "udev", "losses"),
    [
        ("sdb", ESP, ()),
        ("sdb", ESP | {"ID_FS_TYPE": ""}, ("the only EFI partition, sda2",)),
        ("sdc", ESP, ("the only EFI partition, sda2",)),
    ],
)
def test_an_efi_partition_needs_a_formatted_twin_in_its_pool(tree, pull, other, udev, losses):
    tree.add_partition("sda", "sda2", **ESP)
    tree.mount("sda2", "/boot/efi", "vfat")
    tree.add_partition(other, f"{other}2", **udev)
    assert pull().losses == losses


def test_a_disk_that_its_pool_has_let_go_holds_nothing(pull):
    assert pull(disk="C") is None


def test_what_lies_on_a_whole_array_survives_with_it(tree, pull):
    tree.write("/proc/mdstat", "md0 : active raid1 sdb2[1] sda2[0]\n      9 blocks [2/2] [UU]\n")
    for disk in ("sda", "sdb"):
        tree.add_partition(disk, f"{disk}2", mib=1000)
        tree.write(f"/sys/block/{disk}/{disk}2/holders/md0", "")
    tree.add_mapping("dm-0", "vg-root", "LVM-x", "md0")
    tree.mount("dm-0", "/")
    assert pull().reason == "redundant"


def geom(*uses):
    """Two disks of two partitions. Each use is a class, the partitions that it consumes, and more of its geom."""

    def provider(name):
        return f'<provider id="{name}"><name>{name}</name><mediasize>{1 << 30}</mediasize></provider>'

    def entry(kind, below, body, mode="r1w1e1"):
        consumers = "".join(f'<consumer><provider ref="{it}"/><mode>{mode}</mode></consumer>' for it in below)
        return f"<class><name>{kind}</name><geom>{consumers}{body}</geom></class>"

    parts = [
        entry("DISK", (), provider(disk))
        + entry("PART", [disk], provider(f"{disk}p1") + provider(f"{disk}p2"))
        for disk in ("ada0", "ada1")
    ]
    probe = entry("DEV", ["ada0"], "", "r1w0e0")
    more = [
        entry(kind, below, body and body + provider("mirror/m")) if body else entry(kind, below, "")
        for kind, below, body in uses
    ]
    return f"<mesh>{''.join([*parts, probe, *more])}</mesh>"


BOTH = ["ada0p2", "ada1p2"]


@pytest.mark.parametrize(
    ("uses", "losses"),
    [
        ([("VFS", ["ada0p2"], "")], ("/var",)),
        ([("SWAP", ["ada0p2"], "")], ("swap on ada0p2",)),
        ([("DEV", ["ada0p2"], "")], ("ada0p2 (opened by a program)",)),
        ([("MIRROR", BOTH, "<config><State>COMPLETE</State></config>"), ("SWAP", ["mirror/m"], "")], ()),
        (
            [("MIRROR", BOTH, "<config><State>DEGRADED</State></config>"), ("SWAP", ["mirror/m"], "")],
            ("swap on mirror/m",),
        ),
    ],
)
def test_freebsds_uses(uses, losses):
    mounts = {"ada0p2": ("/var",)} if uses[0][0] == "VFS" else {}
    state = tell(Simulation(parse_geom(geom(*uses), mounts)), status(vdev("mirror-0", "ada0p1 ada1p1")))
    assert judge_pull(state, state.disks.get("ada0")).losses == losses
