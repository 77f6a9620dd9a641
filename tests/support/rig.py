"""Sources and the engine, stepped by hand on the test's own thread."""

import time
from collections import deque

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.base import Fact, Frame
from baytop.engine.samples.session import HostInfo, Notice
from baytop.engine.state import State
from tests.support.waiting import wait_for


class Rig:
    def __init__(self, tree, *kinds, **settings):
        self.machine = Machine(Settings(root=str(tree.root), platform="linux", **settings))
        self.state = State()
        self.sources = {kind: kind(self.machine) for kind in kinds}
        self.samples, self.notices, self.woken = [], [], []
        self.lacks = {}
        """What each source last said it lacked, by its name."""
        self._pending = deque([HostInfo("testhost", interval=self.machine.settings.interval)])
        self.machine.emit, self.machine.wake = self.emit, self.woken.append

    def emit(self, sample):
        if isinstance(sample, Notice):
            self.notices.append(sample)
        elif not isinstance(sample, Fact) or self.machine.latest_facts.put(sample):
            self._pending.append(sample)

    def step(self):
        """Reads each source in turn, and applies the frame."""
        time.sleep(0.002)  # the clock counts milliseconds, and no two readings may share one
        for source in self.sources.values():
            self.lacks.pop(source.name, None)
            try:
                for sample in source.read():
                    self.emit(sample)
            except Unavailable as lack:
                self.lacks[source.name] = str(lack)
        samples = [self._pending.popleft() for _ in range(len(self._pending))]
        self.samples += samples
        self.state.apply(Frame(self.machine.clock.now(), time.time(), samples))
        for source in self.sources.values():
            source.observe(self.state)
        return self.state

    def step_until(self, condition):
        return wait_for(lambda: condition(self.step()))

    def send(self, command):
        """Returns the answer."""
        answered = len(self.notices)
        for source in self.sources.values():
            if isinstance(command, source.commands):
                source.handle(command)
        return self.step_until(lambda _: self.notices[answered:])[0]

    def of(self, kind):
        return [sample for sample in self.samples if type(sample) is kind]

    def disk(self, name):
        return next(disk for disk in self.state.disks if disk.name == name and disk.info.present)

    @property
    def messages(self):
        return [entry.message for entry in self.state.log.entries]

    def close(self):
        lines = [line for source in self.sources.values() for line in source.close()]
        self.machine.programs.stop_all()
        return lines
