from dataclasses import replace

from baytop.engine.samples.bays import Bay, BayLayout, Enclosure, Enclosures, Labels
from baytop.engine.samples.disks import Layer
from tests.support.simulation import Simulation, make_disk

SHELF = Enclosure(
    "0xe1", "ACME Box", "sysfs", (Bay("Slot 00", 0, "id0"), Bay("Slot 01", 1, "id1"), Bay("Slot 02", 2))
)


def test_the_config_names_bays_and_shapes_the_grid():
    config = Labels(
        (("slot 00", "top left"), ("SERIAL0001", "noisy")), (BayLayout("acme box", rows=2, label="front"),)
    )
    state = Simulation([make_disk(0), make_disk(1)], Enclosures((SHELF,)), config).run()
    (shelf,) = state.bays.shelves
    assert (shelf.title, shelf.columns) == ("front", 2)
    assert [it.label for it in shelf.places] == ["top left", "noisy", "Slot 02"]
    assert state.bays.find("Top  Left") == state.bays.find("0xe1/Slot 00") == [shelf.places[0]]


def test_without_an_enclosure_an_alias_or_a_chosen_gpt_label_is_the_bay():
    labelled = [
        make_disk(n, layers=(Layer("p", "partition", it),)) for n, it in enumerate(("jbod1-a6", "zfs-0fe1"))
    ]
    state = Simulation([*labelled, make_disk(2, aliases=("disk/by-vdev/b2",))]).run()
    assert [it.bay for it in state.disks] == ["jbod1-a6", None, "b2"]
    assert not any(it.has_led for it in state.bays.places)


def test_the_label_that_zfs_made_up_is_no_bay_once_it_is_redacted():
    state = Simulation([make_disk(0, layers=(Layer("p", "partition", "zfs-WWN019"),))]).run()
    assert [disk.bay for disk in state.disks] == [None]


def test_a_bay_keeps_a_disk_that_has_gone_but_not_one_that_has_moved():
    shelf = replace(SHELF, bays=(Bay("Slot 00", last_disk="id0"), Bay("Slot 01", last_disk="id1")))
    state = Simulation([make_disk(0, present=False), make_disk(1)], Enclosures((shelf,))).run()
    assert [it.bay for it in state.disks] == ["Slot 00", None]


def test_several_shelves_are_told_apart():
    other = Enclosure("0xe2", "OTHER Box", "sysfs", (Bay("Slot 00", 0, "id2"),))
    state = Simulation(map(make_disk, range(3)), Enclosures((SHELF, other))).run()
    assert [it.bay for it in state.disks] == ["ACME/Slot 00", "ACME/Slot 01", "OTHER/Slot 00"]
