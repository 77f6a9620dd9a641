"""What limits each scan, and whether a rebuild can be left alone: as JSON, and as lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from baytop.cli.reports.finding_block import Verbatim
from baytop.engine.model.pools.pool import PoolState
from baytop.engine.model.pools.progress import Progress
from baytop.engine.state import State
from baytop.engine.text.bedtime import describe_bedtime, judge_bedtime
from baytop.engine.text.limit_advice import advise
from baytop.engine.text.limits import describe_limit, describe_rate_change, other_changes
from baytop.engine.times import iso_time


def pace_json(state: State, pool: PoolState, progress: Progress) -> dict[str, Any]:
    """Return the keys of a scan that tell of its limit, its end and the changes of its rate."""
    limit, seconds = state.paces.limit(progress), progress.eta_range
    advice = advise(state, pool, progress, limit) if limit else None
    return {
        "limit": {"kind": limit.kind, "summary": describe_limit(state, limit)} if limit else None,
        "remedy": advice._asdict() if advice else None,
        "ends_between": [iso_time(state.wall + left) for left in seconds] if seconds else None,
        "rate_changes": [
            {
                "time": iso_time(state.wall_at(change.time)),
                "before_bytes_per_s": change.before_bytes_per_s,
                "after_bytes_per_s": change.after_bytes_per_s,
                "with": list(other_changes(change)),
            }
            for change in state.paces.changes(progress)
        ],
    }


def bedtime_json(state: State, pool: PoolState) -> dict[str, Any] | None:
    if (bedtime := judge_bedtime(state, pool)) is None:
        return None
    return {
        "answer": bedtime.answer,
        "summary": describe_bedtime(state, bedtime),
        "next_loss": bedtime.next_loss,
        "keep": [disk.id for disk in bedtime.keep],
        "survivors": bedtime.survivors,
        "troubled": [disk.id for disk in bedtime.troubled],
        "alert": bedtime.alert,
    }


def bedtime_lines(state: State) -> list[str]:
    bedtimes = filter(None, (judge_bedtime(state, pool) for pool in state.pools.all))
    return [describe_bedtime(state, bedtime) for bedtime in bedtimes]


def limit_lines(state: State, pool: PoolState, progress: Progress) -> Iterator[str | Verbatim]:
    if limit := state.paces.limit(progress):
        yield f"  {describe_limit(state, limit)}"
        if advice := advise(state, pool, progress, limit):
            yield f"  next: {advice}"
            if advice.command:
                yield Verbatim(advice.command)
    for change in state.paces.changes(progress):
        yield f"  {describe_rate_change(state, change)}"
