from dataclasses import replace

import pytest

from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.disks import Mounts, ProbeMode
from baytop.engine.samples.pools import Pools, Scans
from baytop.engine.samples.stress import StressPlan
from baytop.engine.stress.plan import describe, recording_warning, validate_plan, warnings_for
from tests.support.simulation import Second, Simulation, make_disk
from tests.support.zpool_text import DATE, status

READ, WRITE = StressPlan("read", 30, ("id0", "id1")), StressPlan("write", 60, directory="/tank/a", streams=4)


@pytest.fixture
def state():
    vdevs = "mirror-0 DEGRADED 0 0 0\n  sda ONLINE 0 0 0\n  sdb ONLINE 0 0 0  (resilvering)"
    pools, scans = parse_status(status(vdevs, f"  scan: resilver in progress since {DATE}", "DEGRADED"))
    disks = [*map(make_disk, range(3)), make_disk(3, present=False)]
    mounts = Mounts((("/tank", "tank"), ("/spare", "/dev/sdc")))
    machine = Simulation(disks, mounts, Pools("zfs", tuple(pools)), Scans("zfs", tuple(scans), 1))
    return machine.run(2, {"id2": Second(mode=ProbeMode.ASLEEP)})


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (replace(READ, seconds=float("inf")), "time limit"),
        (replace(READ, seconds=float("nan")), "time limit"),
        (replace(READ, disks=()), "no disk"),
        (replace(READ, disks=("id0", "id3")), "sdd is not there"),
        (replace(WRITE, directory="/dev"), "under /dev"),
        (replace(WRITE, directory="tank"), "full path"),
        (replace(WRITE, streams=0), "streams"),
        (replace(WRITE, size_bytes=1 << 20), "4 MiB for each stream"),
        (replace(WRITE, kind="fio", preset="trim"), "no such run"),
        (StressPlan("iperf3", server="--help"), "name the iperf3 server"),
    ],
)
def test_refusals(state, plan, words):
    assert words in validate_plan(state, plan)


def test_a_run_says_what_it_does_to_which_disks_and_for_how_long(state):
    assert validate_plan(state, READ) is validate_plan(state, WRITE) is None
    assert (
        describe(state, READ)
        == "Read sda and sdb at full speed, at the start of each disk, for 30 s. Nothing is written."
    )
    assert "1.0 GiB of scratch files in /tank/a (on sda and sdb) for 60 s" in describe(state, WRITE)


def test_warnings(state):
    (warning,) = warnings_for(state, READ)
    assert warning.startswith(
        "tank is DEGRADED, a resilver is running, no redundancy left. This load will slow"
    )
    assert (
        warnings_for(state, WRITE) == warnings_for(state, replace(WRITE, directory="/unknown")) == [warning]
    )
    assert warnings_for(state, replace(WRITE, directory="/spare")) == ["This wakes sdc."]
    assert (
        "being rebuilt" in recording_warning(state, "/tank/x")
        and recording_warning(state, "/spare/x") is None
    )
