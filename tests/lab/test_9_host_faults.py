"""Real faults of the host and its file systems. They come last, since they stay in the kernel's log."""

import pytest

from tests.lab.machine import Watch

pytestmark = [pytest.mark.lab, pytest.mark.long]
_LOOP = "mkdir -p /tmp/{0}; truncate -s 320M /tmp/{0}.img; loop=$(losetup -f --show /tmp/{0}.img); set -e; "
_EXT4 = """mkfs.ext4 -q $loop; mount $loop /tmp/ext4; mkdir /tmp/ext4/folder; umount /tmp/ext4
debugfs -w -R 'clri folder' $loop; mount -o errors=remount-ro $loop /tmp/ext4; ! ls /tmp/ext4/folder"""
# The last of many files, since the root folder's inode shares a block with the first ones.
_XFS = """mkfs.xfs -q $loop; mount $loop /tmp/xfs; touch /tmp/xfs/{1..100}; inode=$(stat -c %i /tmp/xfs/100)
umount /tmp/xfs; xfs_db -x -c "inode $inode" -c 'write -d core.magic 0' $loop
mount $loop /tmp/xfs; ! stat /tmp/xfs/100"""
# Data begins well after the first 64 MiB, and the second superblock.
_BTRFS = """mkfs.btrfs -qfK -b 320M -d raid1 -m raid1 $loop $(disk SATA0); mount $loop /tmp/btrfs
head -c 4M /dev/urandom >/tmp/btrfs/file; umount /tmp/btrfs
dd if=/dev/zero of=$(disk SATA0) bs=1M seek=66 count=100 conv=fsync status=none
mount $loop /tmp/btrfs; btrfs scrub start -B /tmp/btrfs || true"""
_DEGRADE = """loop=$(losetup -nO NAME -j /tmp/btrfs.img); umount /tmp/btrfs; wipefs -qa $(disk SATA0)
btrfs device scan -u; mount -o degraded $loop /tmp/btrfs"""
_BLOCK = """mountpoint -q /tmp/btrfs || exit 1  # or the root would be frozen
echo 3 >/proc/sys/kernel/hung_task_timeout_secs; fsfreeze -f /tmp/btrfs; touch /tmp/btrfs/late &
timeout 60 sh -c 'until dmesg | grep -q "task touch.* blocked"; do sleep 1; done'
fsfreeze -u /tmp/btrfs; wait; echo 120 >/proc/sys/kernel/hung_task_timeout_secs"""
_CLEAN_UP = """for name in ext4 xfs btrfs; do umount /tmp/$name; losetup -nO NAME -j /tmp/$name.img | xargs -r losetup -d
rm -f /tmp/$name.img; done; wipefs -qa $(disk SATA0)"""


@pytest.fixture(scope="module")
def watch(lab):
    try:
        with Watch(lab, "host-faults", "--no-probe") as watch:
            watch.until(lambda state: state.frames > 3)
            yield watch
    finally:
        lab.run(_CLEAN_UP, None)


def told(watch, kind, words):
    """Waits for a finding whose summary has those words. An earlier test's fault may explain it."""

    def matching(state):
        holding = (*state.findings.active, *state.findings.explained)
        return next((found for found in holding if found.kind == kind and words in found.summary), None)

    return watch.until(matching, 45)


def test_an_uncorrected_pcie_error_names_the_card(lab, watch):
    """QEMU passes only uncorrected errors on to the root port."""
    lab.control("aer", "hba1", "--uncorrectable")
    found = told(watch, "pcie_errors", "uncorrected")
    assert found.subject == watch.disk("CMR0").controller and not found.disks


def test_a_cleared_inode_makes_ext4_read_only(lab, watch):
    lab.run(_LOOP.format("ext4") + _EXT4)
    assert told(watch, "fs_errors", "was remounted read-only after finding corruption").severity == "critical"


def test_a_damaged_inode_of_xfs_is_found(lab, watch):
    lab.run(_LOOP.format("xfs") + _XFS)
    assert told(watch, "fs_errors", "XFS on loop").command.startswith("xfs_repair -n /dev/loop")


def test_the_overwritten_member_of_a_btrfs_is_named_and_then_missed(lab, watch):
    lab.run(_LOOP.format("btrfs") + _BTRFS)
    assert watch.serials(told(watch, "btrfs_device", "corrupt block")) == {"SATA0"}
    lab.run(_DEGRADE)
    assert told(watch, "btrfs_device", "is missing 1 device (devid 2)").severity == "critical"


def test_a_writer_to_a_frozen_file_system_is_blocked(lab, watch):
    lab.run(_BLOCK)
    told(watch, "blocked_tasks", "touch")


def test_the_oom_killer_counts_only_when_the_host_is_short(lab, watch):
    lab.run("systemd-run -q --wait -p MemoryMax=16M -p MemorySwapMax=0 tail /dev/zero", None)
    lab.run("sleep 20 & echo 1000 >/proc/$!/oom_score_adj; echo f >/proc/sysrq-trigger; wait")
    assert told(watch, "oom_kill", "sleep").summary.endswith("ended sleep")
    assert "Memory cgroup out of memory" in lab.run("dmesg")
