"""The lines and files are written from the kernel's formats."""

import pytest

from baytop.collectors.kernel_lines.tables import LINUX
from tests.support.cases import words
from tests.support.host_cases import figures, from_lines, log_at_boot, look, only

CARD, PORT = "0000:01:00.0", "0000:00:01.0"


def aer(severity, cause="BadTLP", device=f"mpt3sas {CARD}", prefix="", agent="(Receiver ID)"):
    return [
        f"pcieport {PORT}: AER: Corrected error received: {CARD}",
        f"{device}: {prefix}PCIe Bus Error: severity={severity}, type=Data Link Layer, {agent}",
        f"{device}: {prefix}  device [1000:0097] error status/mask=00000040/00002000",
        f"{device}: {prefix}   [ 6] {cause:22} (First)",
    ]


CORRECTED = {
    "4.x": aer("Corrected", "Bad TLP", agent="id=0100(Receiver ID)"),
    "5.4": aer("Corrected", prefix="AER: "),
    "6.8": aer("Correctable"),
    "no driver": aer("Correctable", device=f"pci {CARD}"),
    "by the port": aer("Corrected", device=f"pcieport {PORT}"),
    "no details": [f"pcieport {PORT}: AER: can't find device of ID0100"],
    "refused": aer("Uncorrected (Non-Fatal)", "UnsupReq"),
    "firmware": [
        f"{{2}}[Hardware Error]:  {line}"
        for line in ("Error 0, type: corrected", " section_type: PCIe error", f" device_id: {CARD}")
    ],
}


@pytest.mark.parametrize("wording", CORRECTED)
def test_a_flood_names_the_card_and_no_disk_and_one_error_is_nothing(rig, tree, wording):
    tree.add_disk("sda", "A")
    assert look(rig, tree, *CORRECTED[wording]).findings.all == []
    found = only(look(rig, tree, *CORRECTED[wording] * 11))
    assert (found.id, found.severity, found.disks) == (f"pcie_errors:{CARD}", "warning", ())
    assert figures(found) == {"corrected": 12, "rate": 12}
    assert "behind it: sda" in found.evidence and "ASPM off in the firmware" in found.advice
    assert "pcie_aspm=off" not in found.advice  # which leaves the firmware's choice alone


def test_a_trickle_and_the_errors_of_a_boot_are_nothing(rig, tree):
    assert (
        from_lines(LINUX, *[(hours * 3600, *aer("Corrected")) for hours in range(20, 0, -1)]).findings.all
        == []
    )
    log_at_boot(tree, *aer("Corrected") * 20, f"pcieport {PORT}: AER: enabled with IRQ 24")
    assert look(rig, tree).findings.all == []


@pytest.mark.parametrize(
    ("grade", "severity"),
    [
        ("Uncorrected (Fatal)", "critical"),
        ("Uncorrectable (Fatal)", "critical"),
        ("Uncorrectable (Non-Fatal)", "warning"),
    ],
)
def test_one_uncorrected_error_is_enough(rig, tree, grade, severity):
    tree.add_disk("sda", "A")
    found = only(look(rig, tree, *aer(grade, "CmpltTO")))
    assert found.severity == severity and "CmpltTO" in words(found)


def test_the_errors_and_the_resets_of_a_card_are_one_finding(rig, tree):
    tree.add_disk("sda", "A")
    reset = f"megaraid_sas {CARD}: FW in FAULT state Fault code:0x10000"
    found = only(look(rig, tree, *aer("Corrected") * 9, reset))
    assert found.kind == "pcie_errors" and found.explains == (f"controller_fault:{CARD}",)


@pytest.mark.parametrize(("count", "expected"), [(2, []), (900_000, [f"pcie_errors:{CARD}"])])
def test_the_counters_tell_without_the_log(rig, tree, count, expected):
    tree.write(
        f"/sys/bus/pci/devices/{CARD}/aer_dev_correctable", f"RxErr {count}\nBadTLP 0\nTOTAL_ERR_COR {count}"
    )
    active = look(rig, tree).findings.active
    assert [found.id for found in active] == expected
    assert all("AER names RxErr" in found.evidence for found in active)
