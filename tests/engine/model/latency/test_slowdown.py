from itertools import product

import pytest

from benchmarks.detection import Baytop, false_findings_when_doubled
from benchmarks.generated_machines import Machine

ROTATING = 1
NVME = 2
"""Seeds that give a mirror of those disks."""


def named_after(seed, slowdown, load, width, load_before=None):
    """The seconds until the first disk of a vdev under one load is named, or None."""
    machine = Machine(seed, width)
    assert len(machine.vdevs) == 1
    faulty = machine.drives[0]
    for second in range(-120, 150):
        machine.hold_load(load_before if load_before and second < 0 else load, faulty)
        faulty.slowdown = slowdown if second >= 0 else 1.0
        if found := machine.simulation.run(1, machine.second()).findings.active:
            assert [(finding.kind, finding.disks) for finding in found] == [("slow_disk", (faulty.id,))]
            return second
    return None


@pytest.mark.parametrize(
    ("seed", "load"),
    [(ROTATING, "one busy disk"), *product((ROTATING, NVME), ("idle", "moderate", "bursts", "scrub"))],
)
def test_three_times_slower_is_found_and_twice_is_not(seed, load):
    assert named_after(seed, 2, load, 2) is None
    assert 0 < named_after(seed, 3, load, 2) < 120


@pytest.mark.parametrize("seed", [ROTATING, NVME])
@pytest.mark.parametrize("load", ["bursts", "scrub"])
def test_a_fault_that_comes_with_a_new_load_is_not_learnt_as_the_disks_way(seed, load):
    assert named_after(seed, 2, load, 2, load_before="light") is None
    assert 0 < named_after(seed, 3, load, 2, load_before="light") < 120


@pytest.mark.parametrize(("seed", "seconds"), [(52400012, 100), (52400013, 1100)])
def test_unlucky_spells_and_a_doubled_disk_of_a_slower_model_are_not_named(seed, seconds):
    assert false_findings_when_doubled(seed, [Baytop], seconds)[0] == {"baytop": 0}
