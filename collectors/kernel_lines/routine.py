"""Messages that sound like errors and are none, or that only add detail to one that is known.

They come last, and keep these from being taken for unknown errors.
"""

from baytop.collectors.kernel_lines.table import Section, Table, harmless

LINUX: Table = (
    Section(
        "drivers/ata/libata-eh.c, ata_eh_link_report; libata-acpi.c; libata-core.c",
        ("ata",),
        harmless(
            r"^ata[\d.]+: (?:cmd |irq_stat |status: |BMDMA stat|ACPI cmd |READ LOG DMA EXT failed|detaching)"
        ),
    ),
    Section(
        "drivers/scsi/sd.c, scsi_logging.c; device_handler/scsi_dh_alua.c",
        ("sd ",),
        harmless(
            r"^sd .*(?:CDB: |Preferred minimum|Optimal transfer size|No Caching mode page|Assuming drive cache|alua: )"
        ),
    ),
    Section("drivers/nvme/host/pci.c", ("poll queues",), harmless(r"^nvme ")),
    Section("block/genhd.c", ("detected capacity change",), harmless("")),
    Section(
        "drivers/pci/pcie/aer.c, aer_print_error",
        ("status/mask", "] "),
        harmless(r": (?:AER:)? +(?:device )?\["),
    ),
    Section(
        "fs/ext4/super.c, namei.c; fs/fat/inode.c",
        ("-fs ",),
        harmless(
            r"re-mounted|Can't find ext4 filesystem|maximal mount count|index full|not properly unmounted"
        ),
    ),
)
FREEBSD: Table = ()
