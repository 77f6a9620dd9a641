"""The names of ZFS's tunables on FreeBSD, which follow from the ZFS_MODULE_PARAM lines of OpenZFS."""

import re

_NODE = re.compile(r"zfs_(arc|deadman|prefetch|txg|vdev)_|(l2arc|spa|zil)_|zfs_")
"""The nodes of the tunables that baytop reads. Other prefixes are no sure guide, so look a new one up."""


def sysctl_name(tunable: str) -> str:
    """Return FreeBSD's name for a tunable: `zfs_vdev_nia_delay` is `vfs.zfs.vdev.nia_delay`."""
    prefix = _NODE.match(tunable)
    parts = (prefix[1], prefix[2], tunable[prefix.end() :]) if prefix else (tunable,)
    return ".".join(filter(None, ("vfs.zfs", *parts)))
