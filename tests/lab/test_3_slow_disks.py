from contextlib import contextmanager

import pytest

from tests.lab.machine import Watch

pytestmark = pytest.mark.lab
SECOND_HBA = ("CMR0", "CMR1", "CMR2", "SMR0", "SMR1")


@contextmanager
def restoring(lab, *serials, command="true"):
    try:
        yield
    finally:
        for serial in serials:
            lab.control("throttle", serial)
        lab.run(command, None)


def stop_scenario(commands=""):
    """A scenario's loop runs under `timeout 300`, in a session of its own."""
    return f"for pid in $(pgrep -f '^timeout 300 sh'); do kill -- -$pid; done; {commands}"


def test_a_hung_disk_is_named_and_delays_no_other(lab):
    with restoring(lab, "BAY10"), Watch(lab, "hang") as watch:
        watch.settle()
        lab.scenario("hang")
        watch.finding("hung_disk", "BAY10")
        probes = watch.disk("BAY09").probe_histogram.count
        watch.until(lambda state: watch.disk("BAY09").probe_histogram.count > probes + 10)
        assert watch.disk("BAY10").health == "hung"
    assert watch.blamed == [("hung_disk", "BAY10")]
    assert watch.seconds_to_raise("hung_disk") < 30


@pytest.mark.long
def test_a_slow_disk_is_found_by_its_probes_alone(lab):
    with restoring(lab, "BAY03"), Watch(lab, "slow") as watch:
        watch.settle()
        lab.control("throttle", "BAY03", "--iops", 1)
        watch.finding("slow_disk", "BAY03")
    assert watch.blamed == [("slow_disk", "BAY03")]
    assert watch.seconds_to_raise("slow_disk") < 30


@pytest.mark.long
def test_when_every_disk_of_an_hba_is_slow_the_hba_is_blamed(lab):
    with restoring(lab, *SECOND_HBA), Watch(lab, "hba") as watch:
        watch.settle()
        for serial in SECOND_HBA:
            lab.control("throttle", serial, "--iops", 1)
        found = watch.finding("shared_path", *SECOND_HBA)
    assert watch.disk("CMR0").controller in found.summary
    assert watch.blamed == [("shared_path", *SECOND_HBA)]


@pytest.mark.long
def test_jitter_is_measured_and_blames_no_disk(lab):
    with restoring(lab, command="tc qdisc del dev lab0 root"):
        lab.scenario("jitter")
        with Watch(lab, "jitter") as watch:
            watch.observe(35)
    (target,) = watch.state.network.targets.values()
    assert 35 < target.histogram.percentile(50) < 50
    assert 3 < target.period_jitter_ms < 15
    assert 0.02 < target.lost / target.sent < 0.2
    assert watch.blamed == []


@pytest.mark.long
def test_smr_disks_are_named_and_the_ping_stalls_are_tied_to_them(lab):
    undo = stop_scenario("tc qdisc del dev lab0 root")
    with restoring(lab, "SMR0", "SMR1", command=undo), Watch(lab, "smr") as watch:
        watch.settle(20)
        lab.scenario("smr")
        watch.finding("smr", "SMR0", "SMR1")
        watch.finding("ping_stall", "SMR0", "SMR1")
        watch.observe(30)
    assert sorted(watch.blamed) == [("ping_stall", "SMR0", "SMR1"), ("smr", "SMR0", "SMR1")]
    evidence = " ".join(line for found in watch.state.findings.all for line in found.evidence)
    assert all(
        words in evidence for words in ("ST8000DM004", "md0", "the far end froze", "writes most is dd")
    )
    assert watch.seconds_to_raise("smr") < 30


@pytest.mark.long
def test_slow_nfs_writes_point_at_the_log_device(lab):
    with (
        restoring(lab, "NVME0", command=stop_scenario("sleep 2; umount /mnt/nfs")),
        Watch(lab, "nfs") as watch,
    ):
        watch.settle()
        lab.scenario("nfs")
        watch.finding("nfs_slow", "NVME0")
        watch.observe(15)
    assert watch.blamed == [("nfs_slow", "NVME0")]
