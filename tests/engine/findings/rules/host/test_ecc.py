"""The lines and files are written from the kernels' formats."""

import pytest

from baytop.collectors.kernel_lines.tables import LINUX
from baytop.collectors.linux.error_counters import EccSource
from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.faults import MemoryErrors, ModuleErrors
from baytop.engine.samples.pools import Pools
from tests.support.cases import words
from tests.support.host_cases import DAY_S, figures, from_lines, later, log_at_boot, look, on_freebsd, only
from tests.support.simulation import Simulation, make_disk
from tests.support.zpool_text import status

DIMM = "CPU_SrcID#0_Ha#0_Chan#2_DIMM#1"
NOTICE = "mce: [Hardware Error]: Machine check events logged"
EDAC = "/sys/devices/system/edac/mc/mc0"


def edac(label=DIMM, grade="CE", count=1, message="memory read error "):
    return f"EDAC MC0: {count} {grade} {message}on {label} (channel:2 slot:1 page:0x3a offset:0x0 grain:32)"


def mce(status, bank=7, cpu=3):
    return f"mce: [Hardware Error]: CPU {cpu}: Machine Check: 0 Bank {bank}: {status}"


def firmware(severity, section, *details):
    lines = (
        f"event severity: {severity}",
        f" Error 0, type: {severity}",
        f"  section_type: {section}",
        *details,
    )
    return [f"{{1}}[Hardware Error]: {line}" for line in lines]


def amd(grade, unit):
    status = f"CPU:0 (17:71:0) MC17_STATUS[Over|{grade}|MiscV|AddrV|-|-|SyndV|CECC|-|-|-]: 0xdc2040000000011b"
    return [NOTICE, f"[Hardware Error]: {status}", f"[Hardware Error]: {unit} Ext. Error Code: 0"]


CORRECTED = {
    "edac": ([edac()], DIMM),
    "edac with no message": ([edac("mc#0csrow#2channel#1", message="")], "mc#0csrow#2channel#1"),
    "edac with no module": ([edac("unknown memory")], "MC0"),
    "cpu": ([NOTICE, mce("8c00004000010090")], "bank 7"),
    "cpu and edac": ([NOTICE, mce("8c00004000010090"), edac()], DIMM),
    "amd": (amd("CE", "Unified Memory Controller"), "bank 17"),
    "amd and edac": ([*amd("CE", "Unified Memory Controller"), edac()], DIMM),
    "firmware": (
        firmware("corrected", "memory error", "  node:1 card:2", "  DIMM location: P1 B2 "),
        "P1 B2",
    ),
    "firmware's unit": (
        [
            *firmware("corrected", "x")[:2],
            "{1}[Hardware Error]:  fru_text: A4",
            firmware("", "memory error")[2],
        ],
        "A4",
    ),
    "firmware's numbers": (
        firmware("corrected", "memory error", "  node: 1 card: 2 module: 0 rank: 1 row: 77"),
        "node 1 card 2 module 0",
    ),
    "firmware and edac": ([*firmware("corrected", "memory error", "  node:1 card:2"), edac()], DIMM),
}


@pytest.mark.parametrize("wording", CORRECTED)
def test_repeated_corrected_errors_name_the_module_and_one_is_nothing(wording):
    lines, module = CORRECTED[wording]
    found = only(from_lines(LINUX, *[(age, *lines) for age in (900, 600, 300, 20)]))
    assert (found.id, found.severity, figures(found)) == (f"ecc_errors:{module}", "warning", {"corrected": 4})
    assert from_lines(LINUX, (20, *lines)).findings.all == []


@pytest.mark.parametrize(
    "lines",
    [
        [edac(grade="UE")],
        [
            NOTICE,
            mce("bd80000000100090"),
            edac(grade="UE"),
            "Memory failure: 0x3a: recovery action for x: Recovered",
        ],
        ["mce: Uncorrected hardware memory error in user-access at 3a000"],
        firmware("recoverable", "memory error"),
        amd("UE", "Unified Memory Controller"),
    ],
)
def test_one_uncorrected_error_is_critical(lines):
    found = only(from_lines(LINUX, (5, *lines)))
    assert (found.kind, found.severity, figures(found)) == ("ecc_errors", "critical", {"uncorrected": 1})


def test_a_line_may_stand_for_many_errors_and_single_ones_on_several_modules_are_nothing():
    assert figures(only(from_lines(LINUX, (5, edac(count=40))))) == {"corrected": 40}
    scattered = [(60 - number, NOTICE, edac(f"DIMM_{number}")) for number in range(6)]
    assert from_lines(LINUX, *scattered).findings.all == []


def test_old_errors_count_with_their_age_and_then_fade():
    state = from_lines(LINUX, (2 * DAY_S, edac(count=9)))
    assert "last seen 2d0h ago" in only(state).evidence
    assert later(state, 2 * DAY_S).findings.active == []
    faded = from_lines(LINUX, (9 * DAY_S, edac(count=9))).findings
    assert (faded.active, [found.status for found in faded.all]) == ([], ["resolved"])
    assert from_lines(LINUX, *[(days * DAY_S, edac()) for days in (30, 20, 10, 0)]).findings.all == []


@pytest.mark.parametrize(
    "lines",
    [
        [mce("9400004000040150", 1)],
        [NOTICE],
        amd("CE", "Load Store Unit"),
        firmware("corrected", "ARM processor error"),
    ],
)
def test_repeated_errors_of_a_cpu_are_machine_checks(lines):
    found = only(from_lines(LINUX, *[(age, *lines) for age in (900, 600, 20)]))
    assert (found.kind, found.severity, figures(found)) == ("machine_check", "warning", {"corrected": 3})
    assert from_lines(LINUX, (20, *lines)).findings.all == []


def test_the_record_of_a_crash_is_told_after_the_boot(rig, tree):
    log_at_boot(tree, NOTICE, mce("bea0000000000108", 5))
    found = only(look(rig, tree))
    assert found.summary == "CPU 3 reported 1 uncorrected machine check from before this boot"


def test_banners_and_what_firmware_leaves_at_boot_are_nothing(rig, tree):
    log_at_boot(
        tree,
        "EDAC MC: Ver: 3.0.0",
        "EDAC MC0: Giving out device to module ie31200_edac controller IE31200: DEV 0000:00:00.0 (POLLED)",
        "mce: CPU supports 22 MCE banks",
        *[NOTICE] * 3,
        *(mce("ee2000000040110a", bank) for bank in (6, 7, 8, 9)),
        *firmware("fatal", "Firmware Error Record Reference"),
    )
    assert look(rig, tree).findings.all == []


def test_an_erratum_is_no_machine_check():
    assert (
        from_lines(LINUX, *[(age, NOTICE, mce("90000040000f0005", 0)) for age in (90, 60, 30)]).findings.all
        == []
    )


def test_freebsd():
    memory = ["MCA: Bank 8, Status 0x8c0000400001009f", "MCA: CPU 0 COR (1) RD channel 1 memory error"]
    found = only(on_freebsd(*memory * 3))
    assert found.id == "ecc_errors:bank 8" and "channel 1" in words(found)
    assert on_freebsd(*memory).findings.all == []
    cache = ["MCA: Bank 1, Status 0xbf80000000000124", "MCA: CPU 2 UNCOR PCC DCACHE L0 WR error"]
    assert only(on_freebsd(*cache)).summary == "CPU 2 reported 1 uncorrected machine check"


def count(tree, corrected, days=1, files=("dimm0/dimm_label", "dimm0/dimm_ce_count")):
    for name, value in (
        *zip(files, (DIMM, corrected)),
        ("ce_count", corrected),
        ("seconds_since_reset", days * DAY_S),
    ):
        tree.write(f"{EDAC}/{name}", value)


@pytest.mark.parametrize(
    "files",
    [
        ("dimm0/dimm_label", "dimm0/dimm_ce_count"),
        ("rank3/dimm_label", "rank3/dimm_ce_count"),
        ("csrow0/ch1_dimm_label", "csrow0/ch1_ce_count"),
    ],
)
def test_the_counters_and_the_log_make_one_finding(rig, tree, files):
    count(tree, 500, files=files)
    assert only(look(rig, tree)).subject == DIMM
    found = only(look(rig, tree, edac(), edac()))
    assert (found.subject, figures(found)) == (DIMM, {"corrected": 500})


def test_a_few_errors_in_a_year_are_nothing_until_they_grow(rig, tree):
    count(tree, 20, days=365)
    watch = rig(EccSource)
    assert watch.step().findings.all == []
    count(tree, 25, days=365)
    assert figures(only(watch.step())) == {"corrected": 5}
    count(tree, 0)
    assert watch.step().findings.active == []


def test_an_uncorrected_error_that_no_module_has_is_the_controllers(rig, tree):
    count(tree, 0)
    tree.write(f"{EDAC}/ue_count", 1)
    found = only(look(rig, tree))
    assert (found.id, found.severity) == ("ecc_errors:MC0", "critical")


def test_a_machine_without_edac_has_no_count_rather_than_zero(rig):
    watch = rig(EccSource)
    watch.step()
    assert "EDAC" in watch.lacks["ecc"] and len(watch.samples) == 1


def test_bad_memory_explains_checksum_errors_on_many_disks():
    machine = Simulation(make_disk(number) for number in range(4))
    disks = "".join(f"  sd{letter} ONLINE 0 0 6\n" for letter in "abcd")
    pools, _ = parse_status(status(f"raidz2-0 ONLINE 0 0 0\n{disks}"))
    module = ModuleErrors(DIMM, corrected=900)
    found = only(machine.run(2, None, Pools("zfs", tuple(pools)), MemoryErrors((module,))))
    assert (found.kind, found.explains, found.disks) == ("ecc_errors", ("checksum_spread:tank",), ())


def test_the_firmwares_label_is_given_beside_the_kernels_name():
    lines = [*CORRECTED["firmware's unit"][0], edac()]
    found = only(from_lines(LINUX, *[(age, *lines) for age in (900, 600, 300, 20)]))
    assert found.subject == DIMM and f"{DIMM} (A4 on the board)" in found.summary
