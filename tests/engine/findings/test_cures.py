"""A finding ends with its cure, stays ended, and does not pass to the next bearer of a device's name."""

import shutil

import pytest

from baytop.collectors.linux.error_counters import FileSystemSource
from baytop.collectors.linux.kernel_log import KernelLog
from tests.engine.findings.rules.paths.logs import add_sas_disk, io_error
from tests.support import stacks
from tests.support.watcher import Watcher

EXT4_ERROR = "EXT4-fs error (device sda1): ext4_lookup:1855: inode #2: comm ls: deleted inode referenced: 12"
XFS_ERROR = "XFS (sda1): Metadata CRC error detected at xfs_agi_read_verify+0x9/0x1 [xfs], xfs_agi block 0x2"
LOST_WRITES = [f"Buffer I/O error on dev dm-0, logical block {n}, lost async page write" for n in range(5)]


def add_volume(tree, disk, serial, uuid, kind="ext4"):
    tree.add_disk(disk, serial)
    tree.add_partition(disk, f"{disk}1", ID_FS_TYPE=kind, ID_FS_UUID=uuid)


def shown(watcher, seconds=12):
    return [found.id for found in watcher.run(seconds).findings.active]


@pytest.fixture
def watch(tree, programs):
    programs.add("notify", "true")
    tree.log()
    return lambda: Watcher(tree, KernelLog, FileSystemSource)


def test_an_ext4_that_was_checked_stays_cured_when_it_is_unmounted(tree, watch):
    add_volume(tree, "sda", "A", "1111")
    tree.write("/sys/fs/ext4/sda1/errors_count", 1)
    tree.log(EXT4_ERROR)
    watcher = watch()
    assert shown(watcher) == ["fs_errors:sda1"]
    tree.write("/sys/fs/ext4/sda1/errors_count", 0)
    tree.log("EXT4-fs (sda1): mounted filesystem with ordered data mode. Quota mode: none.")
    assert shown(watcher) == [] and watcher.state.findings.was_cured("fs_errors:sda1")
    shutil.rmtree(tree.path("/sys/fs/ext4/sda1"))
    assert shown(watcher) == []


@pytest.mark.parametrize(("uuid", "expected"), [("1111", ["fs_errors:sdb1"]), ("3333", [])])
def test_errors_stay_with_their_file_system_when_another_takes_its_name(tree, watch, uuid, expected):
    add_volume(tree, "sda", "A", "1111", "xfs")
    tree.log(XFS_ERROR)
    watcher = watch()
    assert shown(watcher) == ["fs_errors:sda1"]
    tree.remove_disk("sda")
    watcher.run()
    add_volume(tree, "sda", "B", "2222", "xfs")
    add_volume(tree, "sdb", "A", uuid, "xfs")
    assert shown(watcher) == expected
    assert not watcher.state.findings.was_cured("fs_errors:sda1")


@pytest.mark.parametrize(("point", "expected"), [("/srv", []), ("/other", ["disk_missing:A"])])
def test_a_disk_is_missed_until_its_mount_is_back_on_another(tree, watch, point, expected):
    add_volume(tree, "sda", "A", "1111")
    tree.mount("sda1", "/srv")
    watcher = watch()
    assert shown(watcher) == []
    tree.remove_disk("sda")
    assert shown(watcher) == ["disk_missing:A"]
    tree.write("/proc/self/mounts", "")
    add_volume(tree, "sdb", "B", "2222")
    tree.mount("sdb1", point)
    assert shown(watcher) == expected
    tree.write("/proc/self/mounts", "")
    assert shown(watcher) == expected


def test_a_mount_that_is_made_anew_needs_no_uuid(tree, watch):
    add_volume(tree, "sda", "A", "")
    add_volume(tree, "sdb", "B", "")
    tree.mount("sda1", "/srv")
    watcher = watch()
    assert shown(watcher) == []
    tree.write("/proc/self/mounts", "")
    tree.remove_disk("sda")
    assert shown(watcher) == ["disk_missing:A"]
    tree.mount("sdb1", "/srv")
    assert shown(watcher) == []


def test_a_btrfs_that_is_being_unmounted_is_looked_at_often(rig, tree):
    tree.write("/sys/fs/btrfs/1111/devices/sda1", "")
    for mounts, period in (
        ("/dev/sda1 /srv btrfs rw 0 0\n", 30),
        ("", 1),
        ("/dev/sda1 /a btrfs rw 0 0\n", 30),
    ):
        tree.write("/proc/self/mounts", mounts)
        list((source := FileSystemSource(rig().machine)).read())
        assert source.period == period


def test_a_cure_counts_though_it_has_the_time_of_the_last_error(tree, watch):
    add_volume(tree, "sda", "A", "1111", "btrfs")
    error = "BTRFS warning (device sda1): lost page write due to IO error on /dev/sdb1 (-5)"
    tree.log(error, "BTRFS error (device sda1): error writing primary super block to device 2")
    for sector in range(5):
        tree.log(
            f"BTRFS warning (device sda1): direct IO failed ino 257 rw 0,0 sector {sector} len 512 err no 10"
        )
    tree.log(error, "BTRFS info (device sda1): dev_replace from /dev/sdb1 (devid 2) to /dev/sdc1 finished")
    assert shown(watch()) == []


def test_the_errors_of_a_btrfs_that_udev_has_missed_do_not_pass_to_the_next(tree, watch):
    add_volume(tree, "sda", "A", "", "")
    tree.write("/sys/fs/btrfs/1111/devices/sda1", "")
    tree.log("BTRFS warning (device sda1): lost page write due to IO error on /dev/sda1 (-5)")
    watcher = watch()
    assert shown(watcher) == ["btrfs_device:sda1"]
    tree.path("/sys/fs/btrfs/1111").rename(tree.path("/sys/fs/btrfs/2222"))
    assert shown(watcher) == []


def test_failed_requests_do_not_pass_to_the_next_volume_of_that_number(tree, watch):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "vg-old", "LVM-1", "sda")
    tree.log(*LOST_WRITES)
    watcher = watch()
    assert shown(watcher) == ["kernel_errors:vg-old"]
    tree.remove_disk("sda")
    assert shown(watcher) == ["disk_missing:A"]
    tree.add_disk("sdb", "B")
    tree.add_mapping("dm-0", "vg-new", "LVM-2", "sdb")
    assert [found.id for found in watcher.run().findings.all if found.end is None] == ["disk_missing:A"]


def test_failed_requests_do_not_pass_to_a_new_volume_of_that_name(tree, watch):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "vg-data", "LVM-1", "sda")
    tree.log(*LOST_WRITES)
    watcher = watch()
    assert shown(watcher) == ["kernel_errors:vg-data"]
    shutil.rmtree(tree.path("/sys/block/sda/holders"))
    assert shown(watcher) == []
    tree.add_mapping("dm-1", "vg-data", "LVM-2", "sda")
    assert shown(watcher) == []


def test_the_errors_of_a_volume_are_not_added_to_those_of_the_last_of_that_number(tree, watch):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "old", "LVM-1", "sda")
    error = XFS_ERROR.replace("sda1", "dm-0")
    tree.log(error)
    watcher = watch()
    assert shown(watcher) == ["fs_errors:dm-0"]
    tree.add_mapping("dm-0", "new", "LVM-2", "sda")
    assert shown(watcher) == []
    made = watcher.run(300).time
    tree.log(error)
    assert shown(watcher) == ["fs_errors:dm-0"]
    (found,) = watcher.state.findings.active
    assert found.start >= made and "the kernel logged 1 error" in found.evidence


def test_a_corrupt_file_system_does_not_hide_the_failed_requests_of_another_volume(tree, watch):
    add_volume(tree, "sda", "A", "1111", "xfs")
    tree.add_disk("sdb", "B")
    tree.add_mapping("dm-0", "vg-data", "LVM-1", "sdb")
    tree.log(*LOST_WRITES)
    tree.log(XFS_ERROR)
    assert sorted(shown(watch())) == ["fs_errors:sda1", "kernel_errors:vg-data"]


def test_errors_do_not_pass_on_when_a_name_has_had_very_many_bearers(tree, watch):
    add_volume(tree, "sda", "A", "0", "xfs")
    tree.log(XFS_ERROR)
    watcher = watch()
    assert shown(watcher) == ["fs_errors:sda1"]
    for number in range(1, 25):
        tree.remove_disk("sda")
        add_volume(tree, "sda", f"A{number}", str(number), "xfs")
        watcher.run(2)
    assert watcher.state.signatures.name_now("sda1", watcher.state.started) is None


def test_what_was_on_a_volume_when_a_disk_left_does_not_stay_on_it(tree, watch):
    for name in "ab":
        tree.add_disk(f"sd{name}", name.upper())
    tree.add_mapping("dm-0", "vg-all", "LVM-1", "sda", "sdb")
    tree.add_mapping("dm-1", "old", "CRYPT-LUKS2-1", "dm-0")
    tree.mount("dm-1", "/old")
    watcher = watch()
    assert watcher.run().parts.at_risk(("B",)) == ("/old",)
    tree.remove_disk("sda")
    watcher.run()
    tree.path("/sys/block/dm-0/holders/dm-1").unlink()
    tree.write("/proc/self/mounts", "")
    tree.mount("dm-0", "/new")
    assert watcher.run().parts.at_risk(("B",)) == ("/new",)


def test_a_failed_cache_is_over_once_one_is_attached(tree, watch):
    uuid = "11111111-2222-3333-4444-555555555555"
    tree.log(f"bcache: bch_cache_set_error() error on {uuid}: journal io error, disabling caching", ago=5)
    assert shown(watcher := watch()) == ["kernel_errors:bcache"]
    tree.log(f"bcache: bch_cached_dev_attach() Caching sdb as bcache0 on set {uuid}")
    assert shown(watcher) == []


def test_the_errors_of_a_btrfs_on_a_pulled_disk_go_with_that_disk(tree, watch):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "vg-data", "LVM-1", "sda")
    tree.mount("dm-0", "/srv")
    watcher = watch()
    watcher.run()
    tree.remove_disk("sda")
    tree.log("BTRFS error (device dm-0): bdev /dev/vg/data errs: wr 9, rd 0, flush 0, corrupt 0, gen 0")
    assert shown(watcher) == ["disk_missing:A"]
    add_volume(tree, "sdb", "B", "2222")
    tree.mount("sdb1", "/srv")
    assert shown(watcher) == []


def test_a_path_that_is_back_is_cured(tree, watch):
    for name, card, host in (("sda", "0000:01:00.0", 1), ("sdb", "0000:03:00.0", 2)):
        add_sas_disk(tree, name, f"{host}:0:0:0", card, serial="DUAL", wwn="5000c50000000001")
    tree.log(io_error("sdb"), "device-mapper: multipath: 253:0: Failing path 8:16.")
    (key,) = shown(watcher := watch())
    tree.log("device-mapper: multipath: 253:0: Reinstating path 8:16.")
    assert shown(watcher) == [] and watcher.state.findings.was_cured(key)


def test_a_blocked_task_ends_with_the_hang_that_explained_it(tree, programs):
    stacks.build(tree, programs)
    tree.log()
    watcher = Watcher(tree, *stacks.SOURCES[1:], KernelLog)

    def after(seconds):
        for _ in range(seconds):
            tree.count_io("sda", reads=1)
            watcher.step()
        return [found.kind for found in watcher.state.findings.active]

    stacks.write_through(tree)
    tree.write("/sys/block/dm-1/dm/suspended", 1)
    assert after(40) == ["slow_layer"]
    tree.log("INFO: task jbd2/dm-5-8:77 blocked for more than 120 seconds.")
    assert after(10) == ["slow_layer"] and len(watcher.state.findings.explained) == 1
    tree.write("/sys/block/dm-1/dm/suspended", 0)
    assert after(20) == []
    tree.log("INFO: task jbd2/dm-5-8:77 blocked for more than 120 seconds.")
    assert after(10) == ["blocked_tasks"]
