"""How large a recording is beside sadc's, on loop devices under load. Needs root, fio and sysstat.

Run it with `python -m benchmarks.recording_size`, with no other loop devices attached: sadc records
every device that has seen I/O, and its size is shared out over the disks of this run only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from baytop.cli.recordings.digests import digest_recording
from benchmarks.loop_devices import fio_load, loop_devices

_LOADS = (("random reads", "randread", 1 / 8), ("mixed reads and writes", "randrw", 1 / 4))
# With a range of sizes, fio's rate_iops gives far fewer operations than it says, so a pause sets the pace.
_TEN_A_SECOND = ("--bsrange=4k-128k", "--thinktime=99ms", "--norandommap", "--randrepeat=0")


def _find_sadc() -> str:
    sadc = shutil.which("sadc", path=os.pathsep.join(["/usr/lib/sysstat", "/usr/lib64/sa", "/usr/lib/sa"]))
    return sadc or sys.exit("sadc is not installed; it comes with sysstat")


def _record_both(devices: list[str], seconds: int, ours: Path, theirs: Path) -> None:
    record = [sys.executable, "-m", "baytop.cli.main", "record", str(ours), f"--seconds={seconds}"]
    with subprocess.Popen([_find_sadc(), "-S", "XDISK", "1", str(seconds + 1), str(theirs)]):
        subprocess.run([*record, *(f"--disk={path}" for path in devices)], check=True, capture_output=True)


def _operations_per_disk(recording: Path) -> float:
    averages = [disk.io_totals.average() for disk in digest_recording(str(recording)).state.disks]
    return sum(io.reads_per_s + io.writes_per_s for io in averages if io) / len(averages)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disks", type=int, default=90)
    parser.add_argument("--seconds", type=int, default=120, help="for each load")
    options = parser.parse_args()
    missed, disk_seconds = False, options.disks * options.seconds
    with loop_devices(options.disks, 64 << 20) as devices, tempfile.TemporaryDirectory() as folder:
        for title, mode, goal in _LOADS:
            ours, theirs = Path(folder, f"{mode}.baytop"), Path(folder, f"{mode}.sa")
            with fio_load(devices, f"--rw={mode}", *_TEN_A_SECOND):
                _record_both(devices, options.seconds, ours, theirs)
            size, their_size = ours.stat().st_size, theirs.stat().st_size
            missed |= size > goal * their_size
            print(
                f"{title}, {_operations_per_disk(ours):.1f} a second on each of {options.disks} disks: "
                f"baytop {size / disk_seconds:.1f} and sadc {their_size / disk_seconds:.1f} bytes per disk-second, "
                f"which is 1/{their_size / size:.1f} (goal: 1/{1 / goal:.0f})"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
