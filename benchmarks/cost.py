"""What baytop and its peers cost on loop devices under load: sudo python -m benchmarks.cost"""

import argparse
import compileall
import contextlib
import shlex
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import baytop
from benchmarks.loop_devices import fio_load, loop_devices
from benchmarks.responsiveness import first_screen, live_keys, travel_keys
from tests.support.command import BAYTOP
from tests.support.terminal import Terminal

_WARM_UP = 10
_LONGEST_LOAD_START_S = 300
_EMPTY_APP = """import time
from textual.app import App
from textual.widgets import Static

class Clock(App):
    def compose(self):
        yield (line := Static("loop"))
        self.set_interval(1, lambda: line.update(time.ctime()))

Clock().run()"""


def disk_options(paths):
    return [word for path in paths for word in ("--disk", path)]


def contenders(paths, folder, baseline):
    disks = disk_options(paths)
    probes = "".join(f"ioping -D {shlex.quote(path)} & " for path in paths)
    commands = {
        "baytop": [*BAYTOP, *disks],
        "baytop --low-bandwidth": [*BAYTOP, "--low-bandwidth", *disks],
        "baytop record": [*BAYTOP, "record", f"{folder}/cost.baytop", *disks],
        "ioping, iostat and ping": ["sh", "-c", f"{probes}ping -i 0.2 127.0.0.1 & iostat -x 1"],
        "glances": ["glances", "--time", "1", "--disable-check-update", "--disable-plugin", "ip,ports,cloud"],
        "a clock in Textual": [sys.executable, "-c", _EMPTY_APP],
        "btop": ["btop", "--utf-force"],
    }
    if baseline:
        compileall.compile_dir(baseline, quiet=1)
        commands["baseline"] = ["env", f"PYTHONPATH={baseline}/.dev", *BAYTOP, *disks]
    Path(folder, "btop").mkdir()
    Path(folder, "btop", "btop.conf").write_text("#? Config file for btop\nupdate_ms = 1000\n")
    return commands


def is_installed(command):
    return shutil.which("ioping" if command[0] == "sh" else command[0])


def cpu_seconds(terminal):
    """Of every thread by the scheduler's own clock, with the children that have ended."""
    total = 0.0
    for process in terminal.family():
        with contextlib.suppress(Exception):
            total += time.clock_gettime((~process.pid << 3) | 2) + sum(process.cpu_times()[2:4])
    return total


def measure(command, seconds, environment):
    with Terminal(command, env=environment, emulate=False) as terminal:
        time.sleep(_WARM_UP)
        cpu, sent = cpu_seconds(terminal), len(terminal.output)
        time.sleep(seconds)
        if terminal.process.poll() is not None:
            raise SystemExit(f"{command[0]} ended early")
        cpu, sent = cpu_seconds(terminal) - cpu, len(terminal.output) - sent
        memory = sum(process.memory_full_info().pss for process in terminal.family())
    return 100 * cpu / seconds, memory / 1e6, sent / seconds / 1000


def wait_for_load(paths):
    """fio can take long to start a process for each disk, and the first contender must not meet less load."""

    def reads():
        return [int(Path("/sys/block", Path(path).name, "stat").read_text().split()[0]) for path in paths]

    deadline = time.monotonic() + _LONGEST_LOAD_START_S
    while time.monotonic() < deadline:
        before = reads()
        time.sleep(1)
        if all(new > old for old, new in zip(before, reads())):
            return
    raise SystemExit("fio has not put load on every disk")


def summary(rounds):
    cpu, memory, sent = zip(*rounds)
    spread = f"({min(cpu):.2f} to {max(cpu):.2f})"
    return f"{median(cpu):5.2f}% of a core {spread}  {median(memory):5.1f} MB  {median(sent):6.2f} KB/s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--disks", type=int, default=90)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--fio-threads", action="store_true", help="in place of a process for each disk")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="some of the contenders, or `keys`")
    parser.add_argument(
        "--baseline", metavar="CHECKOUT", help="another version of baytop, to take turns with"
    )
    options = parser.parse_args()
    # As pip does when it installs, and did for glances.
    for package in Path(next(iter(baytop.__path__))).iterdir():
        compileall.compile_dir(package, quiet=1)
    load = ("--rw=randread", "--bs=4k", "--rate_iops=10")
    with (
        loop_devices(options.disks, 1 << 30) as paths,
        fio_load(paths, *load, threads=options.fio_threads),
        tempfile.TemporaryDirectory() as folder,
    ):
        wait_for_load(paths)
        commands = contenders(paths, folder, options.baseline)
        environment = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), folder)
        results = {name: [] for name in commands if not options.only or name in options.only}
        for name in [name for name in results if not is_installed(commands[name])]:
            print(f"{name:24} not installed")
            del results[name]
        for _ in range(options.rounds):  # in turns, since a machine's speed drifts
            for name, rounds in results.items():
                rounds.append(measure(commands[name], options.seconds, environment))
                Path(folder, "cost.baytop").unlink(missing_ok=True)
        for name, rounds in results.items():
            print(f"{name:24} {summary(rounds)}", flush=True)
        if not options.only or "keys" in options.only:
            engine = [sys.executable, "-c", f"import baytop.engine.state\n{_EMPTY_APP}"]
            for name, command in {**commands, "the clock, with the engine loaded": engine}.items():
                if name in ("baytop", "baseline") or "clock" in name:
                    print(f"{name}: {first_screen(command, environment)}", flush=True)
            print(live_keys(commands["baytop"], environment), flush=True)
            print(travel_keys(disk_options(paths), folder, environment))


if __name__ == "__main__":
    sys.exit(main())
