"""Each limit, within the ten seconds of a snapshot, and beside it a case that looks like it and is not."""

from dataclasses import replace

import pytest

from baytop.engine.samples.disks import Hop
from baytop.engine.samples.hardware import Controller, Controllers, Phy, Phys, UsbDevice, UsbTree
from baytop.engine.samples.pools import Tunables
from baytop.engine.samples.scan_work import ScanPass, ScanPasses, SyncLimits
from baytop.engine.samples.session import HostInfo
from tests.engine.model.scan_limits.scanning import MIB, Scanning, dataset, load, reading, writing
from tests.support.simulation import START, Second, make_disk

PACED = load(reading(150, 0.5), writing(150, 0.99))
EASY = load(reading(40, 0.2), writing(40, 0.3))
ALL = ("id0", "id1", "id2", "id3")


def md(least=1000, most=200_000, threads=None):
    return Scanning(SyncLimits("tank", least, most, worker_threads=threads), kind="rebuild", family="md")


def test_the_new_disk_writes_flat_out():
    run = Scanning().run(10, PACED)
    assert run.sentence == (
        "limited by the new disk sdd: it is 100% busy writing 150 MiB/s, while the other members are 50% busy"
    )
    assert (run.limit.kind, run.advice, run.state.limited_by(run.pool)) == ("target_disk", None, ("id3",))


def test_the_first_seconds_and_an_easy_pace_are_not_guessed_at():
    run = Scanning().run(4, PACED)
    assert run.sentence == "cannot tell what limits it: it has been watched for only 3 s"
    assert set(Scanning().run(30, EASY).kinds) == {"unknown"}


def test_disks_that_are_all_flat_out_are_none_of_them_blamed():
    run = Scanning(kind="scrub").run(10, dict.fromkeys(ALL, reading(180, 0.97)), mib=720)
    assert (run.limit.kind, run.limit.disks) == ("unknown", ())
    assert run.sentence.startswith("no one part limits it")


@pytest.mark.parametrize("kind", ["scrub", "resilver"])
def test_one_member_lags_behind_its_peers(kind):
    disks = {
        **load(reading(40, 0.2), reading(40, 0.2) if kind == "scrub" else writing(40, 0.3)),
        "id1": reading(40, 1),
    }
    run = Scanning(kind=kind).run(10, disks, mib=160)
    assert (run.limit.kind, run.limit.disks) == ("slow_disk", ("id1",))


def test_a_slow_new_disk_is_the_target_and_has_the_finding():
    run = Scanning().run(20, load(reading(1, 0.02), Second(900, 0, 1, MIB, 900, 1000)), mib=3)
    (found,) = run.state.findings.about("tank", "rebuild_limited")
    assert (run.limit.kind, found.severity, found.disks) == ("target_disk", "warning", run.limit.disks)


def test_scattered_blocks_cost_seeks_and_joined_ones_do_not():
    run = Scanning().run(10, load(reading(1, 0.99, 8192), writing(1, 0.7, 8192)), mib=3)
    assert run.limit.kind == "small_blocks" and "128 requests a second of 8.0 KiB" in run.sentence
    assert Scanning().run(10, PACED, block_bytes=4096).limit.kind == "target_disk"


@pytest.mark.parametrize(("block_bytes", "kind"), [(4096, "small_blocks"), (131072, "cpu"), (None, "cpu")])
def test_full_cpus_are_put_down_to_the_blocks_only_if_those_are_small(block_bytes, kind):
    assert Scanning().run(10, EASY, cpus=(97, 95), block_bytes=block_bytes).limit.kind == kind


def test_a_full_node_is_named_unless_a_disk_is_the_limit():
    assert (
        Scanning()
        .run(10, EASY, cpus=(20, 96))
        .sentence.startswith("limited by the CPU on node 1: node 1 is 96%")
    )
    assert Scanning().run(10, PACED, cpus=(99, 99)).limit.kind == "target_disk"
    undercounted = load(reading(150, 0.05), writing(150, 0.86))
    assert Scanning().run(10, undercounted, cpus=(99, 99)).limit.kind == "target_disk"


def test_one_full_thread_limits_its_own_array_only():
    run = md(threads=0).run(10, EASY, thread="tank_raid5")
    assert run.sentence.startswith("limited by the CPU on node 1: the kernel thread tank_raid5 takes 97%")
    assert run.advice.command == "echo 4 > /sys/block/tank/md/group_thread_cnt"
    assert md().run(10, EASY, thread="md7_raid5").limit.kind == "unknown"


def test_others_writes_are_named_with_the_setting_that_favours_the_resilver():
    disks = load(reading(40, 0.9, writes=40), writing(80, 0.95))
    run = Scanning(Tunables({"zfs_resilver_min_time_ms": 3000})).run(10, disks, use=dataset(write_mib=120))
    assert run.sentence.startswith("limited by load from dataset tank/vms: it writes 120 MiB/s")
    assert run.advice.command == "echo 5000 > /sys/module/zfs/parameters/zfs_resilver_min_time_ms"
    assert run.state.findings.about("tank", "rebuild_limited") == []


def test_others_reads_count_only_if_they_reach_the_disks():
    busy = load(reading(60, 0.99, MIB // 2), writing(30, 0.2))
    assert Scanning().run(10, busy, mib=90, use=dataset(90, reads=180), misses=180).limit.kind == "other_load"
    cached = dataset(900, reads=7000)
    assert (
        Scanning().run(10, load(reading(30, 0.2), writing(30, 0.2)), mib=90, use=cached).limit.kind
        == "unknown"
    )
    assert Scanning().run(10, PACED, mib=450, use=cached).limit.kind == "target_disk"


def test_small_random_reads_count_by_their_number():
    busy = load(reading(20, 0.99, MIB // 4), writing(19, 0.2))
    assert (
        Scanning().run(10, busy, mib=57, use=dataset(0.5, reads=120), misses=120).limit.kind == "other_load"
    )


def test_a_light_load_is_not_blamed():
    disks = load(reading(150, 0.5, writes=3), writing(153, 0.99))
    assert Scanning().run(10, disks, mib=450, use=dataset(write_mib=9)).limit.kind == "target_disk"


def test_md_gives_way_to_requests_to_the_array():
    run = md().run(10, load(reading(30, 0.9, MIB // 4), writing(10, 0.2)), mib=10, array=(240, 60 * MIB))
    assert run.limit.kind == "other_load"
    assert run.advice.command == "echo 50000 > /sys/block/tank/md/sync_speed_min"


def test_a_low_sync_speed_max_is_named_at_once_and_a_high_one_never():
    run = md(most=5000).run(2, load(reading(5, 0.03), writing(5, 0.03)), mib=5)
    assert run.sentence.startswith("limited by sync_speed_max=5000")
    assert run.advice.command == "echo 200000 > /sys/block/tank/md/sync_speed_max" and run.advice.cost
    assert md().run(10, PACED, mib=150).limit.kind == "target_disk"


def test_the_walk_through_metadata_is_told_from_the_reading_that_follows():
    run = Scanning().run(20, load(reading(1, 0.9, 4096), Second()), mib=0, walk_mib=2000)
    assert run.limit.kind == "metadata"
    assert (
        set(run.run(14, PACED).kinds[6:]) == {"metadata", "target_disk"} and run.limit.kind == "target_disk"
    )


def test_a_small_window_is_named_only_while_the_disks_have_time():
    small = Tunables({"zfs_scan_vdev_limit": 131072})
    starved = load(reading(20, 0.4, 131072), writing(20, 0.4, 131072))
    run = Scanning(small, HostInfo("nas", "freebsd")).run(10, starved)
    assert run.sentence.startswith("limited by zfs_scan_vdev_limit=131072")
    assert run.advice.command == "sysctl vfs.zfs.scan_vdev_limit=16777216"
    assert Scanning(small).run(10, PACED).limit.kind == "target_disk"
    assert Scanning(Tunables({"zfs_scan_vdev_limit": 4 << 20})).run(10, starved).limit.kind == "unknown"


def test_a_small_rebuild_window_is_named():
    run = Scanning(Tunables({"zfs_rebuild_vdev_limit": 4096}), kind="rebuild", layout="draid1:2d:4c:0s-0")
    assert run.run(10, EASY).sentence.startswith("limited by zfs_rebuild_vdev_limit=4096")


@pytest.mark.parametrize(("most", "kind"), [(1, "throttle"), (3, "unknown")])
def test_flash_that_gets_one_request_at_a_time(most, kind):
    run = Scanning(Tunables({"zfs_vdev_scrub_max_active": most}), kind="scrub", rotating=False)
    disks = dict.fromkeys(ALL, replace(reading(300, 0.95, 131072, queue=most), probe_ms=0.2))
    assert run.run(10, disks, mib=1200).limit.kind == kind


@pytest.mark.parametrize(("min_time_ms", "kind"), [(100, "throttle"), (3000, "unknown")])
def test_passes_that_are_cut_short(min_time_ms, kind):
    passes = ScanPasses(tuple(ScanPass(START - 9 + n, "data", 150, 99, None, MIB) for n in range(10)))
    run = Scanning(Tunables({"zfs_resilver_min_time_ms": min_time_ms}), passes)
    assert run.run(10, EASY).limit.kind == kind


@pytest.mark.parametrize(
    ("links", "words"),
    [
        (
            Phys((Phy("phy-0:0", port="port-0:0", disks=ALL, gbit=6.0),)),
            "SAS link port-0:0: it carries 500 MiB/s",
        ),
        (Controllers((Controller("hba0", link_gts=2.5, link_width=2),)), "2.5 GT/s x2 allow about 381 MiB/s"),
    ],
)
def test_a_full_link_is_held_against_its_speed(links, words):
    mib = 125 if isinstance(links, Phys) else 95
    assert words in Scanning(links, kind="scrub").run(10, dict.fromkeys(ALL, reading(mib, 0.99))).sentence
    assert (
        Scanning(links, kind="scrub").run(10, dict.fromkeys(ALL, reading(60, 0.99))).limit.kind == "unknown"
    )
    emulated = Scanning(links, kind="scrub", model="QEMU HARDDISK")
    assert emulated.run(10, dict.fromkeys(ALL, reading(mib, 0.99))).limit.kind == "unknown"


def test_a_new_disk_on_usb_2_is_limited_by_its_link():
    disks = [*map(make_disk, range(3)), make_disk(3, "xhci", (Hop("port", "1-2"),), transport="usb")]
    run = Scanning(UsbTree((UsbDevice("1-2", speed_mbit=480.0),)), disks=disks)
    assert run.run(10, load(reading(35, 0.2), writing(35, 1))).sentence.startswith(
        "limited by the USB link 1-2"
    )


def test_the_answer_outlasts_a_pause_and_follows_a_real_change():
    run = Scanning().run(30, PACED).run(3, {}, mib=0).run(30, PACED)
    assert set(run.kinds[6:]) == {"target_disk"}
    run.run(30, EASY, cpus=(99, 99))
    assert [kind for kind, last in zip(run.kinds[1:], run.kinds) if kind != last] == ["target_disk", "cpu"]
    assert run.state.findings.about("tank", "rebuild_limited") == []
