"""Writes years of a simulated machine to a real history, and measures its size, its findings and `baytop history`."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from baytop.engine.protocol.serialize import to_plain
from baytop.stream.format.codec import to_json
from baytop.stream.history.storing import DAYS_WITH_HOURS
from tests.support.long_life import DAY, LongLife, baselines_in, doubling, judged, write

_SLOWING_DISK = 37
_DOUBLING_DAYS = 60


def _joined_by_day(stretches):
    """Days whose hours will be dropped anyway are joined before they are stored, which gives the same rows sooner."""
    days = {}
    for stretch in stretches:
        day = days.setdefault(stretch.disk.id, stretch)
        if day is not stretch:
            day.tally.add(stretch.tally)
            day.end = stretch.end
    return days.values()


def _time_command(folder, *arguments):
    """Return the wall and CPU seconds of the quickest of three runs."""
    runs = []
    for _ in range(3):
        began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "baytop.cli.main", "history", *arguments]
        subprocess.run(
            command, env=os.environ | {"XDG_STATE_HOME": folder}, stdout=subprocess.DEVNULL, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        runs.append(
            (time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
        )
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1)
    parser.add_argument("--disks", type=int, default=90)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--hours-each", type=int, default=1, help="hours with one load, before the last 35 days"
    )
    parser.add_argument("--folder", help="keep the history there, as under XDG_STATE_HOME")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        _measure(options, options.folder or scratch)


def _measure(options, folder):
    days, path = 365 * options.years, Path(folder, "baytop/history.sqlite")
    first = (time.time() // DAY - days) * DAY
    slowing = _SLOWING_DISK % options.disks
    life = LongLife(options.disks, options.seed, doubling(slowing, days - _DOUBLING_DAYS))
    named, looks = {}, 0
    for day in range(days):
        if day < days - DAYS_WITH_HOURS:
            write(path, *_joined_by_day(life.day(day, first + day * DAY, options.hours_each)))
        else:
            write(path, *life.day(day, first + day * DAY))
        if day % 5 == 4 and (options.years == 1 or day % 30 == 29 or day >= days - _DOUBLING_DAYS):
            looks += 1
            for found in judged(path, first + (day + 1) * DAY, life.disks).findings.active:
                named.setdefault(found.id, day + 1 - (days - _DOUBLING_DAYS))
    print(f"{options.disks} disks for {days} days: {path.stat().st_size / 1e6:.1f} MB")
    print(f"id{slowing} doubles; found in {looks} looks, with the day of its {_DOUBLING_DAYS}: {named}")
    began = time.process_time()
    baselines = baselines_in(path, time.time())
    packed = len(zlib.compress(to_json(to_plain(baselines)).encode()))
    print(f"baselines: {time.process_time() - began:.2f} s of CPU, {packed} bytes in each keyframe")
    for arguments in ((), ("--json",), (f"id{slowing}",), (f"id{slowing}", "--json"), ("tank",)):
        wall, cpu = _time_command(folder, *arguments)
        print(f"history {' '.join(arguments)}: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
