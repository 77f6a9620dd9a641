"""The host's PCIe links, supply, cooling and free memory. FreeBSD does not log PCIe errors."""

import re

from baytop.collectors.kernel_lines.table import Line, Row, Section, Table

_DEVICE = (
    r"^(?P<driver>\S*) ?(?<!\S)(?P<part>[0-9a-f]{4,5}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])"
    r"(?::pcie\w+)?: (?:AER: |DPC:? )?"
)
_BUS_ERROR = _DEVICE + "PCIe Bus Error: severity="
_LAYER = r", type=(?P<layer>[\w ]+)"
_RECEIVED = _DEVICE + r"(?:Multiple )?Uncorrect\w+ \(Fatal\) error (?:message )?received"
_NO_SOURCE = r"(?:can't find device of ID|found no error details|.*\(no details found\))"
_CONTAINED = _DEVICE + r"(?:containment event.* )?"
_EEH_DEVICE = r"^PCI (?P<part>[0-9a-f:.]{12})#\w+: EEH: Invoking (?P<driver>\S+)->error_detected"
_FATAL = {"grade": "uncorrected", "fatal": "yes"}
_VICTIM = r": Kill(?:ed)? process \d+ \((?P<process>.*?)\)"
_THROTTLED = r"threshold, cpu clock (?:is )?throttled \(total events = (?P<events>[0-9]{1,20})\)"


def read_pcie_cause(line: Line, text: str) -> bool:
    """Take the name of the first status bit, such as `[ 6] BadTLP`."""
    if match := re.search(rf"{re.escape(line.part)}: (?:AER:)? +\[ ?\d+\] (.*?) *(?:\(First\))?$", text):
        line.fields["cause"], line.complete = match[1], True
    return False


def _read_no_source(line: Line, text: str) -> bool:
    """A port's notice of an error stands for it only if no device then gives the details."""
    if f"{line.part}: " not in text and "PCIe Bus Error" not in text:
        return False
    line.complete, line.harmless = True, not re.search(_DEVICE + _NO_SOURCE, text)
    return not line.harmless


def _unless_device_follows(line: Line, text: str) -> bool:
    """A frozen slot stands for the error only if no driver is then told of it."""
    if re.search(_EEH_DEVICE, text):
        line.complete = line.harmless = True
    return False


LINUX: Table = (
    Section(
        "drivers/pci/pcie/aer.c, aer_print_error; aer/aerdrv_errprint.c before 4.18",
        ("PCIe Bus Error", "find device of ID", "no error details", "no details found", "(Fatal) error"),
        Row(
            "pcie_error",
            "warning",
            _BUS_ERROR + r"Correct\w+" + _LAYER,
            {"grade": "corrected"},
            read_pcie_cause,
        ),
        Row(
            "pcie_error",
            "warning",
            _BUS_ERROR + r"Uncorrect\w+ \(Non-Fatal\)" + _LAYER,
            {"grade": "uncorrected"},
            read_pcie_cause,
        ),
        Row(
            "pcie_error",
            "critical",
            _BUS_ERROR + r"Uncorrect\w+ \(Fatal\)" + _LAYER,
            _FATAL,
            read_pcie_cause,
        ),
        Row("pcie_error", "critical", _RECEIVED + _NO_SOURCE, _FATAL),
        Row("pcie_error", "critical", _RECEIVED, _FATAL, _read_no_source, harmless=True),
        Row("pcie_error", "warning", _DEVICE + _NO_SOURCE, {"grade": "corrected"}),
    ),
    Section(
        "drivers/pci/pcie/dpc.c, dpc_process_error",
        ("DPC",),
        # Older kernels give the reason a line of its own. For an error of the port itself, AER's lines follow.
        Row("pcie_error", "critical", _CONTAINED + "ERR_FATAL", _FATAL | {"reporter": "port"}),
        Row(
            "pcie_error",
            "critical",
            _CONTAINED + "(?:ERR_NONFATAL|RP PIO error)",
            {"grade": "uncorrected", "reporter": "port"},
        ),
        # A port also contains a link when its device is pulled out, which is no error.
        Row(
            "pcie_error",
            "critical",
            _DEVICE + "containment event.*uncorrectable error",
            {"grade": "uncorrected", "reporter": "port"},
        ),
    ),
    Section(
        "arch/powerpc/kernel/eeh_driver.c, eeh_handle_normal_event and eeh_report_error",
        ("EEH: ",),
        Row("pcie_error", "critical", _EEH_DEVICE, _FATAL),
        Row(
            "pcie_error",
            "critical",
            r"^EEH: (?:Frozen PHB#\S+ detected|Recovering PHB#)",
            _FATAL,
            _unless_device_follows,
        ),
    ),
    Section(
        "drivers/hwmon/raspberrypi-hwmon.c; drivers/firmware/raspberrypi.c in Raspberry Pi's 4.x",
        ("voltage detected", "Voltage normalised"),
        Row("voltage_low", "warning", r"Under-?voltage detected!"),
        Row("voltage_normal", "info", r"Voltage normalised"),
    ),
    Section(
        "drivers/thermal/intel/therm_throt.c; drivers/thermal/thermal_core.c",
        ("temperature",),
        # Since 5.5, when it gained the word "is", only throttling that lasts is logged.
        Row("thermal", "warning", rf"CPU\d+: \w+ temperature is above {_THROTTLED}", {"extent": "lasting"}),
        Row("thermal", "warning", rf"CPU\d+: \w+ temperature above {_THROTTLED}"),
        Row("thermal", "critical", r"^thermal \S+: .*critical temperature reached", {"extent": "critical"}),
    ),
    Section(
        "mm/oom_kill.c, oom_kill_process",
        ("ut of memory",),
        Row("oom_limit", "info", r"^Memory cgroup out of memory" + _VICTIM),
        Row("oom_kill", "warning", r"^Out of memory(?: \(\w+\))?" + _VICTIM),
    ),
)

FREEBSD: Table = (
    Section(
        "sys/dev/coretemp/coretemp.c; sys/dev/acpica/acpi_thermal.c",
        ("temperature",),
        Row("thermal", "critical", r"^coretemp\d+: critical temperature detected", {"extent": "critical"}),
        Row("thermal", "critical", r"^acpi_tz\d+: WARNING - .* exceeds safe limits", {"extent": "critical"}),
    ),
    Section(
        "sys/kern/kern_sig.c, killproc; sys/vm/vm_pageout.c, vm_pageout_oom",
        ("was killed: ",),
        Row(
            "oom_kill",
            "warning",
            r"^pid \d+ \((?P<process>.*)\),.* was killed: "
            r"(?:out of swap space|failed to reclaim memory|a thread waited too long)",
        ),
    ),
)
