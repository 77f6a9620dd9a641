"""Each mistake with disks and paths that the lab can make is named, and goes when its cure is run."""

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.long]

CURABLE = ("write_cache_off", "queueing_off", "bond_mtu", "never_trimmed")
OTHERS = ("misaligned_partition", "no_multipath")
# scsi_debug gives what QEMU's disks lack: physical sectors of 4096 bytes, discards and two paths.
MISTAKES = """set -e; d=/sys/block/$(basename $(disk BAY03))/device
    echo 'write through' >$(echo $d/scsi_disk/*/cache_type); echo 1 >$d/queue_depth
    modprobe bonding max_bonds=0; ip link add bond9 type bond
    for n in 0 1; do ip link add leg$n type veth peer name end$n; ip link set end$n up; ip link set leg$n master bond9; done
    ip link set bond9 up; ip link set leg1 mtu 1400
    systemctl disable --now fstrim.timer
    modprobe scsi_debug dev_size_mb=64 virtual_gb=2 physblk_exp=3 lbpu=1 add_host=2 vpd_use_hostno=0; udevadm settle
    s=/dev/$(ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block)
    echo 'start=63' | sfdisk -q $s; udevadm settle
    # Its 64 MiB repeat over the 2 GiB, so the file system stays within them.
    mkfs.ext4 -q -E nodiscard ${s}1 32M; mkdir -p /srv/flash; mount ${s}1 /srv/flash"""

REBUILDING = """set -e; umount /srv/flash
    s=/dev/$(ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block)
    echo 'start=2048' | sfdisk -q --wipe always $s; udevadm settle; modprobe dm-multipath; multipath $s; udevadm settle
    p=$(ls /dev/mapper/*-part1); mkfs.ext4 -qF -E nodiscard $p 32M; mount $p /srv/flash; udevadm settle"""


def notes(lab):
    return {found["kind"]: found for found in lab.json("audit")["findings"]}


def test_mistakes_are_named_and_cured(lab):
    stock = notes(lab)
    assert "md0" in stock["smr_in_pool"]["summary"]
    assert not {*CURABLE, *OTHERS} & set(stock)

    lab.run(MISTAKES)
    made = notes(lab)
    assert {*CURABLE, *OTHERS} <= set(made)

    for kind in CURABLE:
        lab.run(made[kind]["command"])
    assert not set(CURABLE) & set(notes(lab))

    lab.run(REBUILDING)
    audit = lab.json("audit")
    assert not set(OTHERS) & {found["kind"] for found in audit["findings"]}
    assert set(OTHERS) <= {check["kind"] for check in audit["fine"]}
    lab.run("umount /srv/flash; multipath -F; ip link del bond9; ip link del leg0; ip link del leg1")
    lab.run("udevadm settle; rmmod scsi_debug")
