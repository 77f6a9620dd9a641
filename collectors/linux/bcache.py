"""bcache's backing devices that lack their cache (drivers/md/bcache/sysfs.c and super.c)."""

from __future__ import annotations

from collections.abc import Iterable

from baytop.collectors.errors import Unavailable
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.stack import BackingDevice, UncachedDevices


class BcacheSource(Source):
    name = "bcache"
    period = 10.0

    def read(self) -> Iterable[Sample]:
        machine, devices = self.machine, []
        if not machine.path("/sys/fs/bcache").exists():
            yield UncachedDevices()
            raise Unavailable("bcache is not loaded", retry_after=60.0)
        for name in machine.entries("/sys/class/block"):
            folder = f"/sys/class/block/{name}/bcache"
            # bcacheN has a link to its backing device's folder. A cache device has no state.
            state = "" if machine.link_name(folder) else machine.attribute(f"{folder}/state")
            is_waiting = state in ("clean", "dirty") and machine.attribute(f"{folder}/running") == "0"
            if is_waiting or state == "inconsistent":
                devices.append(BackingDevice(name, state))
        yield UncachedDevices(tuple(devices))
