"""The times of which a report knows nothing."""

from typing import TYPE_CHECKING, Any

from baytop.cli.reports.layout import Section, Table
from baytop.engine.times import format_moment, iso_time
from baytop.engine.units import counted, format_duration

if TYPE_CHECKING:
    from baytop.stream.digest.digest import Digest

_MOST_ROWS = 20


def describe_coverage(digest: "Digest") -> str:
    """Returns what has to be added to the report's period."""
    missing = digest.missing_seconds
    return (
        f", with {counted(len(digest.gaps), 'gap')} of {format_duration(missing)} in all"
        if digest.gaps
        else ""
    )


def gaps_section(digest: "Digest") -> Section:
    state, gaps = digest.state, digest.gaps
    longest = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[:_MOST_ROWS])
    rows = [
        [*(format_moment(state.wall_at(time), state.wall) for time in gap), format_duration(gap[1] - gap[0])]
        for gap in longest
    ]
    lines = [f"the longest {_MOST_ROWS} of {len(gaps)}; the JSON has them all"] if gaps[_MOST_ROWS:] else []
    if digest.seconds < state.time - state.started - 1:
        lines.append("the clock was ahead for a while, so a gap before that time is shown too long")
    return Section("Gaps", lines, Table(["from", "until", "not recorded"], rows, (2,)))


def gaps_json(digest: "Digest") -> list[dict[str, Any]]:
    wall_at = digest.state.wall_at
    return [
        {"start": iso_time(wall_at(start)), "end": iso_time(wall_at(end)), "seconds": round(end - start, 3)}
        for start, end in digest.gaps
    ]
