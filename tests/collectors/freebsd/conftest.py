import tempfile
import time
from pathlib import Path

import pytest

from baytop.collectors.freebsd.disks import FreebsdDisks
from baytop.collectors.freebsd.kernel_log import MessageBuffer
from baytop.collectors.machine import Machine
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.base import Fact, Frame
from baytop.engine.samples.session import HostInfo
from baytop.engine.state import State
from tests.support.freebsd_box import FreebsdBox


@pytest.fixture
def box(programs, monkeypatch):
    with tempfile.TemporaryDirectory(prefix="box") as root:  # a socket's path must be short
        box = FreebsdBox(Path(root), programs, monkeypatch)
        yield box
        box.close()


@pytest.fixture
def machine(box):
    """Its `emitted` has what the sources' own threads have sent."""
    machine = Machine(Settings(root=str(box.root), platform="freebsd"))
    machine.emitted = []
    machine.emit = machine.emitted.append
    yield machine
    machine.programs.stop_all()


@pytest.fixture
def read():
    """One read of a source, with its facts filed as the sampler would."""

    def read(source):
        samples = []
        for sample in source.read():
            samples.append(sample)
            if isinstance(sample, Fact):
                source.machine.latest_facts.put(sample)
        return samples

    return read


@pytest.fixture
def judge(machine, read):
    """The state after a short look at the disks, the log and some more sources."""

    def judge(*kinds):
        state, start = State(), machine.clock.now()
        samples = [HostInfo("box", system="freebsd")]
        for kind in (FreebsdDisks, MessageBuffer, *kinds):
            samples += read(kind(machine))
        for second in range(10):
            state.apply(Frame(start + second, time.time() + second, [] if second else samples))
        return state

    return judge
