"""The messages of one boot of Linux, wherever they are read from."""

from __future__ import annotations

from baytop.collectors.kernel_lines.reader import LineReader
from baytop.collectors.kernel_lines.table import Line
from baytop.collectors.kernel_lines.tables import LINUX
from baytop.collectors.linux.kernel_names import KernelNames

_BOOT_SECONDS = 60.0
# Without these, a fault at boot would seem to last.
_ENDINGS = (
    "path_restored", "hba_recovered", "voltage_normal", "card_found", "md_members", "cache_attached", "pool_resumed",
)  # fmt: skip


class BootLog:
    def __init__(self) -> None:
        self.reader = LineReader(LINUX)
        self.names = KernelNames()

    def take(
        self, time: float, since_boot: float | None, text: str, level: int, device: str = ""
    ) -> Line | None:
        """Return the line that a message begins, if the tables keep it."""
        line = self.reader.take(time, text, level, device)
        self.names.learn(self.reader.position, text)
        if line is None:
            return None
        if text.endswith("Attached SCSI removable disk") and self.names.is_empty(line.part):
            line.category = "no_medium"  # older kernels say no more of an empty slot
        if since_boot is not None and since_boot < _BOOT_SECONDS:
            line.fields["during"] = "boot"
            line.harmless |= (
                line.severity == "info" and line.category not in _ENDINGS and "level" not in line.fields
            )
        return line
