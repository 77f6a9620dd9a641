"""The verdict of a stress run: the disks that failed or hung, and what a survey shows of the rest."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.samples.stress import NO_ANSWER_SECONDS, StressRun
from baytop.engine.state import State
from baytop.engine.stress.survey import judge_survey
from baytop.engine.units import format_duration


def judge_run(state: State, run: StressRun) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the lines of the verdict on a run that has ended, and the disk ids and parts that they blame."""
    troubles = list(_troubles(state, run))
    lines = tuple(line for _, line in troubles if line != run.reason)
    suspects = tuple(dict.fromkeys(disk_id for disk_id, _ in troubles))
    sound = tuple(row for row in run.rows if row.disk not in suspects)
    if run.plan and run.plan.kind == "survey" and run.state == "finished" and sound:
        compared, blamed = judge_survey(state, sound, are_the_rest=bool(suspects))
        return lines + compared, suspects + blamed
    return lines, suspects


def _troubles(state: State, run: StressRun) -> Iterator[tuple[str, str]]:
    """Yields the id of each disk that hung or failed, with a line that says so."""
    rows = {row.disk: row for row in run.rows}
    for disk_id in run.loaded_disks:
        disk, row = state.disks.get(disk_id), rows.get(disk_id)
        # A load on files has no row for each disk, so there the disk's own counters tell.
        silent_s = (row.no_answer_s or 0.0) if row else disk.silent_for if disk else 0.0
        if silent_s >= NO_ANSWER_SECONDS:
            title = disk.title if disk else rows[disk_id].name
            yield disk_id, f"{title} gave no answer for {format_duration(silent_s)}"
        if row and row.error:
            yield disk_id, row.error
