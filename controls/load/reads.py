"""Uncached reads of whole disks. A disk is only ever opened read-only."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator

from baytop.controls.load.device import aligned_buffer, opened, read_fully
from baytop.controls.load.job import Device, Job, Load, LoadError, Phase
from baytop.controls.load.meter import Meter
from baytop.engine.samples.stress import NO_ANSWER_SECONDS
from baytop.engine.stress.plan import SPIN_UP_SECONDS

_SEQUENTIAL_BYTES = 1 << 20
_RANDOM_BYTES = 4096
_REGIONS = {"start": 0.0, "middle": 0.45, "end": 0.9}
_BLINK_SECONDS = 0.5
_ALONE_SHARE = 0.75
_FIRST_ANSWER_SECONDS = 12.0
"""How long even the shortest run waits for a disk that may have to spin up."""
_GRACE_SECONDS = NO_ANSWER_SECONDS + 0.1
"""How long a last read is waited for: enough to tell a hung disk from a slow one."""


class Reads(Load):
    """Reads each disk on a thread of its own, so that one that fails or hangs holds up no other."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.meters = [Meter(device.name, device.id) for device in job.devices]
        self._threads: dict[str, threading.Thread] = {}
        self._awake = {device.id for device in job.devices if device.awake}

    def run(self) -> None:
        plan = self.job.plan
        if plan.kind == "survey":
            self.phase = Phase("waking", "waking the disks")
            self._all_together([meter.for_trial() for meter in self.meters], 0.0, SPIN_UP_SECONDS)
        end = time.perf_counter() + plan.seconds
        if plan.kind == "survey":
            self._each_alone(end - plan.seconds * (1 - _ALONE_SHARE))
            self.phase = Phase("together", "all together")
        seconds = max(end - time.perf_counter(), min(plan.seconds, 1.0))
        self._all_together(self.meters, seconds, _FIRST_ANSWER_SECONDS)

    @property
    def error(self) -> str | None:
        """The first disk's error, once no disk is left to read."""
        errors = [meter.trouble.error for meter in self.meters]
        return errors[0] if errors and all(errors) else None

    def _all_together(self, meters: list[Meter], seconds: float, spin_up_seconds: float) -> None:
        began = time.perf_counter()
        started = [
            (device, thread)
            for device, meter in zip(self.job.devices, meters)
            if (thread := self._start(device, meter, seconds))
        ]
        for device, thread in started:
            thread.join(max(0.0, began + seconds + _GRACE_SECONDS - time.perf_counter()))
            if device.id not in self._awake:
                thread.join(max(0.0, began + spin_up_seconds - time.perf_counter()))

    def _each_alone(self, end: float) -> None:
        devices = self.job.devices
        for done, (device, meter) in enumerate(zip(devices, self.meters)):
            self.phase = Phase("alone", f"{device.name} alone ({done + 1} of {len(devices)})")
            seconds = max(0.25, (end - time.perf_counter()) / (len(devices) - done))
            alone = meter.for_trial()
            if thread := self._start(device, alone, seconds):
                thread.join(seconds + _GRACE_SECONDS)
            if alone.transferred or not meter.trouble.error:
                meter.alone_bytes_per_s = round(alone.row().bytes_per_s or 0.0)

    def _start(self, device: Device, meter: Meter, seconds: float) -> threading.Thread | None:
        """Starts to read a disk, unless it has failed or still owes an answer to an earlier phase."""
        earlier = self._threads.get(device.id)
        if meter.trouble.error or (earlier and earlier.is_alive()):
            return None
        thread = threading.Thread(target=self._read, args=(device, meter, seconds), daemon=True)
        self._threads[device.id] = thread
        thread.start()
        return thread

    def _read(self, device: Device, meter: Meter, seconds: float) -> None:
        trouble = meter.trouble
        trouble.begin_wait()
        try:
            with opened(device) as descriptor:
                self._read_from(descriptor, device, meter, seconds)
        except (OSError, LoadError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            advice = "; run with sudo" if isinstance(error, PermissionError) else ""
            trouble.fail(f"cannot read {device.name}: {cause}{advice}")
        finally:
            trouble.end_wait()

    def _read_from(self, descriptor: int, device: Device, meter: Meter, seconds: float) -> None:
        kind, trouble, clock = self.job.plan.kind, meter.trouble, time.perf_counter
        length = max(device.sector_bytes, _RANDOM_BYTES)
        if kind in ("read", "survey"):
            length = max(length, min(_SEQUENTIAL_BYTES, device.size_bytes // length * length))
        buffer = aligned_buffer(length)
        offsets = self._offsets(device, length)

        def read_block() -> None:
            trouble.begin_wait()
            read_fully(descriptor, buffer, next(offsets))
            trouble.end_wait(excused_seconds=0.0 if device.id in self._awake else SPIN_UP_SECONDS)
            self._awake.add(device.id)

        end = clock() + seconds
        if kind == "survey":
            read_block()  # the seek to get there is not its speed
            end = min(clock(), end - seconds + NO_ANSWER_SECONDS) + seconds  # nor may a hang prolong its turn
        trouble.end_wait(excused_seconds=0.0 if device.id in self._awake else SPIN_UP_SECONDS)
        meter.restart()
        while (started := clock()) < end and not trouble.error:
            if kind == "blink" and started // _BLINK_SECONDS % 2:
                time.sleep(_BLINK_SECONDS - started % _BLINK_SECONDS)
            else:
                read_block()
                meter.count(length, started)

    def _offsets(self, device: Device, length: int) -> Iterator[int]:
        plan, blocks = self.job.plan, max(1, device.size_bytes // length)
        while plan.kind in ("seek", "blink"):
            yield int(random.random() * blocks) * length
        first = int(blocks * _REGIONS.get(plan.region, 0.0))
        while True:
            yield from range(first * length, blocks * length, length)
