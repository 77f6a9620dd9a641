import pytest

from baytop.collectors.zfs.kstats import ZfsKstats
from baytop.collectors.zfs.work import queues_table, zfs_clock
from baytop.engine.samples.zfs_work import Txg, WriteWaits
from tests.support.storage_users import KSTATS, named_kstat


def write_txgs(tree, *rows):
    """Each row is a number, the seconds since it was opened, a state, dirty bytes, and seconds of sync."""
    lines = [
        f"{number:<8} {int((zfs_clock() - age) * 1e9):<16} {state:5} {dirty:<12} 0 {dirty} 0 9 "
        f"{5 * 10**9} 1000 1000 {int(sync * 1e9):<12}"
        for number, age, state, dirty, sync in rows
    ]
    tree.write(f"{KSTATS}/tank/state", "ONLINE")
    tree.write(f"{KSTATS}/tank/txgs", "\n".join(["txg birth state ndirty", *lines]))


def test_each_sync_is_kept_once_with_its_time_and_one_in_progress_is_seen(rig, tree):
    watch, earlier = rig(ZfsKstats), [(7, 20, "C", 0, 0.001), (8, 15, "C", 4096, 2)]
    write_txgs(tree, *earlier, (9, 10, "S", 0, 0), (10, 5, "O", 0, 0))
    state = watch.step()
    work = state.zfs.of("tank")
    assert state.time - work.syncing_since == pytest.approx(5, abs=1)
    write_txgs(tree, *earlier, (9, 10, "C", 8192, 4.5), (10, 5, "O", 0, 0))
    watch.step()
    assert [(txg.number, txg.sync_ms) for txg in watch.of(Txg)] == [(8, 2000), (9, 4500)]
    assert [txg.number for txg in work.txgs_between(state.time - 20, state.time - 7)] == [8]
    assert work.syncing_since is None


def test_the_throttle_is_timed_from_its_histogram_and_a_missing_counter_is_unknown(rig, tree):
    write_txgs(tree)
    watch = rig(ZfsKstats)
    for histogram in ({}, {"1 ns": 0, f"{1 << 22} ns": 100, f"{1 << 31} ns": 1}):
        tree.write(f"{KSTATS}/tank/dmu_tx_assign", named_kstat(histogram) if histogram else "")
        tree.write(f"{KSTATS}/zil", named_kstat({"zil_commit_count": 5}))
        zfs = watch.step().zfs
    assert watch.of(WriteWaits)[-1].waited_ms == [1925]
    assert zfs.of("tank").throttle.long_waits == 1
    assert (zfs.shared.commits_per_s, zfs.shared.demand_hit_percent, zfs.shared.memory_bytes) == (
        0,
        None,
        None,
    )


def test_queue_waits_come_from_the_pools_own_row():
    row = "\t1\t2\t3\t4\t5\t6\t7\t8\t9000\t10000\t11000\t-\t13000\t14000\t-\t-"
    table = queues_table(1.0, f"tank{row}\nmirror-0{row}", ["tank"])
    assert (table.keys, table.disk_read_us, table.disk_write_us) == (("tank",), [9], [10])
    assert (table.sync_read_us, table.sync_write_us, table.async_write_us) == ([11], [-1], [14])
