from baytop.collectors.freebsd.sesutil import parse_map
from baytop.controls.freebsd_leds import SesutilBays
from baytop.engine.samples.disks import Disk, DiskPath
from tests.support.freebsd_box import sesutil_map


def disk(identity, *names):
    return Disk(identity, names[0], paths=tuple(map(DiskPath, names)))


def test_bays_keep_their_element_whatever_they_are_called():
    bays = [("Disk #0A", "pass3,da1"), ("SLOT 07,ZJV1  ", "ada1,pass0"), ("", ""), ("Disk #0A", "")]
    (enclosure,) = parse_map(sesutil_map("ses10", "0", bays), {"da1": "one", "ada1": "boot"})
    assert (enclosure.id, enclosure.name) == ("ses10", "ses10 ACME JBOD-45 0601")
    assert [(bay.name, bay.slot, bay.disk, bay.handle) for bay in enclosure.bays] == [
        ("Disk #0A", None, "one", "/dev/ses10 1"),
        ("SLOT 07", 7, "boot", "/dev/ses10 2"),
        ("element 3", None, "", "/dev/ses10 3"),
        ("Disk #0A 4", None, "", "/dev/ses10 4"),
    ]


def test_leds_are_read_from_the_status_bytes():
    text = "ses0:\n" + "".join(
        f"\tElement {n}, Type: Device Slot\n\t\tStatus: OK (0x01 0x00 {code})\n\t\tDescription: Bay {n}\n"
        for n, code in enumerate(["0x02 0x00", "0x00 0x20", "0x00 0x40", "0x20 0x00"])
    )
    states = [(bay.locate, bay.fault) for bay in parse_map(text, {})[0].bays]
    assert states == [(True, False), (False, True), (False, True), (False, False)]


def test_a_shelf_with_two_expanders_is_one_but_two_with_one_id_are_two(box, machine):
    box.add_enclosure("ses0", "5000aa", [("Slot 0", "da0"), ("Slot 1", "")])
    box.add_enclosure("ses1", "5000aa", [("Slot 0", "da2"), ("Slot 1", "da3")])
    box.add_enclosure("ses2", "5000aa", [("Slot 0", "da4"), ("Slot 1", "")])
    found = SesutilBays(machine).list_enclosures(
        [disk("a", "da0", "da2"), disk("b", "da3"), disk("c", "da4")]
    )
    assert {it.id: [bay.disk for bay in it.bays] for it in found} == {
        "0x5000aa": ["a", "b"],
        "0x5000aa-ses2": ["c", ""],
    }


def test_the_fault_led_is_set_and_read_back(box, machine):
    box.add_enclosure("ses0", "5000aa", [("Slot 0", ""), ("Slot 1", "")])
    source = SesutilBays(machine)
    (shelf,) = source.list_enclosures([])
    source.write_led(shelf, shelf.bays[1], "fault", True)
    assert [source.read_led(shelf, bay, "fault") for bay in shelf.bays] == [False, True]
    assert box.lit() == []


def test_without_root_it_says_so(box, machine):
    box.programs.add("sesutil", "echo 'sesutil: unable to access SES device: Permission denied' >&2; exit 1")
    source = SesutilBays(machine)
    assert (source.list_enclosures([]), source.lack) == ([], "sesutil needs root")
