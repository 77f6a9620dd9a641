"""What bays are called on Linux. The folders are written as drivers/misc/enclosure.c would name them."""

import json

import pytest

from baytop.cli.errors import UsageError
from baytop.cli.targets import find_disks, find_place
from baytop.engine.protocol.commands import SetLed
from baytop.engine.samples.base import Frame
from baytop.engine.samples.bays import Labels
from baytop.stream.recording.redact import Redactor
from tests.support.linux_tree import HBA
from tests.support.waiting import wait_for

SHELF = "0x5000000000000e01"


def add_shelf(tree, slots, disks=(), address="0:0:99:0"):
    """`slots` has each folder's slot number, and `disks` the disk in each folder."""
    folder = tree.add_enclosure([], address=address)
    for name, slot in slots.items():
        status = "OK" if name in disks else "not installed"
        for attribute, value in (("slot", slot), ("locate", 0), ("fault", 0), ("status", status)):
            tree.write(f"{folder}/{name}/{attribute}", value)
        if name in disks:
            tree.link(f"{folder}/{name}/device", tree.add_disk(disks[name], disks[name].upper()))
    return folder


def labels(watch):
    return [place.label for place in watch.state.bays.places]


@pytest.mark.parametrize(
    ("slots", "names"),
    [
        ({"0": 3, "1": 2, "2": 1}, ["Slot 1", "Slot 2", "Slot 3"]),
        ({"0": 0, "1": 1}, ["0", "1"]),
        ({"1": 0, "2": 1}, ["1", "2"]),
        ({"0": 255, "1": 255}, ["element 0", "element 1"]),
        ({"Slot 10": 9, "Slot 11": 10}, ["Slot 10", "Slot 11"]),
        ({"Slot 1": 1, "1": 2}, ["Slot 1", "Slot 2"]),
        ({"Disk  ": 5, "Disk  -1": 4}, ["Disk (slot 4)", "Disk (slot 5)"]),
        ({"Bay-1": 0, "Bay-2": 1}, ["Bay-1", "Bay-2"]),
        ({"SLOT 07,ZJV1  ": 7, "SLOT 08,    ": 8}, ["SLOT 07", "SLOT 08"]),
        ({"Drive Slot #0_5000C500A6000001": 0}, ["Drive Slot #0"]),
        ({"Drawer 1, Slot 3": 0, "Drawer 1, Slot 4": 1}, ["Drawer 1, Slot 3", "Drawer 1, Slot 4"]),
    ],
)
def test_the_enclosures_own_text_is_the_name_and_else_its_slot(tree, bays, slots, names):
    add_shelf(tree, slots)
    assert labels(bays()) == names


def test_a_former_name_labels_the_bay_that_it_always_did(tree, bays):
    add_shelf(tree, {"0": 2, "1": 3, "2": 1, "SLOT 07,OLD1": 7}, {"2": "sda"})
    watch = bays(Labels((("2", "top"), (f"{SHELF}/0", "middle"), ("slot 07,old1", "rear"))))
    assert labels(watch) == ["top", "middle", "Slot 3", "rear"]
    assert watch.disk("sda").bay == "top"


def test_a_former_name_is_located_unless_it_is_another_bays_number(tree, bays):
    add_shelf(tree, {"0": 2, "1": 3, "2": 1, "SLOT 07,OLD1": 7}, {"2": "sda"})
    watch = bays()
    asked = ("0", f"{SHELF}/2", "slot 1", "SLOT 07", "SLOT 07,OLD1")
    assert [find_place(watch.state, name).label for name in asked] == [
        "Slot 2", "Slot 1", "Slot 1", "SLOT 07", "SLOT 07",
    ]  # fmt: skip
    for find in (find_place, find_disks):
        with pytest.raises(UsageError, match=f"'2' could be {SHELF}/Slot 1 and {SHELF}/Slot 2"):
            find(watch.state, "2")
    assert watch.send(SetLed(True, "", SHELF, "Slot 1")).ok and tree.lit_bays() == ["2"]


def test_a_released_state_file_still_finds_the_vanished_disk(tree, bays, private_home):
    path = private_home / "state/baytop/bays.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({f"{SHELF}/1": ["GONE", "GONE"]}))
    add_shelf(tree, {"0": 1, "1": 2})
    assert bays().send(SetLed(True, "GONE")).message == "Slot 2: locate LED on"
    assert tree.lit_bays() == ["1"]
    wait_for(lambda: list(json.loads(path.read_text())) == [f"{SHELF}/Slot 2"])


def test_shelves_that_share_an_id_stay_apart_though_no_bay_is_filled_in_both(tree, bays):
    slots = {"Slot 1": 1, "Slot 2": 2}
    folders = add_shelf(tree, slots, {"Slot 1": "sda"}), add_shelf(tree, slots, {"Slot 2": "sdb"}, "1:0:99:0")
    watch = bays(Labels((("Slot 2", "right"),)))
    assert labels(watch) == [
        "TESTSHELF#1/Slot 1",
        "TESTSHELF#1/right",
        "TESTSHELF#2/Slot 1",
        "TESTSHELF#2/right",
    ]
    for name in ("Slot 2", "right"):
        with pytest.raises(UsageError, match="could be"):
            find_place(watch.state, name)
    tree.remove_disk("sdb")
    watch.step()
    assert watch.send(SetLed(True, "SDB")).ok
    assert [tree.path(f"{folder}/Slot 2/locate").read_text() for folder in folders] == ["0\n", "1\n"]


def test_a_vanished_disk_is_not_sought_in_the_twin_that_has_taken_its_shelfs_place(tree, bays, private_home):
    path = private_home / "state/baytop/bays.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({f"{SHELF}/Slot 2": ["GONE", "GONE"], f"{SHELF}+/Slot 1": ["SDA", "SDA"]}))
    add_shelf(tree, {"Slot 1": 1, "Slot 2": 2}, {"Slot 1": "sda"})
    assert not bays().send(SetLed(True, "GONE")).ok and tree.lit_bays() == []


def add_sas_disk(tree, name, number, slot):
    device = f"end_device-0:{number}"
    parent = f"{HBA}/host0/port-0:{number}/{device}"
    tree.add_disk(name, name.upper(), parent=parent)
    tree.write(f"/sys/class/sas_device/{device}/bay_identifier", slot)
    tree.write(f"/sys/class/sas_device/{device}/enclosure_identifier", "0x500605b000000001")


def test_an_hba_numbers_its_bays_and_a_vanished_disk_keeps_its_own(tree, bays, programs):
    for number, (name, slot) in enumerate({"sda": 3, "sdb": 0, "sdc": 255, "sdd": 1}.items()):
        add_sas_disk(tree, name, number, slot)
    tree.alias("disk/by-vdev/a6", "sdd")
    programs.add("ledctl", "")
    watch = bays(Labels((("ledctl/sdb", "top"),)))
    assert [watch.disk(f"sd{letter}").bay for letter in "abcd"] == ["HBA slot 3", "top", None, "a6"]
    assert watch.send(SetLed(True, "SDA")).ok
    assert programs.calls("ledctl") == [f"--listed-only locate={tree.root}/dev/sda"]
    tree.remove_disk("sda")
    watch.step()
    place = watch.state.bays.by_disk["SDA"]
    assert (place.label, place.has_led) == ("HBA slot 3", False)
    assert not watch.send(SetLed(False, "SDA")).ok


def test_an_hba_that_gives_all_disks_one_number_names_none(tree, bays):
    add_sas_disk(tree, "sda", 0, 0)
    add_sas_disk(tree, "sdb", 1, 0)
    assert [disk.bay for disk in bays().state.disks] == [None, None]


def test_nvme_drives_take_their_pcie_slots_and_leave_the_enclosures_names_alone(tree, bays):
    add_shelf(tree, {"Slot 1": 1}, {"Slot 1": "sda"})
    for number, slot in enumerate(("12", "5", "5-1", "0")):
        tree.add_disk(f"nvme{number}n1", f"N{number}", parent=f"pci0000:00/0000:3{number}:00.0/nvme")
        tree.write(f"/sys/bus/pci/slots/{slot}/address", f"0000:3{number}:00")
    watch = bays()
    assert [watch.disk(f"nvme{number}n1").bay for number in range(4)] == ["PCIe slot 12", None, None, None]
    assert watch.disk("sda").bay == "Slot 1"


def test_redaction_reaches_a_serial_that_only_a_folder_still_bears(tree, bays):
    add_shelf(tree, {"SLOT 07,ZJV1OLD9  ": 7})
    add_sas_disk(tree, "sda", 0, 3)
    frames = [Frame(0, 0, bays().samples)]
    redacted = repr(list(Redactor(frames).redact(frames)))
    for secret in ("ZJV1OLD9", "500605b000000001"):
        assert secret in repr(frames) and secret not in redacted
