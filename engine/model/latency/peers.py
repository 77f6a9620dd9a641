"""The disks of a vdev that carried a like load, which show what that load should take."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from statistics import median

from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.latency.readings import DiskWindow, Reading, like_load, media_of, pace_of

_MOST_PEERS = 3
_LATEST_READINGS = 6
_VDEV_ALLOWANCE = 1.6


class Peers:
    def __init__(self, disks: Iterable[DiskState], windows: Mapping[str, DiskWindow]) -> None:
        self._windows = windows
        self.vdevs: dict[object, list[DiskState]] = {}
        for disk in disks:
            if disk.vdev:
                self.vdevs.setdefault((disk.pool, disk.vdev), []).append(disk)

    def of_the_same_model(self, disk: DiskState, readings: Sequence[Reading]) -> list[list[Reading]]:
        """Return the readings of a few peers of its own model."""
        alike = (
            theirs for other, theirs in self._peers(disk, readings) if other.info.model == disk.info.model
        )
        return list(islice(alike, _MOST_PEERS))

    def _peers(
        self, disk: DiskState, readings: Sequence[Reading]
    ) -> Iterator[tuple[DiskState, list[Reading]]]:
        """Yield the disks of its vdev that carried a like load at the same times, with their readings."""
        ours = {reading.time: reading for reading in readings}
        first_work = min(ours)
        working = sum(bool(reading.work_ms) for reading in readings) > 0.25 * len(readings)
        for other in self.vdevs.get((disk.pool, disk.vdev), ()):
            window = self._windows.get(other.id)
            if other is not disk and window and (window.worked_at >= first_work or not working):
                theirs = [
                    reading
                    for reading in window.readings
                    if reading.time in ours and like_load(ours[reading.time], reading)
                ]
                if len(theirs) >= 0.75 * len(readings):
                    yield other, theirs

    def usual_pace(self, disk: DiskState, window: DiskWindow, readings: list[Reading]) -> float:
        """Return the share of the nominal time that its peers needed, or else that its baseline implies."""
        by_baseline = window.nominal_pace
        paces = [
            # The load may have changed within the window, and the pace with it.
            max(pace_of(theirs, media_of(other)), pace_of(theirs[-_LATEST_READINGS:], media_of(other)))
            for other, theirs in islice(self._peers(disk, readings), _MOST_PEERS)
        ]
        return min(_VDEV_ALLOWANCE * by_baseline, median(paces)) if paces else by_baseline
