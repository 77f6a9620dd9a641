"""baytop's throughput beside iostat's, and its probes beside ioping's, while its screen is drawing.

Run as root: python -m benchmarks.accuracy
"""

import argparse
import fcntl
import json
import os
import pty
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.loop_devices import fio_load, loop_devices

BAYTOP = [sys.executable, "-m", "baytop.cli.main"]
COLUMNS = 160
ROWS = 50
THROUGHPUT_TOLERANCE = 0.05
LATENCY_TOLERANCE = 0.10
LATENCY_TOLERANCE_MS = 0.1
# A steady rate, so that the two tools need not start in the same instant.
LOAD = ("--rw=randrw", "--bs=64k", "--rate=4m,2m")


@contextmanager
def screen(paths: list[str], recording: Path) -> Iterator[None]:
    """The full-screen monitor on a pseudo-terminal, from when it shows the first disk."""
    terminal, far_end = pty.openpty()
    fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    command = [*BAYTOP, "--record", str(recording), *(f"--disk={path}" for path in paths)]
    private = {f"XDG_{name}_HOME": str(recording.parent) for name in ("CONFIG", "STATE")}
    environment = os.environ | private | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
    monitor = subprocess.Popen(
        command, stdin=far_end, stdout=far_end, stderr=far_end, env=environment, start_new_session=True
    )
    os.close(far_end)
    drawn, output = threading.Event(), bytearray()

    def drain() -> None:
        try:
            while data := os.read(terminal, 65536):
                output[:] = output[-2000:] + data
                if b"Latency" in output and b"loop" in output:
                    drawn.set()
        except OSError:
            drawn.set()  # it has ended

    threading.Thread(target=drain, daemon=True).start()
    try:
        if not drawn.wait(60) or monitor.poll() is not None:
            raise SystemExit(f"baytop drew no screen: {output[-500:].decode(errors='replace')!r}")
        yield
        os.write(terminal, b"q")
        monitor.wait(30)
    finally:
        monitor.kill()
        monitor.wait()
        os.close(terminal)


def run_peers(paths: list[str], seconds: int) -> tuple[dict[str, Any], dict[str, float]]:
    """iostat's figures and ioping's median in milliseconds, each by device name."""
    commands = [["iostat", "-dxky", "-o", "JSON", *paths, str(seconds), "1"]]
    commands += [["ioping", "-D", "-J", "-w", str(seconds), path] for path in paths]
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in commands]
        running = [
            stack.enter_context(subprocess.Popen(command, stdout=file, env=os.environ | {"LC_ALL": "C"}))
            for command, file in zip(commands, files)
        ]
        if any(process.wait() for process in running):
            raise SystemExit("iostat or ioping failed")
        for file in files:
            file.seek(0)
        iostat, *iopings = map(json.load, files)
    rows = iostat["sysstat"]["hosts"][0]["statistics"][0]["disk"]
    medians = {Path(path).name: median_ms(it) for path, it in zip(paths, iopings)}
    return {row["disk_device"]: row for row in rows}, medians


def median_ms(ioping: list[dict[str, Any]]) -> float:
    requests = [entry["io"] for entry in ioping if entry.get("io", {}).get("size")]
    return statistics.median(it["time"] / 1e6 for it in requests if not it["ignored"])


def compare(disks: list[dict[str, Any]], iostat: dict[str, Any], ioping: dict[str, float]) -> bool:
    print(f"{'disk':8}{'figure':14}{'baytop':>10}{'peer':>10}{'apart':>9}")
    passed = True
    for disk in disks:
        name, io = disk["name"], disk["io"]
        for figure, ours, theirs, tolerance, floor in (
            ("read KiB/s", io["read_bytes_per_s"] / 1024, iostat[name]["rkB/s"], THROUGHPUT_TOLERANCE, 0.0),
            ("write KiB/s", io["write_bytes_per_s"] / 1024, iostat[name]["wkB/s"], THROUGHPUT_TOLERANCE, 0.0),
            ("probe p50 ms", disk["probe"]["p50_ms"], ioping[name], LATENCY_TOLERANCE, LATENCY_TOLERANCE_MS),
        ):
            close = abs(ours - theirs) <= max(tolerance * theirs, floor)
            passed &= close
            print(
                f"{name:8}{figure:14}{ours:10.3f}{theirs:10.3f}{ours / theirs - 1:+9.1%}{'' if close else '  too far'}"
            )
    print("within" if passed else "NOT within", "5% of iostat, and 10% or 0.1 ms of ioping -D")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disks", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, loop_devices(options.disks, 64 << 20) as paths:
        recording = Path(folder, "accuracy.baytop")
        with fio_load(paths, *LOAD), screen(paths, recording):
            iostat, ioping = run_peers(paths, options.seconds)
        report = subprocess.run(
            [*BAYTOP, "report", str(recording), "--format=json"], stdout=subprocess.PIPE, check=True
        )
    disks = json.loads(report.stdout)["disks"]
    return 0 if len(disks) == options.disks and compare(disks, iostat, ioping) else 1


if __name__ == "__main__":
    sys.exit(main())
