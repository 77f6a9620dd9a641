"""SD cards, iSCSI, bcache and volumes, and what sound machines log. The lines follow the kernel's formats."""

import pytest

from baytop.collectors.linux.mdraid import MdSource
from tests.support.cases import examine, warnings
from tests.support.host_cases import only

DOCK = "xhci_hcd 0000:39:00.0: "
CACHE_SET = "bcache: bch_cache_set_error() error on 11111111-2222-3333-4444-555555555555: "


@pytest.fixture(autouse=True)
def disks(tree):
    tree.add_disk("sda", "A", parent="pci0000:00/0000:00:17.0/ata1", address="0:0:0:0")
    tree.add_disk("sdb", "B", parent="platform/host9/session4", address="9:0:0:0")
    tree.add_disk("mmcblk0", "C", parent="platform/soc/mmc_host/mmc1")
    tree.add_mapping("dm-0", "vg-root", "LVM-x", "sda")


@pytest.mark.parametrize(
    ("lines", "summary"),
    [
        (["mmc1: Timeout waiting for hardware interrupt."] * 3, "commands to mmcblk0 have failed"),
        (["md/raid:md1: failed to run raid set."], "the array md1 could not be started"),
        (["mmcblk0: recovery failed!"], "commands to mmcblk0 have failed"),
        ([" connection4:0: detected conn error (1022)"] * 3, "iSCSI connection of sdb was lost"),
        ([" session4: session recovery timed out after 120 secs"], "iSCSI connection of sdb was lost"),
        ([CACHE_SET + "sda: too many IO errors writing btree"], "sda has failed, and bcache"),
        ([CACHE_SET + "bad btree header at bucket 1, block 0"], "a cache has failed"),
        (["Buffer I/O error on dev dm-0, logical block 7, async page read"] * 3, "requests to"),
        (["XFS: Assertion failed: 0, file: fs/xfs/xfs_mount.c, line: 1"] * 3, "about XFS"),
        (["ata2.00: failed to IDENTIFY (I/O error, err_mask=0x4)"] * 3, "port ata2 never answered"),
        (["ata1: COMRESET failed (errno=-16)", "ata1.00: disable device"], "sda stopped answering"),
        ([DOCK + "HC died; cleaning up"], "USB controller 0000:39:00.0 died"),
    ],
)
def test_the_part_is_named(rig, tree, lines, summary):
    tree.log(*lines, priority=3)
    assert summary in only(examine(rig)).summary


@pytest.mark.parametrize(
    "lines",
    [
        [
            DOCK + "HC died; cleaning up",
            DOCK + "remove, state 1",
            DOCK + "Host not accessible, reset failed.",
        ],
        [" connection4:0: ping timeout of 5 secs expired", " connection4:0: detected conn error (1022)"] * 2,
        ["mmc1: Timeout waiting for hardware interrupt.", *["mmc1: sdhci: Sys addr:  0x00000000"] * 9],
        [
            "ata1: link is slow to respond",
            "ata1: SATA link down (SStatus 0 SControl 300)",
            "ata1.00: disabled",
        ],
        ["Buffer I/O error on dev dm-7, logical block 7, async page read"] * 3,
        ["exFAT-fs (sda): failed to recognize exfat type", "FAT-fs (sda): bogus number of reserved sectors"]
        * 3,
        ["md5sum: page allocation failure: order:4"] * 9,
        ["ata1.00: supports DRM functions and may not be fully accessible"] * 9,
        ["BTRFS error (device sda): csum mismatch on free space cache"] * 3,
        ["bcache: register_bcache() error : device already registered"] * 3,
    ],
)
def test_what_a_sound_machine_logs_raises_nothing(rig, tree, lines):
    tree.log(*lines, priority=3)
    assert warnings(examine(rig)) == []


def test_an_array_that_has_been_started_after_all_raises_nothing(rig, tree):
    tree.log("md/raid:md1: failed to run raid set.")
    tree.write("/proc/mdstat", "md1 : active raid1 sda[0] sdb[1]\n      8 blocks [2/2] [UU]\n")
    assert warnings(examine(rig, MdSource)) == []
