"""Five causes of a slow rebuild, one at a time. Each is recorded from its start to its end."""

from collections import Counter
from contextlib import contextmanager

import pytest

from tests.lab.machine import Watch
from tests.lab.scratch_pools import one_disk_pool

pytestmark = [pytest.mark.lab, pytest.mark.long]

ATTACH = "timeout 150 zpool attach -f -w limit $(disk BAY10 CMR2)"


def usual_limit(lab, name, pool, command):
    """Records a scan that a command starts and waits for. Returns the answer that was given for the longest."""
    kinds = Counter()

    def note(state):
        for limit in filter(None, map(state.paces.limit, state.pools.get(pool).scans)):
            kinds[limit.kind] += limit.cause != "too_early"

    with Watch(lab, f"limit-{name}") as watch:
        watch.until(lambda state: state.pools.get(pool) and state.frames > 5)
        watch.on_frame = note
        lab.run(command, None)
        watch.until(lambda state: not state.pools.get(pool).active_scans, 30)
    print(f"{name}: {dict(kinds)}")
    return kinds.most_common(1)[0][0]


@contextmanager
def degraded_array(lab):
    create = "mdadm --create /dev/md9 --run --quiet --level=1 --raid-devices=2 --size=120M"
    try:
        lab.run(f"wipefs -aq $(disk BAY10 CMR2); {create} $(disk BAY10) missing")
        yield
    finally:
        lab.run("mdadm --stop /dev/md9; wipefs -aq $(disk BAY10 CMR2)", None)


def test_a_pool_of_small_blocks(lab):
    with one_disk_pool(lab, 800, "recordsize=4k"):
        assert usual_limit(lab, "small-blocks", "limit", ATTACH) == "small_blocks"


def test_a_resilver_that_is_bound_by_the_cpu(lab):
    with one_disk_pool(lab, 1600, "checksum=sha256"):
        assert usual_limit(lab, "cpu", "limit", ATTACH) == "cpu"


def test_fio_on_a_dataset(lab):
    fio = (
        "fio --name=load --filename=/limit/busy/file --size=32M --rw=randread --bs=128k --numjobs=3 "
        "--thread --time_based --runtime=45 --ioengine=psync"
    )
    with one_disk_pool(lab, 80):
        lab.run("zfs create -o primarycache=metadata limit/busy; head -c 32M /limit/data >/limit/busy/file")
        lab.run("zpool sync limit")
        for serial in ("BAY10", "CMR2"):
            lab.control("throttle", serial, "--bps", 8_000_000)
        command = f"{fio} >/dev/null & sleep 3; {ATTACH}; wait"
        assert usual_limit(lab, "other-load", "limit", command) == "other_load"


def test_a_throttled_new_disk(lab):
    with one_disk_pool(lab, 200):
        lab.control("throttle", "CMR2", "--bps", 5_000_000)
        assert usual_limit(lab, "target-disk", "limit", ATTACH) == "target_disk"


def test_a_low_sync_speed_max(lab):
    command = (
        "echo 3000 >/sys/block/md9/md/sync_speed_max; mdadm -q /dev/md9 --add $(disk CMR2); sleep 3; "
        "timeout 150 mdadm --wait /dev/md9"
    )
    with degraded_array(lab):
        assert usual_limit(lab, "throttle", "md9", command) == "throttle"
