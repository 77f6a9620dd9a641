"""Ties the disks and pools of today to their history."""

from __future__ import annotations

import re
from collections.abc import Iterator

from baytop.engine.model.model import Model
from baytop.engine.samples.baselines import Baselines, PoolPast
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.pools import Pools

# A port, a device's name with or without its backing file, or a stand-in from redaction.
_PASSING_ID = re.compile(r"port-.*|loop\d+-[0-9a-f]{8}|(?:SERIAL|WWN)\d{3}(?::.*)?|.*\bWWN\d{3}")


def has_lasting_id(disk: Disk) -> bool:
    """Say whether its id is its own. Any other would pass its history on to the next disk in its place."""
    return bool(disk.serial or disk.wwn) and disk.id != disk.name and not _PASSING_ID.fullmatch(disk.id)


def port_of(disk: Disk) -> str:
    """Return its controller, and after a space its port if that has a cable of its own."""
    hops = disk.paths[0].hops if disk.paths else ()
    return " ".join(hop.name for hop in hops if hop.role in ("controller", "port"))


def baselines_of(model: Model) -> Baselines:
    return model.facts.latest(Baselines)


def pool_pasts(model: Model) -> Iterator[PoolPast]:
    """Yield the past of each pool, unless it is known to be gone."""
    listed = bool(model.facts.all(Pools))
    return (past for past in baselines_of(model).pools if not listed or model.pools.get(past.pool))
