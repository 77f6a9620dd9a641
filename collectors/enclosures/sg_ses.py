"""Reads enclosures through `sg_ses --join`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from baytop.collectors.enclosures.bay_names import NO_SLOT, name_bays, part_name
from baytop.collectors.machine import Machine
from baytop.engine.samples.bays import Bay, Enclosure, EnclosurePart, PartRole

_SCSI_ENCLOSURE = 13
_ELEMENT = re.compile(r"^(.*?) ?\[([0-9]{1,3}),(-?[0-9]{1,3})\]  Element type: (.*)$", re.M)
_SLOT = re.compile(r"device slot number: ([0-9]{1,3})")
_INSTALLED = {"ok": True, "not installed": False}
_PART_TYPES: dict[str, PartRole] = {"cooling": "fan", "power supply": "power supply"}
_TROUBLE = re.compile(
    r"\b(Predicted failure|DC (?:overvoltage|undervoltage|overcurrent)|Fail|(?:Overtmp|AC|DC) fail"
    r"|Temperature warn)=1"
)


class _Element(NamedTuple):
    description: str
    group: str
    number: int
    type: str
    body: str

    @property
    def status(self) -> str:
        match = re.search(r", status: (.*)", self.body)
        return match[1].strip().lower() if match else "unknown"

    def flag(self, name: str) -> bool | None:
        match = re.search(rf"\b{name}=([01])", self.body, re.IGNORECASE)
        return match[1] == "1" if match else None


def enclosure_devices(machine: Machine) -> dict[str, str]:
    """Return the SCSI address of each enclosure, by its device.

    Some USB disks pose as one, and are left out.
    """
    names = machine.entries("/sys/class/scsi_generic")
    folders = {name: f"/sys/class/scsi_generic/{name}/device" for name in names}
    return {
        f"/dev/{name}": machine.link_name(folder)
        for name, folder in folders.items()
        if machine.number(f"{folder}/type") == _SCSI_ENCLOSURE
        and not re.search(r"/usb\d+/", machine.resolve(folder))
    }


def _elements(text: str) -> Iterator[_Element]:
    """Leaves out the overall elements, which stand for all of a type together."""
    _, *parts = _ELEMENT.split(text)
    for description, group, number, kind, body in zip(*[iter(parts)] * 5):
        if number != "-1":
            yield _Element(description.strip(), group, int(number), kind.strip().lower(), body)


def parse_join(device: str, text: str, disks_by_address: dict[str, str]) -> Enclosure:
    """Return the enclosure and its bays. A bay's handle is the device and the option that picks that bay."""
    slots = [int(number) for number in _SLOT.findall(text)]
    described: list[tuple[Bay, str, int]] = []
    for element in _elements(text):
        if "device slot" not in element.type:
            continue
        match, index = _SLOT.search(element.body), f"{element.group},{element.number}"
        slot = (
            int(match[1]) if match and int(match[1]) != NO_SLOT and slots.count(int(match[1])) == 1 else None
        )
        former = element.description or f"Slot {element.number if slot is None else slot}"
        addresses = re.findall(r"(?<!attached )SAS address: (0x[0-9a-f]+)", element.body)
        bay = Bay(
            f"{former} ({index})" if any(earlier.name == former for earlier, _, _ in described) else former,
            slot,
            next(filter(None, map(disks_by_address.get, addresses)), ""),
            locate=element.flag("Ident"),
            fault=element.flag("Fault reqstd"),
            handle=f"{device} --index={index}" if slot is None else f"{device} --dev-slot-num={slot}",
            installed=_INSTALLED.get(element.status),
        )
        described.append((bay, element.description, element.number))
    head = _ELEMENT.split(text, maxsplit=1)[0]
    identity = re.search(r"logical identifier \(hex\): (0*[1-9a-f][0-9a-f]*)", head)
    product = " ".join(head.strip().partition("\n")[0].split()[:-1])
    return Enclosure(
        f"0x{identity[1]}" if identity else device, product, "sg_ses", tuple(name_bays(described))
    )


def parse_parts(text: str) -> tuple[EnclosurePart, ...]:
    """Return the fans and power supplies."""
    return tuple(
        EnclosurePart(
            _PART_TYPES[element.type],
            part_name(element.description) or f"element {element.group},{element.number}",
            element.status,
            tuple(_TROUBLE.findall(element.body)),
        )
        for element in _elements(text)
        if element.type in _PART_TYPES
    )
