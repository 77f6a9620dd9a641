"""Enclosures and their bays, from `sesutil map`. (`sesutil show` opens every disk, and gives no elements.)"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from baytop.engine.samples.bays import Bay, Enclosure

_BAY_TYPES = ("Array Device Slot", "Device Slot")
_STATUS = re.compile(r"\(0x(\w\w) 0x\w\w 0x(\w\w) 0x(\w\w)\)")
_UNSUPPORTED = 0
# From SES. sesutil's own `LED=fault` tests the wrong byte.
_IDENT, _FAULT_SENSED_OR_REQUESTED = 0x02, 0x60


def parse_map(text: str, disk_ids: Mapping[str, str]) -> list[Enclosure]:
    """One for each ses device. `disk_ids` is by device name. A bay's handle is its device and element."""
    enclosures = []
    for device, body in re.findall(r"^(ses\d+):\n((?:[ \t].*\n?)*)", text, re.M):
        identity = _value("Enclosure ID", body)
        # The device comes first, since a bay is called after the first word, and shelves are often alike.
        name = f"{device} {_value('Enclosure Name', body)}".strip()
        bays = tuple(_bays(device, body, disk_ids))
        enclosures.append(
            Enclosure(f"0x{identity}" if identity.strip("0") else device, name, "sesutil", bays)
        )
    return enclosures


def _value(label: str, text: str) -> str:
    match = re.search(rf"^\s*{label}:(.*)", text, re.M)
    return " ".join(match[1].replace("\0", "").split()) if match else ""


def _bays(device: str, body: str, disk_ids: Mapping[str, str]) -> Iterator[Bay]:
    _, *parts = re.split(r"^\s*Element ([0-9]{1,5}), Type: (.*)", body, flags=re.M)
    taken, previous_type = set[str](), ""
    for element, element_type, fields in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        first_of_type, previous_type = element_type != previous_type, element_type
        status = _STATUS.search(_value("Status", fields))
        if element_type.strip() not in _BAY_TYPES or not status:
            continue
        code, third, fourth = (int(byte, 16) for byte in status.groups())
        devices = _value("Device Names", fields)
        name = _value("Description", fields).partition(",")[0].strip()  # some add the disk's serial
        number = re.search(r"(?<![0-9A-F])([0-9]{1,4})$", name)
        if first_of_type and not devices and (code & 0x0F == _UNSUPPORTED or not number):
            continue  # it stands for all the bays together
        if not name or name in taken:
            name = f"{name or 'element'} {element}"
        taken.add(name)
        disk = next(filter(None, map(disk_ids.get, devices.split(","))), "")
        bay = Bay(name, int(number[1]) if number else None, disk, handle=f"/dev/{device} {element}")
        yield replace(bay, locate=bool(third & _IDENT), fault=bool(fourth & _FAULT_SENSED_OR_REQUESTED))
