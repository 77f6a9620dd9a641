"""Incidents in words."""

from __future__ import annotations

from baytop.engine.model.model import Model
from baytop.engine.model.stalls.incident import Stall, StallIncident
from baytop.engine.units import format_ms, listed


def describe_stalls(model: Model, incident: StallIncident, most: int = 4) -> str:
    """Return who waited how long: `sdc (Slot 03) 1.5 s; pings to vm 930 ms`."""
    disks = [_describe(model, stall) for stall in incident.stalls if stall.disk]
    pings = [_describe(model, stall) for stall in incident.stalls if stall.target]
    return "; ".join(listed(names, most) for names in (disks, pings) if names)


def describe_companions(incident: StallIncident) -> str:
    """Return what else happened, the least likely first. It is empty if nothing did."""
    companions = sorted(incident.companions, key=lambda companion: companion.by_chance)
    return "; ".join(companion.text for companion in companions)


def _describe(model: Model, stall: Stall) -> str:
    if stall.target:
        return f"pings to {stall.target} {format_ms(stall.ms)}"
    disk = model.disks.get(stall.disk)
    return f"{disk.title if disk else stall.disk} {format_ms(stall.ms)}"
