"""Parses `smartctl --json`. Any key may be absent, and the exit status says nothing about that."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from baytop.collectors.loose_json import dig, integer, load_object, text
from baytop.engine.samples.hardware import Smart

_ASLEEP = re.compile(r"is in (STANDBY|SLEEP)", re.IGNORECASE)


@dataclass(frozen=True)
class SmartReading:
    smart: Smart
    celsius: float | None = None
    asleep: bool = False
    answered: bool = False


def parse_smartctl(disk_id: str, output: str) -> SmartReading:
    data = load_object(output)
    if data is None:
        return SmartReading(Smart(disk_id, problem="smartctl gave no JSON; it needs version 7 or newer"))
    messages = [text(message, "string") for message in dig(data, list, "smartctl", "messages") or ()]
    status = integer(data, "smartctl", "exit_status") or 0
    if any(map(_ASLEEP.search, messages)):
        return SmartReading(Smart(disk_id, problem="asleep"), asleep=True)
    attributes = {
        integer(row, "id"): _raw_count(row) for row in dig(data, list, "ata_smart_attributes", "table") or ()
    }
    nvme = data.get("nvme_smart_health_information_log")
    logs = (dig(data, dict, "scsi_error_counter_log") or {}).values()
    uncorrected = [count for log in logs if (count := integer(log, "total_uncorrected_errors")) is not None]
    passed = dig(data, bool, "smart_status", "passed")
    celsius = integer(data, "temperature", "current")
    celsius = celsius if celsius is not None and 0 < celsius < 150 else None
    answered = passed is not None or celsius is not None or bool(attributes)
    smart = Smart(
        disk_id,
        model=text(data, "model_name") or text(data, "scsi_model_name"),
        passed=passed,
        trip_c=integer(data, "temperature", "drive_trip") or None,
        reallocated=attributes.get(5, integer(data, "scsi_grown_defect_list")),
        pending=attributes.get(197),
        uncorrectable=attributes.get(198, sum(uncorrected) if uncorrected else None),
        crc_errors=attributes.get(199),
        media_errors=integer(nvme, "media_errors"),
        critical_warning=integer(nvme, "critical_warning"),
        percentage_used=integer(nvme, "percentage_used"),
        power_on_hours=integer(data, "power_on_time", "hours"),
        zoned=text(data, "zoned_device", "capabilities"),
        link_gbit=_gbit(dig(data, dict, "interface_speed", "current")),
        max_link_gbit=_gbit(dig(data, dict, "interface_speed", "max")),
        exit_status=status,
        problem="" if answered else next(iter(messages), "this disk offers no SMART data")[:200],
    )
    return SmartReading(smart, celsius, answered=answered)


def _raw_count(row: Any) -> int | None:
    """From the printed form, since some disks pack several counts into the raw value."""
    leading = re.match(r"[0-9]{1,15}\b", text(row, "raw", "string"))
    return int(leading[0]) if leading else integer(row, "raw", "value")


def _gbit(speed: Any) -> float | None:
    units, bits = integer(speed, "units_per_second"), integer(speed, "bits_per_unit")
    return units * bits / 1e9 if units and bits else None
