"""Hot-plug events from udev, or straight from the kernel where udev is not running."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from typing import Any

from baytop.collectors.errors import Unavailable
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.session import Event

_VERBS = {"add": "plugged in", "remove": "unplugged"}
_PAUSE_AFTER_FLOOD = 0.5


class Hotplug(Source):
    name = "udev"
    period = 60.0
    _listener: threading.Thread | None = None

    def read(self) -> Iterable[Sample]:
        if not (self._listener and self._listener.is_alive()):
            self._listener = threading.Thread(target=self._listen, args=(self._monitor(),), daemon=True)
            self._listener.start()
        return ()

    def _monitor(self) -> Any:
        # Without the daemon, its socket opens and stays silent.
        has_daemon = self.machine.path("/run/udev/control").exists()
        self.detail = "" if has_daemon else "udev is not running, so the kernel's own events are used"
        try:
            import pyudev

            monitor = pyudev.Monitor.from_netlink(pyudev.Context(), "udev" if has_daemon else "kernel")
            monitor.filter_by("block")
            monitor.filter_by("usb", "usb_device")
            monitor.start()
        except (ImportError, OSError) as error:
            message = f"no hot-plug events ({error}); disks are still noticed within a second"
            raise Unavailable(message, retry_after=600.0) from error
        return monitor

    def _listen(self, monitor: Any) -> None:
        while True:
            try:
                device = monitor.poll()
            except OSError:  # a flood has overrun the socket, so anything may have changed
                self.machine.wake("disks")
                time.sleep(_PAUSE_AFTER_FLOOD)
            else:
                if device is not None:
                    self._take(device)

    def _take(self, device: Any) -> None:
        machine = self.machine
        machine.wake("usb" if device.subsystem == "usb" else "disks")
        if device.subsystem == "usb" and device.action in _VERBS:
            model = device.properties.get("ID_MODEL", "").replace("_", " ")
            message = " ".join(filter(None, ["usb", device.sys_name, model, _VERBS[device.action]]))
            machine.emit(Event(machine.clock.now(), "udev", message, burst=message))
