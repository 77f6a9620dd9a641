"""The one sentence that says how the machine is."""

from typing import Literal, NamedTuple

from baytop.engine.findings.pool_advice import cards_for, describe_margin
from baytop.engine.state import State
from baytop.engine.units import counted, format_duration

_STORAGE_SOURCES = ("disks", "disk counters", "zpool", "md", "lvm")


class Headline(NamedTuple):
    level: Literal["ok", "info", "warning", "critical"]
    text: str


def headline(state: State) -> Headline:
    if not state.frames:
        return Headline("info", "starting")
    active = state.findings.active
    troubled = [pool for pool in state.pools.all if pool.state != "ONLINE"]
    if active and (active[0].severity != "info" or not troubled):
        found, lasted = active[0], format_duration(state.time - (active[0].start or state.time))
        when = (
            ""
            if found.kind == "memory_population"
            else f" ({lasted} ago)"
            if found.kind == "usb_dropout"
            else f", for {lasted}"
        )
        return Headline(
            found.severity, found.summary + when + (f" (+{len(active) - 1} more)" if len(active) > 1 else "")
        )
    for pool in troubled:
        words = [describe_margin(pool.can_lose), *(found.summary for found in active[:1])]
        words += [] if active else [card.headline for card in cards_for(state, pool, 1)]
        return Headline("warning", "; ".join(filter(None, [f"{pool.name} is {pool.state}", *words])))
    for disk in state.disks:
        if (disk.silent_for and disk.status == "hung") or (
            disk.gone_since is not None and (disk.pool or disk.bay)
        ):
            return Headline("warning", f"{disk.title}: {disk.remark(state.time)}")
    for source in state.sources:
        if source.state == "stale" and source.name in _STORAGE_SOURCES:
            return Headline("warning", f"{source.name}: {source.detail}")
    present = sum(disk.gone_since is None for disk in state.disks)
    if not present:
        return Headline("info", "no disk is being watched" if state.frames > 3 else "starting")
    watched = counted(present, "disk") + (
        f", {counted(len(state.pools.all), 'pool')}" if state.pools.all else ""
    )
    earlier = len(state.findings.all)
    return Headline(
        "ok", f"all is well: {watched}" + (f"; {counted(earlier, 'earlier finding')}" if earlier else "")
    )
