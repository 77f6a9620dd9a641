"""The LVM volumes that are not active, which the kernel knows nothing of.

LVM copies each volume group's metadata to /etc/lvm/backup at every change, so no disk need be read.
"""

import re
from collections.abc import Iterator

from baytop.collectors.machine import Machine

_FOLDER = "/etc/lvm/backup"
# lib/format_text/export.c
_PHYSICAL_VOLUME = re.compile(r'^\t\t(pv\d+) \{\s+id = "([^"]+)"', re.M)
_LOGICAL_VOLUME = re.compile(r"^\t\t(\S+) \{\n(.*?)^\t\t\}", re.M | re.S)
_EXTENTS = re.compile(r'"(pv\d+)", \d')


def parse_backup(text: str) -> Iterator[tuple[str, str]]:
    """Yield the UUID of a physical volume with the name of each volume that has extents on it."""
    physical, _, logical = text.partition("\tlogical_volumes {")
    uuids = dict(_PHYSICAL_VOLUME.findall(physical))
    for name, body in _LOGICAL_VOLUME.findall(logical):
        if not name.endswith("_pmspare"):  # room for a repair, which holds nothing
            yield from ((uuids[pv], name) for pv in dict.fromkeys(_EXTENTS.findall(body)) if pv in uuids)


def inactive_volumes(machine: Machine) -> dict[str, list[str]]:
    """Return the names that device-mapper would give them, by the UUID of each physical volume."""
    active, volumes = set(machine.entries("/dev/mapper")), dict[str, list[str]]()
    for group in machine.entries(_FOLDER):
        for uuid, volume in parse_backup(machine.attribute(f"{_FOLDER}/{group}")):
            name = "-".join(word.replace("-", "--") for word in (group, volume))
            if name not in active:
                volumes.setdefault(uuid, []).append(name)
    return volumes
