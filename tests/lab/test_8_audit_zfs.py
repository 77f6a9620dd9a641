"""Mistakes in how ZFS is set up are named, and go when their cures are run. So do the findings of space."""

import pytest

from tests.lab.scratch_pools import create, loop, scratch_disks

pytestmark = [pytest.mark.lab, pytest.mark.long]

CURABLE = {
    "dedup_no_gain",
    "sync_disabled",
    "swap_on_zvol",
    "unsafe_tunable",
    "unstable_names",
    "old_checkpoint",
    "no_scrub_job",
}
MISTAKES = """set -e; zpool create -f -o cachefile=none wrong $(readlink -f $(disk BAY10))
    zfs set org.debian:periodic-scrub=disable wrong
    zfs create -o dedup=on wrong/unique; head -c 8M /dev/urandom >/wrong/unique/file
    zfs create -o sync=disabled wrong/unsafe; zfs create wrong/unsafe/child
    zfs create -V 32M wrong/swap; udevadm settle; mkswap /dev/zvol/wrong/swap; swapon /dev/zvol/wrong/swap
    echo 1 >/sys/module/zfs/parameters/zfs_nocacheflush
    now=$(date +%s); date -s @$((now - 10 * 86400)); zpool checkpoint wrong; date -s @$((now + 2))"""
UNDO = """swapoff /dev/zvol/wrong/swap; zpool destroy -f wrong; echo 0 >/sys/module/zfs/parameters/zfs_nocacheflush
    rm -f /etc/systemd/system/timers.target.wants/zfs-scrub-*; systemctl stop 'zfs-scrub-*.timer'"""


def items(lab, *names):
    """By kind, those that mention one of these."""
    found = lab.json("audit", None)["findings"]
    return {each["kind"]: each for each in found if any(name in each["summary"] for name in names)}


def test_each_mistake_is_named_and_cured(lab):
    try:
        lab.run(MISTAKES)
        found = items(lab, "wrong", "zfs_nocacheflush")
        assert set(found) >= CURABLE
        for kind in sorted(CURABLE):  # the export comes after swapoff
            lab.run(f"set -e; {found[kind]['command']}")
        assert not CURABLE & set(items(lab, "wrong", "zfs_nocacheflush"))
    finally:
        lab.run(UNDO, None)


def test_a_small_ashift_takes_a_new_pool(lab):
    # scsi_debug's disk has logical sectors of 512 bytes and physical ones of 4096.
    device = "/dev/$(ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block)"
    try:
        lab.run("modprobe scsi_debug dev_size_mb=96 physblk_exp=3; udevadm settle")
        for ashift in (9, 12):
            lab.run(
                f"zpool destroy -f blocks; zpool create -f -o cachefile=none -o ashift={ashift} blocks {device}"
            )
            assert ("small_ashift" in items(lab, "blocks")) == (ashift == 9)
    finally:
        lab.run("zpool destroy -f blocks; udevadm settle; rmmod scsi_debug", None)


def test_a_quota_and_a_reservation_that_leave_no_room(lab):
    with scratch_disks(lab, 2, ["capped", "kept"]):
        lab.run(
            f"""set -e; {create("capped", loop(0))}; {create("kept", loop(1))}
            zfs create -o quota=8M capped/home; head -c 16M /dev/urandom >/capped/home/file || true
            head -c 4M /dev/urandom >/kept/file; zfs create kept/spare; zpool sync capped kept
            zfs set reservation=$(($(zfs get -Hpo value available kept) - 262144)) kept/spare; zpool sync kept"""
        )
        assert {"quota_full", "pool_reserved"} <= set(items(lab, "capped", "kept"))
        lab.run("zfs set quota=none capped/home; zfs set reservation=none kept/spare; zpool sync capped kept")
        assert not {"quota_full", "pool_reserved"} & set(items(lab, "capped", "kept"))


def test_a_special_class_that_is_full(lab):
    with scratch_disks(lab, 2, ["classes"]):
        lab.run(
            f"""set -e; {create("classes", f"$(disk BAY10) special {loop(0)}")}
            zfs set special_small_blocks=128K classes; head -c 90M /dev/urandom >/classes/file; zpool sync classes"""
        )
        found = items(lab, "classes")["class_full"]
        assert "special" in lab.run(found["command"])
        lab.run(f"zpool add -f classes special {loop(1)}; zpool sync classes")
        assert "class_full" not in items(lab, "classes")


def test_a_dedup_table_that_outgrows_the_arc(lab):
    arc = "/sys/module/zfs/parameters/zfs_arc"
    try:
        lab.run(
            f"""set -e; {create("-o ashift=9 deduped", "$(disk BAY10)")}; zfs set dedup=on recordsize=512 deduped
            seq -f %0511g 420000 >/deduped/file; zpool sync deduped
            echo $((32 << 20)) >{arc}_min; echo $((64 << 20)) >{arc}_max"""
        )
        lab.run(items(lab, "deduped")["dedup_table"]["command"])
        assert items(lab, "deduped")["dedup_table"]["advice"].startswith("Dedup is off")
        lab.run(f"echo $((1 << 30)) >{arc}_max")
        assert "dedup_table" not in items(lab, "deduped")
    finally:
        lab.run(f"echo $((1 << 30)) >{arc}_max; zpool destroy -f deduped", None)
