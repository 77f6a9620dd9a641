"""Cases written from smartmontools' and the kernel's source, each beside a harmless twin."""

import json
from dataclasses import replace

import pytest

from baytop.collectors.smart.parsing import parse_smartctl
from baytop.collectors.smart.source import SmartSource
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.session import SourceStatus
from baytop.engine.text.headline import headline
from tests.support.cases import examine, warnings, words
from tests.support.pools import RESILVERING, vdev
from tests.support.simulation import START, Simulation, make_disk
from tests.support.smartctl_json import PASSED, ata, ata_tests, attribute, nvme
from tests.support.zpool_text import install_zpool, status

DAY = 86400
UNC = (
    "ata1.00: failed command: READ FPDMA QUEUED",
    "ata1.00: error: { UNC }",
    "sd 0:0:0:0: [sda] tag#3 Sense Key : Medium Error [current]",
    "blk_update_request: I/O error, dev sda, sector 81920",
)
MEDIUM = "critical medium error, dev sda, sector 81920 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2"
PLAIN = "I/O error, dev sda, sector 81920 op 0x1:(WRITE) flags 0x0 phys_seg 1 prio class 2"


def reading(answer, disk="id0"):
    parsed = parse_smartctl(disk, json.dumps(answer))
    return parsed.smart, Temperature(disk, parsed.celsius)


def judged(*samples):
    return Simulation([make_disk(0, rotating=False)], *samples).run(10).findings.active


def scsi_exception(code, qualifier, meaning, celsius=30):
    scsi = {"asc": code, "ascq": qualifier, "ie_string": meaning}
    return {"smart_status": {"passed": False, "scsi": scsi}, "temperature": {"current": celsius}}


def medium_error(time, sector=8):
    return KernelLine(time, "text", "medium_error", "critical", "sda", ("id0",), ("sda",), sector=sector)


@pytest.mark.parametrize(
    ("answer", "severity", "summary"),
    [
        (ata(attribute(197, "Current_Pending_Sector", 8)), "warning", "shows damage: 8 pending sectors"),
        (ata(attribute(197, "Current_Pending_Sector", 400)), "critical", "is failing: 400 pending sectors"),
        (ata(attribute(198, "Offline_Uncorrectable", 2)), "warning", "shows damage: 2 uncorrectable errors"),
        (
            ata(attribute(3, "Spin_Up_Time", 9, when_failed="now", flags={"prefailure": True})),
            "critical",
            "is failing: below its maker's threshold: Spin_Up_Time",
        ),
        (ata_tests((1, 0x79, 19990)), "critical", "a self-test failed at sector 4711 10 power-on hours ago"),
        (ata_tests((1, 0x79, 15000)), "warning", "shows damage: a self-test failed"),
        (
            ata_tests((1, 0x79, 100)) | {"power_on_time": {"hours": 65646}},
            "critical",
            "10 power-on hours ago",
        ),
        (nvme(critical_warning=4), "critical", "its reliability is degraded (critical warning 0x04)"),
        (nvme(critical_warning=9, available_spare=2), "critical", "threshold and it has become read-only"),
        (nvme(critical_warning=2) | {"temperature": {"current": 71}}, "warning", "is too hot: 71 °C"),
        (nvme(critical_warning=2), "warning", "its temperature is out of range"),
        (nvme(available_spare=14), "warning", "is wearing out: 14% of its spare flash is left"),
        (nvme(percentage_used=104), "warning", "is wearing out: 104% of its rated writes are used"),
        (ata(attribute(187, "Reported_Uncorrect", 450)), "warning", "shows damage: 450 unreadable requests"),
        (nvme(media_errors=7), "warning", "shows damage: 7 media errors"),
        (PASSED | {"scsi_grown_defect_list": 512}, "warning", "shows damage: 512 reallocated sectors"),
        (scsi_exception(0x5D, 0x32, "DATA ERROR RATE TOO HIGH"), "critical", "self-assessment says FAILED"),
        (scsi_exception(0x0B, 1, "temperature exceeded", 66), "warning", "is too hot: 66 °C"),
        (scsi_exception(0x0B, 2, "enclosure degraded"), "warning", "gives a warning: enclosure degraded"),
    ],
)
def test_what_smart_says(answer, severity, summary):
    (found,) = judged(*reading(answer))
    assert (found.severity, found.disks) == (severity, ("id0",))
    assert summary in found.summary


@pytest.mark.parametrize(
    "answer",
    [
        ata(attribute(1, "Raw_Read_Error_Rate", 204_000_000), attribute(188, "Command_Timeout", 4295032833)),
        ata(attribute(198, "Host_Reads_GiB", 18234), attribute(199, "Host_Writes_GiB", 9000)),
        ata(attribute(197, "Current_Pending_ECC_Cnt", 1)),
        ata(attribute(197, "Current_Pending_Sector", 1), model_name="CT1000MX500SSD1"),
        ata(attribute(5, "Reallocated_Sector_Ct", 8), attribute(187, "Reported_Uncorrect", 2)),
        ata(attribute(190, "Airflow_Temperature_Cel", 50, when_failed="past", flags={"prefailure": False})),
        ata_tests((2, 0, 19995), (1, 0x79, 19990)),
        ata_tests((2, 0x29, 19990)),
        ata_tests((1, 0x79, 100)),
        nvme(percentage_used=80, num_err_log_entries=9000, unsafe_shutdowns=300),
        nvme(available_spare=0, available_spare_threshold=0),
        nvme(available_spare=100, available_spare_threshold=99),
        PASSED | {"scsi_grown_defect_list": 4},
    ],
)
def test_harmless_smart_data(answer):
    assert judged(*reading(answer)) == []


@pytest.mark.parametrize(
    ("field", "told"), [("reallocated", "9 reallocated sectors"), ("failed_reads", "9 unreadable requests")]
)
def test_an_old_count_matters_once_it_grows(field, told):
    simulation = Simulation([make_disk(0)], Smart("id0", passed=True, **{field: 8}))
    assert simulation.run(10).findings.active == []
    (found,) = simulation.run(10, None, Smart("id0", passed=True, **{field: 9})).findings.active
    assert found.summary == f"sda shows damage: {told}, 1 of them new"


def test_a_failing_disk_is_not_cured_by_silence_or_by_leaving():
    failing = Smart("id0", passed=False)
    simulation = Simulation([make_disk(0), make_disk(1)], failing)
    simulation.run(10)
    for sample in (replace(failing, problem="no JSON"), Smart("id0", problem="no JSON")):
        assert [found.severity for found in simulation.run(10, None, sample).findings.active] == ["critical"]
    simulation.disks[0] = replace(simulation.disks[0], present=False)
    assert [(found.kind, found.status) for found in simulation.run(70).findings.active] == [
        ("disk_health", "unknown")
    ]


def test_the_namespaces_of_one_drive_make_one_finding():
    disks = [make_disk(number, name=f"nvme0n{number + 1}", transport="nvme", serial="S") for number in (0, 1)]
    samples = [*reading(nvme(critical_warning=4)), *reading(nvme(critical_warning=4), "id1")]
    (found,) = Simulation(disks, *samples).run(10).findings.active
    assert (found.disks, found.command) == (("id0", "id1"), "")


@pytest.mark.parametrize("lines", [UNC, (MEDIUM,)], ids=["libata", "SCSI"])
def test_a_medium_error_from_before_the_start_has_its_sector_and_age(rig, tree, lines):
    tree.add_disk("sda", "A", parent="pci0000:00/0000:00:17.0/ata1")
    tree.log(*lines, ago=30)
    state = examine(rig)
    assert warnings(state) == [("disk_health", "sda")]
    (found,) = state.findings.active
    assert found.summary == "sda shows damage: medium error at sector 81920"
    assert any(line.startswith("the kernel has logged 1 medium error, 3") for line in found.evidence)


def test_plain_io_errors_are_not_called_damage(rig, tree):
    tree.add_disk("sda", "A")
    tree.log(PLAIN, ago=30)
    (found,) = examine(rig).findings.active
    assert found.summary == "requests to sda fail: the kernel has logged 1 I/O error"
    assert not {"damage", "replace"} & set(words(found).lower().split())


def test_a_refused_discard_is_harmless(rig, tree):
    tree.add_disk("sda", "A")
    tree.log("critical target error, dev sda, sector 8 op 0x3:(DISCARD) flags 0x0 phys_seg 1", ago=30)
    assert warnings(examine(rig)) == []


def test_medium_errors_fade():
    simulation = Simulation([make_disk(0)], medium_error(START - 7 * DAY + 20))
    assert [found.start for found in simulation.run(10).findings.active] == [START - 7 * DAY + 20]
    assert simulation.run(20).findings.active == []


@pytest.mark.parametrize(("step", "severity"), [(0, "warning"), (1, "warning"), (1000, "critical")])
def test_errors_in_many_places_are_critical(step, severity):
    (found,) = judged(*(medium_error(START - 99 + number, number * step) for number in range(12)))
    assert found.severity == severity


@pytest.mark.parametrize(
    ("line", "kinds"), [("io_error", ["link_errors"]), ("medium_error", ["disk_health", "link_errors"])]
)
def test_a_bad_link_explains_only_errors_with_no_sign_of_the_medium(line, kinds):
    simulation = Simulation([make_disk(0, transport="sata")], Smart("id0", passed=True, crc_errors=0))
    simulation.run(70)
    error = replace(medium_error(simulation.time), category=line)
    state = simulation.run(20, None, Smart("id0", passed=True, crc_errors=40), error)
    assert sorted(found.kind for found in state.findings.active) == kinds


@pytest.mark.parametrize(
    ("rows", "pool", "advice"),
    [
        (("ONLINE 3 0 0", "ONLINE 0 0 0"), "ONLINE", "it can be replaced"),
        (("FAULTED 30 0 0 too many errors", "ONLINE 0 0 0"), "DEGRADED", "sda has failed"),
        (("ONLINE 3 0 0", "OFFLINE 0 0 0"), "DEGRADED", "do not pull it"),
    ],
)
def test_a_damaged_member_is_one_finding_with_safe_advice(rig, tree, programs, rows, pool, advice):
    tree.add_disk("sda", "A")
    tree.add_disk("sdb", "B")
    tree.log(MEDIUM, ago=30)
    install_zpool(programs, status(f"mirror-0 {pool} 0 0 0\n  sda {rows[0]}\n  sdb {rows[1]}", state=pool))
    (found,) = (found for found in examine(rig, ZpoolSource).findings.active if "A" in found.disks)
    assert (found.kind, found.command) == ("disk_health", "zpool replace tank sda NEW_DISK")
    assert advice in found.advice


@pytest.mark.parametrize(
    ("needs_root", "words"),
    [(True, "SMART not readable: run as root"), (False, "SMART is not being read: why")],
)
def test_smart_that_needs_root_is_not_called_well(needs_root, words):
    source = SourceStatus("smart", "unavailable", "why", needs_root=needs_root)
    assert words in headline(Simulation([make_disk(0)], source).run(10)).text


def test_a_damaged_disk_that_vanishes_in_use_is_one_finding_that_says_both():
    simulation = Simulation([make_disk(0, mounts=("/data",)), make_disk(1)], Smart("id0", pending=8))
    simulation.run(10)
    simulation.disks[0] = replace(simulation.disks[0], present=False)
    (found,) = simulation.run(10).findings.active
    assert found.summary == "sda shows damage: 8 pending sectors; it has since vanished"
    assert found.severity == "critical"


def test_a_member_faulted_by_plain_errors_keeps_its_pools_advice(rig, tree, programs):
    tree.add_disk("sda", "A")
    tree.add_disk("sdb", "B")
    tree.log(PLAIN, ago=30)
    rows = "mirror-0 DEGRADED 0 0 0\n  sda FAULTED 0 9 0\n  sdb ONLINE 0 0 0"
    install_zpool(programs, status(rows, state="DEGRADED"))
    (found,) = examine(rig, ZpoolSource).findings.active
    assert found.summary.startswith("requests to sda fail")
    assert found.command == "zpool replace tank sda NEW_DISK"


@pytest.mark.parametrize(
    ("life", "reserve", "said"),
    [
        ("0x01 0x02", "0x01", None),
        ("0x00 0x00", "0x00", None),
        ("0x02 0x0b", "0x01", "100% of its rated writes"),
        ("0x01 0x01", "0x03", "10% of its spare flash"),
    ],
)
def test_the_wear_of_an_emmc_chip(rig, tree, life, reserve, said):
    device = tree.add_disk("mmcblk0", "EMMC")
    tree.write(f"{device}/life_time", life)
    tree.write(f"{device}/pre_eol_info", reserve)
    found = examine(rig, SmartSource).findings.active
    assert [said in it.summary and "wearing out" in it.summary for it in found] == [True] * bool(said)


@pytest.mark.parametrize("category", ["medium_error", "io_error"])
def test_a_memory_card_has_no_cable_or_self_test(category):
    card = replace(make_disk(0), name="mmcblk0", transport="other")
    line = KernelLine(START - 30, "text", category, "critical", "mmcblk0", ("id0",), ("mmcblk0",))
    (found,) = Simulation([card], line).run(10).findings.active
    assert found.advice.startswith("Copy its data off")
    assert not any(word in found.advice for word in ("cable", "connection", "self-test"))


@pytest.mark.parametrize(
    ("model", "members", "is_blamed"),
    [
        ("WDC WD40EFAX-68JH4N0", "sda* sdb", True),
        ("WDC WD40EFAX-68JH4N0", "sda sdb", False),
        ("WDC WD40EFRX", "sda* sdb", False),
    ],
)
def test_smr_is_blamed_for_failed_writes_only_while_a_rebuild_fills_it(
    rig, tree, programs, model, members, is_blamed
):
    tree.add_disk("sda", "A", model)
    tree.add_disk("sdb", "B")
    tree.log(PLAIN, ago=60)
    install_zpool(programs, status(vdev("mirror-0", members), scan=RESILVERING * ("*" in members)))
    (found,) = examine(rig, ZpoolSource).findings.about("A", "disk_health")
    assert ("SMR" in found.advice, "connection" in found.advice) == (is_blamed, not is_blamed)
