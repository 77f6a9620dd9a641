"""What the viewer of many hosts costs, and how soon it answers: python -m benchmarks.hosts

Each host is a stand-in behind a stand-in ssh: it plays a simulated machine's stream, a frame a second.
"""

import argparse
import os
import pickle
import shlex
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

import psutil

from baytop.engine.samples.host_relations import SharedClock
from baytop.engine.samples.session import HostInfo
from baytop.stream.format.chunks import new_identity, pack_header
from baytop.stream.format.encoder import StreamEncoder
from baytop.stream.transport.bootstrap import HAVE
from tests.support.command import BAYTOP
from tests.support.simulation import Second, Simulation, make_disk
from tests.support.terminal import Terminal

_WARM_UP_S = 15
_KEYS = [
    ("\r", "Latency"),
    ("2", "Throughput"),
    ("8", "Timeline"),
    ("9", "Findings"),
    ("H", "Hosts"),
    (" ", "PAUSED"),
]
_END = "\x1b[F"
_HOST = """
import os, pickle, sys, threading, time
opening, chunks = pickle.load(open(sys.argv[1], "rb"))
os.write(1, opening)
threading.Thread(target=lambda: (sys.stdin.buffer.read(), os._exit(0)), daemon=True).start()
phase = os.getpid() * 0.618 % 1
for due, data in chunks:
    time.sleep(max(0, due + phase - time.time()))
    os.write(1, data)
"""


def stream_of(disk_count, start, seconds):
    """Returns what a sampler with busy disks would send, and when. Its frames begin at `start`."""
    random = Random(1)
    disks = [make_disk(number, f"hba{number // 24}", serial="") for number in range(disk_count)]
    simulation, encoder = (
        Simulation(disks, HostInfo("stand-in", "linux"), SharedClock("viewer", 1)),
        StreamEncoder(),
    )
    simulation.time, chunks = start, []
    for _ in range(seconds):
        load = {
            disk.id: Second(
                random.uniform(6, 14), random.randint(15, 25), 5, 65536, random.uniform(6, 10), 200
            )
            for disk in disks
        }
        frame = simulation.frame(load)
        chunks += [(frame.time, chunk.pack()) for chunk in encoder.encode(frame)]
    return HAVE + pack_header(new_identity()), chunks


def seconds_until(terminal, key, words):
    since, began = len(terminal.output), time.perf_counter()
    terminal.type(key)
    while words.encode() not in terminal.output[since:]:
        assert time.perf_counter() - began < 30, f"{words} never appeared"
        time.sleep(0.001)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=16)
    parser.add_argument("--disks", type=int, default=90)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument(
        "--past", type=int, default=600, help="seconds that the hosts have already been watched"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stream, ssh = Path(folder, "stream"), Path(folder, "ssh")
        length = options.past + options.seconds + 240
        stream.write_bytes(pickle.dumps(stream_of(options.disks, time.time() - options.past, length)))
        ssh.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-S', '-c', _HOST, str(stream)])}\n")
        ssh.chmod(0o755)
        environment = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), folder)
        environment["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
        hosts = [word for number in range(options.hosts) for word in ("--host", f"nas{number:02}")]
        with Terminal([*BAYTOP, *hosts], env=environment, emulate=False) as terminal:
            viewer = psutil.Process(terminal.process.pid)
            time.sleep(_WARM_UP_S)
            while viewer.cpu_percent(2.0) > 35:  # it is still taking in the past
                pass
            before = sum(viewer.cpu_times()[:2])
            time.sleep(options.seconds)
            percent = 100 * (sum(viewer.cpu_times()[:2]) - before) / options.seconds
            memory, answers = viewer.memory_info().rss, []
            for _ in range(4):
                for key, words in _KEYS:
                    time.sleep(0.37)
                    answers.append(seconds_until(terminal, key, words))
                time.sleep(1.5)
                memory_paused = viewer.memory_info().rss
                terminal.type(_END)
    print(f"{options.hosts} hosts of {options.disks} disks: the viewer takes {percent:.1f}% of a core")
    print(f"{memory / 1e6:.0f} MB, and {memory_paused / 1e6:.0f} MB while paused")
    print(f"a key: {1000 * median(answers):.0f} ms, at worst {1000 * max(answers):.0f} ms")


if __name__ == "__main__":
    main()
