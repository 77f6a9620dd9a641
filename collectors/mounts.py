"""Which pool or device holds each part of the file tree. No mount is touched, so none can hang this."""

import re
from collections.abc import Iterable

from baytop.collectors.host import load_psutil
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Mounts

_SYSTEM_TREES = ("/proc/", "/sys/", "/run/", "/snap/", "/var/lib/docker/")


def parse_mounts(text: str) -> list[tuple[str, str, str]]:
    """The device, mount point and file system of each line of /proc/self/mounts."""
    rows = (line.split(" ") for line in text.split("\n"))
    return [(unescape_mount(row[0]), unescape_mount(row[1]), row[2]) for row in rows if len(row) > 2]


def unescape_mount(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


class MountSource(Source):
    name = "mounts"
    period = 30.0

    def read(self) -> Iterable[Sample]:
        holders: dict[str, str] = {}
        for device, mountpoint, file_system in sorted(self._mounted(), key=lambda mount: mount[1]):
            if mountpoint.startswith(_SYSTEM_TREES) and not mountpoint.startswith("/run/media/"):
                continue
            holder = device.partition("/")[0] if file_system == "zfs" else device * device.startswith("/dev/")
            # A pool's thousand datasets are one entry.
            if Mounts(tuple(holders.items())).holder_of(mountpoint) != holder:
                holders[mountpoint] = holder
        yield Mounts(tuple(holders.items()))

    def _mounted(self) -> list[tuple[str, str, str]]:
        if self.machine.platform == "linux":  # before 6.0, psutil asks each mount for its limits
            return parse_mounts(self.machine.attribute("/proc/self/mounts"))
        return [(it.device, it.mountpoint, it.fstype) for it in load_psutil().disk_partitions(all=True)]
