"""Compares each disk's latency with its own past and with its peers, under like load."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.model import Model
from baytop.engine.model.past import baselines_of
from baytop.engine.samples.baselines import DiskPast

_LIKE_LOAD_RATIO = 1.3


class Change(NamedTuple):
    """One disk under one level of load."""

    disk: DiskState
    past: DiskPast
    level: int
    first_ms: float
    latest_ms: float

    @property
    def ratio(self) -> float:
        return self.latest_ms / self.first_ms


class Comparison(NamedTuple):
    change: Change
    peers: int
    peers_ratio: float
    """How much its peers have slowed: those of its model or of its vdev, whichever have slowed more."""
    model_ms: float | None
    """What the others of its model take now."""


def compare_disks(model: Model) -> Iterator[list[Comparison]]:
    """Yield for each disk a comparison for each level of load at which it has peers, the commonest first."""
    by_disk: list[list[Change]] = []
    by_level: dict[int, list[Change]] = {}
    for past in baselines_of(model).disks:
        if disk := model.disks.get(past.disk):
            changes = [
                Change(disk, past, level, first_ms, latest_ms)
                for level, first_ms, latest_ms, load_ratio in past.latencies
                if first_ms > 0 and 1 / _LIKE_LOAD_RATIO <= load_ratio <= _LIKE_LOAD_RATIO
            ]
            by_disk.append(changes)
            for change in changes:
                by_level.setdefault(change.level, []).append(change)
    for changes in by_disk:
        if comparisons := [*filter(None, (_compare(change, by_level[change.level]) for change in changes))]:
            yield comparisons


def _compare(change: Change, alike: list[Change]) -> Comparison | None:
    info = change.disk.info
    others = [other for other in alike if other is not change and other.disk.info.rotating == info.rotating]
    of_model = [other for other in others if info.model and other.disk.info.model == info.model]
    of_vdev = [other for other in others if change.past.vdev and other.past.vdev == change.past.vdev]
    groups = [group for group in (of_model, of_vdev) if group] or [others]
    if not others:
        return None
    ratio, peers = max((median(other.ratio for other in group), len(group)) for group in groups)
    return Comparison(
        change, peers, ratio, median(other.latest_ms for other in of_model) if of_model else None
    )
