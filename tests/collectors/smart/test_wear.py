"""Each maker's way to tell wear, and raw values that are no counts. The tables are written from the formats."""

import json

import pytest

from baytop.collectors.smart.parsing import parse_smartctl
from baytop.engine.findings.analysis.smart_signs import Grade, SmartLimits, signs_in
from tests.support.smartctl_json import ata, attribute, nvme

FAILING_NOW = {"when_failed": "now", "flags": {"prefailure": True}}
FAILED = {"smart_status": {"passed": False}}


def row(number, value, raw, name="Unknown_Attribute", **more):
    return attribute(number, name, raw, value=value, **more)


def ssd(*rows, model="X", **more):
    return ata(*rows, model_name=model, rotation_rate=0, **more)


def hard_disk(*rows, **more):
    return ata(*rows, rotation_rate=7200, **more)


def read(answer):
    return parse_smartctl("disk", json.dumps(answer)).smart


def error_log(words, hour):
    table = [{"error_description": words, "lifetime_hours": hour}]
    return {"ata_smart_error_log": {"summary": {"count": 1, "table": table}}}


PHISON = [row(number, 100, 0) for number in (168, 170, 173, 218)]
SILICON_MOTION = [row(number, 100, 0) for number in (164, 165, 166)] + [row(168, 100, 1000)]
STATISTICS = {"pages": [{"number": 7, "table": [{"offset": 8, "value": 31}]}]}


@pytest.mark.parametrize(
    ("answer", "used"),
    [
        (ssd(row(177, 1, 2000, "Wear_Leveling_Count"), model="Samsung SSD 990 NEW"), 99),
        (ssd(row(177, 1, 2000, "Wear_Leveling_Count")), None),
        (ssd(row(233, 60, 0, "Media_Wearout_Indicator"), model="INTEL SSDSC9"), 40),
        (ssd(row(202, 206, 150), model="CT500NEW"), 150),
        (ssd(row(202, 56, 300), model="CT500NEW"), 300),
        (ssd(row(202, 0, 100, "Percent_Lifetime_Remain")), 100),
        (ssd(row(202, 93, 93, "Percent_Lifetime_Remain")), 7),
        (ssd(row(177, 2, 50, "Wear_Leveling_Count"), row(202, 94, 6, "Perc_Rated_Life_Used")), 6),
        (ssd(row(230, 100, 0x6E10_2005_6E10)), 110),
        (ssd(row(230, 3, 0x0310_0105_0310, "Media_Wearout_Indicator")), 3),
        (ssd(row(230, 100, 1250, "Perc_Write/Erase_Count")), 12),
        (ssd(row(230, 100, 100, "Life_Curve_Status")), None),
        (ssd(row(230, 100, 0x2010_6505_2010)), 101),
        (ssd(row(230, 100, 0x3010, "Perc_Write/Erase_Count"), row(244, 0, 0)), 48),
        (ssd(*PHISON, row(231, 100, 20)), 80),
        (ssd(*PHISON, row(231, 100, 0), row(244, 100, 1100)), 100),
        (ssd(*PHISON, row(231, 100, 0), row(244, 100, 9)), 0),
        (ssd(*PHISON, row(231, 98, 2), row(244, 100, 20)), 2),
        (ssd(*PHISON, row(231, 90, 0), row(244, 100, 700)), 10),
        (ssd(row(231, 100, 0, "SSD_Life_Left")), 0),
        (ssd(*SILICON_MOTION, row(167, 100, 1200), row(169, 100, 0)), 100),
        (ssd(*SILICON_MOTION, row(167, 100, 12), row(169, 100, 0)), None),
        (ssd(row(173, 180, 0), model="TOSHIBA THNS"), 20),
        (ssd(row(231, 70, 30)), 30),
        (ssd(row(231, 70, 30), temperature={"current": 30}), None),
        (hard_disk(row(202, 70, 30)), None),
        (ssd(row(9, 100, 1), ata_device_statistics=STATISTICS), 31),
    ],
)
def test_wear(answer, used):
    assert read(answer).percentage_used == used


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        (ssd(row(187, 115, 9_000_000, "Uncorrectable_Error_Cnt")), None),
        (ssd(row(187, 90, 70_000, "Uncorrectable_Error_Cnt")), Grade.DAMAGED),
        (hard_disk(row(187, 100, 3 << 16, "Reported_Uncorrect")), None),
        (hard_disk(row(187, 1, (3 << 16) + 500, "Reported_Uncorrect")), Grade.DAMAGED),
        (ssd(row(197, 100, 0x64646464, "Current_Pending_Sector")), None),
        (hard_disk(row(197, 70, (9 << 32) + 500, "Current_Pending_Sector")), Grade.FAILING),
        (ssd(row(5, 100, 100, "Reallocated_Sector_Ct")), None),
        (hard_disk(row(5, 100, 100, "Reallocated_Sector_Ct")), Grade.DAMAGED),
        (ssd(row(5, 100, 4096, "Reallocated_Sector_Ct"), row(196, 100, 2, "Reallocated_Event_Count")), None),
        (ssd(row(190, 20, 20, "Airflow_Temperature_Cel", **FAILING_NOW)), None),
        (hard_disk(row(184, 97, 3, "End-to-End_Error")), Grade.DAMAGED),
        (ssd(row(184, 100, 3, "End-to-End_Error")), None),
        (ata(**error_log("Error: UNC at LBA = 0x10 = 16", 19990)), Grade.DAMAGED),
        (ata(**error_log("Error: UNC at LBA = 0x10 = 16", 9000)), None),
        (ata(**error_log("Error: ICRC, ABRT at LBA = 0x10 = 16", 19990)), None),
        (ata(**error_log("Error: UNC", 4460), power_on_time={"hours": 70000}), Grade.DAMAGED),
        (ssd(row(177, 1, 4000, "Wear_Leveling_Count", **FAILING_NOW), **FAILED), Grade.WORN),
        (ssd(row(232, 1, 0, "Available_Reservd_Space", **FAILING_NOW), **FAILED), Grade.FAILING),
        (nvme(critical_warning=4, percentage_used=100), Grade.WORN),
        (nvme(critical_warning=4, percentage_used=40), Grade.FAILING),
        (nvme(critical_warning=4, percentage_used=120, media_errors=2), Grade.FAILING),
        (nvme(critical_warning=4, percentage_used=120, available_spare=20), Grade.FAILING),
        (nvme(critical_warning=12, percentage_used=120), Grade.FAILING),
    ],
)
def test_the_gravest_sign(answer, grade):
    smart = read(answer)
    signs = signs_in(smart, smart, None, SmartLimits(100, 100, 95))
    assert (signs[0].harm if signs else None) == grade
