import errno
import random
from dataclasses import replace

import pytest

from baytop.cli.commands.demo import demo_path
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Hop, Layer, ProbeDelay, ProbeMode, Probes
from baytop.engine.samples.pools import Pool, Pools, Scan, Scans, Tunables, Vdev
from baytop.engine.samples.session import HostInfo
from baytop.engine.samples.system import Process, Processes
from baytop.engine.state import State
from baytop.engine.text.headline import headline
from benchmarks import detection
from benchmarks.generated_machines import Machine
from tests.support.recordings import read_frames
from tests.support.simulation import START, Second, Simulation, make_disk

SLOW = Second(probe_ms=300)
WRITE_STALL = Second(probe_ms=400, writes=2, request_bytes=1 << 19, await_ms=450, busy_ms=1000)
HUNG = Second(hung=True)


def machine(count=6, *samples, **changes):
    simulation = Simulation([make_disk(number, **changes) for number in range(count)], *samples)
    simulation.run(40)
    return simulation


def found(simulation):
    return [(it.kind, *it.disks) for it in simulation.state.findings.all]


def raidz(*members):
    top = Vdev("raidz1-0", "ONLINE", children=members)
    return Pools("zfs", (Pool("tank", "DEGRADED", "text", Vdev("tank", children=(top,))),))


def stall_now_and_then(simulation, *disks):
    for _ in range(5):
        simulation.run(3, dict.fromkeys(disks, WRITE_STALL))
        simulation.run(6)


def test_a_sound_machine_is_said_to_be_well():
    assert headline(machine().state) == ("ok", "all is well: 6 disks")


def test_a_slow_disk_is_raised_quickly_and_cleared_slowly():
    simulation = machine()
    began = simulation.time
    (finding,) = simulation.run(10, {"id2": SLOW}).findings.active
    assert finding.summary == "sdc is slow: requests take 300 ms, 30x its 5 peers"
    assert (finding.start, simulation.state.disks.get("id2").health) == (began, "slow")
    assert simulation.run(30).findings.active
    assert not simulation.run(30).findings.active
    assert found(simulation) == [("slow_disk", "id2")]


def test_trouble_that_soon_returns_is_the_same_finding():
    simulation = machine()
    for _ in range(2):
        simulation.run(12, {"id2": SLOW})
        simulation.run(70)
    assert found(simulation) == [("slow_disk", "id2")]


@pytest.mark.parametrize(
    ("seconds", "behaviour"),
    [
        (200, Second(probe_ms=22)),
        (6, Second(probe_ms=900)),
        (200, Second(probe_ms=250, reads=160, request_bytes=8192, await_ms=200, busy_ms=1000)),
        (200, Second(probe_ms=90, writes=170, request_bytes=1 << 20, await_ms=60, busy_ms=1000)),
    ],
    ids=["twice its peers", "one short spell", "a deep queue", "streaming writes"],
)
def test_what_is_not_slowness(seconds, behaviour):
    simulation = machine()
    simulation.run(seconds, {"id2": behaviour})
    assert found(simulation) == []


@pytest.mark.parametrize(("readings", "is_slow"), [("SSbSS....SSbS", False), ("SS.SS....SSbS", True)])
def test_stalls_count_in_three_spells_and_a_milder_reading_splits_none(readings, is_slow):
    kinds = {".": Second(), "b": Second(probe_ms=70), "S": Second(probe_ms=400)}
    simulation = machine()
    for letter in f"{readings}..":
        simulation.run(1, {"id1": kinds[letter]})
    assert ("id1" in simulation.state.slowness.verdicts) is is_slow


def test_flash_is_not_a_peer_of_rotating_disks():
    simulation = Simulation([make_disk(number, rotating=number == 0) for number in range(6)])
    simulation.run(100, {f"id{number}": Second(probe_ms=0.2) for number in range(1, 6)})
    assert found(simulation) == []


def test_both_halves_of_a_lone_mirror_are_judged_by_their_own_past():
    simulation = machine(2)
    simulation.run(14, {"id0": Second(probe_ms=60), "id1": Second(probe_ms=60)})
    assert sorted(found(simulation)) == [("slow_disk", "id0"), ("slow_disk", "id1")]


def test_a_hung_disk_is_one_finding_and_is_not_then_called_slow():
    simulation = machine()
    state = simulation.run(20, {"id1": HUNG})
    assert headline(state) == ("critical", "sdb has stopped answering, for 20 s")
    simulation.run(40)
    assert found(simulation) == [("hung_disk", "id1")]


def test_the_slow_disk_of_the_rebuild_demo_is_not_slow_and_hung_by_turns():
    state, marks = State(), []
    with demo_path("rebuild") as path:
        for frame in read_frames(path):
            state.apply(frame)
            marks += [disk.mark for disk in state.disks if disk.name == "sdl" and disk.mark]
    # Its first silence cannot be told from a hang.
    assert marks[0] == "hung" and set(marks[1:]) == {"slow"}


def test_a_slow_disk_is_marked_as_hung_when_that_is_found_and_no_sooner():
    simulation = machine()
    simulation.run(14, {"id1": SLOW})
    seen = []
    for _ in range(20):
        state = simulation.run(1, {"id1": HUNG})
        seen.append((state.disks.get("id1").health, state.findings.active[0].kind))
    assert seen == [("slow", "slow_disk")] * 15 + [("hung", "hung_disk")] * 5


def test_slow_disks_on_one_card_do_not_turn_it_critical_with_each_long_wait():
    simulation = Simulation([make_disk(number, f"hba{number // 4}") for number in range(8)])
    simulation.run(40)
    behind = [disk.id for disk in simulation.disks[:4]]
    simulation.run(14, dict.fromkeys(behind, SLOW))
    (finding,) = simulation.run(4, dict.fromkeys(behind, HUNG)).findings.active
    assert (finding.kind, finding.severity) == ("shared_path", "warning")


def test_at_a_short_interval_a_hang_is_not_first_called_slow():
    simulation, raised = Simulation([make_disk(number) for number in range(3)]), []
    for tick in range(80):
        frame = simulation.frame({"id1": Second(hung=tick >= 40)})
        counters, probes, *facts = frame.samples
        at = START + tick / 5
        probes = replace(probes, at=at, waiting_ms=[ms // 5 for ms in probes.waiting_ms])
        facts = [replace(it, interval=0.2) if isinstance(it, HostInfo) else it for it in facts]
        simulation.state.apply(Frame(at, at, [replace(counters, at=at), probes, *facts]))
        raised += [it.kind for it in simulation.state.findings.raised]
    assert raised == ["hung_disk"]


def test_a_disk_that_is_spinning_up_is_not_hung():
    simulation = machine()
    simulation.run(5, {"id1": Second(mode=ProbeMode.ASLEEP)})
    simulation.run(12, {"id1": HUNG})
    assert found(simulation) == []


def test_every_disk_hung_at_once_is_one_finding():
    simulation = machine()
    simulation.run(8, {disk.id: HUNG for disk in simulation.disks})
    assert found(simulation) == [("hung_disk", *(disk.id for disk in simulation.disks))]


@pytest.mark.parametrize("behaviour", [SLOW, HUNG])
@pytest.mark.parametrize(("affected", "part"), [(4, "expander expander-0"), (8, "controller hba0")])
def test_disks_that_go_bad_together_blame_the_narrowest_part_they_share(behaviour, affected, part):
    disks = [make_disk(n, f"hba{n // 8}", [Hop("expander", f"expander-{n // 4}")]) for n in range(12)]
    simulation = Simulation(disks)
    simulation.run(40)
    simulation.run(2, {"id0": behaviour})
    simulation.run(20, {disk.id: behaviour for disk in disks[:affected]})
    (finding,) = simulation.state.findings.all
    assert finding.summary.startswith(f"{part} is the likely fault: all {affected} disks")


def test_known_smr_disks_are_one_finding_with_the_writer_and_the_volume():
    smr = {"model": "ST8000DM004-2CX188", "layers": (Layer("dm-3", "lvm", "vg-vm", mounts=("/vm",)),)}
    simulation = Simulation([make_disk(number, **(smr if number < 2 else {})) for number in range(4)])
    simulation.run(40, None, Processes(2, (Process(77, "qemu", write_bytes=1 << 22),)))
    assert found(simulation) == []
    stall_now_and_then(simulation, "id0", "id1")
    assert found(simulation) == [("smr", "id0", "id1")]
    evidence = simulation.state.findings.active[0].evidence
    assert {"the process that writes most is qemu (pid 77)", "volumes on top: vg-vm on /vm"} <= set(evidence)


def test_an_unknown_model_that_slows_only_under_writes_is_consistent_with_smr():
    simulation = machine()
    stall_now_and_then(simulation, "id0")
    (finding,) = simulation.state.findings.all
    assert finding.kind == "slow_disk" and "consistent with SMR" in finding.summary


def test_an_smr_model_that_is_slow_without_writes_is_simply_slow():
    simulation = machine(model="WDC WD40EFAX-68JH4N0")
    simulation.run(14, {"id0": SLOW})
    assert found(simulation) == [("slow_disk", "id0")]


def rebuilding():
    pair = Vdev(
        "replacing-3", "DEGRADED", children=(Vdev("123", "UNAVAIL"), Vdev("sdd", "ONLINE", resilvering=True))
    )
    return machine(4, raidz(*(Vdev(name, "ONLINE") for name in ("sda", "sdb", "sdc")), pair))


def resilver(simulation, seconds, load, moving=True):
    for second in range(seconds):
        scan = Scan("tank", "resilver", "running", total=1 << 40, issued=(second * moving) << 27)
        simulation.run(1, load, Scans("zfs", (scan,), simulation.time + 1))
    return [finding for finding in simulation.state.findings.active if finding.kind != "pool_degraded"]


def test_a_slow_member_holds_back_the_rebuild_and_must_not_be_pulled():
    simulation = rebuilding()
    (finding,) = resilver(simulation, 20, {"id1": Second(probe_ms=900, reads=2, await_ms=900, busy_ms=1000)})
    assert found(simulation) == [("pool_degraded",), ("rebuild_limited", "id1")]
    assert "do not pull it now: tank would stop" in finding.advice


def test_a_sound_target_that_sets_the_pace_is_named_but_not_blamed():
    writing = Second(writes=150, request_bytes=1 << 20, await_ms=20, busy_ms=980)
    simulation = rebuilding()
    (finding,) = resilver(simulation, 20, {"id3": writing})
    assert (finding.kind, finding.severity, finding.disks) == ("rebuild_limited", "info", ("id3",))
    assert headline(simulation.state).text.split(", for")[0].endswith("in tank: no redundancy left")


def test_a_pacer_that_turns_slow_is_announced_again():
    simulation = rebuilding()
    resilver(simulation, 20, {"id3": Second(writes=150, request_bytes=1 << 20, await_ms=20, busy_ms=980)})
    announced = []
    for _ in range(14):
        resilver(simulation, 1, {"id3": Second(probe_ms=900, writes=2, await_ms=900, busy_ms=1000)})
        announced += [it.severity for it in simulation.state.findings.raised]
    assert announced == ["warning"]


def test_a_stalled_rebuild_takes_the_place_of_the_hung_disk_that_stalls_it():
    simulation = rebuilding()
    (finding,) = resilver(simulation, 40, {"id1": HUNG}, moving=False)
    assert finding.summary == "the resilver of tank has stalled on sdb"
    assert found(simulation) == [("pool_degraded",), ("rebuild_stalled", "id1")]


def test_a_rebuild_that_a_tunable_holds_says_so():
    simulation = rebuilding()
    simulation.run(1, None, Tunables({"zfs_scan_suspend_progress": 1}))
    assert "zfs_scan_suspend_progress" in resilver(simulation, 40, {}, moving=False)[0].summary


def test_a_suspended_pool_is_a_finding_whatever_zpool_calls_it():
    (pool,) = raidz(Vdev("sda", "ONLINE"), Vdev("sdb", "ONLINE")).pools
    simulation = machine(2, Pools("zfs", (replace(pool, state="ONLINE", message_id="ZFS-8000-HC"),)))
    (finding,) = simulation.state.findings.active
    assert (finding.kind, finding.advice.rpartition(": ")[2]) == ("pool_suspended", "zpool clear tank")


def test_the_benchmarks_machines_are_judged_rightly():
    assert all(detection.time_to_detect(seed, 5)[1]["baytop"] < 30 for seed in (1, 2, 3, 4))
    assert detection.false_findings(2, 900)[0]["baytop"] == 0


@pytest.mark.parametrize("seed", [56, 64], ids=["a mirror during a scrub", "a fast disk under bursts"])
def test_five_times_slower_is_found_where_work_excuses_much(seed):
    assert detection.time_to_detect(seed, 5)[1]["baytop"] < 60


@pytest.mark.parametrize("seed", [10, 22, 37, 52])
def test_twice_as_slow_is_no_finding_even_for_a_slow_model(seed):
    machine = Machine(seed, random.Random(seed).randint(2, 60))
    for second in range(200):
        for drives in machine.vdevs if second == 100 else ():
            drives[0].hiccup = (3600, 2.0)
        machine.simulation.run(1, machine.second())
    assert machine.simulation.state.findings.all == []


def starve(simulation, seconds, seed, wait_ms, probe_ms):
    """Each wake-up waits for a CPU, for `wait_ms` on average: the six ticks of a second, and each probe's end."""
    chance = random.Random(seed)
    for _ in range(seconds):
        ticks = [chance.expovariate(1 / wait_ms) for _ in range(6)]
        load = {key: Second(ms + chance.expovariate(1 / wait_ms)) for key, ms in probe_ms.items()}
        simulation.run(1, load, ProbeDelay.from_rows(simulation.time + 1, {"": (int(max(ticks) * 1000),)}))
    return found(simulation)


@pytest.mark.parametrize("wait_ms", [5, 30, 100])
@pytest.mark.parametrize(("rotating", "usual_ms"), [(True, 10), (None, 0.5), (False, 0.2)])
@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_wait_for_a_cpu_is_not_a_slow_disk(count, rotating, usual_ms, wait_ms):
    simulation = Simulation([make_disk(number, rotating=rotating) for number in range(count)])
    sound = {disk.id: usual_ms for disk in simulation.disks}
    simulation.run(60, {key: Second(usual_ms) for key in sound})
    assert starve(simulation, 300, count, wait_ms, sound) == []


@pytest.mark.parametrize(("wait_ms", "slow_ms"), [(2, 60), (10, 150), (30, 300), (100, 900)])
def test_a_slow_disk_is_named_on_a_starved_machine(wait_ms, slow_ms):
    assert starve(machine(3), 30, 1, wait_ms, {"id0": 10, "id1": slow_ms, "id2": 10}) == [
        ("slow_disk", "id1")
    ]


def test_a_starved_spell_excuses_nothing_afterwards():
    simulation = machine(3)
    starve(simulation, 20, 1, 100, {})
    simulation.run(20, {"id1": Second(probe_ms=60)})
    assert found(simulation) == [("slow_disk", "id1")]


@pytest.mark.parametrize("is_pulled", [True, False])
@pytest.mark.parametrize("frames", [30, 31])  # disks are judged in every other frame
def test_a_disk_whose_requests_failed_slowly_is_not_called_slow_afterwards(frames, is_pulled):
    simulation = machine()
    first = simulation.disks[0]
    for _ in range(frames):
        failed = Probes.from_rows(simulation.time + 1, {first.id: (0, 0, errno.EIO, ProbeMode.PROBING)})
        simulation.run(1, {first.id: Second(None, reads=2, await_ms=600, busy_ms=1000)}, failed)
    assert first.id in simulation.state.slowness.verdicts
    simulation.disks[0] = replace(first, present=not is_pulled)
    simulation.run(60)
    assert ("slow_disk", first.id) not in found(simulation)
