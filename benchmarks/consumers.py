"""What it costs to find the consumers among thousands of datasets and processes, and to record them.

Run it with `python -m benchmarks.consumers`. The machine is a stand-in tree of plain files, so the figures
leave out the kernel's own work in /proc.
"""

import random
import tempfile
import time
from pathlib import Path

from baytop.collectors.linux.processes import LinuxProcesses
from baytop.collectors.machine import Machine
from baytop.collectors.zfs.datasets import LinuxDatasets
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.base import Frame
from baytop.stream.format.codec import SegmentEncoder
from tests.support.busy_nas import LOAD, nas
from tests.support.linux_tree import LinuxTree
from tests.support.storage_users import write_objset, write_process

_DATASETS = 5000
_PROCESSES = 3000
_BUSY = 30
_READS = 30
_PERIOD_S = 2.0


def _write(tree: LinuxTree, datasets: int, processes: int, written: list[int]) -> None:
    for number in range(datasets):
        write_objset(tree, number, f"pool{number % 3}/set{number}", written[number % _BUSY])
    for number in range(processes):
        files = [("/tank/a/file", 50)] if number < _BUSY else []
        write_process(tree, 100 + number, "worker", written[number % _BUSY], files=files)


def _measure(tree: LinuxTree) -> None:
    machine = Machine(Settings(root=str(tree.root), platform="linux"))
    sources, state = (LinuxDatasets(machine), LinuxProcesses(machine)), nas(*LOAD).run()
    written, draw, encoder = [0] * _BUSY, random.Random(1), SegmentEncoder()
    _write(tree, _DATASETS, _PROCESSES, written)
    for source in sources:
        began = time.process_time()
        list(source.read())
        print(f"{source.name}: {1000 * (time.process_time() - began):.0f} ms to read all")
    state.frames, spent_s, size = 100, dict.fromkeys(sources, 0.0), 0
    for turn in range(-_READS, _READS):  # the first half lets the rise in load pass
        written = [total + draw.randrange(1 << 26) for total in written]
        _write(tree, _BUSY, _BUSY, written)
        frame = Frame(turn, turn)
        for source in sources:
            source.observe(state)
            began = time.process_time()
            frame.samples += source.read()
            spent_s[source] += time.process_time() - began if turn >= 0 else 0.0
        size += len(encoder.encode(frame)) if turn >= 0 else 0
    for source, seconds in spent_s.items():
        print(f"{source.name}: {100 * seconds / _READS / _PERIOD_S:.2f}% of a core under a steady load")
    print(f"recorded: {size / _READS / _PERIOD_S:.0f} bytes a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        _measure(LinuxTree(Path(folder) / "root"))
