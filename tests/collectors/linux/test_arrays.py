import pytest
from hypothesis import given, settings

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.lvm import LvmSource, parse_dm_status
from baytop.collectors.linux.mdraid import MdSource, parse_mdstat
from baytop.engine.model.pull import judge_pull
from baytop.engine.text.pool_cards import cards_for
from baytop.engine.wording.redundancy import replacements
from tests.support.damage import damaged_text

RECOVERY = """Personalities : [raid5]
md3 : active raid5 sdd[4] sdc[2](F) sdb[1] sda[0] sde[5](S)
      2000 blocks super 1.2 level 5, 512k chunk, algorithm 2 [3/2] [UU_]
      [=====>...............]  recovery = 25.0% (250/1000) finish=1.5min speed=8K/sec
      bitmap: 0/1 pages [0KB], 65536KB chunk

unused devices: <none>"""
DM_STATUS = """my--vg-data: 0 4096 raid raid1 2 Aa 1024/4096 recover 0 0 -
my--vg-data_rimage_0: 0 4096 linear
vg-old: 0 8192 mirror 2 253:3 253:4 8/8 1 AD 3 disk 253:2 A"""


@pytest.fixture
def disks(tree):
    for letter in "abcde":
        tree.add_disk(f"sd{letter}", letter.upper())


def test_an_md_recovery(rig, tree, disks):
    tree.write("/proc/mdstat", RECOVERY)
    watch = rig(LinuxDisks, MdSource)
    (pool,) = watch.step().pools.all
    (progress,) = pool.scans
    assert (pool.state, pool.can_lose, pool.space.size_bytes) == ("DEGRADED", 0, 2000 << 10)
    assert (progress.percent, progress.scan.reported_eta_s, progress.scan.reported_bytes_per_s) == (
        25,
        90,
        8192,
    )
    assert replacements(watch.state, pool.top_vdevs[0]) == ["sdc is being replaced by sdd"]
    assert watch.disk("sde").pool_role == "spare"
    tree.write("/proc/mdstat", "md3 : active raid5 sdd[4] sdb[1] sda[0]\n      2000 blocks [3/3] [UUU]")
    watch.step()
    assert watch.messages == ["md3 is now ONLINE", "md3: the rebuild has ended"]


def test_sysfs_tells_which_member_is_rebuilt(rig, tree, disks):
    tree.write("/proc/mdstat", RECOVERY)
    tree.write("/sys/block/md3/md/dev-sda/state", "spare")
    leaves = rig(LinuxDisks, MdSource).step().pools.all[0].top_vdevs[0].leaves()
    assert [it.name for it in leaves if it.vdev.resilvering] == ["sda"]


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        ("active raid0 sdb[1] sda[0]", "512k chunks", ("ONLINE", 0)),
        ("broken raid0 sdb[1] sda[0]", "512k chunks", ("FAULTED", 0)),
        ("active (auto-read-only) raid1 sdb[1](W) sda[0]", "[2/2] [UU]", ("ONLINE", 1)),
        ("active raid1 sda[0](R) sdb[1] sdc[2]", "[2/2] [UU]", ("ONLINE", 1)),
        ("active raid10 sdc[2] sda[0]", "2 near-copies [4/2] [U_U_]", ("DEGRADED", 0)),
        ("active raid5 sda[0] sdb[1](F) sdc[2](F)", "[3/1] [U__]", ("FAULTED", -1)),
        ("inactive sda[0](S)", "super 1.2", ("INACTIVE", None)),
        ("inactive sda[0](S) sdb[1](S)", "super external:imsm", None),
    ],
)
def test_md_states(rig, tree, head, body, expected):
    tree.write("/proc/mdstat", f"md0 : {head}\n      100 blocks {body}")
    assert [(it.state, it.can_lose) for it in rig(MdSource).step().pools.all] == (
        [expected] if expected else []
    )


def test_an_empty_md_slot_and_a_delayed_check(rig, tree):
    tree.write("/proc/mdstat", "md0 : active raid1 sda[0]\n      9 blocks [2/1] [U_]\n      \tresync=DELAYED")
    state = rig(MdSource).step()
    (card,) = cards_for(state, state.pools.all[0])
    assert (card.headline, card.command) == (
        "a member is missing: reconnect or replace it",
        "mdadm /dev/md0 --add /dev/NEW_DISK",
    )
    assert state.pools.all[0].scans[0].outlook(state.time) == "delayed"


def pulls(state):
    return {disk.name: pull.verdict for disk in state.disks if (pull := judge_pull(state, disk))}


def test_only_the_partner_of_a_missing_raid10_member_must_stay(rig, tree, disks):
    tree.write(
        "/proc/mdstat", "md0 : active raid10 sdc[1] sdb[4] sda[0]\n      9 blocks 2 near-copies [4/3] [U_UU]"
    )
    watch = rig(LinuxDisks, MdSource)
    assert pulls(watch.step()) == {"sda": "wait", "sdb": "wait", "sdc": "wait"}
    for name, slot in {"sda": 2, "sdb": 0, "sdc": 3}.items():
        tree.write(f"/sys/block/md0/md/dev-{name}/slot", slot)
    assert pulls(watch.step()) == {"sda": "can_go", "sdb": "keep", "sdc": "can_go"}


def test_a_broken_raid5_is_offered_no_command(rig, tree, disks):
    tree.write("/proc/mdstat", "md0 : active raid5 sda[0] sdb[1](F) sdc[2](F)\n      9 blocks [3/1] [U__]")
    state = rig(LinuxDisks, MdSource).step()
    assert set(pulls(state).values()) == {"keep"}
    assert {card.command for card in cards_for(state, state.pools.all[0])} == {""}


@pytest.mark.parametrize(
    ("slots", "synology", "expected"),
    [
        (12, False, "ONLINE"),
        (3, False, "DEGRADED"),
        (3, True, "ONLINE"),
        (4, False, "DEGRADED"),
        (4, True, "ONLINE"),
    ],
)
def test_the_unused_slots_of_a_system_mirror_are_no_loss(rig, tree, slots, synology, expected):
    tree.write(
        "/proc/mdstat",
        f"md0 : active raid1 sda1[0] sdb1[1]\n      9 blocks [{slots}/2] [UU{'_' * (slots - 2)}]",
    )
    if synology:
        tree.write("/proc/sys/kernel/syno_hw_version", "DS420+")
    (pool,) = rig(MdSource).step().pools.all
    assert (pool.state, pool.can_lose) == (expected, 1)


def test_a_journal_is_a_member_that_must_stay(rig, tree, disks):
    tree.write(
        "/proc/mdstat", "md0 : active raid5 sdd[3](J) sdc[2] sdb[1] sda[0]\n      9 blocks [3/3] [UUU]"
    )
    state = rig(LinuxDisks, MdSource).step()
    assert (state.pools.all[0].can_lose, pulls(state)["sdd"], pulls(state)["sda"]) == (1, "keep", "can_go")


@pytest.mark.parametrize(
    ("progress", "files", "can_lose"),
    [
        ("resync =  1.0% (1/100)", {}, None),
        ("resync=PENDING", {}, None),
        ("resync =  1.0% (1/100)", {"resync_start": "none"}, 1),
        ("resync=DELAYED", {"sync_action": "check"}, 1),
        ("", {"dev-sda/bad_blocks": "2048 8"}, None),
    ],
)
def test_members_that_may_differ_give_no_margin(rig, tree, progress, files, can_lose):
    tree.write(
        "/proc/mdstat", f"md0 : active raid1 sdb[1] sda[0]\n      9 blocks [2/2] [UU]\n      {progress}"
    )
    for file, content in files.items():
        tree.write(f"/sys/block/md0/md/{file}", content)
    assert rig(MdSource).step().pools.all[0].can_lose == can_lose


def test_an_lvm_mirror_that_is_still_copied_gives_no_margin(rig, tree, disks, programs):
    for number, name in enumerate(("sda", "sdb")):
        tree.add_mapping(f"dm-{number}", f"vg-lv_mimage_{number}", "LVM-x", name)
    programs.printing("dmsetup", "vg-lv: 0 2097152 mirror 2 253:0 253:1 20/2048 1 AA 3 disk 253:2 A")
    state = rig(LinuxDisks, LvmSource).step()
    assert (state.pools.all[0].can_lose, pulls(state)) == (None, {"sda": "wait", "sdb": "wait"})


def test_lvm_raid_and_mirrors(rig, tree, disks, programs):
    for number, name in enumerate(("sda", "sdb")):
        tree.add_mapping(f"dm-{number}", f"my--vg-data_rimage_{number}", "LVM-x", name)
    programs.printing("dmsetup", DM_STATUS)
    state = rig(LinuxDisks, LvmSource).step()
    raid, mirror = state.pools.all
    assert (raid.state, raid.disks, raid.scans[0].percent) == ("DEGRADED", ["A", "B"], 25)
    assert (mirror.state, mirror.scans) == ("DEGRADED", [])
    assert "lvconvert --yes --repair vg/old /dev/NEW_DISK" in cards_for(state, mirror)[0].command


def test_the_first_sync_of_a_volume_is_not_a_loss():
    (pool,), (scan,), _ = parse_dm_status("vg-new: 0 4096 raid raid5_ls 3 aaa 512/2048 resync 0 0 -")
    assert (pool.state, scan.kind, scan.reported_percent) == ("ONLINE", "resilver", 25)


@settings(max_examples=300)
@given(damaged_text(RECOVERY, DM_STATUS))
def test_damaged_status(text):
    for pools, scans, _ in (parse_mdstat(text), parse_dm_status(text)):
        assert {scan.pool for scan in scans} <= {pool.name for pool in pools}
