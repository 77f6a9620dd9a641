"""The outputs are written from the formats of sg_ses.c and sesutil.c."""

from dataclasses import replace

import pytest

from baytop.collectors.enclosures.parts import SesutilParts, SgSesParts
from baytop.engine.samples.bays import Bay, Enclosure, EnclosurePart, EnclosureParts, Enclosures
from baytop.engine.samples.hardware import Temperature
from tests.support.cases import examine, warnings
from tests.support.simulation import Simulation, make_disk

_CODES = {
    "Unsupported": 0,
    "OK": 1,
    "Critical": 2,
    "Noncritical": 3,
    "Unrecoverable": 4,
    "Not installed": 5,
    "Unknown": 6,
    "Not available": 7,
}
_BITS = {"Fail": 0x40, "Off": 0x10, "AC fail": 0x02, "DC fail": 0x01}
FINE = ("OK", "OK", "OK")


def elements(fans, supplies):
    """Each is a status, perhaps with `+FLAG`. The first of a type is the overall element."""
    for group, (kind, name, states) in enumerate(
        (("Cooling", "Fan", fans), ("Power Supply", "PSU", supplies))
    ):
        for index, state in enumerate(states):
            status, *flags = state.split("+")
            yield kind, f"{name} {index}", f"{group},{index - 1}", status, flags


def sg_ses(tree, programs, fans, supplies):
    tree.write("/sys/class/scsi_generic/sg4/device/type", 13)
    text = "  ACME      JBOD   0601\n  Primary enclosure logical identifier (hex): 5000aa\n"
    for kind, name, index, status, flags in elements(fans, supplies):
        text += f"{name} [{index}]  Element type: {kind.capitalize()}\n  Enclosure Status:\n"
        text += f"    Predicted failure=0, Disabled=0, Swap=0, status: {status}\n"
        text += "    " + ", ".join(f"{flag}={int(flag in flags)}" for flag in _BITS) + "\n"
    programs.printing("sg_ses", text)
    return SgSesParts


def sesutil(tree, programs, fans, supplies):
    text = "ses0:\n\tEnclosure Name: ACME JBOD\n\tEnclosure ID: 5000aa\n"
    for number, (kind, name, _, status, flags) in enumerate(elements(fans, supplies)):
        code = f"0x{_CODES[status]:02x} 0x00 0x00 0x{sum(map(_BITS.get, flags)):02x}"
        text += f"\tElement {number}, Type: {kind}\n\t\tStatus: {status} ({code})\n\t\tDescription: {name}\n"
    programs.printing("sesutil", text)
    return SesutilParts


def getencstat(tree, programs, fans, supplies):
    tree.write("/dev/ses0", "")
    programs.add("sesutil", "exit 1")
    text = "/dev/ses0: Enclosure Status <CRITICAL>\n"
    for number, (kind, name, _, status, flags) in enumerate(elements(fans, supplies)):
        code = f"0x{_CODES[status]:02x} 0x00 0x00 0x{sum(map(_BITS.get, flags)):02x}"
        text += f"Element {number:#x}: {kind}, status: {status} ({code}), descriptor: '{name}'\n"
    programs.printing("getencstat", text)
    return SesutilParts


@pytest.fixture(params=[sg_ses, sesutil, getencstat])
def shelf(request, tree, programs):
    tree.add_disk("sda", "SDA")
    tree.log()
    return lambda fans, supplies: request.param(tree, programs, fans, supplies)


@pytest.mark.parametrize(
    ("fans", "supplies", "severity", "start", "end"),
    [
        (("OK", "OK", "Critical+Fail"), FINE, "warning", "a fan", "has failed (Fan 2)"),
        (("OK", "Noncritical", "OK"), FINE, "warning", "a fan", "reports trouble (Fan 1)"),
        (
            FINE,
            ("OK", "Not available+AC fail", "OK"),
            "warning",
            "a power supply",
            "has no mains power (PSU 1)",
        ),
        (("OK", "Critical", "Not installed"), FINE, "critical", "a fan", "has failed (Fan 1)"),
        (
            ("OK", "Critical", "OK"),
            ("OK", "OK", "Unrecoverable"),
            "warning",
            "a power supply",
            "(PSU 2), and 1 more of its fans and supplies",
        ),
    ],
)
def test_a_failed_part_is_named(rig, shelf, fans, supplies, severity, start, end):
    (found,) = examine(rig, shelf(fans, supplies)).findings.active
    assert (found.kind, found.severity, found.disks) == ("enclosure_fault", severity, ())
    assert found.summary.startswith(f"{start} of enclosure ") and found.summary.endswith(end)


def test_what_is_absent_unsupported_or_overall_raises_nothing(rig, shelf):
    states = (
        "Critical+Fail",
        "Not installed+Fail+Off",
        "Unsupported+Fail",
        "Unknown",
        "Not available+Off",
        "OK",
    )
    state = examine(rig, shelf(states, states))
    assert [len(report.parts) for report in state.facts.all(EnclosureParts).values()] == [10]
    assert warnings(state) == []


def test_an_enclosure_that_falls_silent_keeps_its_reading(tree, programs, rig):
    watch = rig(sg_ses(tree, programs, FINE, FINE))
    watch.step()
    programs.add("sg_ses", "exit 99")
    assert len(watch.step().facts.get(EnclosureParts, "/dev/sg4").parts) == 4
    assert watch.lacks == {"fans and supplies": "/dev/sg4 no longer reports its fans and supplies"}


REPORT = EnclosureParts("/dev/sg4", "0xe1", "ACME", (EnclosurePart("fan", "Fan 1", "critical"),))


def test_two_expanders_and_the_disks_that_get_hot_make_one_finding():
    shelf = Enclosures((Enclosure("0xe1", "ACME", "sysfs", (Bay("Slot 0", 0, "id0"),)),))
    hot = Temperature("id0", 62)
    assert [found.kind for found in Simulation([make_disk(0)], shelf, hot).run(90).findings.active] == [
        "hot_disk"
    ]
    state = Simulation([make_disk(0)], shelf, hot, REPORT, replace(REPORT, device="/dev/sg9")).run(90)
    assert [found.summary for found in state.findings.active] == [
        "a fan of enclosure ACME has failed (Fan 1)"
    ]


def test_a_shelf_that_has_gone_is_not_cured():
    simulation = Simulation([make_disk(0)], REPORT)
    simulation.run(10)
    state = simulation.run(90, None, replace(REPORT, parts=()))
    assert [found.status for found in state.findings.all] == ["unknown"]
