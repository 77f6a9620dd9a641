"""Reads the self-test logs in `smartctl --json`, as ataprint.cpp, scsiprint.cpp and nvmeprint.cpp write them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from baytop.collectors.loose_json import dig, integer, text
from baytop.engine.samples.hardware import FailedSelfTest, SelfTests

# Tests that were aborted or interrupted say nothing of the disk.
_ATA_FAILURES = range(3, 9)
_SCSI_FAILURES = range(4, 8)
_NVME_FAILURES = range(5, 8)
_ATA_LONG = (0x02, 0x82)
_SCSI_LONG = (2, 6)
_NVME_LONG = 2
_SCSI_ENTRIES = 20


class _Entry(NamedTuple):
    failed: bool
    passed_in_full: bool
    details: FailedSelfTest


def parse_self_tests(answer: dict[str, Any]) -> SelfTests | None:
    """None if the answer has no log. As in smartctl, a long test that passes outdates earlier failures."""
    entries = [*_ata(answer), *_scsi(answer), *_nvme(answer)]
    if not entries and "ata_smart_self_test_log" not in answer and "nvme_self_test_log" not in answer:
        return None
    newest = next((entry for entry in entries if entry.failed or entry.passed_in_full), None)
    return SelfTests(len(entries), newest.details if newest and newest.failed else None)


def _ata(answer: dict[str, Any]) -> Iterator[_Entry]:
    log = answer.get("ata_smart_self_test_log")
    for row in dig(log, list, "extended", "table") or dig(log, list, "standard", "table") or ():
        status = integer(row, "status", "value")
        result = None if status is None else status >> 4
        yield _Entry(
            result in _ATA_FAILURES,
            result == 0 and integer(row, "type", "value") in _ATA_LONG,
            FailedSelfTest(_words(row, "status"), integer(row, "lifetime_hours"), integer(row, "lba")),
        )


def _scsi(answer: dict[str, Any]) -> Iterator[_Entry]:
    for row in filter(None, (answer.get(f"scsi_self_test_{number}") for number in range(_SCSI_ENTRIES))):
        result, hours = integer(row, "result", "value"), integer(row, "power_on_time", "hours")
        yield _Entry(
            result in _SCSI_FAILURES,
            result == 0 and integer(row, "code", "value") in _SCSI_LONG,
            FailedSelfTest(_words(row, "result"), hours, integer(row, "lba_first_failure", "value")),
        )


def _nvme(answer: dict[str, Any]) -> Iterator[_Entry]:
    for row in filter(None, dig(answer, list, "nvme_self_test_log", "table") or ()):
        result = integer(row, "self_test_result", "value")
        yield _Entry(
            result in _NVME_FAILURES,
            result == 0 and integer(row, "self_test_code", "value") == _NVME_LONG,
            FailedSelfTest(
                _words(row, "self_test_result"), integer(row, "power_on_hours"), integer(row, "lba")
            ),
        )


def _words(row: Any, key: str) -> str:
    return text(row, key, "string")[:80]
