"""The latest readings of each disk, from which its slowness and its stalls are told."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

from baytop.engine.compat import SLOTS
from baytop.engine.model.inventory.disk import DiskState, Io

WINDOW = 24
"""Frames."""
_SLUMP_TIMES = 2.5
_OUTLIER_TIMES = 4.0
_BEFORE_A_STALL = 3
"""Readings back, since a stall spans frames."""


class Media(NamedTuple):
    name: str
    margin_ms: float
    highest_baseline_ms: float
    operation_ms: float
    bytes_per_ms: float


ROTATING = Media("rotating", 20.0, 25.0, 8.0, 120e3)
NVME = Media("NVMe", 2.0, 8.0, 0.1, 500e3)
FLASH = Media("flash", 2.0, 8.0, 0.2, 250e3)
STICK = Media("removable flash", 50.0, float("inf"), 10.0, 10e3)
VIRTUAL = Media("virtual", 20.0, float("inf"), 2.0, 100e3)


def media_of(disk: DiskState) -> Media:
    info = disk.info
    if info.rotating is None:
        return VIRTUAL
    if info.rotating:
        return ROTATING
    return NVME if info.transport == "nvme" else STICK if info.transport in ("usb", "other") else FLASH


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
    io: Io | None


class Comparison(NamedTuple):
    """What a disk's baseline was taken from."""

    basis: Literal["media", "peers", "past", "vdev"]
    peers: int = 0
    media: str = ""


class DiskWindow:
    def __init__(self, media: Media) -> None:
        self.media = media
        self.readings: deque[Reading] = deque(maxlen=WINDOW)
        self.past_ms: float | None = None
        self.middle_ms = self.vdev_ms = 0.0
        self.baseline_ms, self.comparison = 0.0, Comparison("past")
        self.limit_ms = float("inf")
        self.over_limit_at = self.worked_at = self.wrote_at = self.idle_at = float("-inf")
        self.silent_for = 0.0
        self.cleared_until = 0
        """The frame before which it need not be judged again."""

    @property
    def nominal_pace(self) -> float:
        """The share of the nominal time that its baseline implies for its work."""
        return max(1.0, self.baseline_ms / self.media.operation_ms) if self.media is ROTATING else 1.0

    def stands_out(self, reading: Reading) -> bool:
        """Say whether a new reading's wait is far longer than its median, and than that of just before."""
        if len(self.readings) < _BEFORE_A_STALL:
            return False
        return reading.latency_ms > _OUTLIER_TIMES * max(
            self.middle_ms, self.readings[-_BEFORE_A_STALL].latency_ms
        )

    def has_slumped(self, reading: Reading) -> bool:
        """Say whether a new reading took far longer over its work than one from just before any stall."""
        if len(self.readings) < _BEFORE_A_STALL:
            return False
        before, probe_ms = self.readings[-_BEFORE_A_STALL], self.media.operation_ms
        return reading.busy_ms * (before.work_ms + probe_ms) > _SLUMP_TIMES * before.busy_ms * (
            reading.work_ms + probe_ms
        )


def pace_of(readings: Sequence[Reading], media: Media) -> float:
    """Return the share of the nominal time that a disk needed for its work and its probes."""
    return median(reading.busy_ms / (reading.work_ms + media.operation_ms) for reading in readings)


def like_load(ours: Reading, theirs: Reading) -> bool:
    """Say whether theirs has at least half as much work, in requests of about the same size."""
    their_share, our_share = theirs.bytes_per_s * ours.work_ms, ours.bytes_per_s * theirs.work_ms
    return theirs.work_ms >= ours.work_ms / 2 and their_share / 2 <= our_share <= their_share * 2
