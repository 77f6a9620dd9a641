"""What each disk's latency should be, by its peers and its past."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.latency.readings import WINDOW, Comparison, DiskWindow

TIMES_THE_BASELINE = 3.0
_PEER_ALLOWANCE = 1.2
_MODEL_ALLOWANCE = 1.6
_PAST_RISES_BY = 0.04
_PAST_FALLS_BY = 0.08
_comparison = lru_cache(maxsize=32)(Comparison)
"""Nearly all disks have the same one."""


def set_baselines(
    windows: Mapping[str, DiskWindow], vdevs: Iterable[list[DiskState]], suspects: Collection[str]
) -> None:
    """Give each window its baseline and limit. The past of a suspect is left as it was."""
    classes: dict[str, list[float]] = {}
    for window in windows.values():
        ordered = sorted([reading.typical_ms for reading in window.readings])
        window.middle_ms = ordered[len(ordered) // 2]
        classes.setdefault(window.media.name, []).append(window.middle_ms)
    for middles in classes.values():
        middles.sort()
    for disks in vdevs:
        members = [windows[disk.id] for disk in disks if disk.id in windows]
        lowest = min((window.middle_ms for window in members), default=0.0)
        for window in members:
            window.vdev_ms = lowest
    # What nearly every disk has gained at once is the host's doing, as when its CPUs are starved.
    gains = sorted(window.middle_ms - (window.past_ms or window.middle_ms) for window in windows.values())
    noise = max(0.0, gains[len(gains) // 10]) if len(gains) >= 4 else 0.0
    for disk_id, window in windows.items():
        baseline, window.comparison = _baseline(window, classes[window.media.name])
        limit = max(TIMES_THE_BASELINE * baseline, baseline + window.media.margin_ms)
        window.baseline_ms, window.limit_ms = baseline + noise, limit + TIMES_THE_BASELINE * noise
        if disk_id not in suspects and len(window.readings) >= WINDOW // 2:
            past = window.past_ms or window.middle_ms
            share = _PAST_RISES_BY if window.middle_ms > past else _PAST_FALLS_BY
            window.past_ms = past + (window.middle_ms - past) * share


def _baseline(window: DiskWindow, middles: list[float]) -> tuple[float, Comparison]:
    """Return the lower quartile of the other disks of its kind, unless its own past says that they are all slow."""
    others = len(middles) - 1
    baseline, rank = window.media.highest_baseline_ms, others // 4
    quartile = middles[rank + 1 if middles[rank] >= window.middle_ms else rank] if others else baseline
    if quartile < baseline:
        baseline, comparison = quartile, _comparison("peers", others)
    else:
        comparison = _comparison("media", 0, window.media.name)
    if window.past_ms is not None:
        if window.past_ms * 1.5 < baseline:
            return window.past_ms, _comparison("past")
        # A disk that has always been a little slower than the rest is allowed that much, and a slower model,
        # which its whole vdev shows, somewhat more.
        allowed = max(baseline * _PEER_ALLOWANCE, min(window.vdev_ms, baseline * _MODEL_ALLOWANCE))
        baseline = min(max(baseline, window.past_ms), allowed)
    return max(baseline, 0.001), comparison
