"""The wear of eMMC flash, which has no SMART. The kernel reads these registers when it finds the chip."""

from __future__ import annotations

import re

from baytop.collectors.machine import Machine
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.hardware import Smart

_LIFE_EXCEEDED = 0x0B
# JEDEC's PRE_EOL_INFO: "warning" when 80% of the reserved blocks are used, and "urgent" at 90%.
_SPARE_PERCENT = {2: 20, 3: 10}


def read_emmc_wear(machine: Machine, disk: Disk) -> Smart | None:
    """Return None for an SD card, and for a chip from before eMMC 5.0."""

    def registers(name: str) -> list[int]:
        text = machine.attribute(f"/sys/block/{disk.name}/device/{name}")
        return [int(digits, 16) for digits in re.findall(r"0x([0-9a-fA-F]{2})\b", text)]

    # One for each kind of cell, in steps of a tenth: 1 is up to 10% used.
    used = [(step - 1) * 10 for step in registers("life_time") if 1 <= step <= _LIFE_EXCEEDED]
    spare = _SPARE_PERCENT.get(max(registers("pre_eol_info"), default=0))
    if not used and spare is None:
        return None
    return Smart(
        disk.id,
        disk.model,
        percentage_used=max(used, default=None),
        spare_percent=spare,
        spare_threshold_percent=min(_SPARE_PERCENT.values()) if spare else None,
    )
