"""Streams of incompressible data into scratch files."""

from __future__ import annotations

import mmap
import os
import threading
import time
from array import array

from baytop.controls.load.job import Load, LoadError, Meter
from baytop.controls.load.scratch import Scratch

_BLOCK = 1 << 20
_PAGES = _BLOCK // 4096
_SYNC_EVERY = 64 * _BLOCK


class Writes(Load):
    _scratch: Scratch | None = None

    def run(self) -> None:
        plan = self.job.plan
        self._scratch = scratch = Scratch(self.job)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | (os.O_DIRECT if scratch.allows_direct_io() else 0)
        try:
            self._files = [
                os.open(scratch.stream_path(number), flags, 0o600) for number in range(plan.streams)
            ]
        except OSError as error:
            raise LoadError(f"cannot write in {plan.directory}: {error.strerror}") from error
        self.meters = [Meter(f"stream {number + 1}") for number in range(plan.streams)]
        self._end = time.perf_counter() + plan.seconds
        threads = [
            threading.Thread(target=self._write, args=it, daemon=True) for it in zip(self._files, self.meters)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0.0, self._end + 2.0 - time.perf_counter()))

    def clean_up(self) -> None:
        self._end = 0.0
        if self._scratch:
            self._scratch.remove()

    def _write(self, descriptor: int, meter: Meter) -> None:
        plan, buffer = self.job.plan, mmap.mmap(-1, _BLOCK)
        buffer.write(os.urandom(_BLOCK))
        stamps = memoryview(buffer).cast("Q")[:: 4096 // 8]
        size = plan.size_bytes // plan.streams // _BLOCK * _BLOCK
        meter.restart()
        try:
            while (started := time.perf_counter()) < self._end:
                stamps[:] = array("Q", os.urandom(8 * _PAGES))  # or deduplication would drop the writes
                if os.pwrite(descriptor, buffer, meter.transferred % size) != _BLOCK:
                    raise OSError(0, "No space left on device")
                # Or a small file would only ever be rewritten in memory.
                if (meter.transferred + _BLOCK) % min(size, _SYNC_EVERY) == 0:
                    os.fsync(descriptor)
                meter.count(_BLOCK, started)
        except OSError as error:
            meter.error = f"cannot write in {plan.directory}: {error.strerror}"
        finally:
            os.close(descriptor)
