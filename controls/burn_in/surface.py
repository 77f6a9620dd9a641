"""The read of the whole surface, and the seek test."""

from __future__ import annotations

import errno
import random
import time
from dataclasses import replace

from baytop.controls.burn_in.bench import Bench, Stopped
from baytop.controls.load.device import aligned_buffer, read_fully
from baytop.engine.burn_in.sheet import BLOCK_BYTES, Seeks, Stop, Unreadable
from baytop.engine.series.histogram import Histogram

# What blk_status_to_errno makes of a failed request. Any other error is not about one place on the disk.
_REQUEST_ERRORS = ("EIO", "ENODATA", "EILSEQ", "EREMOTEIO", "ETIMEDOUT", "EBADE")
_PIECES = 16
_MOST_NARROWING_S = 600.0
_MOST_NARROWING_FAILURES = 5000
_MOST_FAILING_S = 1800.0
_MOST_PLACES = 200
_MOST_UNREADABLE_BYTES = 256 * BLOCK_BYTES
_SEEK_BYTES = 4096
_BYTES_PER_SEEK = 256 << 20
_FEWEST_SEEKS = 50
_MOST_SEEKS = 20_000
_LONGEST_SEEK_TEST_S = 300.0


class Surface:
    """Reads an open disk, and notes on its sheet what it finds."""

    def __init__(self, bench: Bench, descriptor: int) -> None:
        self._bench, self._sheet, self._descriptor = bench, bench.sheet, descriptor
        self._size, self._sector = bench.device.size_bytes, bench.device.sector_bytes
        self._buffer = aligned_buffer(BLOCK_BYTES)
        self._failures = 0
        self._failing_s = 0.0
        self._last_good = 0

    def read_all(self) -> None:
        """Goes on from where the sheet ends."""
        sheet = self._sheet
        self._spin_up(min(sheet.covered_bytes, self._size - self._sector))
        for index, zone in enumerate(sheet.zones):
            for offset in range(zone.start + zone.covered_bytes, zone.end, BLOCK_BYTES):
                if self._is_hopeless():
                    sheet.given_up = True
                    return
                length = min(BLOCK_BYTES, zone.end - offset)
                if (seconds := self._read(offset, length)) is None:
                    self._examine(offset, length)
                else:
                    zone = replace(
                        zone,
                        timed_bytes=zone.timed_bytes + length,
                        seconds=zone.seconds + seconds,
                        worst_ms=max(zone.worst_ms or 0.0, 1000 * seconds),
                    )
                sheet.zones[index] = zone = replace(zone, covered_bytes=offset + length - zone.start)

    def seek(self) -> None:
        """Times small reads at random places, apart from those that are known to be bad."""
        length = min(max(self._sector, _SEEK_BYTES), self._size)
        latencies, end = Histogram(), time.monotonic() + _LONGEST_SEEK_TEST_S
        self._spin_up(0)
        for _ in range(min(_MOST_SEEKS, max(_FEWEST_SEEKS, self._size // _BYTES_PER_SEEK))):
            if time.monotonic() > end or self._is_hopeless():
                break
            offset = random.randrange(self._size // length) * length
            if any(bad.start < offset + length and offset < bad.end for bad in self._sheet.unreadable):
                continue
            if (seconds := self._read(offset, length)) is None:
                self._examine(offset, length)
            else:
                latencies.add(1000 * seconds)
        self._sheet.seeks = Seeks(latencies.count, *map(latencies.percentile, (50, 99, 100)))

    def _spin_up(self, offset: int) -> None:
        """Makes a read that is not timed, since the disk may be asleep or its heads parked."""
        self._read(offset, self._sector)

    def _read(self, offset: int, length: int) -> float | None:
        """Returns how many seconds it took, or None if the disk could not read it."""
        self._bench.pause()
        with self._bench.waiting(f"a read from sector {offset // self._sector}"):
            started = time.perf_counter()
            try:
                read_fully(self._descriptor, self._buffer[:length], offset)
            except OSError as error:
                if errno.errorcode.get(error.errno or 0) not in _REQUEST_ERRORS:
                    raise
                self._failures += 1
                self._failing_s += time.perf_counter() - started
                return None
            self._last_good = offset
            return time.perf_counter() - started

    def _examine(self, offset: int, length: int) -> None:
        """Finds the bad sectors of a block that has failed."""
        self._check_alive()
        found = self._narrow(offset, length)
        self._check_alive()
        if found:
            self._sheet.unreadable = _merged([*self._sheet.unreadable, *found])
        else:
            self._sheet.retried.append(offset)

    def _check_alive(self) -> None:
        """Raise if the disk has gone.

        A disk that has gone offline fails every read, and that says nothing of its sectors.
        """
        middle = self._size // self._sector // 2 * self._sector
        places = (self._last_good, middle, self._size - self._sector, 0)
        if all(self._read(place, self._sector) is None for place in places):
            raise Stopped(Stop("dropped", "every read of it fails, wherever it is"))

    def _narrow(self, offset: int, length: int) -> list[Unreadable]:
        if self._failing_s > _MOST_NARROWING_S or self._failures > _MOST_NARROWING_FAILURES:
            return [Unreadable(offset, offset + length, exact=False)]
        step, found = max(1, length // _PIECES // self._sector) * self._sector, []
        for start in range(offset, offset + length, step):
            size = min(step, offset + length - start)
            if self._read(start, size) is None:
                found += (
                    self._narrow(start, size) if size > self._sector else [Unreadable(start, start + size)]
                )
        return found

    def _is_hopeless(self) -> bool:
        bad = self._sheet.unreadable
        return (
            self._failing_s > _MOST_FAILING_S
            or len(bad) + len(self._sheet.retried) >= _MOST_PLACES
            or sum(place.end - place.start for place in bad) >= _MOST_UNREADABLE_BYTES
        )


def _merged(places: list[Unreadable]) -> list[Unreadable]:
    merged: list[Unreadable] = []
    for place in sorted(places, key=lambda place: place.start):
        if merged and place.start <= merged[-1].end:
            last = merged[-1]
            merged[-1] = Unreadable(last.start, max(last.end, place.end), last.exact and place.exact)
        else:
            merged.append(place)
    return merged
