"""`report --disk`, `report --short`, and the verdict of `compare`."""

import json
import re
from dataclasses import replace

import pytest

from baytop.collectors.smart.details import parse_details
from baytop.controls.burn_in.sheets import claim, save_sheet
from baytop.engine.burn_in.sheet import Sheet, Unreadable, zones_of
from baytop.engine.samples.pools import Pool, Pools, Scan, Scans, Vdev
from baytop.engine.samples.session import Event
from baytop.engine.samples.zfs_setup import ZfsSetup
from tests.support.command import baytop
from tests.support.recordings import write_recording
from tests.support.simulation import START, Second, Simulation, make_disk
from tests.support.smartctl_json import ata_tests, attribute, nvme

DISKS = [make_disk(number) for number in range(4)]
ERROR = {"error_number": 3, "lifetime_hours": 19990, "error_description": "Error: UNC at LBA = 0x1267 = 4711"}
ANSWER = ata_tests((2, 0x70, 19991)) | {
    "firmware_version": "FW01",
    "ata_smart_attributes": {"table": [attribute(193, "Load_Cycle_Count", 812, worst=99, thresh=0)]},
    "ata_smart_error_log": {"summary": {"count": 3, "table": [ERROR]}},
}


def record(path, seconds=None, *samples, disks=DISKS):
    simulation = Simulation(disks, *samples)
    return write_recording(path, [simulation.frame(seconds) for _ in range(15)])


@pytest.fixture
def path(tmp_path):
    claim(DISKS[1]).close()
    zones, bad = zones_of(DISKS[1].size_bytes), [Unreadable(512000, 516096)]
    save_sheet(Sheet(replace(DISKS[1], name="sdq"), START, stage="done", zones=zones, unreadable=bad))
    events = [Event(START + 1, "kernel", f"error on {disk.serial}", "warning", (disk.id,)) for disk in DISKS]
    return record(tmp_path / "night", {"id1": Second(probe_ms=14)}, parse_details("id1", ANSWER), *events)


def test_a_disks_page_has_its_table_logs_errors_peers_and_sheet(command, path):
    text = command("report", path, "--disk", "SERIAL0001").out
    for pattern in (
        "firmware: FW01",
        "193 +Load_Cycle_Count +100 +99 +0 +812",
        "long +Completed: read failure +19991 +4711",
        "3 +19990 +Error: UNC",
        "08:00:01 +kernel +1 +error on SERIAL0001",
        "sdb +14 ms",
        "median of 3 others of its model +10 ms",
        "Burn-in: fail\n +unreadable: sectors 1000 to 1007",
    ):
        assert re.search(pattern, text), pattern
    assert "SERIAL0002" not in text


@pytest.mark.parametrize("form", ["text", "markdown", "html", "json"])
def test_a_redacted_page_is_found_by_the_real_serial_and_keeps_its_sheet(command, path, form):
    text = command("report", path, "--disk", "SERIAL0001", "--redact", "--format", form).out
    assert "SERIAL0001" not in text and "testhost" not in text and "sectors 1000 to 1007" in text


def test_an_unknown_disk_is_refused(command, path):
    assert "'sdz'" in command("report", path, "--disk", "sdz", status=2).err


def test_without_a_file_the_page_is_of_this_machine_now(tree, programs):
    tree.add_disk("sda", "ONE")
    programs.printing("smartctl", json.dumps(ANSWER))
    (page,) = json.loads(baytop("report", "--disk", "ONE", "--format", "json").stdout)["disks"]
    assert (page["firmware"], page["smart_details"]["error_count"], page["burn_in"]) == ("FW01", 3, None)


def test_sas_and_nvme_counters_stand_in_for_the_table():
    sas = {"scsi_revision": "E004", "scsi_error_counter_log": {"read": {"total_uncorrected_errors": 2}}}
    assert parse_details("id", sas).counters == (("read total_uncorrected_errors", "2"),)
    assert ("media_errors", "7") in parse_details("id", nvme(media_errors=7)).counters


def test_the_short_form_of_ninety_disks_fits_a_post(command, tmp_path):
    disks = [make_disk(number) for number in range(90)]
    leaves = [Vdev(disk.name, "ONLINE") for disk in disks]
    tops = tuple(Vdev(f"raidz2-{n}", "ONLINE", children=tuple(leaves[n::9])) for n in range(9))
    pools = Pools("zfs", (Pool("tank", "ONLINE", "json", Vdev("tank", "ONLINE", children=tops)),))
    setup = ZfsSetup("2.3.2-1", (("tank", (12,)),), {"zfs_txg_timeout": "30"})
    events = [Event(START + 1, "kernel", f"error on {disk.name}", "warning") for disk in disks]
    text = command(
        "report", record(tmp_path / "big", None, pools, setup, *events, disks=disks), "--short"
    ).out
    for words in ("ZFS 2.3.2-1", "zfs_txg_timeout=30", "9 x raidz2 of 10, ashift 12", "90 x MG07SCA14TA"):
        assert words in text
    assert len(text) < 2000


@pytest.mark.parametrize(
    ("after", "verdict", "loads_differ"),
    [
        (Second(probe_ms=21), "same", False),
        (Second(probe_ms=8), "better", False),
        (Second(probe_ms=45), "worse", False),
        (Second(probe_ms=45, reads=900), "unclear", True),
    ],
)
def test_compare_gives_a_verdict_unless_the_loads_differ(command, tmp_path, after, verdict, loads_differ):
    paths = [
        record(tmp_path / name, {disk.id: second for disk in DISKS})
        for name, second in (("before", Second(probe_ms=20)), ("after", after))
    ]
    result, text = json.loads(command("compare", *paths, "--json").out), command("compare", *paths).out
    assert (result["verdict"], result["loads_differ"]) == (verdict, loads_differ)
    assert f"Verdict: {verdict}" in text and ("The loads differ" in text) == loads_differ


@pytest.mark.parametrize(("written", "verdict"), [(1 << 30, "better"), (1 << 20, "same")])
def test_compare_judges_a_rebuild_that_was_too_short_for_a_rate_by_its_time(
    command, tmp_path, written, verdict
):
    def rebuilt(name, seconds, processed):
        scan = Scan(
            "tank", "rebuild", "finished", started=START + 5 - seconds, ended=START + 5, processed=processed
        )
        pools = Pools("zfs", (Pool("tank", "ONLINE", "text", Vdev("tank", "ONLINE")),))
        return record(tmp_path / name, None, pools, Scans("zfs", (scan,), START))

    printed = command("compare", rebuilt("before", 117, 1 << 30), rebuilt("after", 3, written), "--json").out
    result = json.loads(printed)
    assert (result["verdict"], result["loads_differ"]) == (verdict, False)
    assert result["reasons"] == ["tank rebuild took 117 s before, and 3 s after"] * (verdict == "better")
