import pickle
from dataclasses import replace

import pytest

from baytop.engine.samples.disks import Hop, SmartPoll
from baytop.engine.samples.pools import Pool, Pools, Scan, Scans, Vdev
from baytop.engine.samples.zfs_work import Txg
from benchmarks import detection
from tests.support.simulation import START, Second, Simulation, make_disk
from tests.support.stalling import LOADS, Stalling, every, period_of

MIRROR = Vdev("mirror-0", "ONLINE", children=(Vdev("sda", "ONLINE"), Vdev("sdb", "ONLINE")))
TANK = Pools("zfs", (Pool("tank", "ONLINE", "text", Vdev("tank", "ONLINE", children=(MIRROR,))),))
NOW_AND_THEN = [40.9, 391.9, 1002.9, 1219.9]


@pytest.mark.parametrize("phase", [0.0, 0.17, 0.32])
@pytest.mark.parametrize("load", LOADS)
def test_a_freeze_every_45_s_is_named_by_the_fourth_with_its_period(load, phase):
    starts = every(45, 4, 30 + phase)
    machine = Stalling(2, load=LOADS[load]).freeze(starts).until(starts[-1] + 5)
    (found,) = machine.findings
    assert (machine.raised, found.disks) == (["recurring_stall"], ("id1",))
    assert found.summary.startswith("sdb stalls every 45 s: waits of up to ")


def test_busy_flash_is_named_though_it_catches_up_within_the_frame():
    load = Second(probe_ms=0.3, reads=100_000, request_bytes=4096, await_ms=0.3, busy_ms=1000)
    disks = [make_disk(number, rotating=False, transport="nvme") for number in range(2)]
    (found,) = Stalling(disks, load=load).freeze(every(45, 4)).until(182).findings
    assert period_of(found) == pytest.approx(45, abs=0.5)


def test_it_lasts_between_stalls_and_through_a_pause_and_ends_after_them():
    machine = Stalling(2).freeze(every(45, 6, 40.9)).until(560)
    assert machine.state.disks.get("id1").health == "suspect"
    assert pickle.loads(pickle.dumps(machine.state)).findings.active == machine.findings != []
    assert machine.until(580).findings == [] and machine.raised == ["recurring_stall"]


def test_a_few_an_hour_are_enough_and_are_given_no_period():
    machine = Stalling(2).freeze(NOW_AND_THEN)
    assert machine.until(1200).findings == []
    (found,) = machine.until(1230).findings
    assert (
        found.summary.startswith("sdb stalls 4 times in 20 min, at no fixed period")
        and period_of(found) is None
    )


def test_one_bad_spell_is_no_recurrence():
    assert Stalling().freeze([40.9, 47.9, 54.9, 61.9], 1.0).until(120).raised == []


def test_baytops_own_smart_polls_are_a_suspect():
    machine = Stalling().freeze(every(60, 4, 40.9))
    for start in every(60, 4, 40.9):
        machine.samples[int(start) + 2] += [SmartPoll("id1", START + start, START + start + 1.5)]
        machine.samples[int(start) + 2] += [SmartPoll("id2", START + start, START + start + 0.1)]
    (found,) = machine.until(235).findings
    assert found.summary.startswith("sdb stalls every 60 s, with baytop's own SMART polls")
    assert "poll less often" in found.advice
    assert [line for line in found.evidence if "SMART" in line and "sdb" not in line] == []


@pytest.mark.parametrize(("sync_every_s", "blamed"), [(45, True), (3, False)])
def test_syncs_go_with_stalls_only_if_chance_would_not_have_it(sync_every_s, blamed):
    machine = Stalling(3, TANK).freeze(every(45, 4, 45.9))
    for second in range(2, 200, sync_every_s):
        machine.samples[second + 1].append(Txg("tank", second, START + second + 0.4, 900))
    (found,) = machine.until(195).findings
    assert all(incident.companions for incident in machine.incidents)
    assert ("with txg syncs of tank" in found.summary) is blamed


@pytest.mark.parametrize(
    ("count", "subject", "named"),
    [
        (2, ("pool", "tank"), 2),
        (4, ("expander", "expander-0"), 0),
        (8, ("controller", "hba0"), 0),
        (12, ("host", "all"), 0),
    ],
)
def test_disks_that_stall_together_make_one_finding_of_what_they_share(count, subject, named):
    disks = [make_disk(n, f"hba{n // 8}", [Hop("expander", f"expander-{n // 4}")]) for n in range(12)]
    machine = Stalling(disks, TANK).freeze(every(45, 3, 30.9), 1.5, *(disk.id for disk in disks[:count]))
    (found,) = machine.until(128).findings
    assert ((found.subject_type, found.subject), len(found.disks)) == (subject, named)
    assert machine.raised == ["recurring_stall"]


def test_disks_that_stall_at_their_own_times_each_have_a_finding():
    machine = Stalling().freeze(every(45, 3, 30.9)).freeze(every(60, 3, 10.9), 1.5, "id2").until(140)
    assert {found.disks: round(period_of(found)) for found in machine.findings} == {
        ("id1",): 45,
        ("id2",): 60,
    }


def test_a_ping_target_that_stalls_is_named_with_its_period():
    machine = Stalling().stall_pings(every(60, 4)).until(230)
    (found,) = machine.findings
    assert found.summary == "pings to vm stall every 60 s: waits of up to 930 ms"
    assert [found.kind for found in machine.state.findings.all] == ["recurring_stall"]


def test_pings_that_stall_with_a_disk_are_part_of_its_finding():
    machine = Stalling().freeze(every(45, 5, 40.9)).stall_pings(every(45, 5, 41)).until(230)
    (found,) = machine.findings
    assert found.disks == ("id1",) and "pings to vm stalled in 5 of the 5" in found.evidence


def test_a_hang_is_one_more_stall_until_it_outlasts_the_others():
    machine = Stalling().freeze(every(100, 5, 40.9), 6).until(260)
    announced = len(machine.raised)
    for second in range(261, 460):
        assert [found.kind for found in machine.until(second).findings] == ["recurring_stall"]
    assert "hung_disk" not in machine.raised[announced:]
    assert [found.kind for found in machine.until(480, {"id1": Second(hung=True)}).findings] == ["hung_disk"]


@pytest.mark.parametrize(("model", "kind"), [("MG07SCA14TA", "slow_disk"), ("ST8000DM004-2CX188", "smr")])
def test_the_stalls_of_a_slow_disk_are_no_finding_of_their_own_even_afterwards(model, kind):
    machine = Stalling([make_disk(number, model=model) for number in range(3)]).until(40)
    for start in range(40, 140, 9):
        machine.until(start + 3, {"id1": Second(probe_ms=600, writes=1, await_ms=600, busy_ms=1000)}).until(
            start + 9
        )
    assert len(machine.incidents) == 12
    assert machine.until(300).raised == [kind]


def test_a_stalling_disk_that_then_holds_back_a_rebuild_is_one_finding():
    machine = Stalling(3, TANK).freeze(every(45, 3, 30.9)).until(130)
    for second in range(130, 150):
        scan = Scan("tank", "resilver", "running", total=1 << 40, issued=second << 27)
        machine.samples[second].append(Scans("zfs", (scan,), START + second + 1))
    machine.until(150, {"id1": Second(probe_ms=900, reads=2, await_ms=900, busy_ms=1000)})
    assert [found.kind for found in machine.findings if found.disks] == ["rebuild_limited"]


def test_the_benchmarks_stalling_disks_are_named():
    results = [detection.stalls_to_detect(seed, 1.5, 45, True) for seed in (5, 8, 9, 10)]
    assert all(count <= 4 and with_its_period for count, with_its_period in results)


def test_two_drags_of_a_sound_disk_get_no_period_from_its_odd_waits():
    counts, _ = detection.false_findings(80500013, 250, detection.RULES[:1])
    assert counts["baytop"] == 0


@pytest.mark.parametrize(("reads", "is_glimpse"), [(130, False), (0, True)])
def test_a_long_probe_is_no_sign_of_a_stall_while_the_disk_is_at_full_work(reads, is_glimpse):
    machine = Simulation(map(make_disk, range(4)))
    usual = Second(reads=reads, request_bytes=1 << 20, await_ms=25, busy_ms=950 if reads else 0)
    machine.run(30, {"id1": usual})
    state = machine.run(1, {"id1": replace(usual, probe_ms=210)})
    assert ("id1" in state.stalls.glimpses) == is_glimpse
