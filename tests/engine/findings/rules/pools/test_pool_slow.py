from dataclasses import replace

import pytest

from baytop.engine.samples.consumers import BusyDatasets, DatasetUse
from baytop.engine.samples.disks import Layer
from baytop.engine.samples.pools import Arc
from baytop.engine.samples.stack import SuspendedLayers
from baytop.engine.samples.system import CpuTimes
from baytop.engine.samples.zfs_work import LongSyncs, QueueWaits, Txg, WriteWaits, ZfsCounters, ZfsLimits
from tests.support.busy_nas import MIB, nas
from tests.support.cases import words
from tests.support.simulation import START, Second

IDLE = Second(writes=5, await_ms=5, busy_ms=30)
SEEKING = Second(writes=110, await_ms=8, busy_ms=900)
STREAMING = Second(writes=200, request_bytes=MIB, await_ms=10, busy_ms=990)
READING = Second(reads=120, await_ms=8, busy_ms=950)
SLOW_LOG = Second(writes=30, await_ms=30, busy_ms=950)


def watch(disks, log=None, mib=1, commits=0, held=0, queue_ms=0, cpu=10, misses=0, arc_mib=16384, **more):
    """Returns the pool_slow findings of 50 s of a steady load on a machine with 32 GiB."""
    limits = {"zfs_dirty_data_max": 3200 * MIB, "zfs_vdev_sync_read_max_active": 10, **more.get("limits", {})}
    use = DatasetUse("tank/db", 0, mib * MIB, writes=max(commits, mib))
    facts = ZfsLimits(limits), BusyDatasets(1, (use,)), *more.get("facts", ())
    machine = nas(*facts, log=bool(log), first=more.get("first", "sda"))
    machine.disks[0] = replace(machine.disks[0], layers=more.get("layers", ()))
    for n in range(more.get("seconds", 50)):
        at = machine.time + 1
        samples = [
            ZfsCounters.from_rows(at, {"": (n * commits, 0, 0, 0, n * 100, n * misses, arc_mib, 32768)}),
            Arc.from_rows(at, {"": (n, n, arc_mib, more.get("arc_max_mib", 16384))}),
            WriteWaits.from_rows(at, {"tank": (n * 100 * held, n * 900 * held, 0), "backup": (0, 0, 0)}),
            QueueWaits.from_rows(at, {"tank": (5000, 5000, queue_ms * 1000, -1, -1, 900_000)}),
            CpuTimes.from_rows(at, {"0": (0, n * cpu, 0, n * (100 - cpu))}),
        ]
        if "txg" in more and n % 20 == 0:
            samples.append(Txg("tank", n, at, 20_000, 5000, MIB, *more["txg"]))
        machine.run(1, {"id0": disks, "id1": disks, "id2": log}, *samples)
    return [found for found in machine.state.findings.all if found.kind == "pool_slow"]


SMALL_DIRTY = {"zfs_dirty_data_max": 16 * MIB}
SHORT_QUEUE = {"zfs_vdev_sync_read_max_active": 1}
SUSPENDED = {
    "facts": [LongSyncs((("tank", START),)), SuspendedLayers(("dm-0",))],
    "layers": (Layer("sda1", "partition"), Layer("sda2", "partition"), Layer("dm-0", "dm", below=("sda2",))),
}
SLOW = {
    "wait 29 ms for its log device sdc": ("warning", IDLE, {"log": SLOW_LOG, "commits": 30}),
    "as it has no log device": ("info", SEEKING, {"commits": 50}),
    "zfs_dirty_data_max is only 16 MiB": ("warning", IDLE, {"held": 1, "mib": 30, "limits": SMALL_DIRTY}),
    "the CPUs cannot keep up": ("info", IDLE, {"held": 1, "cpu": 95}),
    "take 20 s to sync": ("info", READING, {"txg": (90 * MIB, MIB)}),
    "its transaction groups take": ("warning", IDLE, {"facts": [LongSyncs((("tank", START),))]}),
    "200 ms in ZFS's queues, and 5.8 ms in": ("warning", IDLE, {"queue_ms": 200, "limits": SHORT_QUEUE}),
    "has shrunk to 1.0 GiB of 16 GiB": ("warning", READING, {"misses": 200, "arc_mib": 1024}),
    "may use only 512 MiB of 32 GiB": ("info", READING, {"misses": 200, "arc_mib": 512, "arc_max_mib": 512}),
}
HARMLESS = {
    "a bulk copy at the throttle": (STREAMING, {"held": 1, "mib": 200, "txg": (0, 3000 * MIB)}),
    "a bulk copy that the CPU limits": (IDLE, {"held": 1, "mib": 900, "cpu": 95}),
    "a copy to slow disks": (SEEKING, {"held": 4, "mib": 8, "txg": (0, 160 * MIB), "limits": SMALL_DIRTY}),
    "deep random reads": (READING, {"queue_ms": 400, "misses": 240}),
    "a quick log device": (IDLE, {"log": Second(writes=5000, await_ms=0.1, busy_ms=950), "commits": 5000}),
    "a few commits among other writes": (SEEKING, {"commits": 2}),
    "a small ARC that is enough": (IDLE, {"arc_mib": 1024}),
    "a suspended layer beneath it": (IDLE, {**SUSPENDED, "first": "dm-0"}),
    "a short burst": (IDLE, {"held": 1, "limits": SMALL_DIRTY, "seconds": 15}),
    "disks that are slow themselves": (Second(writes=5, await_ms=190, busy_ms=950), {"commits": 5}),
}


@pytest.mark.parametrize("phrase", SLOW)
def test_the_cause_is_named_with_whose_load_it_is(phrase):
    severity, disks, load = SLOW[phrase]
    (found,) = watch(disks, **load)
    assert (found.severity, found.subject, found.disks) == (severity, "tank", ())
    assert phrase in found.summary and "dataset tank/db writes" in words(found)


def test_a_suspended_layer_on_another_partition_does_not_excuse_the_pool():
    assert watch(IDLE, **SUSPENDED, first="sda1")


@pytest.mark.parametrize("case", HARMLESS)
def test_a_pool_that_works_as_designed_has_no_finding(case):
    disks, load = HARMLESS[case]
    assert not watch(disks, **load)
