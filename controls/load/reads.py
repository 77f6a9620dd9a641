"""Uncached reads of whole disks. A disk is only ever opened read-only."""

import mmap
import os
import random
import threading
import time
from collections.abc import Iterator

from baytop.controls.load.job import Device, Job, Load, Meter
from baytop.engine.stress.plan import SPIN_UP_SECONDS

_SEQUENTIAL_BYTES = 1 << 20
_RANDOM_BYTES = 4096
_REGIONS = {"start": 0.0, "middle": 0.45, "end": 0.9}
_BLINK = 0.5
_ALONE_SHARE = 0.75
_FIRST_ANSWER = 10.0
_STRAGGLER = 3.0


class Reads(Load):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.meters = [Meter(device.name, device.id) for device in job.devices]

    def run(self) -> None:
        plan = self.job.plan
        if plan.kind == "survey":
            self.phase = "waking the disks"
            self._all_together([Meter(device.name) for device in self.job.devices], 0.0, SPIN_UP_SECONDS)
        end = time.perf_counter() + plan.seconds
        if plan.kind == "survey":
            self._each_alone(end - plan.seconds * (1 - _ALONE_SHARE))
            self.phase = "all together"
        self._all_together(self.meters, max(end - time.perf_counter(), min(plan.seconds, 1.0)), 1.0)

    def _all_together(self, meters: list[Meter], seconds: float, grace: float) -> None:
        threads = [self._start(device, meter, seconds) for device, meter in zip(self.job.devices, meters)]
        deadline = time.perf_counter() + seconds + grace
        for thread in threads:
            thread.join(max(0.0, deadline - time.perf_counter()))

    def _each_alone(self, end: float) -> None:
        devices = self.job.devices
        for done, (device, meter) in enumerate(zip(devices, self.meters)):
            self.phase = f"{device.name} alone ({done + 1} of {len(devices)})"
            seconds = max(0.25, (end - time.perf_counter()) / (len(devices) - done))
            alone = Meter(device.name)
            thread = self._start(device, alone, seconds)
            thread.join(seconds + _STRAGGLER)
            if not alone.transferred:
                thread.join(_FIRST_ANSWER)
            meter.error = alone.error
            meter.alone = round(alone.transferred / (alone.last - alone.began)) if alone.transferred else 0.0

    def _start(self, device: Device, meter: Meter, seconds: float) -> threading.Thread:
        thread = threading.Thread(target=self._read, args=(device, meter, seconds), daemon=True)
        thread.start()
        return thread

    def _read(self, device: Device, meter: Meter, seconds: float) -> None:
        kind = self.job.plan.kind
        length = max(device.sector_bytes, _RANDOM_BYTES)
        if kind in ("read", "survey"):
            length = max(length, min(_SEQUENTIAL_BYTES, device.size_bytes // length * length))
        buffers = [mmap.mmap(-1, length, mmap.MAP_PRIVATE)]  # page-aligned, as uncached reads need
        offsets, clock = self._offsets(device, length), time.perf_counter
        try:
            descriptor = os.open(device.path, os.O_RDONLY | os.O_DIRECT)
            try:
                if device.node_inode and os.fstat(descriptor).st_ino != device.node_inode:
                    raise OSError(0, "another disk has taken its name")
                if kind == "survey":
                    os.preadv(descriptor, buffers, next(offsets))  # the seek to get there is not its speed
                meter.restart()
                end = clock() + seconds
                while (started := clock()) < end:
                    if kind == "blink" and started // _BLINK % 2:
                        time.sleep(_BLINK - started % _BLINK)
                    elif os.preadv(descriptor, buffers, next(offsets)) == length:
                        meter.count(length, started)
                    else:
                        raise OSError(0, "it returned less than was asked, as a removed disk does")
            finally:
                os.close(descriptor)
        except OSError as error:
            advice = "; run with sudo" if isinstance(error, PermissionError) else ""
            meter.error = f"cannot read {device.name}: {error.strerror}{advice}"

    def _offsets(self, device: Device, length: int) -> Iterator[int]:
        plan, blocks = self.job.plan, max(1, device.size_bytes // length)
        while plan.kind in ("seek", "blink"):
            yield int(random.random() * blocks) * length
        first = int(blocks * _REGIONS.get(plan.region, 0.0))
        while True:
            yield from range(first * length, blocks * length, length)
