"""Suspend and resume, which reset every link."""

from baytop.collectors.kernel_lines.table import Row, Section, Table

LINUX: Table = (
    Section(
        "kernel/power/suspend.c, hibernate.c; drivers/acpi/sleep.c",
        ("PM: ", "ACPI: "),
        Row("sleep", "info", r"^PM: (?:hibernation: )?(?:suspend|hibernation) (?:entry|exit)"),
        Row("sleep", "info", r"^PM: (?:\w+ )?resume of devices complete"),
        Row("sleep", "info", r"^ACPI: (?:PM: )?(?:Waking up from|Preparing to enter) system sleep state"),
    ),
)

FREEBSD: Table = ()
