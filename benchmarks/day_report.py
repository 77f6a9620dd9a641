"""How long `baytop report` takes on a day of 90 disks, which is five simulated minutes restamped.

Run it with `python -m benchmarks.day_report`. It times the whole command, from the start of its process.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.long_recording import write_day

_GOAL_S = 5.0
_FORMATS = ("text", "json", "html")


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time_report(environment: dict[str, str], *arguments: str) -> tuple[float, float]:
    """Returns the seconds on the clock, and those of CPU."""
    command = [sys.executable, "-m", "baytop.cli.main", "report", *arguments]
    began, cpu = time.perf_counter(), _children_cpu_seconds()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - began, _children_cpu_seconds() - cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, missed = parser.parse_args().rounds, False
    with tempfile.TemporaryDirectory() as folder:
        day = Path(folder, "day")
        write_day(day)
        # An installed baytop has its bytecode, so a short report compiles it first.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        _time_report(environment, str(day), "--to=+2s")
        print(
            f"{day.stat().st_size / 1e6:.0f} MB, in the page cache; median of {rounds}; goal: {_GOAL_S:.0f} s"
        )
        for form in _FORMATS:
            costs = [_time_report(environment, str(day), f"--format={form}") for _ in range(rounds)]
            seconds, cpu_seconds = map(statistics.median, zip(*costs))
            print(f"  {form}: {cpu_seconds:.2f} s of CPU, {seconds:.1f} s on the clock")
            missed |= cpu_seconds > _GOAL_S
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
