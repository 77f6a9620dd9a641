"""Mistakes in where disks are attached and how they are stacked are named, and go when their advice is followed."""

import json

import pytest

from tests.support.waiting import wait_for

pytestmark = [pytest.mark.lab, pytest.mark.long]

HARDWARE = ("--drives",)
# The lab boots from one virtual disk, so the audit runs where an md mirror is the root file system.
ON_THE_MIRROR = """unshare -m sh -ec 'mkdir -p /srv/root; mount /dev/md/system /srv/root; cd /srv/root
    for d in usr etc dev proc sys run root tmp var; do mkdir -p $d; mount --rbind /$d $d; done
    for d in bin sbin lib lib64; do ln -sfn usr/$d $d; done
    mkdir -p old; pivot_root . old; cd /; umount -l /old; baytop audit --json'"""


def items(lab, options=""):
    return {found["kind"]: found for found in lab.json(f"audit {options}")["findings"]}


def test_a_mirror_behind_one_slow_hub(lab):
    kinds = {"shared_hub", "usb_2_disk", "no_uas"}
    assert not kinds & set(items(lab))
    lab.run("zpool destroy backup")
    lab.control("plug", "HUB")
    lab.run(
        "mdadm -qCR /dev/md/usb --assume-clean -l1 -n2 --size 64M $(disk HUBDISK0 HUBDISK1); udevadm settle"
    )
    assert kinds & set(items(lab)) == {"shared_hub", "usb_2_disk"}

    lab.run("mdadm -qS /dev/md/usb; udevadm settle")
    lab.control("unplug", "HUB")
    wait_for(lambda: not lab.run("disk HUBDISK0 HUBDISK1").strip())
    for serial in ("HUBDISK0", "HUBDISK1"):
        lab.control("plug", serial)
    lab.run("udevadm settle; [ -e /dev/md/usb ] || mdadm -qA /dev/md/usb $(disk HUBDISK0 HUBDISK1)")
    assert kinds & set(items(lab)) == {"no_uas"}

    lab.run(
        """set -e; wipefs -qa $(disk USB0 USB1); mdadm -q /dev/md/usb --add $(disk USB0 USB1)
        for d in $(disk HUBDISK0 HUBDISK1); do mdadm -q /dev/md/usb --replace $d; sleep 2
        mdadm -W /dev/md/usb || true; sleep 1; mdadm -q /dev/md/usb --remove $d; done"""
    )
    assert not kinds & set(items(lab))
    lab.run("mdadm -qS /dev/md/usb")


def test_desktop_disks_that_mirror_the_system(lab):
    def on_the_mirror():
        return {found["kind"]: found for found in json.loads(lab.run(ON_THE_MIRROR))["findings"]}

    lab.run(
        """set -e; for d in $(disk SATA1 SATA2); do sgdisk -n2:200M:+100M $d; done
        sgdisk -n1:1M:+64M -t1:ef00 $(disk SATA1); udevadm settle; mkfs.vfat $(disk SATA1)1
        mdadm -qCR /dev/md/system --assume-clean -l1 -n2 $(disk SATA1)2 $(disk SATA2)2
        mkfs.ext4 -q /dev/md/system; udevadm settle"""
    )
    kinds, found = {"one_boot_loader", "timeout_mismatch", "no_self_test"}, on_the_mirror()
    assert kinds <= set(found)
    assert f"only {lab.run('basename $(disk SATA1)').strip()}" in found["one_boot_loader"]["summary"]

    lab.run(found["timeout_mismatch"]["command"])
    lab.run(found["no_self_test"]["command"])
    lab.run(
        """set -e; d=$(disk SATA2); sgdisk -n1:1M:+64M -t1:ef00 $d; partx -an1 $d || true; udevadm settle
        mkfs.vfat ${d}1; udevadm settle"""
    )
    assert not kinds & set(on_the_mirror())
    lab.run("mdadm -qS /dev/md/system")


def test_disks_that_crowd_one_controller(lab):
    """QEMU's HBA has eight ports, too few for the usual limit."""
    lab.run("cat >/tmp/uneven.toml", data=b"[limits.uneven_disks]\ndisks = 3\n")
    assert "4 on one and 1 on another" in items(lab, "--config /tmp/uneven.toml")["uneven_disks"]["summary"]
    lab.run("rmmod mptsas")
    lab.control("unplug", "DRV0")
    lab.control("plug", "DRV0", "--bus", "sas1")
    lab.run("modprobe mptsas; udevadm settle")
    assert len(lab.run("disk DRV0 DRV1 DRV2 DRV3 DRV4").split()) == 5
    assert "uneven_disks" not in items(lab, "--config /tmp/uneven.toml")


def test_a_thin_pool_that_has_promised_too_much(lab):
    lab.run(
        "wipefs -qa $(disk BAY10); vgcreate -qy thin $(disk BAY10); lvcreate -qy -L 100M -V 300M -n data -T thin/pool"
    )
    assert items(lab)["thin_overcommit"]["summary"] == "thin pool thin/pool has promised 300% of its size"
    lab.run("lvextend -qL 300M thin/pool")
    assert "thin_overcommit" not in items(lab)
    lab.run("vgremove -qy thin; wipefs -qa $(disk BAY10)")


def test_the_notes_on_the_stock_lab(lab):
    """The dRAID is too wide to be spread, which its item says, so it goes."""
    kinds = {"smr_in_pool", "shared_enclosure"}
    assert kinds <= set(items(lab))
    lab.run(
        """set -e; zpool destroy tank; wipefs -qa $(disk BAY00 BAY01 BAY02 CMR2); udevadm settle
        zpool replace -wf vault $(disk CMR0 BAY00)
        mdadm -qG /dev/md0 --size 64M; mdadm -q /dev/md0 --add $(disk BAY01 CMR2)
        for d in $(disk SMR0 SMR1); do mdadm -q /dev/md0 --replace $d; sleep 2
        mdadm -W /dev/md0 || true; sleep 1; mdadm -q /dev/md0 --remove $d; done"""
    )
    assert not kinds & set(items(lab))


def test_a_recorder_that_tells_no_one(lab):
    for config, is_named in ((b"", True), (b'alert_command = ["true"]\n', False)):
        lab.run("cat >/tmp/recorder.toml", data=config)
        pid = lab.run("baytop record --detach --config /tmp/recorder.toml").split()[-1]
        try:
            wait_for(lambda: "not running" not in lab.run("baytop status", None))
            assert ("no_alerts" in items(lab)) == is_named
        finally:
            lab.run(f"kill {pid}; while kill -0 {pid} 2>/dev/null; do sleep 0.2; done")
