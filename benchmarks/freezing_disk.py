"""Whether real loop devices that freeze are named, idle and loaded: python -m benchmarks.freezing_disk"""

import argparse
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from baytop.engine.state import State
from baytop.stream.recording.reader import Recording
from benchmarks.freezing_file import freezing_file
from benchmarks.loop_devices import fio_load, loop_device_on
from tests.support.command import BAYTOP

NAMES = ("idle", "loaded", "sound")
SETTLE_S = 10
APART_S = 5


def record(path, length_s, period_s, count):
    """Freezes two of three loop devices while baytop records. Returns what each device is for, by its name."""
    with ExitStack() as stack:
        files = [stack.enter_context(freezing_file()) for _ in NAMES]
        devices = [stack.enter_context(loop_device_on(file, "--read-only")) for file, _ in files]
        stack.enter_context(fio_load(devices[1:2], "--rw=randread", "--rate_iops=100"))
        command = [*BAYTOP, "record", path, *(f"--disk={name}" for name in devices)]
        recorder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        stack.callback(recorder.terminate)
        first = time.monotonic() + SETTLE_S
        for number in range(count):
            for index, (_, frozen) in enumerate(files[:2]):
                time.sleep(max(0.0, first + number * period_s + index * APART_S - time.monotonic()))
                with frozen:
                    time.sleep(length_s)
        time.sleep(APART_S)
        return {Path(device).name: name for device, name in zip(devices, NAMES)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=float, default=1.5, help="of a freeze, in seconds")
    parser.add_argument("--period", type=float, default=45.0, help="in seconds")
    parser.add_argument("--stalls", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, state = f"{folder}/freezes.baytop", State()
        print(record(path, options.length, options.period, options.stalls))
        with Recording(path) as recording:
            for frame in recording.frames():
                state.apply(frame)
                for found in state.findings.raised:
                    stalls = (stall for incident in state.stalls.incidents.all for stall in incident.stalls)
                    seen = sum(stall.disk in found.disks for stall in stalls)
                    print(f"at {state.time - state.started:.0f} s, with {seen} stalls seen: {found.summary}")


if __name__ == "__main__":
    main()
