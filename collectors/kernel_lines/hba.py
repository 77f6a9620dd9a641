"""HBAs and RAID cards."""

from baytop.collectors.kernel_lines.table import Row, Section, Table, harmless

LINUX: Table = (
    Section(
        "drivers/scsi/mpt3sas/mpt3sas_base.c, mpt3sas_scsih.c",
        ("mpt", "mpi3mr"),
        harmless(r"message unit reset"),
        Row(
            "sas_error",
            "warning",
            r"^(?P<part>mpt\dsas\w*|mpi3mr\d+): .*(?:log_info|fault_state|reset|non-operational)",
        ),
    ),
    Section(
        "drivers/scsi/megaraid/megaraid_sas_base.c, megaraid_sas_fusion.c",
        ("megaraid_sas",),
        Row("sas_error", "warning", r"^megaraid_sas (?P<part>\S+): .*(?:FAULT state|resetting|Reset failed)"),
    ),
)

FREEBSD: Table = (
    Section(
        "sys/dev/mps/mps.c, mpr/mpr.c",
        ("mp", "mrsas"),
        Row(
            "sas_error",
            "warning",
            r"^(?P<part>(?:mp[rs]|mpi3mr|mrsas)\d+): .*(?:IOC Fault|Reinitializing|Sending (?:abort|.*reset))",
        ),
    ),
)
