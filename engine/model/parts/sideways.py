"""Puts on the map what is beside the storage stack: enclosures, network interfaces and bonds."""

from __future__ import annotations

from baytop.engine.model.facts import Facts
from baytop.engine.model.parts.graph import Parts
from baytop.engine.model.parts.part import part_id
from baytop.engine.samples.bays import Enclosures
from baytop.engine.samples.network import Bonds, Interfaces

FACTS = (Enclosures, Bonds, Interfaces)


def add_enclosures(parts: Parts, facts: Facts) -> None:
    for enclosure in facts.latest(Enclosures).enclosures:
        if enclosure.from_controller or enclosure.method == "ledctl":  # those only number the disks
            continue
        part = parts.add(
            "enclosure", enclosure.name or enclosure.id, identity=part_id("enclosure", enclosure.id)
        )
        for bay in enclosure.bays:
            if (disk := parts.get(bay.disk or bay.last_disk)) and (bay.disk or disk.gone):
                parts.stack(disk, part)


def add_network(parts: Parts, facts: Facts) -> None:
    bonds = facts.latest(Bonds).bonds
    for bond in bonds:
        parts.add("bond", bond.name, *(parts.add("interface", member.name) for member in bond.members))
    for interface in facts.latest(Interfaces).interfaces:
        if all(bond.name != interface.name for bond in bonds):
            parts.add("interface", interface.name)
