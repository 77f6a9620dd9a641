"""A boot that ended without a shutdown, and what came just before."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import get_args

from baytop.engine.findings.analysis.incidents import fading_time, shown_for
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Impact, Kind, Tier
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject
from baytop.engine.findings.unknown_lines import quotes
from baytop.engine.model.model import Model
from baytop.engine.samples.boots import EarlierBoots, LastMinute, UncleanEnd
from baytop.engine.samples.kernel import Category
from baytop.engine.times import format_moment
from baytop.engine.units import format_celsius, format_duration, format_ms, format_percent, format_rate

UNCLEAN_END = Kind("unclean_end", Tier.SERVICE, Impact.AT_RISK, limits=shown_for(24), age="ago")
_JUST_BEFORE_S = 900.0
_SIGNS = {
    "panic": "the kernel left the record of a panic",
    "no_shutdown": "its log ends with no shutdown",
    "store_stops": "baytop's store stops without the recorder having been stopped",
}
_ADVICE = (
    "If you did not reset it or cut its power, look for the cause: the errors before it, the power supply and "
    "the UPS, the BMC's event log, and the memory. Scrub the pools and arrays."
)


class UncleanEnds(Rule):
    kinds = (UNCLEAN_END,)

    def evaluate(self, model: Model) -> Iterable[Problem]:
        ends = model.facts.latest(EarlierBoots).unclean_ends
        for end in ends:
            fades = end.next_boot + fading_time(model, UNCLEAN_END)
            subject = Subject("host", f"boot-{end.logged_wall}")
            what = (
                "the kernel panicked" if "panic" in end.signs else "the machine went down without a shutdown"
            )
            yield Problem(
                UNCLEAN_END,
                subject,
                "warning",
                f"{what}, last seen running {format_moment(model.wall - model.time + end.last_seen, seconds=False)}",
                (
                    *(_SIGNS[sign] for sign in end.signs if sign in _SIGNS),
                    f"it booted again {format_duration(end.next_boot - end.last_seen)} later",
                    *(
                        [Evidence(f"{len(ends)} recent boots ended so", "ends", len(ends))]
                        if ends[1:]
                        else []
                    ),
                    *_last_errors(model, end),
                    *(_last_minute(model, end.last_minute) if end.last_minute else ()),
                ),
                Remedy(_ADVICE, action="events"),
                anywhere=True,
                start=end.last_seen,
                latest=end.last_seen,
                end=None if model.time < fades else fades,
                explainable=False,
            )


def _last_errors(model: Model, end: UncleanEnd) -> list[str]:
    near = model.kernel.near(end.last_seen - _JUST_BEFORE_S, end.next_boot, 0.0, *get_args(Category))
    errors = [line for line in near if line.boots_ago == end.boots_ago and line.severity != "info"]
    latest = {(line.category, line.part): line for line in errors}
    last = sorted(latest.values(), key=lambda line: line.last_time)[-4:]
    if last or "no_shutdown" not in end.signs:
        ages = (format_duration(max(0.0, end.last_seen - line.last_time)) for line in last)
        return [f"{age} before, {quotes([line])[0]}" for age, line in zip(ages, last)]
    return [
        f"no error was saved in its last {format_duration(_JUST_BEFORE_S)}, though a hang often saves none"
    ]


def _last_minute(model: Model, minute: LastMinute) -> Iterator[str]:
    def title(disk_id: str) -> str:
        return disk.title if (disk := model.disks.get(disk_id)) else "a disk that is no longer there"

    lead = "in the last recorded minute"
    if waits := [f"{format_ms(ms)} on {title(disk)}" for disk, ms in minute.waits_ms]:
        yield f"{lead}, the longest waits were {', '.join(waits)}"
    if heat := [f"{title(disk)} at {format_celsius(celsius)}" for disk, celsius in minute.temperatures_c]:
        yield f"{lead}, the warmest were {', '.join(heat)}"
    load = [
        *([f"the disks moved {format_rate(minute.bytes_per_s)}"] if minute.bytes_per_s is not None else []),
        *(
            [f"the CPUs were {format_percent(minute.cpu_percent)} busy"]
            if minute.cpu_percent is not None
            else []
        ),
        *(
            [f"iowait was {format_percent(minute.iowait_percent)}"]
            if minute.iowait_percent is not None
            else []
        ),
    ]
    if load:
        yield f"{lead}, {', '.join(load)}"
