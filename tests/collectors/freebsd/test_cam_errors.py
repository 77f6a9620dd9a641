"""CAM's errors are judged by which command failed, and why."""

import pytest

from baytop.collectors.kernel_lines.tables import FREEBSD
from tests.support.cases import warnings, words
from tests.support.freebsd_box import BoxDisk
from tests.support.host_cases import only
from tests.support.kernel_lines import read_lines

ADA, DA = "(ada3:ahcich2:0:0:0): ", "(da5:mpr0:0:13:0): "
ABORTED = "ATA status: 51 (DRDY SERV ERR), error: 04 (ABRT )"
GIVEN_UP = "Error 5, Retries exhausted"
TRIM = "SEND_FPDMA_QUEUED DATA SET MANAGEMENT"
DENIED = [
    f"{DA}SCSI sense: DATA PROTECT asc:20,2 (Access denied - no access rights)",
    f"{DA}Error 1, Unretryable error",
]


def failure(command, why):
    return [f"{ADA}{command}. ACB: 00 00", ADA + why, ADA + GIVEN_UP]


@pytest.mark.parametrize(
    ("messages", "categories"),
    [
        (failure("SETFEATURES ENABLE RCACHE", ABORTED), []),
        (failure("DSM TRIM", ABORTED), []),
        (failure(TRIM, "CAM status: Command timeout"), ["scsi_error"]),
        (failure("WRITE_DMA48", ABORTED), ["scsi_error", "io_error"]),
        (failure("FLUSHCACHE48", ABORTED), ["scsi_error", "io_error"]),
        (failure("SMART", "CAM status: Uncorrectable parity/CRC error"), ["ata_crc", "io_error"]),
        (
            failure("SMART", "ATA status: 71 (DRDY DF SERV ERR), error: 04 (ABRT )"),
            ["scsi_error", "io_error"],
        ),
        ([f"{ADA}DSM TRIM. ACB: 06", *failure("READ_DMA", ABORTED)], ["scsi_error", "io_error"]),
        ([f"{ADA}DSM TRIM. ACB: 06", DA + GIVEN_UP], ["io_error"]),
        (
            [f"{DA}SCSI sense: DATA PROTECT asc:27,0 (Write protected)", DA + GIVEN_UP],
            ["scsi_error", "io_error"],
        ),
    ],
)
def test_only_a_command_that_carries_data_or_fails_for_a_fault_counts(messages, categories):
    assert [line.category for line in read_lines(FREEBSD, messages)] == categories


@pytest.mark.parametrize(("command", "is_trim"), [(TRIM, True), ("READ_FPDMA_QUEUED", False)])
def test_timeouts_are_put_down_to_trim_only_if_it_was_the_command(box, judge, command, is_trim):
    box.plug(BoxDisk("ada3", "ahcich2", 0, "SER3"))
    timeout = ["ahcich2: Timeout on slot 4 port 0", *failure(command, "CAM status: Command timeout")]
    box.log(*timeout * 3)
    said = words(only(judge()))
    assert ("kern.cam.ada.3.quirks=0x2" in said) == is_trim and "libata" not in said


def test_a_locked_disk_is_not_blamed_on_its_cable(box, judge):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5", member=""))
    box.log(*DENIED * 4)
    state = judge()
    assert warnings(state) == [("disk_locked", "da5")] and "cable" not in words(only(state))


def test_a_disk_that_was_unlocked_after_the_boot_raises_nothing(box, judge):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5", member="eli"))
    box.log(*DENIED * 4)
    assert warnings(judge()) == []


def test_crc_errors_on_usb_are_not_those_of_a_sas_link(box, judge):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5"))
    error = "(da0:umass-sim0:0:0:0): SCSI sense: ABORTED COMMAND asc:47,1 (Data phase CRC error detected)"
    box.log(error, f"(da0:umass-sim0:0:0:0): {GIVEN_UP}")
    said = words(only(judge()))
    assert "USB device da0" in said and "backplane" not in said


@pytest.mark.parametrize(
    ("event", "summaries"),
    [
        (
            "Predictive failure: PD 03(e0x20/s3)",
            ["RAID card mfi0 predicts the failure of the disk in slot 3"],
        ),
        ("Battery needs replacement - SOH Bad", ["RAID card mfi0 has a bad cache battery"]),
        ("Current capacity of the battery is below threshold", []),
    ],
)
def test_a_raid_cards_own_warnings(box, judge, event, summaries):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5"))
    box.log(f"mfi0: 7 (boot + 9s/0x0002/WARN) - {event}")
    assert [found.summary for found in judge().findings.active] == summaries
