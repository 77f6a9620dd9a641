"""A baytop with mutes and alerts on a stand-in tree, stepped by hand on a clock that the test moves."""

import time

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.linux.disks import LinuxDisks
from baytop.engine.samples.base import Frame
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.samples.session import SourceStatus
from baytop.stream.alerts.source import Alerts
from baytop.stream.sampler.mutes import MuteKeeper
from tests.support.rig import Rig


class Inbox:
    """An alert command that writes down what it is told."""

    def __init__(self, programs):
        self._programs, self.path = programs, programs.folder / "inbox"
        self.path.touch()
        self.work()

    def work(self):
        self._programs.add(
            "notify", f'echo "$BAYTOP_CHANGE|$BAYTOP_ID|$BAYTOP_SEVERITY|$BAYTOP_SUMMARY" >>{self.path}'
        )

    def fail(self):
        self._programs.add("notify", "echo no route to the relay >&2; exit 1")

    def column(self, number):
        return [line.split("|")[number] for line in self.path.read_text().splitlines()]

    @property
    def changes(self):
        return self.column(0)


class Watcher(Rig):
    def __init__(self, tree, *kinds, **settings):
        settings = {"alert_command": ("notify",), "alert_on": ("resolved", "unknown")} | settings
        super().__init__(tree, LinuxDisks, *kinds, MuteKeeper, Alerts, **settings)
        self.time = time.time()
        self.emit(self.machine.settings.mute)

    def step(self, seconds=1.0):
        self.time += seconds
        self.machine.clock.offset = self.time - time.monotonic()
        for source in self.sources.values():
            try:
                for sample in source.read():
                    self.emit(sample)
                self.emit(SourceStatus(source.name, "ok"))
            except Unavailable as lack:
                self.emit(
                    SourceStatus(source.name, "unavailable", str(lack), broken=isinstance(lack, Broken))
                )
        samples = [self._pending.popleft() for _ in range(len(self._pending))]
        self.samples += samples
        self.state.apply(Frame(self.time, self.time, samples))
        for source in self.sources.values():
            source.observe(self.state)
        return self.state

    def run(self, seconds=12):
        """Takes twelve frames, which is twice round the rules and leaves time to deliver."""
        for _ in range(12):
            self.step(seconds / 12)
        return self.state

    def heat(self, **celsius):
        """Gives disks a temperature, as smartctl would."""
        self.step()
        self.emit(SourceStatus("smart", "ok"))
        for name, degrees in celsius.items():
            self.emit(Smart(self.disk(name).id))
            self.emit(Temperature(self.disk(name).id, degrees))
        return self.run()
