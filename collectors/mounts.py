"""Which pool or device holds each part of the file tree. No mount is touched, so none can hang this."""

from collections.abc import Iterable

from baytop.collectors.host import load_psutil
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Mounts

_SYSTEM_TREES = ("/proc/", "/sys/", "/run/", "/snap/", "/var/lib/docker/")


class MountSource(Source):
    name = "mounts"
    period = 30.0

    def read(self) -> Iterable[Sample]:
        holders: dict[str, str] = {}
        for mount in sorted(load_psutil().disk_partitions(all=True), key=lambda mount: mount.mountpoint):
            device = mount.device if mount.device.startswith("/dev/") else ""
            holder = mount.device.partition("/")[0] if mount.fstype == "zfs" else device
            # A pool's thousand datasets are one entry.
            if (
                not mount.mountpoint.startswith(_SYSTEM_TREES)
                and Mounts(holders=tuple(holders.items())).holder_of(mount.mountpoint) != holder
            ):
                holders[mount.mountpoint] = holder
        yield Mounts(tuple(holders.items()))
