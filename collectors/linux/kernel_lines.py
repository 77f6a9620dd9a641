"""Tells which kernel messages concern storage, and what part each one names."""

from __future__ import annotations

import re
from typing import NamedTuple

from baytop.engine.samples.session import Severity


class Meaning(NamedTuple):
    category: str
    severity: Severity
    part: str


# The first match wins, and its first group is the part.
_RULES: list[tuple[str, Severity, str]] = [
    (
        "controller_died",
        "critical",
        r"^[xeou]hci[-_]\w+ (\S+): .*(?:not responding|HC died|Host halt failed)",
    ),
    ("usb_error", "warning", r"^[xeou]hci[-_]\w+ (\S+): .*(?:ERROR|WARN|USBSTS|Timeout)"),
    ("usb_disconnect", "warning", r"^usb (\S+): USB disconnect"),
    ("usb_reset", "warning", r"^usb (\S+): reset .* USB device"),
    ("usb_power", "warning", r"^usb (\S+):.* over-current"),
    (
        "usb_error",
        "warning",
        r"^usb (\S+): .*(?:error -\d+|not accepting address|unable to enumerate|cable is bad)",
    ),
    ("usb_connect", "info", r"^usb (\S+): (?:new .* USB device|UAS is (?:ignored|blacklisted))"),
    ("uas_abort", "warning", r"^sd \S+ \[(\w+)\].* uas_(?:eh_abort|zap)"),
    ("uas_reset", "warning", r"^scsi (host\d+): uas_eh_"),
    (
        "io_error",
        "critical",
        r"\b(?:I/O|medium|target|timeout|transport|nexus|offline) error,? (?:on )?dev ([\w-]+)",
    ),
    (
        "scsi_error",
        "warning",
        r"^sd \S+ \[(\w+)\].*(?:FAILED Result|Sense Key|Add\. Sense|timing out|failed)",
    ),
    ("scsi_attention", "info", r"^(?:sd|scsi) (\d+:\d+:\d+:\d+): Power-on or device reset"),
    (
        "scsi_abort",
        "warning",
        r"^(?:sd|scsi) (\d+:\d+:\d+:\d+): .*(?:abort|reset(?! occurred)|Device offlined|rejecting I/O)",
    ),
    ("disk_attached", "info", r"^sd \S+ \[(\w+)\] Attached SCSI"),
    ("ata_crc", "warning", r"^(ata\d+)[.\d]*: .*(?:BadCRC|ICRC)"),
    ("ata_limited", "warning", r"^(ata\d+)[.\d]*: limiting (?:SATA link )?speed"),
    (
        "ata_error",
        "warning",
        r"^(ata\d+)[.\d]*: (?:exception|failed|SError|error:|.*resetting link|.*reset failed)",
    ),
    ("ata_error", "warning", r"^(ata\d+)[.\d]*: (?:link is slow|disabled?\b)"),
    ("ata_link", "info", r"^(ata\d+)[.\d]*: SATA link (?:up|down)"),
    ("sas_error", "warning", r"^(mpt\dsas\w*|mpi3mr\d+): .*(?:log_info|fault_state|reset)"),
    (
        "nvme_error",
        "warning",
        r"^nvme (nvme\d+): .*(?:timeout|controller is down|[Rr]esetting|Removing|Abort)",
    ),
    ("md", "critical", r"^md/raid\d+:(\w+): Disk failure"),
    ("md", "info", r"^md: .*\b(md\d+)"),
    ("pool_suspended", "critical", r"Pool '(.+)' has encountered an uncorrectable I/O failure"),
    ("hung_task", "warning", r"^INFO: task (.+):\d+ blocked for more than"),
    ("nfs", "warning", r"^nfs: server \S+ ()not responding"),
]
# What a healthy machine says too: empty drives, drivers that start, and bridges that answer smartctl.
_HARMLESS = re.compile(
    r"dev (?:sr|fd)\d|Shutdown timeout set|entry latency set|message unit reset|Recovered Error|ATA pass through"
)
_COMPILED = [(category, severity, re.compile(pattern)) for category, severity, pattern in _RULES]


def classify(text: str) -> Meaning | None:
    for category, severity, pattern in _COMPILED:
        if match := pattern.search(text):
            return None if _HARMLESS.search(text) else Meaning(category, severity, match[1])
    return None
