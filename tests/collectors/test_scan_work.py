"""The log's lines and /proc's files are written here from their formats."""

from baytop.collectors.linux.scan_pace import ScanPace
from baytop.collectors.zfs.scan_log import ScanLog, parse_passes
from baytop.engine.samples.pools import Scan, Scans
from baytop.engine.samples.scan_work import ArrayTraffic, ScanPass, ScanPasses, ScanThreads, SyncLimits
from tests.support.rig import Rig

LOG = """timestamp    message
1700000001   dsl_scan.c:3700:dsl_scan_sync(): scan visited 812 blocks in 31ms (2 os's, 0 holes, 0 < mintxg, 0 in ddt)
1700000002   metaslab.c:2437:metaslab_load_impl(): metaslab_load: txg 9, spa tank
1700000006   dsl_scan.c:3750:dsl_scan_sync(): scan issued 900 blocks (3 segs) in 5012ms (avg_block_size = 4096, avg_seg_size = 9)
1700000011   ffff8e2a dsl_scan.c:4600:dsl_scan_sync(): scan visited 5 blocks of my pool in 2ms (1 os's, 0 holes)
1700000016   ffff8e2a dsl_scan.c:4650:dsl_scan_sync(): scan issued 7 blocks for tank (1 segs) in 9ms (avg_block_size = 131072, a
"""


def stat(name, flags=0x00208040):
    return f"9 ({name}) S 2 0 0 0 -1 {flags} 0 0 0 0 10 240 " + "0 " * 23 + "3 0 0"


def test_passes_are_read_with_and_without_the_name_of_the_pool():
    assert parse_passes(LOG) == (
        ScanPass(1700000001, "metadata", 31, 812),
        ScanPass(1700000006, "data", 5012, 900, None, 4096),
        ScanPass(1700000011, "metadata", 2, 5, "my pool"),
        ScanPass(1700000016, "data", 9, 7, "tank", 131072),
    )


def test_nothing_is_read_until_a_scan_runs(tree):
    tree.write("/proc/spl/kstat/zfs/dbgmsg", LOG)
    tree.write("/sys/block/md0/md/sync_speed_min", "1000 (system)")
    tree.write("/sys/block/md0/md/sync_speed_max", "5000 (local)")
    tree.write("/sys/block/md0/stat", "3 0 24 0 4 0 32 0 0 0 0")
    for pid, text in enumerate((stat("md0_raid5"), stat("kswapd0"), stat("dsl_scan_iss", flags=0)), 9):
        tree.write(f"/proc/{pid}/stat", text)
    rig = Rig(tree, ScanLog, ScanPace)
    rig.step()
    assert not (rig.of(ScanPasses) or rig.of(ScanThreads) or rig.of(SyncLimits))
    rig.emit(Scans("zfs", (Scan("tank", "scrub", "running"),)))
    rig.emit(Scans("md", (Scan("md0", "rebuild", "running"),)))
    rig.step()
    (threads,), (traffic,) = rig.of(ScanThreads), rig.of(ArrayTraffic)
    assert rig.of(SyncLimits) == [SyncLimits("md0", 1000, 5000, False, True)]
    assert (threads.keys, threads.cpu_ms, threads.last_cpu) == (("9 md0_raid5",), [2500], [3])
    assert (traffic.requests, traffic.sectors, len(rig.of(ScanPasses)[0].passes)) == ([7], [56], 4)
