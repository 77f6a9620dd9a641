import pytest
from hypothesis import given
from hypothesis import strategies as st

from baytop.engine.model.counters import CounterDeltas, increase
from baytop.engine.model.inventory.disk_names import matches, natural_key
from baytop.engine.model.inventory.disks import total_io
from baytop.engine.model.inventory.smr import listed_as_smr, smr_evidence
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import DiskCounters
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.system import Pressure
from baytop.engine.series import metrics
from tests.support.simulation import Second, Simulation, make_disk

WRAP = 1 << 32


def counters(machine, seconds=1.0, **cells):
    """Applies a frame that has nothing but the first disk's counters."""
    names = "reads read_sectors read_ms writes write_sectors write_ms discards discard_ms flushes busy_ms queue_ms in_flight"
    machine.time += seconds
    table = DiskCounters.from_rows(machine.time, {"id0": [cells.get(name, 0) for name in names.split()]})
    machine.state.apply(Frame(machine.time, machine.time, [table]))
    return machine.state.disks.get("id0")


@pytest.fixture
def unprobed():
    machine = Simulation([make_disk(0)])
    machine.run(1, {"id0": Second(probe_ms=None)})
    return machine


def test_iostats_figures_leave_out_the_probes():
    state = Simulation([make_disk(0), make_disk(1)]).run(5, {"id0": Second(4, 100, 50, 4096, 4, 496)})
    busy, idle = state.disks
    assert busy.io == pytest.approx((409600, 204800, 100, 50, 4, 0.604, 50))
    assert idle.io[:5] == idle.io_totals.average()[:5] == (0, 0, 0, 0, None) and idle.last_io is None
    assert total_io(state.disks)[:5] == (409600, 204800, 100, 50, 4)
    assert state.history.recent(metrics.CONTROLLER_BYTES, "hba0", 1) == [614400]


def test_a_wrap_is_counted_through(unprobed):
    counters(unprobed, reads=1000, read_ms=WRAP - 10)
    assert counters(unprobed, reads=1010, read_ms=40).io.await_ms == 5


def test_a_reset_is_unknown_and_no_spike(unprobed):
    counters(unprobed, reads=1000, read_sectors=WRAP - 10)
    assert counters(unprobed, reads=3, read_sectors=24).io is None
    assert counters(unprobed, reads=4, read_sectors=32).io.read_bytes_per_s == 4096


def test_counters_that_stop_coming_become_unknown(unprobed):
    disk = counters(unprobed, reads=5)
    unprobed.state.apply(Frame(unprobed.time + 4, unprobed.time + 4))
    assert disk.io is None


def test_a_hang_shows_in_the_third_frame_also_when_frames_come_early(unprobed):
    assert [counters(unprobed, 0.999, reads=5, in_flight=2).health for _ in range(3)] == ["ok", "ok", "hung"]
    disk = counters(unprobed, 2, reads=5, in_flight=2)
    assert (disk.remark(0), disk.io.await_ms) == ("no answer for 4 s", None)
    assert counters(unprobed, reads=7).health == "ok"


def test_an_unanswered_probe_is_the_latency():
    machine = Simulation([make_disk(0)])
    (disk,) = machine.run(3).disks
    machine.run(3, {"id0": Second(hung=True)})
    assert (disk.health, disk.latency_now_ms, disk.recent_figures()) == ("hung", 2500, (10, 10, 10))


def test_an_idle_disk_reads_as_hung_in_the_second_frame_of_its_probe():
    machine = Simulation([make_disk(0)])
    (disk,) = machine.run(3).disks
    assert [machine.run(1, {"id0": Second(hung=True)}) and disk.health for _ in range(2)] == ["ok", "hung"]


def test_a_busy_disk_whose_probe_waits_is_not_hung(unprobed):
    assert {counters(unprobed, reads=n, in_flight=32).health for n in range(1, 6)} == {"ok"}


@given(st.integers(0, WRAP - 1), st.integers(0, WRAP // 2 - 1))
def test_any_step_of_a_32_bit_counter_is_recovered(old, step):
    assert increase(old, (old + step) % WRAP) == step


def test_rows_that_are_new_are_left_out_and_unknown_cells_stay_unknown():
    increases = CounterDeltas()
    increases.step(Pressure.from_rows(1, {"a": (5, -1), "b": (1, 1)}))
    assert increases.step(Pressure.from_rows(3, {"c": (1, 1), "a": (9, -1)})) == (
        2,
        Pressure(3, ("a",), [4], [-1]),
    )


def test_names():
    assert sorted(["sdaa", "da10", "sdz", "da9", "0", "nvme0n1"], key=natural_key) == [
        "0",
        "da9",
        "da10",
        "nvme0n1",
        "sdz",
        "sdaa",
    ]
    disk = make_disk(0, aliases=("disk/by-id/ata-X",))
    assert all(
        matches(disk, it) for it in ("/dev/sda", "sd[ab]", "serial0000", "ata-X", "/dev/disk/by-id/ata-*")
    )
    assert not any(matches(disk, it) for it in ("sd", "sdaa", ""))


def test_smr_models():
    assert all(map(listed_as_smr, ["ST8000DM004-2CX188", "WDC WD40 EFAX-68JH4N0", "TOSHIBA_HDWD240"]))
    assert not any(map(listed_as_smr, ["WDC WD120EFAX", "WDC WD40EFRX", "ST20000DM001", "ST4000DM000", ""]))
    state = Simulation([make_disk(0)], Smart("id0", zoned="device_managed")).run()
    assert smr_evidence(state, state.disks.get("id0")) == "MG07SCA14TA declares itself SMR"
