"""The one sentence that says how the machine is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from baytop.engine.findings.catalog import kind_named
from baytop.engine.findings.coverage import blind_spots
from baytop.engine.findings.finding import Finding
from baytop.engine.state import State
from baytop.engine.units import counted, format_duration


class Headline(NamedTuple):
    level: Literal["ok", "unknown", "info", "warning", "critical"]
    text: str


def headline(state: State) -> Headline:
    """Give the top finding, or else what is suspected or cannot be seen. Only without any is all well."""
    if not state.frames:
        return Headline("unknown", "starting")
    active = state.findings.active
    doubts = (*(found.summary for found in state.findings.suspected[:1]), *blind_spots(state, state.sources))
    if active and (active[0].severity != "info" or not doubts):
        more = f" (+{len(active) - 1} more)" if len(active) > 1 else ""
        return Headline(active[0].severity, describe_with_age(active[0], state.time) + more)
    if doubts:
        return Headline("unknown", doubts[0])
    watched = [counted(sum(disk.gone_since is None for disk in state.disks), "disk")]
    watched += [counted(len(state.pools.all), "pool")] if state.pools.all else []
    earlier = len(state.findings.all)
    aside = f"; {counted(earlier, 'earlier finding')}" if earlier else ""
    return Headline("ok", f"all is well: {', '.join(watched)}{aside}")


def describe_with_age(found: Finding, now: float) -> str:
    age = format_duration(now - (found.start or now))
    if found.status == "unknown":
        return f"{found.summary} (as last seen; it cannot be checked now)"
    endings = {"lasting": f", for {age}", "ago": f" ({age} ago)", "timeless": ""}
    return found.summary + endings[kind_named(found.kind).age]
