import random

from baytop.engine.findings.analysis.coincidence import coincidence, runs_of
from baytop.engine.samples.network import Pings, PingTarget, PingTargets
from tests.support.simulation import Second, Simulation, make_disk


def watch(spikes, stalls, seconds=200):
    simulation = Simulation([make_disk(number) for number in range(4)], PingTargets((PingTarget("vm"),)))
    for second in range(seconds):
        trips = (930_000, 730_000, 530_000, 330_000) if second in spikes else (300, 300, 300, 300)
        pings = Pings("vm", simulation.time + 1, (950, 750, 550, 350), trips)
        simulation.run(1, {"id1": Second(probe_ms=800)} if second in stalls else None, pings)
    return [it for it in simulation.state.findings.all if it.kind == "ping_stall"]


def test_spikes_that_come_with_a_disks_stalls_are_tied_to_it_with_their_count():
    spikes = set(range(40, 190, 15))
    (finding,) = watch(spikes, spikes - {70})
    assert finding.summary == "pings to vm spike to 930 ms when sdb stalls: 9 of 10 spikes"
    assert finding.disks == ("id1",)
    assert any("(930, 730, 530, 330 ms): the far end froze" in line for line in finding.evidence)


def test_spikes_at_other_times_are_said_not_to_coincide():
    (finding,) = watch(set(range(40, 190, 15)), set(range(45, 190, 15)))
    assert "do not coincide" in finding.summary and finding.disks == ()


def test_a_disk_that_always_stalls_proves_nothing():
    (finding,) = watch(set(range(40, 190, 15)), set(range(200)))
    assert "by chance" in finding.summary and finding.disks == ()


def test_a_disk_that_was_shown_to_be_the_cause_stays_named_when_it_stalls_nearly_always():
    spikes = {*range(40, 100, 15), *(second for second in range(100, 700) if second % 20 < 8)}
    stalls = {*range(40, 100, 15), *(second for second in range(100, 700) if second % 7)}
    (finding,) = watch(spikes, stalls, 700)
    assert finding.disks == ("id1",)


def test_two_spikes_are_no_finding():
    assert watch({50, 90}, {50, 90}) == []


def test_runs_are_stretches_of_set_bits():
    assert runs_of(0b1110_0101) == [0b1, 0b100, 0b1110_0000]


def test_unrelated_series_seldom_pass_for_related():
    rng = random.Random(1)

    def series(share):
        return sum((rng.random() < share) << bit for bit in range(120))

    assert sum(coincidence(series(0.08), series(0.2), 120).significant for _ in range(1000)) <= 5
