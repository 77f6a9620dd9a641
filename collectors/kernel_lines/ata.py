"""SATA links, and the errors of the disks on them."""

from baytop.collectors.kernel_lines.cam import timed_out_command_follows
from baytop.collectors.kernel_lines.table import Row, Section, Table, harmless

_PORT = r"^(?P<part>ata\d+)(?:\.(?P<device>\d+))?: "
_LINK = r"^(?P<part>ata\d+)[.\d]*: "

LINUX: Table = (
    Section(
        "drivers/ata/libata-eh.c, libata-core.c, libata-sata.c",
        ("ata",),
        Row("ata_crc", "warning", _LINK + r"SError: .*BadCRC"),
        Row("ata_crc", "warning", _LINK + r"error: .*ICRC", {"layer": "disk"}),
        Row("disk_attached", "info", _LINK + r"(?:ATA-\d+|ATAPI): "),
        Row("medium_error", "critical", _PORT + r"error: \{.* (?:UNC|AMNF) ", {"layer": "ata"}),
        Row("ata_dropped", "warning", _LINK + r"SError: .*(?:PHYRdyChg|DevExch)"),
        Row(
            "ata_error",
            "warning",
            _LINK + r"SError: .*(?:UnrecovData|Handshk|10B8B|Dispar|LinkSeq|TrStaTrns|Proto)",
            {"cause": "signal"},
        ),
        Row("ata_limited", "warning", _LINK + r"limiting (?:SATA link )?speed"),
        Row("ata_reset", "warning", _LINK + r"(?:hard|soft) resetting link"),
        Row("ata_disabled", "warning", _LINK + r"(?:disabled$|disable device)"),
        Row("ata_error", "warning", _LINK + "reset failed, giving up", {"cause": "given up"}),
        Row(
            "ata_error",
            "warning",
            _LINK + "failed command: SEND FPDMA QUEUED",
            {"cause": "trim"},
        ),
        Row(
            "ata_error",
            "warning",
            _LINK + r"(?:\w*reset|COMRESET|SRST) failed",
            {"cause": "no answer", "step": "reset"},
        ),
        Row("ata_error", "warning", _LINK + "failed to IDENTIFY", {"cause": "no answer", "step": "identify"}),
        Row("ata_error", "warning", _LINK + "qc timeout"),
        Row("ata_error", "warning", _LINK + "link is slow", {"cause": "no answer"}),
        Row(
            "ata_error",
            "warning",
            _LINK + r"failed command: (?!READ LOG)(?:READ|WRITE|FLUSH)",
            {"cause": "command"},
        ),
        # An empty port says the first at every boot and resume, and some sound SSDs the second.
        harmless(_LINK + r"failed to (?:resume link \(SControl 0\)|get NCQ Send/Recv Log)"),
        Row("ata_error", "warning", _LINK + r"(?:exception|failed|SError|error:|revalidation failed)"),
        Row("ata_link", "info", _LINK + r"SATA link (?P<state>up|down)"),
    ),
)

FREEBSD: Table = (
    Section(
        "sys/dev/ahci/ahci.c, siis/siis.c, mvs/mvs.c",
        ("ch",),
        Row(
            "ata_error",
            "warning",
            r"^(?P<part>(?:ahci|siis|mvs)ch\d+): (?:Timeout|Poll timeout)",
            {"cause": "command"},
            timed_out_command_follows,
        ),
        Row(
            "ata_error",
            "warning",
            r"^(?P<part>ahcich\d+): AHCI reset: device not ready",
            {"cause": "no answer"},
        ),
    ),
)
