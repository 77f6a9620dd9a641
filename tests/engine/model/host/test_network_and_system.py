import pytest

from baytop.engine.samples.hardware import Temperature
from baytop.engine.samples.network import InterfaceCounters, Pings, PingTarget, PingTargets
from baytop.engine.samples.system import CpuTimes, NfsServer, NumaLayout, NumaMemory, NumaNode, Pressure
from baytop.engine.series import metrics
from tests.support.simulation import Simulation, make_disk


def twice(machine, kind, first, second):
    for rows in (first, second):
        state = machine.run(1, None, kind.from_rows(machine.time, rows))
    return state


def test_round_trips_jitter_loss_and_late_replies():
    machine = Simulation([], PingTargets((PingTarget("nas", "192.0.2.5"),)))
    state = machine.run(1, None, Pings("nas", machine.time, (600, 400, 200), (1000, 3000, 21000), lost=1))
    target = state.network.targets["nas"]
    assert (target.jitter_ms, target.period_jitter_ms, target.recent_loss_percent) == (3, 10, 25)
    machine.run(1, None, Pings("nas", machine.time, (3000,), (2_900_000,), recovered=1))
    assert (target.sent, target.lost, target.late, target.recent_late, target.recent_loss_percent) == (
        4,
        0,
        1,
        1,
        0,
    )
    assert machine.run().history.recent(metrics.PING_MS, "nas", 3) == [21, 2900, -1]


def test_interface_rates():
    state = twice(Simulation([]), InterfaceCounters, {"eth0": (100, 100, 40)}, {"eth0": (600, 150, 42)})
    assert state.network.interfaces == {"eth0": (500, 50, 2)}


def test_load_by_core_and_by_node():
    machine = Simulation([], NumaLayout((NumaNode(0, (0, 1)), NumaNode(1, (2,)))))
    after = {"0": (50, 50, 0, 0), "1": (0, 10, 40, 50), "2": (0, 0, 0, 100)}
    system = twice(machine, CpuTimes, dict.fromkeys(after, (0, 0, 0, 0)), after).system
    assert (system.core(1), system.nodes[0].load, system.nodes[1].load.busy) == ((0, 10, 40), (25, 30, 20), 0)
    assert system.load.busy == pytest.approx(110 / 3)
    twice(machine, NumaMemory, {"0": (9, 100)}, {"0": (8, 350)})
    assert (system.nodes[0].free_bytes, system.nodes[0].misses_per_s, system.nodes[1].free_bytes) == (
        8 << 20,
        250,
        None,
    )


def test_pressure():
    system = twice(Simulation([]), Pressure, {"io": (0, 0)}, {"io": (340, 20)}).system
    assert (system.io_pressure, system.io_pressure_full) == (34, 2)


def test_nfs_rates_lapse_when_the_server_stops():
    machine = Simulation([])
    assert twice(machine, NfsServer, {"": (0, 0, -1)}, {"": (7, 900, -1)}).system.nfs.server == (7, 900, None)
    assert machine.run(8).system.nfs.server is None


def test_temperatures_have_a_history_and_a_peak():
    machine = Simulation([make_disk(0)], Temperature("id0", 44))
    machine.run(10)
    state = machine.run(10, None, Temperature("id0", 39))
    assert state.history.recent(metrics.TEMPERATURE_C, "id0", 9) == [44, 39]
    assert (state.disks.get("id0").temperature_c, state.hardware.hottest) == (39, {"id0": 44})
