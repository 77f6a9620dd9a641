"""Bonded interfaces, from /proc/net/bonding."""

from __future__ import annotations

import re
from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.network import Bond, BondMember, Bonds


def _value(label: str, text: str) -> str:
    match = re.search(rf"^\s*{label}: (.*)", text, re.M)
    return match[1].strip() if match else ""


def _number(label: str, text: str) -> int | None:
    match = re.match(r"[0-9]{1,12}", _value(label, text))
    return int(match[0]) if match else None


def parse_bond(name: str, text: str) -> Bond:
    head, *blocks = text.split("Slave Interface: ")
    aggregators = [_number("Aggregator ID", block) for block in blocks]
    working = (
        aggregator for aggregator, block in zip(aggregators, blocks) if _value("MII Status", block) == "up"
    )
    active = _number("Aggregator ID", head) or next(working, None)  # only root is told which
    members = tuple(
        BondMember(
            block.partition("\n")[0].strip(),
            _value("MII Status", block) == "up",
            _number("Speed", block),
            _number("Link Failure Count", block),
            aggregator == active,
        )
        for block, aggregator in zip(blocks, aggregators)
    )
    return Bond(
        name,
        _value("Bonding Mode", head),
        members,
        _value("Partner Mac Address", head) != "00:00:00:00:00:00",
    )


class BondSource(Source):
    name = "bonds"
    period = 3.0

    def read(self) -> Iterable[Sample]:
        names = self.machine.entries("/proc/net/bonding")
        yield Bonds(
            tuple(parse_bond(name, self.machine.attribute(f"/proc/net/bonding/{name}")) for name in names)
        )
        if not names:
            raise Unavailable("no bonded interface")
