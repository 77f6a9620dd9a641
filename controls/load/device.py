"""The one way in which a load opens and reads a disk: read-only, uncached, and only if it is the right one."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager

from baytop.controls.load.job import Device, LoadError


@contextmanager
def opened(device: Device) -> Iterator[int]:
    """Gives a descriptor. Raises OSError or `LoadError`."""
    descriptor = os.open(device.path, os.O_RDONLY | os.O_DIRECT)
    try:
        check_node(device, os.fstat(descriptor))
        yield descriptor
    finally:
        os.close(descriptor)


def check_node(device: Device, status: os.stat_result) -> None:
    if device.node_inode and status.st_ino != device.node_inode:
        raise LoadError("another disk has taken its name")


def aligned_buffer(length: int) -> memoryview:
    """Returns memory that starts at a page, as uncached reads need."""
    return memoryview(mmap.mmap(-1, length, mmap.MAP_PRIVATE))


def read_fully(descriptor: int, buffer: memoryview, offset: int) -> None:
    if os.preadv(descriptor, [buffer], offset) != len(buffer):
        raise LoadError("it returned less than was asked, as a removed disk does")
