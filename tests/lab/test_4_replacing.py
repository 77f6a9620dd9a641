"""Follows baytop's steps to the letter, pull included, and sees that each array ends whole with its data."""

import re

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.long]

KEPT, NEW = "BAY09", "BAY10"
PASSPHRASE = b"correct horse"
ZPOOL = "zpool create -f -o cachefile=none -O compression=off -m /mnt/trial trial mirror"
BOOT_LAYOUT = "sgdisk -n1::+1M -t1:EF02 -n2::+64M -t2:EF00 -n3::+400M -t3:BF01"
MOUNT = "mkfs.ext4 -q {0}; mount {0} /mnt/trial"
LVM = f"""vgcreate -q vg $old $kept; lvcreate -qy --type raid1 -m1 -L 64M -n data vg; {MOUNT.format("/dev/vg/data")}
    until lvs --noheadings -o copy_percent vg/data | grep -q 100; do sleep 1; done"""
OFFLINE = "echo offline >/sys/block/${old#/dev/}/device/state; cp /root/data /mnt/trial/more; sync"
WHOLE = {
    "zfs": "zpool wait -t replace trial; zpool status -x trial | grep -q healthy",
    "md": "mdadm --wait /dev/md1[01] || true; ! grep -A1 ^md1[01] /proc/mdstat | grep -q _",
    "lvm": """until lvs --noheadings -o copy_percent vg/data | grep -q 100; do sleep 1; done
        dmsetup status | grep -q 'raid1 2 AA'""",
}


@pytest.fixture(scope="module")
def bays(lab):
    lab.run("zpool destroy -f tank; head -c 8M /dev/urandom >/root/data; mkdir -p /mnt/trial")
    return iter(f"BAY0{number}" for number in range(9))


class Trial:
    def __init__(self, lab, old):
        self.lab, self.old = lab, old

    def run(self, script, status=0, data=b""):
        disks = f"old=$(disk {self.old}); kept=$(disk {KEPT}); new=$(disk {NEW})"
        return self.lab.run(f"set -e; {disks}; {script}", status, data)

    def build(self, script):
        self.run(f"{script}\ncp /root/data /mnt/trial; sync; udevadm settle", data=PASSPHRASE)

    def look(self):
        """Returns the findings about the old disk, and its pull verdict."""
        document = self.lab.json("snapshot --seconds 12")
        (disk,) = (disk for disk in document["disks"] if disk["serial"] == self.old)
        return [
            found for found in document["findings"] if disk["id"] in found["disks"] and not found["end"]
        ], disk["pull"]

    def follow(self):
        (found,), pull = self.look()
        print(found["summary"], found["advice"], found["command"], sep="\n")
        assert pull["verdict"] == "can_go"
        new, steps = self.run("echo $new").strip(), found["command"].splitlines()
        for step in steps if len(steps) > 1 else ["# Pull it", *steps]:
            if step.startswith("# Pull"):
                self.lab.control("unplug", self.old)
                self.run(f'until [ -z "$(disk {self.old})" ]; do sleep 1; done; udevadm settle')
            self.lab.run(re.sub(r"(/dev/)?NEW_(DISK|PARTITION)", new, step), data=PASSPHRASE)
        assert not self.run("echo $old").strip(), "the steps never said to pull it"

    def ends_whole(self, family):
        """The data is then read from the new disk alone."""
        self.run(WHOLE[family])
        without_the_kept = {
            "zfs": "zpool offline trial $(zpool status -P trial | awk '/^\\t +\\/dev/ { print $1 }' | tail -1)"
            "; zpool export trial; zpool import -o cachefile=none trial",
            "md": "mdadm /dev/md10 --fail ${kept}1",
            "lvm": "echo offline >/sys/block/${kept#/dev/}/device/state",
        }
        self.run(
            f"{without_the_kept[family]}; echo 3 >/proc/sys/vm/drop_caches; cmp /root/data /mnt/trial/data"
        )


@pytest.fixture
def trial(lab, bays):
    trial = Trial(lab, next(bays))
    clean = """set +e; for d in $old $kept $new; do echo running >/sys/block/${d#/dev/}/device/state; done
        zpool destroy -f trial; swapoff -a; umount /mnt/trial /mnt/other; mdadm --stop /dev/md1[01]
        vgremove -qff vg; dmsetup remove_all
        for d in $old $kept $new; do for p in $d?* $d; do zpool labelclear -f $p; wipefs -qaf $p; done
            blockdev --rereadpt $d; done; udevadm settle; dmesg -C"""
    trial.run(clean, None)
    yield trial
    trial.run(clean, None)


def test_a_zfs_mirror_on_whole_disks(trial):
    trial.build(f"{ZPOOL} $old $kept")
    trial.run("zpool offline -f trial $old")
    trial.follow()
    trial.ends_whole("zfs")


def test_a_zfs_mirror_on_partitions_gets_its_boot_loader(trial):
    trial.build(
        f"""for d in $old $kept; do {BOOT_LAYOUT} $d; udevadm settle; mkfs.vfat ${{d}}2; done
        mount ${{kept}}2 /mnt/trial; echo loader >/mnt/trial/bootx64.efi; umount /mnt/trial
        {ZPOOL} $(for d in $old $kept; do echo /dev/disk/by-partuuid/$(blkid -o value -s PARTUUID ${{d}}3); done)"""
    )
    trial.run("zpool offline -f trial $(blkid -o value -s PARTUUID ${old}3)")
    trial.follow()
    trial.ends_whole("zfs")
    trial.run("head -c 512 $new | grep -qa GRUB; mkdir -p /mnt/other; mount ${new}2 /mnt/other")
    assert trial.run("cat /mnt/other/bootx64.efi") == "loader\n"


def test_a_zfs_mirror_on_luks_stays_encrypted(trial):
    trial.build(
        f"""cat >/root/key
        for d in a:$old b:$kept; do
            cryptsetup -q luksFormat --type luks1 -i 10 ${{d#*:}} /root/key
            cryptsetup open -d /root/key ${{d#*:}} crypt-${{d%:*}}
        done; {ZPOOL} /dev/mapper/crypt-a /dev/mapper/crypt-b; yes PLAINTEXT | head -c 4M >/mnt/trial/words"""
    )
    trial.run("zpool offline -f trial crypt-a")
    trial.follow()
    trial.ends_whole("zfs")
    trial.run("cryptsetup isLuks $new; ! head -c 256M $new | grep -qa PLAINTEXT")


def test_a_pool_with_a_checkpoint(trial):
    trial.build(f"{ZPOOL} $old $kept")
    trial.run("zpool checkpoint trial; zpool offline -f trial $old")
    trial.follow()
    trial.ends_whole("zfs")


def test_an_md_disk_that_has_failed_in_one_of_its_two_arrays(trial):
    trial.build(
        f"""for d in $old $kept; do printf ',100M,fd\\n,100M,fd\\n' | sfdisk -q $d; done; udevadm settle
        for n in 1 2; do mdadm --create /dev/md1$((n - 1)) -qR --assume-clean -l1 -n2 $old$n $kept$n; done
        {MOUNT.format("/dev/md10")}"""
    )
    trial.run("mdadm /dev/md10 --fail ${old}1")
    trial.follow()
    trial.ends_whole("md")


def test_an_lvm_mirror_under_a_snapshot(trial):
    trial.build(f"{LVM}\nlvcreate -qy -s -L 32M -n snap vg/data $kept")
    trial.run(OFFLINE)
    trial.follow()
    trial.ends_whole("lvm")


def test_an_lvm_leg_whose_disk_is_back_needs_only_a_refresh(trial):
    trial.build(LVM)
    trial.run(f"{OFFLINE}; echo running >/sys/block/${{old#/dev/}}/device/state")
    (found,), _ = trial.look()
    assert found["command"] == "lvchange --refresh vg/data"
    trial.run(found["command"])
    trial.ends_whole("lvm")


def test_any_other_use_keeps_a_mirror_leg_in(trial):
    trial.build(
        f"for d in $old $kept; do sgdisk -n1::+200M -n2::+200M $d; done; udevadm settle; {ZPOOL} ${{old}}1 ${{kept}}1"
    )
    uses = {
        "of unknown use": "true",
        "swap on": "mkswap -q ${old}2; swapon ${old}2",
        "an unmounted ext4": "swapoff ${old}2; mkfs.ext4 -qF ${old}2",
        "/mnt/other": "mkfs.btrfs -qf ${kept}2 ${old}2; mkdir -p /mnt/other; mount ${kept}2 /mnt/other",
        "VM 100": "umount /mnt/other; wipefs -qa ${old}2 ${kept}2; vgcreate -q vg ${old}2; "
        "lvcreate -qy -L 8M -n vm-100-disk-0 vg",
        "the volume vg/vm-100-disk-0 would": "lvchange -an vg/vm-100-disk-0",
    }
    for loss, use in uses.items():
        trial.run(f"{use}; udevadm settle")
        _, pull = trial.look()
        assert pull["verdict"] == "keep" and loss in pull["text"]
