import json

import pytest
from hypothesis import given, settings

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.smart import SmartSource
from baytop.collectors.smart_json import parse_smartctl
from baytop.engine.samples.disks import DiskPower
from baytop.engine.samples.hardware import Smart
from tests.support.damage import damaged_json, damaged_text

ATA = {
    "smartctl": {"exit_status": 72},
    "model_name": "TESTDISK 4000",
    "smart_status": {"passed": False},
    "temperature": {"current": 38},
    "interface_speed": {"current": {"units_per_second": 30, "bits_per_unit": 100000000}},
    "zoned_device": {"capabilities": "device_managed"},
    "ata_smart_attributes": {
        "table": [
            {"id": 5, "raw": {"value": 131084, "string": "12 (2 0)"}},
            {"id": 197, "raw": {"value": 3}},
            {"id": 194, "raw": {"value": 193274839078, "string": "38 (Min/Max 20/45)"}},
        ]
    },
}
SAS = {
    "temperature": {"current": 0, "drive_trip": 65},
    "smart_status": {"passed": True},
    "scsi_grown_defect_list": 4,
    "scsi_error_counter_log": {
        "read": {"total_uncorrected_errors": 2},
        "write": {"total_uncorrected_errors": 1},
    },
}
NVME = {
    "temperature": {"current": 51},
    "nvme_smart_health_information_log": {"media_errors": 9, "critical_warning": 4},
}


def saying(message):
    return json.dumps({"smartctl": {"messages": [{"string": message}]}})


@pytest.mark.parametrize(
    ("data", "celsius", "expected"),
    [
        (
            ATA,
            38,
            {"passed": False, "reallocated": 12, "pending": 3, "link_gbit": 3, "zoned": "device_managed"},
        ),
        (SAS, None, {"passed": True, "trip_c": 65, "reallocated": 4, "uncorrectable": 3, "pending": None}),
        (NVME, 51, {"passed": None, "media_errors": 9, "critical_warning": 4, "problem": ""}),
    ],
)
def test_each_kind_of_disk(data, celsius, expected):
    reading = parse_smartctl("id", json.dumps(data))
    assert (reading.celsius, {name: getattr(reading.smart, name) for name in expected}) == (celsius, expected)


def test_no_data_comes_with_its_reason():
    assert parse_smartctl("id", saying("Device is in STANDBY BY TIMER mode, exit(3)")).asleep
    assert parse_smartctl("id", saying("Unknown USB bridge")).smart.problem == "Unknown USB bridge"
    assert "version 7" in parse_smartctl("id", "UNRECOGNIZED OPTION: json").smart.problem


def test_disks_are_asked_once_and_without_waking_them(rig, tree, programs):
    tree.add_disk("sda", "SATA", parent="pci0000:00/0000:00:17.0/ata1")
    tree.add_usb_disk("sdb", "USB")
    tree.write(f"{tree.add_disk('sdc', 'SUSPENDED')}/power/runtime_status", "suspended")
    programs.add("smartctl", f"echo '{json.dumps(ATA)}'; exit 72")
    watch = rig(LinuxDisks, SmartSource)
    watch.step_until(
        lambda state: len(state.facts.all(DiskPower)) == 3 and watch.disk("sda").temperature_c == 38
    )
    watch.step()
    assert watch.state.facts.get(DiskPower, "SUSPENDED").state == "asleep"
    assert sorted(programs.calls("smartctl")) == [
        f"--json -n standby,3 -d sat -i -H -A {tree.root}/dev/sda",
        f"--json -n standby,3 -i -H -A {tree.root}/dev/sdb",
    ]


def test_stuck_calls_hold_up_no_other_disk_and_are_not_repeated(rig, tree, programs, monkeypatch):
    monkeypatch.setattr("baytop.collectors.smart._LOSES_TURN_AFTER", 0.1)
    monkeypatch.setattr("baytop.collectors.smart._STUCK_AFTER", 0.1)
    for letter in "abcd":
        tree.add_disk(f"sd{letter}", letter)
    programs.printing("smartctl", json.dumps(NVME), 'case "$*" in *sdd) ;; *) exec sleep 600 ;; esac')
    watch = rig(LinuxDisks, SmartSource, smart_interval=0)
    watch.step_until(lambda state: state.facts.get(Smart, "d") and len(programs.calls("smartctl")) > 6)
    assert sum(not call.endswith("sdd") for call in programs.calls("smartctl")) <= 3
    assert watch.sources[SmartSource].detail.startswith("smartctl has not answered for sda, sdb")


@settings(max_examples=300)
@given(damaged_json(ATA | SAS | NVME).map(json.dumps) | damaged_text(json.dumps(ATA), saying("x")))
def test_damaged_output(text):
    assert 0 < (parse_smartctl("id", text).celsius or 1) < 150
