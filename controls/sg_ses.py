"""Bays through sg_ses, for enclosures that the kernel's ses driver has not taken."""

from __future__ import annotations

import re

from baytop.engine.samples.bays import Bay, Enclosure

_ELEMENT = re.compile(r"^(.*?) ?\[([0-9]{1,3}),(-?[0-9]{1,3})\]  Element type: (.*)$", re.M)


def _flag(name: str, text: str) -> bool | None:
    match = re.search(rf"\b{name}=([01])", text, re.IGNORECASE)
    return match[1] == "1" if match else None


def parse_join(device: str, text: str, disks_by_address: dict[str, str]) -> Enclosure:
    """From `sg_ses --join`. A bay's handle is the device and the option that picks that bay."""
    head, *parts = _ELEMENT.split(text)
    bays: dict[str, Bay] = {}
    slots = re.findall(r"device slot number: ([0-9]{1,3})", text)
    for label, group, index, kind, body in zip(*[iter(parts)] * 5):
        if index == "-1" or "device slot" not in kind.lower():
            continue
        slot = re.search(r"device slot number: ([0-9]{1,3})", body)
        numbered = slot and slot[1] != "255" and slots.count(slot[1]) == 1
        number = int(slot[1] if slot and numbered else index)
        name = label.strip() or f"Slot {number}"
        addresses = re.findall(r"(?<!attached )SAS address: (0x[0-9a-f]+)", body)
        name = f"{name} ({group},{index})" if name in bays else name
        bays[name] = Bay(
            name,
            number,
            next(filter(None, map(disks_by_address.get, addresses)), ""),
            locate=_flag("Ident", body),
            fault=_flag("Fault reqstd", body),
            handle=f"{device} --dev-slot-num={number}" if numbered else f"{device} --index={group},{index}",
        )
    identity = re.search(r"logical identifier \(hex\): (0*[1-9a-f][0-9a-f]*)", head)
    product = " ".join(head.strip().partition("\n")[0].split()[:-1])
    return Enclosure(f"0x{identity[1]}" if identity else device, product, "sg_ses", tuple(bays.values()))
