"""The incidents, for reports and the JSON."""

from __future__ import annotations

from typing import Any

from baytop.cli.reports.layout import Section, Table
from baytop.engine.model.latency.slowness import STALL_MS
from baytop.engine.model.stalls.incident import StallIncident
from baytop.engine.state import State
from baytop.engine.text.stalls import describe_companions, describe_stalls
from baytop.engine.times import format_moment, iso_time
from baytop.engine.units import format_ms


def stalls_section(state: State, most: int) -> Section:
    """Return the longest incidents, in the order of their times."""
    incidents = state.stalls.incidents
    kept = incidents.all
    longest = sorted(kept, key=lambda incident: incident.stalls[0].ms)[-most:]
    rows = [
        [
            format_moment(state.wall_at(incident.start), state.wall),
            describe_stalls(state, incident),
            describe_companions(incident),
        ]
        for incident in sorted(longest, key=lambda incident: incident.time)
    ]
    lines = [f"the longest {most} of {len(kept)}; the JSON has them all"] if len(kept) > most else []
    if incidents.forgotten:
        lines.append(f"{incidents.forgotten} earlier ones are left out")
    return Section(f"Stalls over {format_ms(STALL_MS)}", lines, Table(["time", "waited", "meanwhile"], rows))


def incident_document(state: State, incident: StallIncident) -> dict[str, Any]:
    return {
        "start": iso_time(state.wall_at(incident.start)),
        "end": iso_time(state.wall_at(incident.end)),
        "summary": describe_stalls(state, incident),
        "stalls": [
            {"disk": stall.disk or None, "target": stall.target or None, "ms": stall.ms, "grade": stall.grade}
            for stall in incident.stalls
        ],
        "meanwhile": [
            {"kind": other.kind, "name": other.name or None, "text": other.text, "by_chance": other.by_chance}
            for other in incident.companions
        ],
    }
