"""Takes recordings into the history."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from baytop.engine.model.past import has_lasting_id
from baytop.engine.samples.base import Frame
from baytop.engine.state import State
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.totals import MergedTotals, Totals
from baytop.stream.format.totals_counter import install
from baytop.stream.history.database import reading, writing
from baytop.stream.history.gatherer import EARLIEST_S, Gatherer
from baytop.stream.history.records import HOUR_S, Batch
from baytop.stream.history.storing import store

_STRETCHES_PER_COMMIT = 2000
_ENGINE_MEMORY_S = 120.0
_SLACK_S = 0.01


@dataclass
class Imported:
    """What an import did. Times are summed over the disks."""

    new_seconds: float = 0.0
    known_seconds: float = 0.0
    disks: set[str] = field(default_factory=set)
    disks_without_id: int = 0
    clock_unset: bool = False


class WholeMinute(NamedTuple):
    """What can stand for the frames of a minute."""

    start: float
    """By the machine's clock."""
    end: Frame
    """The next keyframe, which restates the facts."""
    totals: Totals


class Watched:
    """The times that the history has of each disk."""

    def __init__(self, path: Path) -> None:
        self._spans: dict[str, list[tuple[float, float]]] = {}
        with reading(path) as database:
            for disk_id, since, until in database.execute(
                "SELECT id, since, until FROM watched JOIN disks ON disk = number ORDER BY since"
            ):
                self._spans.setdefault(disk_id, []).append((since, until))
        self.edges = sorted({edge for spans in self._spans.values() for span in spans for edge in span})

    def is_one_stretch(self, start: float, end: float) -> bool:
        """Say whether a time lies within one hour, and nothing that is stored begins or ends in it."""
        is_in_one_hour = start < end <= (start // HOUR_S + 1) * HOUR_S
        return is_in_one_hour and bisect_right(self.edges, start) == bisect_left(self.edges, end)

    def covers(self, disk_id: str, start: float, end: float) -> bool:
        spans = self._spans.get(disk_id, ())
        place = bisect_right(spans, (start + _SLACK_S, 0.0))
        return place > 0 and spans[place - 1][1] >= end - _SLACK_S


def import_frames(
    path: Path, frames: Iterable[Frame | WholeMinute], result: Imported | None = None, judging: bool = True
) -> Imported:
    """Without `judging` it stores no findings. It can be stopped, and run again. Raises `HistoryError`."""
    state = State(_ENGINE_MEMORY_S if judging else 0.0, detecting=judging)
    gatherer, pending, result = Gatherer(Watched(path).edges), Batch(), result or Imported()
    for frame in frames:
        if isinstance(frame, WholeMinute):
            pending.extend(gatherer.finish(state))
            apply_guarded(state, frame.end)
            (totals := MergedTotals()).add(frame.totals)
            install(totals, state)
            pending.extend(gatherer.take_whole(state, frame.start))
        else:
            apply_guarded(state, frame)
            if batch := gatherer.observe(state):
                pending.extend(batch)
        result.clock_unset |= state.wall < EARLIEST_S
        if len(pending.stretches) >= _STRETCHES_PER_COMMIT:
            _commit(path, pending, result)
            pending = Batch()
    pending.extend(gatherer.finish(state))
    _commit(path, pending, result)
    without_id = sum(not has_lasting_id(disk.info) for disk in state.disks)
    result.disks_without_id = max(result.disks_without_id, without_id)
    return result


def _commit(path: Path, batch: Batch, result: Imported) -> None:
    with writing(path) as database:
        new = {id(stretch) for stretch in store(database, batch)}
    for stretch in batch.stretches:
        result.disks.add(stretch.disk.id)
        if id(stretch) in new:
            result.new_seconds += stretch.end - stretch.start
        else:
            result.known_seconds += stretch.end - stretch.start
