"""Tells a disk's stall from a spin-up, and from a queue that is being worked through."""

from __future__ import annotations

from statistics import median

from baytop.engine.model.context import Context
from baytop.engine.model.host.system import STARVED_WAIT_MS
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.latency.readings import ROTATING, DiskWindow, Reading, like_load, pace_of
from baytop.engine.model.latency.slowness import STALL_MS
from baytop.engine.model.stalls.incident import Grade, Stall

_WAKES_WITHIN_INTERVALS = 3
_MAY_PARK_AFTER_S = 30.0
_FEWEST_LIKE_READINGS = 3
_WORK_ALLOWANCE = 1.5
_STALLED_TIMES_THE_WORK = 2.8
_LONGEST_SPELL_S = 30.0
_LONGEST_FLUSH_MS = 500.0
_FLASH_TIMES_THE_QUEUE = 5.0
_FREEZE_TIMES_THE_USUAL = 30.0
_FREEZE_TIMES_THE_WORK = 10.0
_FREEZE_TIMES_THE_AWAIT = 6.0
_DRAG_LOST_MS = 700.0
_PLAIN_TIMES_THE_USUAL = 5.0
_PLAIN_ALLOWANCE = 1.3


class OpenStall:
    """Gathers a disk's consecutive long waits."""

    def __init__(self, context: Context, disk: DiskState, window: DiskWindow, first: Reading) -> None:
        self.disk = disk
        self._media, self._nominal_pace = window.media, window.nominal_pace
        earlier = [reading for reading in window.readings if reading is not first]
        self._before = [reading for reading in earlier if not self._was_stalled(reading)]
        usual = [reading.typical_ms for reading in self._before]
        self._usual_ms = median(usual) if usual else window.baseline_ms or self._media.operation_ms
        self._start, self._end = float("inf"), 0.0
        self._longest_ms = self._lost_ms = 0.0
        self._frozen = self._doubtful = self._overtaken = False
        self._probe_began: float | None = None
        self._needed: tuple[Reading | None, float] = None, 0.0
        """For the latest reading, since each is asked about several times."""
        self._waking = self._is_waking(context, window, first, earlier)
        if self._before and context.time - (last := self._before[-1]).time < 1.5 * context.elapsed:
            # It may have begun in the frame before, in which no request had yet waited long.
            self._lost_ms = self._lost_in(last) - self._flush_allowance_ms()

    def extend(self, context: Context, reading: Reading) -> None:
        disk, now, wait_ms = self.disk, context.time, reading.latency_ms
        if disk.probe_waiting or disk.silent_for:
            self._probe_began = now - disk.probe_waiting if disk.probe_waiting else None
            end = now
        elif disk.probe_ms and self._probe_began:
            end, self._probe_began = min(now, self._probe_began + disk.probe_ms / 1000), None
        else:
            end = now - context.elapsed / 2
        lost_ms = self._lost_in(reading)
        if self._stood_still(reading):
            wait_ms = max(wait_ms, lost_ms)
        overtaken = self._waited_beyond_the_queue(reading)
        if lost_ms or overtaken or not self._end:
            self._start, self._end = min(self._start, end - wait_ms / 1000), max(self._end, end)
            self._longest_ms = max(self._longest_ms, wait_ms)
        self._lost_ms += lost_ms
        self._overtaken |= overtaken
        if _may_be_the_hosts(context, disk, reading):
            self._doubtful = True
        else:
            self._frozen |= self._is_frozen(reading)

    def goes_on(self, reading: Reading) -> bool:
        """Say whether the next long wait would belong to this stall. A disk that stays slow has many stalls."""
        if self.disk.silent_for:
            return True
        waiting = self.disk.probe_waiting or self._lost_in(reading) or self._waited_beyond_the_queue(reading)
        return bool(waiting) and reading.time - self._start < _LONGEST_SPELL_S

    def close(self) -> Stall | None:
        """Return the stall, unless the waits turned out to have a harmless reason."""
        if self._waking or self._longest_ms <= STALL_MS:
            return None
        if not (self._overtaken or self._lost_ms > STALL_MS - self._media.margin_ms):
            return None
        dragged = self._lost_ms >= _DRAG_LOST_MS and not self._doubtful
        grade: Grade = "freeze" if self._frozen else "drag" if dragged else "spike"
        times = round(self._start, 3), round(self._end, 3), round(self._longest_ms)
        return Stall(*times, disk=self.disk.id, grade=grade, while_slow=self.disk.slow)

    def _was_stalled(self, reading: Reading) -> bool:
        """Say whether an earlier reading is unfit to show what is usual."""
        sound_ms = self._nominal_pace * (reading.work_ms + self._media.operation_ms)
        return reading.latency_ms > STALL_MS and reading.busy_ms > _STALLED_TIMES_THE_WORK * sound_ms

    def _is_waking(
        self, context: Context, window: DiskWindow, first: Reading, earlier: list[Reading]
    ) -> bool:
        if self.disk.info.rotating is False:
            return False
        began, interval = context.time - first.latency_ms / 1000, context.host.interval
        if began - window.idle_at <= _WAKES_WITHIN_INTERVALS * interval:
            return True
        return not earlier or began - earlier[-1].time > _MAY_PARK_AFTER_S + interval

    def _needed_ms(self, reading: Reading) -> float:
        """Return how long its completed work usually takes, or else takes a sound disk."""
        if self._needed[0] is not reading:
            alike = [other for other in self._before if like_load(reading, other)] if reading.work_ms else []
            pace = pace_of(alike, self._media) if len(alike) >= _FEWEST_LIKE_READINGS else self._nominal_pace
            least_ms = 0.0 if reading.work_ms else self._usual_ms
            self._needed = reading, max(pace * (reading.work_ms + self._media.operation_ms), least_ms)
        return self._needed[1]

    def _lost_in(self, reading: Reading) -> float:
        needed_ms = self._needed_ms(reading)
        return reading.busy_ms - needed_ms if reading.busy_ms > _WORK_ALLOWANCE * needed_ms else 0.0

    def _flush_allowance_ms(self) -> float:
        """Return the time for writes that a rotating disk may have only cached so far."""
        if self._media is not ROTATING:
            return 0.0
        writing = (reading for reading in self._before[-2:] if reading.io and reading.io.writes_per_s)
        return min(_LONGEST_FLUSH_MS, sum(max(0.0, reading.work_ms - reading.busy_ms) for reading in writing))

    def _waited_beyond_the_queue(self, reading: Reading) -> bool:
        """Say whether flash kept a request for far longer than its queue takes.

        Flash can catch up within the frame, while a rotating disk may rightly put off a distant read.
        """
        io = reading.io
        if self.disk.info.rotating or not io or not reading.work_ms:
            return False
        queue_ms = max(1.0, io.queue or 0.0) * reading.work_ms / (io.reads_per_s + io.writes_per_s)
        return reading.latency_ms > max(
            _FLASH_TIMES_THE_QUEUE * queue_ms, _FREEZE_TIMES_THE_USUAL * self._usual_ms
        )

    def _is_frozen(self, reading: Reading) -> bool:
        if self.disk.silent_for * 1000 > max(3 * STALL_MS, 3 * self._usual_ms):
            return True
        await_ms = reading.io and reading.io.await_ms
        if not await_ms or reading.latency_ms > _FREEZE_TIMES_THE_AWAIT * await_ms:
            return reading.latency_ms > _FREEZE_TIMES_THE_USUAL * self._usual_ms
        return self._stood_still(reading) and reading.busy_ms > _FREEZE_TIMES_THE_USUAL * self._usual_ms

    def _stood_still(self, reading: Reading) -> bool:
        """Say whether it did so little while busy that it must have done nothing for most of that time."""
        return bool(reading.work_ms) and reading.busy_ms > _FREEZE_TIMES_THE_WORK * self._needed_ms(reading)


def is_plainly_at_work(disk: DiskState, window: DiskWindow, reading: Reading) -> bool:
    """Say whether a deep queue moves as it did a frame ago, which spares a closer look."""
    if (
        len(window.readings) < 2
        or disk.probe_waiting
        or reading.latency_ms > _PLAIN_TIMES_THE_USUAL * window.middle_ms
    ):
        return False
    last = window.readings[-2]
    sound = reading.busy_ms <= _STALLED_TIMES_THE_WORK * window.nominal_pace * reading.work_ms
    return sound and reading.busy_ms * last.work_ms <= _PLAIN_ALLOWANCE * last.busy_ms * reading.work_ms


def is_late(context: Context, wait_ms: float) -> bool:
    """Say whether the sampler was itself held up for much of a wait."""
    return (context.elapsed - context.host.interval) * 1000 > wait_ms / 2


def _may_be_the_hosts(context: Context, disk: DiskState, reading: Reading) -> bool:
    """Say whether a probe may have waited for a CPU, and not for the disk."""
    io = reading.io
    counted_ms = max((io.queue or 0.0) * 1000, (io.busy_percent or 0.0) * 10) * context.elapsed if io else 0.0
    unconfirmed = counted_ms < reading.busy_ms / 2 and not disk.in_flight
    is_starved = reading.slack_ms >= STARVED_WAIT_MS
    return (
        is_late(context, reading.latency_ms)
        or reading.slack_ms > reading.latency_ms / 2
        or (is_starved and unconfirmed)
    )
