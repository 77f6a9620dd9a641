"""The lines and files are written from the kernel's formats."""

import time

import pytest

from baytop.collectors.kernel_lines.tables import LINUX
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.pools import Pool, Pools, Vdev
from tests.support.cases import warnings, words
from tests.support.host_cases import DAY_S, figures, from_lines, later, look, only
from tests.support.simulation import Simulation, make_disk

EXT4_ERROR = "EXT4-fs error (device sdb1): ext4_lookup:1855: inode #2: comm ls: deleted inode referenced: 12"
READ_ONLY = "EXT4-fs (sdb1): Remounting filesystem read-only"
BTRFS = "/sys/fs/btrfs/0b7a5c52-0000-4000-8000-000000000001"


@pytest.fixture(autouse=True)
def disks(tree):
    for name in ("sda", "sdb", "sdc"):
        tree.add_disk(name, name.upper())
        tree.add_partition(name, f"{name}1")


@pytest.mark.parametrize(
    ("lines", "summary"),
    [
        ([EXT4_ERROR], "ext4 on sdb1 is corrupt"),
        (
            ["EXT4-fs error (device sdb1) in ext4_free_blocks:4904: IO failure"],
            "ext4 on sdb1 has had I/O errors",
        ),
        (
            ["EXT4-fs warning (device sdb1): ext4_end_bio:347: I/O error 10 writing to inode 9"],
            "has had I/O errors",
        ),
        (["EXT4-fs (sdb1): warning: mounting fs with errors, running e2fsck is recommended"], "is corrupt"),
        (
            [
                "XFS (sdb1): Metadata CRC error detected at xfs_agi_read_verify+0x9/0x1 [xfs], xfs_agi block 0x2"
            ],
            "corrupt",
        ),
        (
            ['XFS (sdb1): metadata I/O error: block 0x2 ("xfs_trans_read_buf_map") error 117 numblks 1'],
            "is corrupt",
        ),
        (
            ['XFS (sdb1): metadata I/O error in "xfs_read_agi" at daddr 0x2 len 1 error 5'],
            "has had I/O errors",
        ),
        (
            ["XFS (sdb1): Internal error XFS_WANT_CORRUPTED_GOTO at line 1 of file xfs_alloc.c"],
            "XFS on sdb1 is corrupt",
        ),
    ],
)
def test_errors_are_a_warning_about_the_file_system(rig, tree, lines, summary):
    state = look(rig, tree, *lines)
    assert warnings(state) == [("fs_errors", "sdb")] and only(state).summary.endswith(summary)
    assert only(state).severity == "warning" and {disk.mark for disk in state.disks} == {None}


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([EXT4_ERROR, "Aborting journal on device sdb1-8.", READ_ONLY], "read-only after finding corruption"),
        (["Aborting journal on device dm-3-8."], "ext4 on dm-3 has aborted its journal"),
        (["EXT4-fs (sdb1): shut down requested (2)"], "has shut down"),
        (["EXT4-fs (sdb1): group descriptors corrupted!"], "could not be mounted"),
        (["XFS (md0): Log I/O Error Detected.  Shutting down filesystem"], "XFS on md0 has shut down"),
        (
            [
                "XFS (md0): Corruption of in-memory data (0x8) detected at f (x.c:9).  Shutting down filesystem."
            ],
            "shut",
        ),
        (["XFS (md0): Filesystem has been shut down due to log error (0x2)."], "has shut down"),
        (
            [
                "BTRFS: error (device sda1: state A) in __btrfs_free_extent:3072: errno=-28 No space left",
                "BTRFS info (device sda1: state EA): forced readonly",
            ],
            "btrfs on sda1 was remounted read-only for lack of space",
        ),
    ],
)
def test_a_file_system_that_has_stopped_is_critical(lines, said):
    found = only(from_lines(LINUX, (9, *lines)))
    assert (found.kind, found.severity) == ("fs_errors", "critical") and said in found.summary


def test_ordinary_mounts_are_nothing(rig, tree):
    tree.write("/sys/fs/ext4/sdb1/errors_count", 0)
    state = look(
        rig,
        tree,
        "EXT4-fs (sdb1): mounted filesystem 0b7a ro with ordered data mode. Quota mode: none.",
        "EXT4-fs (sdb1): re-mounted. Opts: errors=remount-ro",
        "EXT4-fs (sdb1): INFO: recovery required on readonly filesystem",
        "EXT4-fs (sdb1): VFS: Can't find ext4 filesystem",
        "EXT4-fs (sdb1): warning: maximal mount count reached, running e2fsck is recommended",
        "EXT4-fs warning (device sdb1): ext4_dx_add_entry:2209: Directory index full!",
        "XFS (sdc1): Starting recovery (logdev: internal)",
        "XFS (sdc1): User initiated shutdown received. Shutting down filesystem",
        "BTRFS: device fsid 0b7a devid 1 transid 9 /dev/sda1 scanned by mount (77)",
        "BTRFS info (device sda1): allowing degraded mounts",
        "BTRFS info (device sda1): bdev /dev/sda1 errs: wr 0, rd 0, flush 0, corrupt 1, gen 0",
        "BTRFS info (device sda1): scrub: finished on devid 1 with status: 0",
        "BTRFS error (device sda1): unrecognized mount option 'x'",
        "BTRFS error (device sda1): open_ctree failed",
    )
    assert state.findings.all == []


def test_a_stop_lasts_while_it_is_mounted_and_otherwise_fades(rig, tree):
    assert later(look(rig, tree, EXT4_ERROR, READ_ONLY), 9 * DAY_S).findings.active == []
    tree.write("/proc/self/mounts", "/dev/sdb1 /srv ext4 ro 0 0")
    assert only(later(look(rig, tree), 9 * DAY_S)).summary.startswith("ext4 on sdb1 (/srv) was remounted")


def test_a_new_mount_ends_the_stop_and_a_check_the_finding(rig, tree):
    tree.log(EXT4_ERROR, READ_ONLY, ago=30)
    tree.write("/sys/fs/ext4/sdb1/errors_count", 1)
    found = only(look(rig, tree, "EXT4-fs (sdb1): mounted filesystem with ordered data mode. Opts: (null)"))
    assert (found.severity, figures(found)) == ("warning", {"errors": 1, "recorded_errors": 1})
    tree.write("/sys/fs/ext4/sdb1/errors_count", 0)
    assert look(rig, tree).findings.active == []


@pytest.mark.parametrize(("days", "severity"), [(2, "warning"), (400, "info")])
@pytest.mark.parametrize("source", ["sysfs", "log"])
def test_ext4s_own_record_counts_with_its_age(rig, tree, source, days, severity):
    then = int(time.time() - days * DAY_S)
    if source == "sysfs":
        for name, value in (("errors_count", 7), ("last_error_time", then), ("last_error_func", "ext4_iget")):
            tree.write(f"/sys/fs/ext4/sdb1/{name}", value)
    else:
        tree.log(
            "EXT4-fs (sdb1): error count since last fsck: 7",
            f"EXT4-fs (sdb1): last error at time {then}: ext4_iget:9",
        )
    found = only(look(rig, tree))
    assert (found.severity, figures(found)) == (severity, {"recorded_errors": 7})
    assert f"the latest was {days}d0h ago, in ext4_iget" in found.evidence


def test_a_fault_below_explains_only_the_file_systems_on_its_disks(rig, tree):
    tree.add_disk("sdd", "D", parent="pci0000:00/0000:00:02.0/0000:02:00.0", address="1:0:0:0")
    fault = "megaraid_sas 0000:01:00.0: FW in FAULT state Fault code:0x10000"
    state = look(rig, tree, fault, EXT4_ERROR, READ_ONLY, EXT4_ERROR.replace("sdb1", "sdd"))
    assert {found.id for found in state.findings.active} == {"controller_fault:0000:01:00.0", "fs_errors:sdd"}


def test_a_drive_that_died_before_the_start_explains_its_file_system(rig, tree):
    death = "nvme nvme0: Removing after probe failure status: -19"
    assert only(look(rig, tree, death, READ_ONLY.replace("sdb1", "nvme0n1p2"))).kind == "nvme_controller"


def counts(prefix="BTRFS error (device sda1):", member="sdc1", corrupt=5):
    return f"{prefix} bdev /dev/{member} errs: wr 0, rd 0, flush 0, corrupt {corrupt}, gen 0"


def mount_btrfs(tree, *members, devices=("sda1", "sdc1")):
    """Each member is its count of corrupt blocks, or None if it is missing."""
    for device in devices:
        tree.write(f"{BTRFS}/devices/{device}/size", 1)
    for devid, corrupt in enumerate(members, 1):
        tree.write(f"{BTRFS}/devinfo/{devid}/missing", int(corrupt is None))
        tree.write(f"{BTRFS}/devinfo/{devid}/error_stats", f"write_errs 0\ncorruption_errs {corrupt or 0}")


@pytest.mark.parametrize(
    "line",
    [
        counts(),
        counts("BTRFS:"),
        counts("BTRFS error (device sda1 state M):"),
        counts("BTRFS info (device sda1):"),
        "BTRFS info (device sda1): read error corrected: ino 257 off 0 (dev /dev/sdc1 sector 2176)",
        "BTRFS warning (device sda1): checksum error at logical 9 on dev /dev/sdc1, physical 9, root 5, inode 257",
        "BTRFS error (device sda1): scrub: fixed up error at logical 9 on dev /dev/sdc1 physical 9",
        "BTRFS warning (device sda1): lost page write due to IO error on /dev/sdc1 (-5)",
        "BTRFS warning (device sda1): lost super block write due to IO error on /dev/sdc1 (-5)",
    ],
)
def test_the_member_is_blamed_and_not_the_device_that_names_the_btrfs(rig, tree, line):
    assert warnings(look(rig, tree, line)) == [("btrfs_device", "sdc")]


def test_a_members_errors_explain_the_file_systems_and_agree_with_its_counters(rig, tree):
    mount_btrfs(tree, 0, 9)
    failed = (
        "BTRFS warning (device sda1): csum failed root 5 ino 257 off 0 csum 0x1 expected csum 0x2 mirror 2"
    )
    state = look(rig, tree, failed, counts())
    assert warnings(state) == [("btrfs_device", "sdc")] and only(state).explains == ("fs_errors:sda1",)


def test_a_failed_checksum_alone_blames_no_member(rig, tree):
    assert warnings(look(rig, tree, "BTRFS warning (device sda1): csum failed ino 257 off 0")) == [
        ("fs_errors",)
    ]


def test_data_that_cannot_be_repaired_is_critical_also_behind_a_mapping(rig, tree):
    tree.add_mapping("dm-2", "vault2", "CRYPT-LUKS2-1", "sdc/sdc1")
    line = "BTRFS error (device dm-1): unable to fixup (regular) error at logical 9 on dev /dev/mapper/vault2"
    state = look(rig, tree, line)
    assert warnings(state) == [("btrfs_device", "sdc")] and only(state).severity == "critical"
    assert "backup" in only(state).advice


@pytest.mark.parametrize(
    "cure",
    [
        "device stats zeroed by btrfs (9)",
        "dev_replace from /dev/sdc1 (devid 2) to /dev/sdb1 finished",
        "device deleted: /dev/sdc1",
    ],
)
def test_a_cure_ends_a_members_errors(rig, tree, cure):
    tree.log(counts(), ago=30)
    assert warnings(
        look(rig, tree, "BTRFS info (device sda1): dev_replace from /dev/sdc1 (devid 2) to /dev/sdb1 started")
    )
    assert warnings(look(rig, tree, f"BTRFS info (device sda1): {cure}")) == []


def test_counters_alone_name_a_disk_only_where_there_is_no_doubt(rig, tree):
    mount_btrfs(tree, 1, devices=["sdc1"])
    assert warnings(look(rig, tree)) == []
    mount_btrfs(tree, 40, devices=["sdc1"])
    assert warnings(look(rig, tree)) == [("btrfs_device", "sdc")]
    mount_btrfs(tree, 0, 40)
    found = only(look(rig, tree))
    assert (found.disks, figures(found)) == ((), {"corrupt_blocks": 40}) and "devid 2" in found.summary


@pytest.mark.parametrize(
    "line",
    [
        "BTRFS warning (device sda1): devid 2 uuid 0b7a-11 is missing",
        "BTRFS warning (device sda1): devid 2 uuid 0b7a-11 missing",
        "BTRFS: too many missing devices, writeable mount is not allowed",
        "BTRFS error (device sda1): bdev <missing disk> errs: wr 9, rd 0, flush 0, corrupt 0, gen 0",
    ],
)
def test_a_missing_member_blames_none_of_those_that_are_left(rig, tree, line):
    state = look(rig, tree, line)
    assert warnings(state) == [("btrfs_device",)] and "Pull no other disk" in words(only(state))


def test_sysfs_says_whether_a_member_is_still_missing(rig, tree):
    mount_btrfs(tree, 0, None, devices=["sda1"])
    assert only(look(rig, tree)).summary == "btrfs on sda1 is missing 1 device (devid 2)"
    tree.log(
        "BTRFS error (device sda1): devid 2 uuid 0b7a-11 is missing",
        "BTRFS error (device sda1): failed to read the system array: -2",
        ago=30,
    )
    assert only(look(rig, tree)).severity == "critical"
    mount_btrfs(tree, 0, 0)
    assert look(rig, tree, "BTRFS info (device sda1): first mount of filesystem 0b7a").findings.active == []


@pytest.mark.parametrize(("in_a_pool", "shown"), [(True, 1), (False, 0)])
def test_a_pools_dead_drive_does_not_explain_a_missing_btrfs_member(in_a_pool, shown):
    members = (Vdev("sda" if in_a_pool else "sdb", "ONLINE"),)
    pools = Pools("zfs", (Pool("tank", "ONLINE", "text", Vdev("tank", "ONLINE", children=members)),))
    simulation = Simulation([make_disk(0, transport="nvme"), make_disk(1)], pools)
    simulation.run(5)
    now = simulation.time
    dead = KernelLine(now, "removed", "nvme_dead", "critical", "nvme0", ("id0",), ("sda",))
    missing = KernelLine(now, "missing", "btrfs_missing", "critical", captured=(("devid", "2"),))
    kinds = [found.kind for found in simulation.run(20, None, dead, missing).findings.active]
    assert (kinds.count("nvme_controller"), kinds.count("btrfs_device")) == (1, shown)


@pytest.mark.parametrize(("corrupt", "named"), [(14, [()]), (900, [("sda",), ("sdc",)])])
def test_as_many_corrupt_blocks_on_every_member_blame_none(rig, tree, corrupt, named):
    mount_btrfs(tree, 14, corrupt)
    state = look(rig, tree, counts(member="sda1", corrupt=14), counts(corrupt=corrupt))
    assert sorted(warnings(state)) == [("btrfs_device", *disks) for disks in named]
    assert ("suspect the memory" in state.findings.active[0].summary) == (corrupt == 14)


@pytest.mark.parametrize("error", ["I/O error", "Error -5 detected"])
def test_a_journal_that_cannot_be_written_points_at_the_device(rig, tree, error):
    lines = (
        "Aborting journal on device sda1-8.",
        f"JBD2: {error} when updating journal superblock for sda1-8.",
    )
    assert only(look(rig, tree, *lines)).advice.startswith("First find why the device under it failed")


@pytest.mark.parametrize(
    ("lines", "summary", "command"),
    [
        (["checksum error at logical 9 mirror 1 root 5 inode 9"], "is corrupt", "btrfs check"),
        (
            ["level verify failed on logical 9 mirror 1 wanted 1 found 0", "open_ctree failed"],
            "could not be mounted after finding corruption",
            "btrfs check",
        ),
        (
            ["corrupt leaf: block=9", "in btrfs_commit:9: errno=-5 IO failure", "forced readonly"],
            "after finding corruption",
            "btrfs check",
        ),
        (["in btrfs_commit:9: errno=-5 IO failure", "forced readonly"], "after I/O errors", "btrfs check"),
        (
            ["in btrfs_commit:9: errno=-28 No space left", "forced readonly"],
            "for lack of space",
            "btrfs filesystem usage",
        ),
    ],
)
def test_btrfs_is_given_the_cause_that_it_met(rig, tree, lines, summary, command):
    found = only(look(rig, tree, *(f"BTRFS error (device sda1): {line}" for line in lines)))
    assert found.summary.endswith(summary) and found.command.startswith(command)


@pytest.mark.parametrize(
    ("counts", "devices", "named"),
    [
        ("wr 5, rd 5, flush 0, corrupt 0", ["dm-0"], ()),
        ("wr 5, rd 5, flush 0, corrupt 2", ["dm-0"], ("sdb",)),
        ("wr 5, rd 5, flush 0, corrupt 0", ["dm-0", "sdc1"], ("sdb",)),
    ],
)
def test_requests_that_fail_in_a_lone_volume_do_not_mark_its_disk(rig, tree, counts, devices, named):
    tree.add_mapping("dm-0", "vg-data", "LVM-1", "sdb")
    mount_btrfs(tree, *[0] * len(devices), devices=devices)
    state = look(rig, tree, f"BTRFS error (device dm-0): bdev /dev/mapper/vg-data errs: {counts}, gen 0")
    assert warnings(state) == [("btrfs_device", *named)]
