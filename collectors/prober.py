"""The process that times the probes. It does nothing else, so that no other work is timed as latency.

Each line on standard input is a list of disks to probe, or is empty and asks for the results.
"""

import errno
import json
import mmap
import os
import random
import sys
import threading
import time

PROBE_BYTES = 4096
SHORT_READ = 1000
_FLAGS = os.O_RDONLY | os.O_DIRECT
_LOCK = threading.Lock()
# The start of each interval is left to the sampler and the screen.
_QUIET_START, _SPREAD = 0.15, 0.75
_GOLDEN = 0.381966


class DiskProbe:
    """A thread to itself, since a read can block for ever. The disk is open only during a read."""

    def __init__(self) -> None:
        self.wanted = False
        self.began = 0.0
        self.result: tuple[int, int] | None = None
        self.running = False

    def aim(
        self, path: str, size: int, sector: int, inode: int, slot: float, epoch: float, interval: float
    ) -> None:
        self._path, self._inode, self._slot, self._epoch, self._interval = path, inode, slot, epoch, interval
        self._length = max(PROBE_BYTES, sector)
        self._blocks = max(1, size // self._length)
        self.wanted = True
        if not self.running:
            self.running = True
            try:
                threading.Thread(target=self._run, daemon=True).start()
            except RuntimeError:
                self.running, self.result = False, (0, errno.EAGAIN)

    def _run(self) -> None:
        buffer = mmap.mmap(-1, self._length)  # page-aligned, as uncached reads need
        turn = -1
        while True:
            turn = self._sleep_until_slot(turn + 1)
            with _LOCK:
                if not self.wanted:
                    self.running = False
                    return
            if self.result is None:
                self.began = time.monotonic()
                self.result = self._read(buffer)
                self.began = 0.0

    def _sleep_until_slot(self, turn: int) -> int:
        """All slots move on together from one interval to the next, so that no periodic stall is always missed."""
        now = (time.monotonic() - self._epoch) / self._interval
        turn = max(turn, int(now))
        while (moment := turn + _QUIET_START + _SPREAD * ((self._slot + turn * _GOLDEN) % 1)) < now:
            turn += 1
        time.sleep((moment - now) * self._interval)
        return turn

    def _read(self, buffer: mmap.mmap) -> tuple[int, int]:
        offset = int(random.random() * self._blocks) * self._length
        try:
            descriptor = os.open(self._path, _FLAGS)
            try:
                if self._inode and os.fstat(descriptor).st_ino != self._inode:
                    return 0, errno.ENODEV  # another disk has taken the name
                start = time.perf_counter_ns()
                count = os.preadv(descriptor, [buffer], offset)
                nanoseconds = time.perf_counter_ns() - start
            finally:
                os.close(descriptor)
        except OSError as error:
            return 0, error.errno or errno.EIO
        return (max(1, nanoseconds // 1000), 0) if count == len(buffer) else (0, SHORT_READ)


def _collect(probes: dict[str, DiskProbe]) -> dict[str, tuple[int, int, int]]:
    now, results = time.monotonic(), {}
    for disk_id, probe in probes.items():
        result, began = probe.result, probe.began
        if result:
            probe.result = None
            results[disk_id] = (result[0], 0, result[1])
        elif began:
            results[disk_id] = (0, max(1, int((now - began) * 1000)), 0)
    return results


def main() -> None:
    threading.stack_size(128 << 10)
    probes: dict[str, DiskProbe] = {}
    for line in sys.stdin.buffer:
        if not line.strip():
            sys.stdout.write(json.dumps(_collect(probes)) + "\n")
            sys.stdout.flush()
            continue
        orders = json.loads(line)
        with _LOCK:
            for probe in probes.values():
                probe.wanted = False
            probes = {disk_id: probe for disk_id, probe in probes.items() if probe.running}
            for disk_id, order in orders.items():
                probes.setdefault(disk_id, DiskProbe()).aim(*order)
    os._exit(0)


if __name__ == "__main__":
    main()
