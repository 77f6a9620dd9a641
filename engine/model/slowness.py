"""Tells a slow disk from a busy one. docs/findings.md gives the rules and their reasons."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

from baytop.engine.compat import SLOTS, pairwise
from baytop.engine.model.context import Context
from baytop.engine.model.disk import DiskState
from baytop.engine.model.disks import Disks
from baytop.engine.model.system import System

WINDOW = 24
"""Frames."""
TIMES_THE_BASELINE = 3.0
_STEADY_BAD = 10
_STEADY_OF = 12
_LASTING_BAD = 16
_STALLS_NEEDED = 6
_SPELLS_NEEDED = 3
_STALL_TIMES = 3.0
_FAINT_BAD = 19
_FAINT_MARGIN_MS = 0.05
_TIMES_THE_WORK = 2.8
_VDEV_ALLOWANCE = 1.6
_STARVED_PERCENT = 80.0
_STARVED_SLACK_MS = 25.0
_CLEAR_AFTER = 45
_LONG_SILENCE = 4.0
_JUDGE_EVERY = 2
_LIMITS_EVERY = 8


class Media(NamedTuple):
    name: str
    margin_ms: float
    highest_baseline_ms: float
    operation_ms: float
    bytes_per_ms: float


_ROTATING = Media("rotating", 20.0, 25.0, 8.0, 120e3)
_NVME = Media("NVMe", 2.0, 8.0, 0.1, 500e3)
_FLASH = Media("flash", 2.0, 8.0, 0.2, 250e3)
_STICK = Media("removable flash", 50.0, float("inf"), 10.0, 10e3)
_VIRTUAL = Media("virtual", 20.0, float("inf"), 2.0, 100e3)


def media_of(disk: DiskState) -> Media:
    info = disk.info
    if info.rotating is None:
        return _VIRTUAL
    if info.rotating:
        return _ROTATING
    return _NVME if info.transport == "nvme" else _STICK if info.transport in ("usb", "other") else _FLASH


@dataclass(**SLOTS)
class Reading:
    """One disk in one frame."""

    time: float
    latency_ms: float
    """The worst of its probe, its unanswered probe and its await."""
    typical_ms: float
    """Its probe where there is one, since every disk's probe is the same work."""
    busy_ms: float
    work_ms: float
    """How long a sound disk would need for what this one completed."""
    writing: bool
    bytes_per_s: float
    slack_ms: float
    """What a wait for a free CPU may have added."""


class Comparison(NamedTuple):
    """What a disk's baseline was taken from."""

    basis: Literal["media", "peers", "past", "vdev"]
    peers: int = 0
    media: str = ""


@dataclass
class Verdict:
    since: float
    latency_ms: float
    baseline_ms: float
    comparison: Comparison
    bad: int
    of: int
    under_writes: bool
    only_under_writes: bool
    bytes_per_s: float
    confirmed_frame: int = 0

    def is_fresh(self, context: Context) -> bool:
        """Say whether the latest judging confirmed it. It is kept for a while after that stops."""
        return context.frames - self.confirmed_frame <= 2 * _JUDGE_EVERY


class DiskWindow:
    def __init__(self, media: Media) -> None:
        self.media = media
        self.readings: deque[Reading] = deque(maxlen=WINDOW)
        self.past_ms: float | None = None
        self.middle_ms = self.vdev_ms = 0.0
        self.baseline_ms, self.comparison = 0.0, Comparison("past")
        self.limit_ms = float("inf")
        self.over_limit_at = self.wrote_at = float("-inf")
        self.silent_for = 0.0


class Slowness:
    def __init__(self, disks: Disks, system: System) -> None:
        self._disks = disks
        self._system = system
        self.verdicts: dict[str, Verdict] = {}
        self.suspects: set[str] = set()
        """Disks that are halfway to a verdict, or have one."""
        self.measured: set[str] = set()
        self.stalled_now: list[str] = []
        """Disks that kept a request waiting for over 100 ms in the latest frame, with little to show for it."""
        self._windows: dict[str, DiskWindow] = {}
        self._vdevs: dict[tuple[str | None, str | None], list[DiskState]] = {}

    def readings(self, disk_id: str) -> list[Reading]:
        window = self._windows.get(disk_id)
        return list(window.readings) if window else []

    def update(self, context: Context) -> None:
        self.stalled_now = []
        now, elapsed_ms = context.time, context.elapsed * 1000
        starved = any(node.load and node.load.busy > _STARVED_PERCENT for node in self._system.nodes.values())
        slack = _STARVED_SLACK_MS if starved else 0.0
        for disk in self._disks:
            window = self._windows.get(disk.id) or self._windows.setdefault(
                disk.id, DiskWindow(media_of(disk))
            )
            self._take_reading(disk, window, now, elapsed_ms, slack)
        if context.frames % (_LIMITS_EVERY if context.frames > WINDOW else _JUDGE_EVERY) == 0:
            self._set_limits(context)
        if context.frames % _JUDGE_EVERY == 0:
            self._judge(context)

    def _take_reading(
        self, disk: DiskState, window: DiskWindow, now: float, elapsed_ms: float, slack: float
    ) -> None:
        was_silent, window.silent_for = window.silent_for, disk.silent_for
        probe, io = disk.probe_ms or disk.probe_waiting * 1000, disk.io
        latency = io.await_ms if io and io.await_ms and io.await_ms > probe else probe
        if disk.silent_for:
            latency = max(latency, disk.silent_for * 1000)
        if not latency:
            return
        busy, work, rate = latency, 0.0, 0.0
        if io:
            read_bytes, write_bytes, reads, writes, _, _, busy_percent = io
            rate, media = read_bytes + write_bytes, window.media
            work = ((reads + writes) * media.operation_ms + rate / media.bytes_per_ms) * elapsed_ms / 1000
            if busy_percent and busy_percent * elapsed_ms > busy * 100:
                busy = busy_percent * elapsed_ms / 100
            if write_bytes:
                window.wrote_at = now
        if busy > elapsed_ms:
            busy = elapsed_ms
        if latency > 100 and busy > _TIMES_THE_WORK * work:
            self.stalled_now.append(disk.id)
        if latency > window.limit_ms:
            window.over_limit_at = now
        # One long silence is a hang or a spin-up, however many frames it spans.
        silence = (was_silent or disk.silent_for) and max(was_silent, disk.silent_for)
        if not silence or silence < _LONG_SILENCE * min(1.0, elapsed_ms / 1000):
            window.readings.append(
                Reading(now, latency, probe or latency, busy, work, now - window.wrote_at <= 2.5, rate, slack)
            )

    def _set_limits(self, context: Context) -> None:
        if len(self._windows) > len(self._disks):
            self._windows = {key: window for key, window in self._windows.items() if key in self._disks.by_id}
        fresh = context.time - 2 * WINDOW * context.host.interval
        windows = {
            key: it
            for key, it in self._windows.items()
            if len(it.readings) >= 4 and it.readings[-1].time > fresh
        }
        classes: dict[str, list[float]] = {}
        self._vdevs = {}
        for disk in self._disks:
            if disk.vdev:
                self._vdevs.setdefault((disk.pool, disk.vdev), []).append(disk)
        for window in windows.values():
            ordered = sorted([reading.typical_ms for reading in window.readings])
            window.middle_ms = ordered[len(ordered) // 2]
            classes.setdefault(window.media.name, []).append(window.middle_ms)
        for middles in classes.values():
            middles.sort()
        for disks in self._vdevs.values():
            members = [windows[disk.id] for disk in disks if disk.id in windows]
            lowest = min((it.middle_ms for it in members), default=0.0)
            for window in members:
                window.vdev_ms = lowest
        # What nearly every disk has gained at once is the host's doing, as when its CPUs are starved.
        gains = sorted(max(0.0, it.middle_ms - (it.past_ms or it.middle_ms)) for it in windows.values())
        noise = gains[len(gains) // 10] if len(gains) >= 4 else 0.0
        self.measured = set(windows)
        for disk_id, window in windows.items():
            baseline, window.comparison = _baseline(window, classes[window.media.name])
            limit = max(TIMES_THE_BASELINE * baseline, baseline + window.media.margin_ms)
            window.baseline_ms, window.limit_ms = baseline + noise, limit + TIMES_THE_BASELINE * noise
            if disk_id not in self.suspects and len(window.readings) >= _STEADY_OF:
                past = window.past_ms or window.middle_ms
                window.past_ms = past + (window.middle_ms - past) * (
                    0.04 if window.middle_ms > past else 0.08
                )

    def _judge(self, context: Context) -> None:
        self.suspects, lately = set(self.verdicts), context.time - _STEADY_OF * context.host.interval
        for disk_id, window in self._windows.items():
            over = window.over_limit_at >= lately
            faint = window.middle_ms > TIMES_THE_BASELINE * window.baseline_ms + _FAINT_MARGIN_MS
            if not ((over or faint) and disk_id in self.measured and (disk := self._disks.get(disk_id))):
                continue
            convicted = over and self._check_absolute(context, disk, window)
            if faint and not convicted and window.media in (_NVME, _FLASH):
                self._check_against_peers(context, disk, window)
        for disk_id, verdict in list(self.verdicts.items()):
            disk = self._disks.get(disk_id)
            if (
                disk is None
                or disk.gone_since is not None
                or context.frames - verdict.confirmed_frame > _CLEAR_AFTER
            ):
                del self.verdicts[disk_id]
        for disk in self._disks:
            disk.slow = disk.id in self.verdicts

    def _check_absolute(self, context: Context, disk: DiskState, window: DiskWindow) -> bool:
        readings, limit = window.readings, window.limit_ms
        over = [reading for reading in readings if reading.latency_ms > limit + reading.slack_ms]
        if len(over) < _STALLS_NEEDED // 2:
            return False
        allowed = _TIMES_THE_WORK * self._usual_pace(disk, window, over)
        bad = [
            reading
            for reading in over
            if reading.busy_ms > allowed * (reading.work_ms + window.media.operation_ms)
        ]
        recent = readings[-min(_STEADY_OF, len(readings))].time
        steady = sum(reading.time >= recent for reading in bad)
        stalls = [reading for reading in bad if reading.latency_ms > _STALL_TIMES * limit]
        if steady >= _STEADY_BAD // 2 or len(stalls) >= _STALLS_NEEDED // 2:
            self.suspects.add(disk.id)
        lasting = len(bad) >= _LASTING_BAD and steady >= _STEADY_OF // 2
        stalling = _recurs(stalls, context.host.interval) and stalls[-1].time >= recent
        if not (steady >= _STEADY_BAD or lasting or stalling):
            return False
        self._mark_slow(context, disk, window, bad, window.baseline_ms, window.comparison)
        return True

    def _check_against_peers(self, context: Context, disk: DiskState, window: DiskWindow) -> None:
        """Flash can be five times slower and still answer in a millisecond. Since its own power saving can do
        the same, only a like disk under a like load will do for a comparison, and only a full window."""
        peers = [
            theirs
            for other, theirs in self._peers(disk, window.readings)
            if other.info.model == disk.info.model
        ]
        if not peers or _pace(window.readings, window.media) < _TIMES_THE_WORK * median(
            _pace(it, window.media) for it in peers
        ):
            return
        baseline = max(
            window.baseline_ms, median(reading.typical_ms for theirs in peers for reading in theirs)
        )
        bad = [
            reading
            for reading in window.readings
            if reading.typical_ms > TIMES_THE_BASELINE * baseline + reading.slack_ms
        ]
        if len(bad) >= WINDOW // 2:
            self.suspects.add(disk.id)
        if len(bad) >= _FAINT_BAD:
            self._mark_slow(context, disk, window, bad, baseline, Comparison("vdev"))

    def _peers(
        self, disk: DiskState, readings: Sequence[Reading]
    ) -> Iterator[tuple[DiskState, list[Reading]]]:
        """The disks of its vdev that carried a like load at the same times, and their looks then."""
        ours = {reading.time: reading for reading in readings}
        for other in self._vdevs.get((disk.pool, disk.vdev), ()):
            if other is not disk and other.id in self._windows:
                theirs = [
                    it
                    for it in self._windows[other.id].readings
                    if it.time in ours and _like_load(ours[it.time], it)
                ]
                if len(theirs) >= 0.75 * len(readings):
                    yield other, theirs

    def _usual_pace(self, disk: DiskState, window: DiskWindow, readings: list[Reading]) -> float:
        """The share of the nominal time that its peers needed for their work, or else that its baseline implies."""
        by_baseline = (
            max(1.0, window.baseline_ms / window.media.operation_ms) if window.media == _ROTATING else 1.0
        )
        paces = [
            # The load may have changed within the window, and the pace with it.
            max(_pace(theirs, media_of(other)), _pace(theirs[-_STEADY_OF // 2 :], media_of(other)))
            for other, theirs in self._peers(disk, readings)
        ]
        return min(_VDEV_ALLOWANCE * by_baseline, median(paces)) if paces else by_baseline

    def _mark_slow(
        self,
        context: Context,
        disk: DiskState,
        window: DiskWindow,
        bad: list[Reading],
        baseline: float,
        comparison: Comparison,
    ) -> None:
        known = self.verdicts.get(disk.id)
        under_writes = sum(reading.writing for reading in bad) >= 0.8 * len(bad)
        calm = [reading for reading in window.readings if not reading.writing]
        sound_when_calm = sum(reading not in bad for reading in calm) >= max(3, 0.8 * len(calm))
        self.verdicts[disk.id] = Verdict(
            known.since if known else bad[0].time - context.elapsed,
            median(reading.latency_ms for reading in bad),
            baseline,
            comparison,
            len(bad),
            len(window.readings),
            under_writes,
            under_writes and (sound_when_calm or bool(known and known.only_under_writes)),
            median(reading.bytes_per_s for reading in bad),
            context.frames,
        )


def _like_load(ours: Reading, theirs: Reading) -> bool:
    """At least half as much work, in requests of about the same size."""
    their_share, our_share = theirs.bytes_per_s * ours.work_ms, ours.bytes_per_s * theirs.work_ms
    return theirs.work_ms >= ours.work_ms / 2 and their_share / 2 <= our_share <= their_share * 2


def _pace(readings: Sequence[Reading], media: Media) -> float:
    """The share of the nominal time that a disk needed for its work and its probes."""
    return median(reading.busy_ms / (reading.work_ms + media.operation_ms) for reading in readings)


def _recurs(stalls: list[Reading], interval: float) -> bool:
    """A spell of a few seconds happens to any disk, and now and then two do."""
    pauses = sum(later.time - earlier.time > 1.5 * interval for earlier, later in pairwise(stalls))
    return len(stalls) >= _STALLS_NEEDED and pauses >= _SPELLS_NEEDED - 1


def _baseline(window: DiskWindow, middles: list[float]) -> tuple[float, Comparison]:
    """The lower quartile of the other disks of its kind, unless its own past says that they are all slow."""
    others = len(middles) - 1
    baseline, comparison = window.media.highest_baseline_ms, Comparison("media", media=window.media.name)
    if others:
        rank = others // 4
        quartile = middles[rank + 1 if middles[rank] >= window.middle_ms else rank]
        if quartile < baseline:
            baseline, comparison = quartile, Comparison("peers", others)
    if window.past_ms is not None:
        if window.past_ms * 1.5 < baseline:
            return window.past_ms, Comparison("past")
        # A disk that has always been a little slower than the rest is allowed that much, and a slower model,
        # which its whole vdev shows, somewhat more.
        allowed = max(baseline * 1.2, min(window.vdev_ms, baseline * _VDEV_ALLOWANCE))
        baseline = min(max(baseline, window.past_ms), allowed)
    return max(baseline, 0.001), comparison
