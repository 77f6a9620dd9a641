from dataclasses import replace

import pytest

from baytop.controls.stress_guard import reason_to_stop_burn_in
from baytop.engine.burn_in.plan import burn_in_warnings
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.hardware import Temperature
from baytop.engine.samples.session import Event
from tests.support.simulation import START, Simulation, make_disk

DISKS = [make_disk(0), make_disk(1, mounts=("/data",))]


def causes(state):
    stops = (reason_to_stop_burn_in(Settings(), state, disk, START) for disk in state.disks)
    return [stop and stop.cause for stop in stops]


def logged(code, time=START + 1):
    return Event(time, "kernel", code, "warning", ("id0", "id1"), code=code)


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (Temperature("id0", 55.0), [None, None]),
        (Temperature("id0", 56.0), ["guard", None]),
        (logged("medium_error"), [None, "guard"]),
        (logged("uas_reset"), ["guard", "guard"]),
        (logged("uas_reset", START - 60), [None, None]),
    ],
)
def test_heat_and_errors_stop_only_the_disks_at_risk(sample, expected):
    assert causes(Simulation(DISKS).run(2, None, sample)) == expected


def test_a_dropped_disk_stops_alone_and_one_in_use_is_warned_of():
    simulation = Simulation(DISKS)
    state = simulation.run(2)
    (warning,) = burn_in_warnings(state, list(state.disks))
    assert warning.startswith("In use (mounted): sdb.")
    simulation.disks = [replace(DISKS[0], present=False), DISKS[1]]
    assert causes(simulation.run(2)) == ["dropped", None]
