"""Streams of incompressible data into scratch files."""

from __future__ import annotations

import mmap
import os
import threading
import time
from array import array

from baytop.controls.load.job import Load, LoadError
from baytop.controls.load.meter import Meter
from baytop.controls.load.scratch import Scratch

_BLOCK_BYTES = 1 << 20
_PAGES_PER_BLOCK = _BLOCK_BYTES // 4096
_SYNC_EVERY_BYTES = 64 * _BLOCK_BYTES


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
            threading.Thread(target=self._write, args=stream, daemon=True)
            for stream in zip(self._files, self.meters)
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
        plan, buffer = self.job.plan, mmap.mmap(-1, _BLOCK_BYTES)
        buffer.write(os.urandom(_BLOCK_BYTES))
        stamps = memoryview(buffer).cast("Q")[:: 4096 // 8]
        size = plan.size_bytes // plan.streams // _BLOCK_BYTES * _BLOCK_BYTES
        meter.restart()
        try:
            while (started := time.perf_counter()) < self._end:
                stamps[:] = array(
                    "Q", os.urandom(8 * _PAGES_PER_BLOCK)
                )  # or deduplication would drop the writes
                if os.pwrite(descriptor, buffer, meter.transferred % size) != _BLOCK_BYTES:
                    raise OSError(0, "No space left on device")
                # Without a sync, a small file would only ever be rewritten in memory.
                if (meter.transferred + _BLOCK_BYTES) % min(size, _SYNC_EVERY_BYTES) == 0:
                    os.fsync(descriptor)
                meter.count(_BLOCK_BYTES, started)
        except OSError as error:
            meter.trouble.fail(f"cannot write in {plan.directory}: {error.strerror}")
        finally:
            os.close(descriptor)
