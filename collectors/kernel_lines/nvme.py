"""NVMe controllers, and the status of their failed commands."""

from baytop.collectors.kernel_lines.table import Row, Section, Table, harmless

_CONTROLLER = r"^nvme (?P<part>nvme\d+): "
_COMMAND = r"^(?P<part>nvme\d+(?:c\d+)?n\d+): .* @ LBA \d+, \d+ blocks, "

LINUX: Table = (
    Section(
        "drivers/nvme/host/core.c, nvme_log_error",
        (" @ LBA ",),
        # Status type 2 is media and data integrity; 0x80 is a write fault and 0x81 an unrecovered read.
        Row(
            "medium_error",
            "critical",
            _COMMAND + r"(?P<reason>.*) \(sct 0x2 / sc 0x8[01]\)",
            {"layer": "nvme"},
        ),
        harmless(_COMMAND + r".*\(sct 0x0 / sc 0x[12]\)"),
        Row("nvme_error", "warning", _COMMAND),
    ),
    Section(
        "drivers/nvme/host/pci.c, core.c",
        ("nvme nvme",),
        harmless(r"timeout set to|entry latency set"),
        Row(
            "nvme_error",
            "warning",
            _CONTROLLER + r".*(?:timeout|controller is down|[Rr]esetting|Removing|Abort|Disabling device)",
        ),
    ),
)

FREEBSD: Table = (
    Section(
        "sys/dev/nvme/nvme_qpair.c, nvme_ctrlr.c",
        ("nvme",),
        Row(
            "medium_error", "critical", r"^(?P<part>nvme\d+): (?P<reason>.*) \(02/8[01]\)", {"layer": "nvme"}
        ),
        Row(
            "nvme_error",
            "warning",
            r"^(?P<part>nvme\d+): .*(?:[Rr]esetting controller|timeout|failing outstanding|ABORTED)",
        ),
    ),
)
