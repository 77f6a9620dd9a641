from baytop.collectors.freebsd.enclosures import parse_map
from baytop.controls.freebsd_leds import SesutilBays
from baytop.engine.samples.disks import Disk, DiskPath
from tests.support.freebsd_box import sesutil_map


def disk(identity, *names):
    return Disk(identity, names[0], paths=tuple(map(DiskPath, names)))


def test_bays_keep_their_element_whatever_they_are_called():
    bays = [("Disk #0A", "pass3,da1"), ("SLOT 07,ZJV1  ", "ada1,pass0"), ("", ""), ("Disk #0A", "")]
    ((_, enclosure, _),) = parse_map(sesutil_map("ses10", "0", bays), {"da1": "one", "ada1": "boot"})
    assert (enclosure.id, enclosure.name) == ("ses10", "ses10 ACME JBOD-45 0601")
    assert [(bay.name, bay.slot, bay.disk, bay.handle) for bay in enclosure.bays] == [
        ("Disk #0A (element 1)", None, "one", "/dev/ses10 1"),
        ("SLOT 07", 7, "boot", "/dev/ses10 2"),
        ("element 3", None, "", "/dev/ses10 3"),
        ("Disk #0A (element 4)", None, "", "/dev/ses10 4"),
    ]
    assert [bay.former_names for bay in enclosure.bays] == [("Disk #0A",), (), (), ("Disk #0A 4",)]


def test_leds_are_read_from_the_status_bytes():
    text = "ses0:\n" + "".join(
        f"\tElement {n}, Type: Device Slot\n\t\tStatus: OK (0x01 0x00 {code})\n\t\tDescription: Bay {n}\n"
        for n, code in enumerate(["0x02 0x00", "0x00 0x20", "0x00 0x40", "0x20 0x00"])
    )
    states = [(bay.locate, bay.fault) for bay in parse_map(text, {})[0].enclosure.bays]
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


def test_two_shelves_with_one_id_and_no_bay_filled_in_both_light_their_own(box, machine):
    box.add_enclosure("ses0", "5000aa", [("Slot01", "da0"), ("Slot02", "")])
    box.add_enclosure("ses1", "5000aa", [("Slot01", ""), ("Slot02", "da1")])
    source = SesutilBays(machine)
    first, second = source.list_enclosures([disk("a", "da0"), disk("b", "da1")])
    assert [[bay.disk for bay in shelf.bays] for shelf in (first, second)] == [["a", ""], ["", "b"]]
    source.write_led(second, second.bays[1], "locate", True)
    assert box.lit() == [("ses1", 2)]
    for device in ("ses0", "ses1"):
        box.add_enclosure(device, "5000aa", [("Slot01", ""), ("Slot02", "")])
    assert [shelf.id for shelf in source.list_enclosures([])] == ["0x5000aa", "0x5000aa-ses1"]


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


ELEMENTS = """/dev/ses1: Enclosure Status <OK>
Element 0x0: Array Device Slot, status: Unsupported (0x00 0x00 0x00 0x00), descriptor: 'Drive Slots'
Element 0x9: Array Device Slot, status: Not Installed (0x05 0x00 0x00 0x00), descriptor: 'Disk #08'
Element 0xa: Array Device Slot, status: OK (0x01 0x00 0x02 0x00), descriptor: 'Disk #09', dev: 'pass2,da1'
Element 0xb: Cooling, status: OK (0x01 0x02 0x10 0x27), descriptor: 'Fan 1'
"""
TABLE = """ses1: <ACME JBOD-45 0601>; ID: 5000bb
Desc            Dev     Model                     Ident                Size/Status
Slot 00         da1     ACME Big Disk da7         ZX41                 14T
Slot 01         -       -                         -                    Not Installed
Front drive bay 2da12   ACME Big Disk             ZX42                 14T

Temperatures: Ambient: 31 C
"""


def refuse_map_of_ses1(box, show=""):
    box.add_enclosure("ses0", "5000aa", [("Slot 0", "da0")])
    for device in ("ses0", "ses1"):
        (box.root / "dev" / device).touch()
    box.programs.add(
        "sesutil",
        f"case $1$3 in map/dev/ses0) cat {box.root}/ses/ses0 ;; show/dev/ses1) echo '{show}' ;; *) exit 1 ;; esac",
    )


def test_an_enclosure_that_map_gives_up_on_is_read_by_getencstat(box, machine):
    refuse_map_of_ses1(box)
    box.programs.add("getencstat", f'echo "{ELEMENTS}"')
    source = SesutilBays(machine)
    first, second = source.list_enclosures([disk("a", "da0"), disk("b", "da1")])
    assert [bay.disk for bay in first.bays] == ["a"]
    assert [(bay.name, bay.disk, bay.handle) for bay in second.bays] == [
        ("Disk #08", "", "/dev/ses1 9"),
        ("Disk #09", "b", "/dev/ses1 10"),
    ]
    assert [source.read_led(second, bay, "locate") for bay in second.bays] == [False, True]


def test_show_still_names_the_bays_but_offers_no_led(box, machine):
    refuse_map_of_ses1(box, TABLE)
    _, shelf = SesutilBays(machine).list_enclosures([disk("b", "da1"), disk("c", "da12")])
    assert (shelf.id, shelf.method) == ("0x5000bb", "")
    assert [(bay.name, bay.disk) for bay in shelf.bays] == [
        ("Slot 00", "b"),
        ("Slot 01", ""),
        ("Front drive bay 2", "c"),
    ]
