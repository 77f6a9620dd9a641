"""Errors of memory and CPUs. One error may be told by EDAC, the firmware and the CPU: `reporter` says which."""

from __future__ import annotations

import re

from baytop.collectors.kernel_lines.host import read_pcie_cause
from baytop.collectors.kernel_lines.table import Continuation, Line, Row, Section, Table
from baytop.engine.samples.session import Severity

_CORRECTED = {"grade": "corrected"}
_UNCORRECTED = {"grade": "uncorrected"}
_FIRMWARE_SECTION = r"\[Hardware Error\]: +Error \d+, type: "
_MODULE_NUMBERS = re.compile(r"\b(node|card|module|channel): ?(\d+)")


def _read_firmware_section(line: Line, text: str) -> bool:
    """Fill in what a section of the firmware's record is about. Sections of other types are no faults."""
    detail = text.partition("[Hardware Error]:")[2].strip()
    if re.search(_FIRMWARE_SECTION, text) or detail.startswith(("event severity", "Hardware error from")):
        line.complete = True
    elif detail.startswith("fru_text:") and not detail.lower().endswith("correctederr"):  # names no part
        line.fields["unit"] = detail.removeprefix("fru_text:").strip()
    elif detail.startswith("section_type:"):
        if "memory error" in detail:
            line.category, line.harmless, line.part = "memory_error", False, line.fields.get("unit", "")
        elif "PCIe error" in detail:
            line.category, line.harmless = "pcie_error", False
        elif "processor error" in detail:
            line.harmless = False
        line.text += f"; {detail}"
    elif line.category == "pcie_error":
        if match := re.match(r"device_id: ([0-9a-f]{4}:[0-9a-f:.]{7})", detail):
            line.part = match[1]
        elif line.part:  # AER prints the status bits after the record
            read_pcie_cause(line, text)
    elif line.category == "memory_error":
        if match := re.match(r"DIMM location: (?!not present)(.*\S)", detail):
            line.part = match[1]
        elif not line.part:
            line.part = " ".join(map(" ".join, _MODULE_NUMBERS.findall(detail)))
    return False


def _read_amd_unit(line: Line, text: str) -> bool:
    if re.search(r"Unified Memory Controller|DRAM ECC error", text):
        line.category, line.complete = "memory_error", True
    line.complete |= "_STATUS[" in text
    return False


def _read_freebsd_record(line: Line, text: str) -> bool:
    if match := re.match(r"MCA: CPU (\d+) ", text):
        line.fields["cpu"], line.text, line.complete = match[1], f"{line.text}; {text[5:]}", True
        if channel := re.search(r"channel (\d+) memory error", text):
            line.fields["channel"] = channel[1]
        if re.search(r" BUS\w+ Responder \w+ Memory$", text):  # DRAM, on an AMD north bridge
            line.category = "memory_error"
    return False


def _status_rows(prefix: str, continuation: Continuation | None = None) -> list[Row]:
    """Make rows that read a bank's 16 digits of status.

    The first digit has the bits for valid, overflow, uncorrected and enabled, and the last four are the code.
    An error that was not enabled raised no exception: firmware leaves those behind at boot.
    """
    grades = (("[89cd]", _CORRECTED), ("[bf]", _UNCORRECTED), ("[ae]", {**_UNCORRECTED, "signalled": "no"}))
    # Intel's errata HSD131, HSM142, HSW131 and BDM48, as in intel_filter_mce.
    spurious = {"reporter": "cpu", "grade": "spurious"}
    return [
        Row(
            "machine_check",
            "info",
            prefix + r"(?:(?<=Bank 0: )|(?<=Bank 0, Status 0x))[89cd]\w{7}000f0005",
            spurious,
        ),
        *(
            Row(
                "memory_error" if code else "machine_check",
                "warning" if says is _CORRECTED else "critical",
                rf"{prefix}{digit}[0-9a-f]{{11}}{code}",
                {"reporter": "cpu", **says},
                continuation,
            )
            for code in ("[01]0[89a-f]", "")
            for digit, says in grades
        ),
    ]


def _edac_rows(word: str, severity: Severity, says: dict[str, str]) -> list[Row]:
    count = rf"(?P<errors>[0-9]{{1,9}}) {word} (?:.*? )??on "
    place = r"(?: \((?P<location>(?:(?!page:)\w+:-?\d+ )*)|$)"
    patterns = (
        rf"^EDAC (?P<part>MC\d+): {count}(?:unknown memory|any memory|unknown label|){place}",
        rf"^EDAC MC\d+: {count}(?P<part>.+?){place}",
    )
    return [Row("memory_error", severity, pattern, {"reporter": "edac", **says}) for pattern in patterns]


def _firmware_row(word: str, severity: Severity, says: dict[str, str]) -> Row:
    says = {"reporter": "firmware", **says}
    return Row(
        "machine_check", severity, _FIRMWARE_SECTION + word, says, _read_firmware_section, harmless=True
    )


_AMD_STATUS = r"CPU: ?(?P<cpu>\d+)\b.*MC(?P<bank>\d+)_STATUS\[[\w-]+\|"
_CPU = {"reporter": "cpu"}

LINUX: Table = (
    Section(
        "drivers/edac/edac_mc.c, edac_ce_error and edac_ue_error",
        ("EDAC MC",),
        *_edac_rows("CE", "warning", _CORRECTED),
        *_edac_rows("UE", "critical", _UNCORRECTED),
    ),
    Section(
        "arch/x86/kernel/cpu/mce/core.c; drivers/edac/mce_amd.c; drivers/firmware/efi/cper.c",
        ("[Hardware Error]",),
        Row("machine_check", "warning", r"Machine check events logged", {"reporter": "notice", **_CORRECTED}),
        *_status_rows(r"CPU (?P<cpu>\d+): Machine Check(?: Exception)?: \w+ Bank (?P<bank>\d+): "),
        # Older kernels write CE also for a deferred error, which has not been corrected.
        Row(
            "machine_check", "warning", _AMD_STATUS + r"CE\|(?!.*Deferred)", _CPU | _CORRECTED, _read_amd_unit
        ),
        Row("machine_check", "critical", _AMD_STATUS, _CPU | _UNCORRECTED, _read_amd_unit),
        _firmware_row("corrected", "warning", _CORRECTED),
        _firmware_row("recoverable", "critical", _UNCORRECTED),
        _firmware_row("fatal", "critical", _UNCORRECTED | {"fatal": "yes"}),
    ),
    Section(
        "arch/x86/kernel/cpu/mce/core.c, kill_me_maybe; mm/memory-failure.c, action_result",
        ("hardware memory ", "recovery action for "),
        Row(
            "memory_error",
            "critical",
            r"Uncorrected hardware memory error|^(?:Memory failure:|MCE) \w+: recovery action for ",
            {"reporter": "page", **_UNCORRECTED},
        ),
    ),
)

FREEBSD: Table = (
    Section(
        "sys/x86/x86/mca.c, mca_log",
        ("MCA: Bank ",),
        *_status_rows(r"^MCA: Bank (?P<bank>\d+), Status 0x", _read_freebsd_record),
    ),
)
