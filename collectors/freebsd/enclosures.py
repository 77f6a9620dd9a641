"""Enclosures and their bays, from `sesutil map`, `getencstat -V` or `sesutil show`.

Each parser gives one enclosure for each ses device, and takes the disks' ids by device name.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from baytop.engine.samples.bays import Bay, Enclosure

_BAY_TYPES = ("Array Device Slot", "Device Slot")
_STATUS = re.compile(r"\(0x([0-9a-f]{2}) 0x[0-9a-f]{2} 0x([0-9a-f]{2}) 0x([0-9a-f]{2})\)", re.I)
_UNSUPPORTED = 0
# From SES. sesutil's own `LED=fault` tests the wrong byte.
_IDENT = 0x02
_FAULT_SENSED_OR_REQUESTED = 0x60


class _Element(NamedTuple):
    number: int
    type: str
    status: str
    description: str
    devices: str


def parse_map(text: str, disk_ids: Mapping[str, str]) -> list[Enclosure]:
    enclosures = []
    for device, body in re.findall(r"^(ses\d+):\n((?:[ \t].*\n?)*)", text, re.M):
        _, *parts = re.split(r"^\s*Element ([0-9]{1,5}), Type: (.*)", body, flags=re.M)
        elements = (
            _Element(
                int(number), kind, *(_value(it, fields) for it in ("Status", "Description", "Device Names"))
            )
            for number, kind, fields in zip(parts[::3], parts[1::3], parts[2::3])
        )
        identity, name = _value("Enclosure ID", body), _value("Enclosure Name", body)
        enclosures.append(_enclosure(device, identity, name, "sesutil", _bays(device, elements, disk_ids)))
    return enclosures


def parse_getencstat(text: str, disk_ids: Mapping[str, str]) -> list[Enclosure]:
    """Its elements are numbered as sesutil's are, but in hexadecimal."""
    enclosures = []
    for device, body in re.findall(r"^/dev/(ses\d+):(.*\n?(?:(?!/dev/).*\n?)*)", text, re.M):
        elements = (
            _Element(int(number, 16), kind, rest, _quoted("descriptor", rest), _quoted("dev", rest))
            for number, kind, rest in re.findall(r"^Element 0x([0-9a-f]{1,4}): ([^,\n]*)(.*)", body, re.M)
        )
        enclosures.append(_enclosure(device, "", "", "sesutil", _bays(device, elements, disk_ids)))
    return enclosures


def parse_show(text: str, disk_ids: Mapping[str, str]) -> list[Enclosure]:
    """It gives no elements, so these bays have names but no LEDs."""
    enclosures = []
    for device, name, identity, body in re.findall(
        r"^(ses\d+): <(.*)>; ID: (\w*).*\n((?:.+\n?)*)", text, re.M
    ):
        bays: list[Bay] = []
        # The columns' widths differ between releases, and a long description pushes the rest along.
        for description, disk in re.findall(r"^(.*?)\s*((?:a?da|nda|nvd)\d+| -)(?: |$)", body, re.M):
            bays.append(_bay(description, len(bays), disk, disk_ids, bays))
        enclosures.append(_enclosure(device, identity, name, "", bays))
    return enclosures


def _enclosure(device: str, identity: str, name: str, method: str, bays: Iterable[Bay]) -> Enclosure:
    # The device comes first, since a bay is called after the first word, and shelves are often alike.
    title = f"{device} {name}".strip()
    return Enclosure(f"0x{identity}" if identity.strip("0") else device, title, method, tuple(bays))


def _value(label: str, text: str) -> str:
    match = re.search(rf"^\s*{label}:(.*)", text, re.M)
    return match[1].strip() if match else ""


def _quoted(label: str, text: str) -> str:
    match = re.search(rf", {label}: '([^']*)'", text)
    return match[1] if match else ""


def _bay(description: str, number: int, devices: str, disk_ids: Mapping[str, str], earlier: list[Bay]) -> Bay:
    name = " ".join(description.replace("\0", "").partition(",")[0].split())  # some add the disk's serial
    slot = re.search(r"(?<![0-9A-F])([0-9]{1,4})$", name)
    if not name or any(bay.name == name for bay in earlier):
        name = f"{name or 'element'} {number}"
    disk = next(filter(None, map(disk_ids.get, devices.split(","))), "")
    return Bay(name, int(slot[1]) if slot else None, disk)


def _bays(device: str, elements: Iterable[_Element], disk_ids: Mapping[str, str]) -> list[Bay]:
    """A bay's handle is its device and element."""
    bays: list[Bay] = []
    previous_type = ""
    for element in elements:
        first_of_type, previous_type = element.type != previous_type, element.type
        status = _STATUS.search(element.status)
        if element.type.strip() not in _BAY_TYPES or not status:
            continue
        code, third, fourth = (int(byte, 16) for byte in status.groups())
        bay = _bay(element.description, element.number, element.devices, disk_ids, bays)
        if first_of_type and not element.devices and (code & 0x0F == _UNSUPPORTED or bay.slot is None):
            continue  # it stands for all the bays together
        locate, fault = bool(third & _IDENT), bool(fourth & _FAULT_SENSED_OR_REQUESTED)
        bays.append(replace(bay, locate=locate, fault=fault, handle=f"/dev/{device} {element.number}"))
    return bays
