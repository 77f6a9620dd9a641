"""Names for an enclosure's bays and parts, from the texts and slot numbers that it gives."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from baytop.engine.samples.bays import Bay

NO_SLOT = 255
"""SES's slot number for a bay that has none."""
_SAS_ADDRESS = re.compile(r"_[0-9A-Fa-f]{16}$")
_SERIAL = re.compile(r", *((?=[\w-]*[0-9])[\w-]{6,}) *$")
_PLACE = re.compile(r" ?[A-Za-z]+ #?[0-9]{1,3} ?")


def without_serial(description: str) -> str:
    """Leaves out what changes with the disk, as in `SLOT 07,ZJV1`. `Drawer 1, Slot 3` stays whole."""
    first, *others = " ".join(description.replace("\0", "").split()).split(",")
    return _SAS_ADDRESS.sub("", ",".join([first, *filter(_PLACE.fullmatch, others)]).strip())


def part_name(description: str) -> str:
    """Return the start of a fan's or supply's text. Some enclosures go on with its model and serial."""
    return without_serial(description.partition(";")[0])


def name_bays(described: list[tuple[Bay, str, int]]) -> list[Bay]:
    """Gives each bay a name of its own, and keeps the one that it came with as a former name.

    Each comes with the enclosure's text for it, and its position. That text is the name, since it is what
    the chassis bears. Where it is missing or repeats, the slot's number tells the bays apart. A position
    is used last, and is never called a slot.
    """
    texts = [without_serial(description) for _, description, _ in described]
    text_counts = Counter(text.casefold() for text in texts)
    slot_counts = Counter(bay.slot for bay, _, _ in described)
    named: dict[str, Bay] = {}
    for (bay, _, position), text in zip(described, texts):
        slot = bay.slot if bay.slot != NO_SLOT and slot_counts[bay.slot] == 1 else None
        if not text:
            name = f"element {position}" if slot is None else f"Slot {slot}"
        elif text_counts[text.casefold()] > 1:
            name = f"{text} (element {position})" if slot is None else f"{text} (slot {slot})"
        else:
            name = text
        while name.casefold() in named:
            name += "+"
        former_names = () if name == bay.name else (bay.name,)
        serial = _SERIAL.search(bay.name)
        named[name.casefold()] = replace(
            bay, name=name, slot=slot, former_names=former_names, serial_in_text=serial[1] if serial else ""
        )
    return list(named.values())
