"""Where an always-on recorder and its viewers meet: a Unix socket in the store's folder."""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOCKET_NAME = "socket"
_LONGEST_ADDRESS_BYTES = 100
_FREEBSD_SOL_LOCAL = 0
_FREEBSD_LOCAL_PEERCRED = 1


@contextmanager
def address_in(folder: Path) -> Iterator[str]:
    """Gives the socket's path, or on Linux a short way to it if it is too long to be an address."""
    path = str(folder / SOCKET_NAME)
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS_BYTES or sys.platform != "linux":
        yield path
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def user_at_other_end(connection: socket.socket) -> int:
    """Asks the kernel. The user is the second integer of both Linux's `ucred` and FreeBSD's `xucred`."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        credentials = connection.getsockopt(_FREEBSD_SOL_LOCAL, _FREEBSD_LOCAL_PEERCRED, 256)
    return int(struct.unpack_from("II", credentials)[1])


def is_trusted(user: int) -> bool:
    """Says whether a user can do all that this process can."""
    return user in (0, os.geteuid())
