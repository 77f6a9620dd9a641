"""FreeBSD's CAM errors. Each is told in several lines: the command, why it failed, and what became of it."""

import re

from baytop.collectors.kernel_lines.scsi import LINK_REASON
from baytop.collectors.kernel_lines.table import Line, Row, Section, Table, harmless

_CAM = r"^\((?P<part>(?:a|n)?da\d+):[^)]*\): "
_CAM_DETAIL = re.compile(_CAM + r"(.*)")
_CAM_OUTCOME = ("Error ", "Retrying command")
_COMMAND_BLOCK = re.compile(r"\. (?:ACB|CDB|NCB): ")
# The names are those of ata_op_string in sys/cam/ata/ata_all.c, and of scsi_op_codes in scsi/scsi_all.c.
_TRIM = r"DSM TRIM|SEND_FPDMA_QUEUED DATA SET MANAGEMENT|UNMAP"
_OPTIONAL = (
    r"SETFEATURES|SET_MULTI|READ_LOG|SMART|STANDBY|IDLE|SLEEP|CHECK_POWER_MODE|ATA COMMAND PASS THROUGH"
    r"|MODE SE(?:NSE|LECT)|LOG SENSE|PREVENT ALLOW"
)
_ABORTED = re.compile(
    r"ATA status: \w+ \((?![^)]*\b(?:DF|BSY)\b).*error: 04 |SCSI sense: ABORTED COMMAND asc:0,0 "
)
_ON_CHANNEL = re.compile(rf"\(ada\d+:(?P<channel>\w+):[^)]*\): (?P<trim>{_TRIM})?.*\. ACB: ")


def timed_out_command_follows(line: Line, text: str) -> bool:
    """A channel tells of a timeout, and CAM then names the command."""
    if (match := _ON_CHANNEL.match(text)) and match["channel"] == line.part:
        line.complete = True
        if match["trim"]:
            line.fields["cause"] = "trim"
    return False


def _detail_of(line: Line, text: str) -> str:
    """Return what a message adds about the same command of the same disk, if anything."""
    match = _CAM_DETAIL.match(text)
    if not match or match["part"] != line.part:
        return ""
    is_of_the_next = bool(_COMMAND_BLOCK.search(text))
    line.complete = is_of_the_next or match[2].startswith(_CAM_OUTCOME)
    return "" if is_of_the_next else match[2]


def _outcome_follows(line: Line, text: str) -> bool:
    """Take the refusal of a command that a disk need not have, and the failure of a TRIM. No data is lost by either.

    A timeout or a CRC error is left to the other rows, whatever the command.
    """
    detail = _detail_of(line, text)
    if _ABORTED.match(detail):
        line.fields["refused"] = "command"
        return True
    return detail.startswith("Error ") and ("refused" in line.fields or "trim" in line.fields)


def _refusal_follows(line: Line, text: str) -> bool:
    """Take the `Error 22, Unretryable error` that follows a refusal, which is no I/O error."""
    return bool(_detail_of(line, text))


LINUX: Table = ()
FREEBSD: Table = (
    Section(
        "sys/cam/cam.c, cam_error_string; cam_periph.c; scsi/scsi_all.c",
        ("): ",),
        Row(
            "scsi_attention",
            "info",
            _CAM + rf"(?:(?P<trim>{_TRIM})|{_OPTIONAL}).*\. (?:ACB|CDB): ",
            continuation=_outcome_follows,
            harmless=True,
        ),
        Row(
            "scsi_error",
            "warning",
            _CAM + r"SCSI sense: (?P<sense>DATA PROTECT) asc:(?:20,2|74,71) \((?P<reason>.*)\)",
            continuation=_refusal_follows,
        ),
        Row(
            "scsi_attention",
            "info",
            _CAM + r"SCSI sense: (?:ILLEGAL REQUEST|.*Medium not present)",
            continuation=_refusal_follows,
            harmless=True,
        ),
        harmless(_CAM + r"(?:SCSI sense: (?:RECOVERED ERROR|NO SENSE)|Error (?:22|45), )"),
        Row("io_error", "critical", _CAM + r"Error \d+, "),
        Row(
            "medium_error",
            "critical",
            _CAM + r"SCSI sense: MEDIUM ERROR(?:.*\((?P<reason>.*)\))?",
            {"layer": "cam"},
        ),
        Row("medium_error", "critical", _CAM + r"ATA status: .*error: .*\bUNC\b", {"layer": "cam"}),
        Row("ata_crc", "warning", _CAM + r"(?:CAM status: Uncorrectable parity/CRC|ATA status: .*ICRC)"),
        Row(
            "scsi_crc",
            "warning",
            rf"^\((?P<part>da\d+):umass-sim.*SCSI sense: ABORTED COMMAND .*(?:{LINK_REASON})",
            {"bus": "usb"},
        ),
        Row("scsi_crc", "warning", _CAM + rf"SCSI sense: ABORTED COMMAND .*(?:{LINK_REASON})"),
        Row("scsi_attention", "info", _CAM + r"SCSI sense: UNIT ATTENTION asc:29,"),
        Row(
            "scsi_error",
            "warning",
            _CAM + r"(?:CAM status: (?!SCSI Status|ATA Status)(?P<host>.*\S)|ATA status: )",
        ),
        Row("scsi_error", "warning", _CAM + r"SCSI sense: (?P<sense>[A-Z ]*[A-Z])?(?:.*\((?P<reason>.*)\))?"),
    ),
    Section(
        "sys/cam/cam_xpt.c, xpt_denounce_periph",
        (" detached",),
        Row("disk_detached", "warning", r"^(?P<part>(?:a|n)?da\d+): .* detached$"),
    ),
)
