"""`baytop stress read` beside one `dd iflag=direct bs=1M` for each disk.

Run as root: python -m benchmarks.stress_rate
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time

from benchmarks.loop_devices import loop_devices

GOAL = 0.95
SIZE = 4 << 40  # sparse, and so large that dd never reaches the end


def baytop_rate(paths: list[str], seconds: float) -> float:
    command = [sys.executable, "-m", "baytop.cli.main", "stress", "read", *paths, f"--seconds={seconds}"]
    command += ["--yes", "--json", *(f"--disk={path}" for path in paths)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr + result.stdout)
    return float(json.loads(result.stdout)["bytes_per_s"])


def dd_rate(paths: list[str], seconds: float) -> float:
    commands = (["dd", f"if={path}", "of=/dev/null", "iflag=direct", "bs=1M"] for path in paths)
    environment = os.environ | {"LC_ALL": "C"}
    readers = [
        subprocess.Popen(it, stderr=subprocess.PIPE, text=True, env=environment, preexec_fn=_heed_interrupt)
        for it in commands
    ]
    try:
        time.sleep(seconds)
    finally:
        for reader in readers:
            reader.send_signal(signal.SIGINT)  # at which it prints its figures
    total = 0.0
    for reader in readers:
        said = reader.communicate()[1]
        figures = re.search(r"(\d+) bytes .*copied, ([\d.]+) s", said)
        if figures is None:
            raise SystemExit(f"dd said: {said}")
        total += int(figures[1]) / float(figures[2])
    return total


def _heed_interrupt() -> None:
    """A job in the background inherits an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disks", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    ratios = []
    for number in range(options.rounds):
        rates = {}
        # Each goes first in turn, and on new devices.
        for measure in (baytop_rate, dd_rate) if number % 2 else (dd_rate, baytop_rate):
            with loop_devices(options.disks, SIZE) as paths:
                for path in paths:  # or both would mostly measure how fast the page cache fills with zeros
                    subprocess.run(["losetup", "--direct-io=on", path], check=True)
                rates[measure] = measure(paths, options.seconds) / 2**20
        ratios.append(rates[baytop_rate] / rates[dd_rate])
        print(f"baytop {rates[baytop_rate]:7.0f} MiB/s   dd {rates[dd_rate]:7.0f} MiB/s   {ratios[-1]:5.0%}")
    median = statistics.median(ratios)
    print(f"median: {median:.0%} of dd's throughput on {options.disks} disks; the goal is {GOAL:.0%}")
    return 0 if median >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
