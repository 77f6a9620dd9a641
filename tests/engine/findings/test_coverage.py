"""All is not well while something that is there cannot be read, and is where there is nothing to read."""

import json

import pytest

from baytop.collectors.errors import Broken, NeedsRoot, Unavailable
from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.lvm import LvmSource
from baytop.collectors.smart.readings import SmartReadings
from baytop.collectors.smart.smartctl import Question
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.pools import Pool, PoolKstat, PoolKstats, Pools, Vdev
from baytop.engine.samples.session import SourceStatus
from baytop.engine.text.headline import headline
from tests.engine.findings.test_one_judge import machine
from tests.support.simulation import Simulation, make_disk

NOT_LOADED = "The ZFS modules are not loaded."
DEGRADED = PoolKstats((PoolKstat("tank", "DEGRADED"),))


@pytest.mark.parametrize(
    ("said", "cache", "raised"),
    [
        ("internal error: out of memory", "", Broken),
        ("zpool: error while loading shared libraries: libzfs.so.4", "", Broken),
        ("Permission denied the ZFS utilities must be run as root.", "", NeedsRoot),
        (NOT_LOADED, "tank", Broken),
        (NOT_LOADED, "", Unavailable),
        ("The ZFS modules cannot be auto-loaded.", "", Unavailable),
        ("/dev/zfs and /proc/self/mounts are required.", "", Unavailable),
        ("Failed to load zfs module: Operation not permitted", "", Unavailable),
    ],
)
def test_a_zpool_that_fails_from_the_start(rig, tree, programs, said, cache, raised):
    programs.add("zpool", f"echo '{said}' >&2; exit 1")
    if cache:
        tree.write("/etc/zfs/zpool.cache", cache)
    with pytest.raises(Unavailable) as lack:
        list(ZpoolSource(rig().machine).read())
    assert lack.type is raised


def test_a_pool_that_only_the_kernel_tells_of_is_not_called_well():
    lacking = SourceStatus("zpool", "unavailable", "no zpool program")
    state = machine(lacking, PoolKstats((PoolKstat("tank", "ONLINE"),))).state
    assert headline(state) == ("unknown", "tank cannot be read: no zpool program")


@pytest.mark.parametrize("read_before", [False, True])
def test_a_pool_that_the_kernel_calls_degraded_first_makes_one_finding(read_before):
    def pools(state, member):
        mirror = Vdev("mirror-0", state, children=(Vdev("sda", member), Vdev("sdb", "ONLINE")))
        return Pools("zfs", (Pool("tank", state, "text", Vdev("tank", state, children=(mirror,))),))

    simulation = Simulation([make_disk(0), make_disk(1)], *[pools("ONLINE", "ONLINE")][:read_before])
    assert headline(simulation.run(4, None, DEGRADED)).level != "ok"
    state = simulation.run(20, None, pools("DEGRADED", "FAULTED"))
    assert [found.id for found in state.findings.all] == ["pool_degraded:id0"]


@pytest.mark.parametrize(("said", "seconds"), [((), 16), ((SourceStatus("zpool", "stale"),), 1)])
def test_a_degraded_pool_is_raised_even_if_zpool_never_names_the_member(said, seconds):
    state = Simulation([make_disk(0)], DEGRADED, *said).run(seconds)
    assert [found.summary for found in state.findings.active] == ["tank is DEGRADED"]


@pytest.mark.parametrize(("broken", "level"), [(True, "unknown"), (False, "ok")])
def test_probes_that_have_failed_are_told_from_probes_that_are_off(broken, level):
    assert headline(machine(SourceStatus("probes", "unavailable", broken=broken)).state).level == level


def test_lvm_raid_without_dmsetup(rig, tree, monkeypatch):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "vg-lv_rimage_0", "LVM-x", "sda")
    watch = rig(LinuxDisks)
    watch.step()
    monkeypatch.setattr(watch.machine.programs, "find", lambda program: None)
    with pytest.raises(Broken, match="dmsetup is not installed"):
        list(LvmSource(watch.machine).read())


@pytest.mark.parametrize(
    ("transport", "model", "outcome"),
    [
        ("sata", "", "failed"),
        ("nvme", "", "failed"),
        ("sata", "VBOX HARDDISK", "no_smart"),
        ("usb", "", "no_smart"),
    ],
)
def test_a_disk_that_never_says_what_it_is(rig, programs, transport, model, outcome):
    said = {"exit_status": 2, "messages": [{"string": "Read Device Identity failed: Input/output error"}]}
    programs.add("smartctl", f"echo '{json.dumps({'smartctl': said, 'model_name': model})}'")
    readings = SmartReadings(rig().machine)
    list(readings.take(Question(Disk("A", "sda", transport=transport), True, False, True)))
    assert readings.latest["A"].outcome == outcome
