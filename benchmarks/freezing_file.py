"""A file of zeros whose reads can be held up, served by FUSE as include/uapi/linux/fuse.h describes. It needs root."""

import ctypes
import errno
import os
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SIZE_BYTES = 1 << 30
_LOOKUP = 1
_GETATTR = 3
_OPEN = 14
_READ = 15
_RELEASE = 18
_INIT = 26
_UNANSWERED = (2, 36, 42)  # FORGET, INTERRUPT and BATCH_FORGET
_REQUEST_HEADER_BYTES = 40
_FOPEN_DIRECT_IO = 1
_MNT_DETACH = 2
_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def freezing_file() -> Iterator[tuple[Path, threading.Lock]]:
    """The file's path, and a lock that freezes it for as long as it is held."""
    with tempfile.TemporaryDirectory(prefix="baytop-fuse-") as folder, open("/dev/fuse", "r+b", 0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
        if _libc.mount(b"baytop", folder.encode(), b"fuse", 0, options.encode()):
            raise OSError(ctypes.get_errno(), "cannot mount a FUSE file system")
        frozen = threading.Lock()
        threading.Thread(target=_serve, args=(device.fileno(), frozen), daemon=True).start()
        try:
            yield Path(folder, "disk"), frozen
        finally:
            _libc.umount2(folder.encode(), _MNT_DETACH)


def _serve(descriptor: int, frozen: threading.Lock) -> None:
    with suppress(OSError):  # it has been unmounted
        while True:
            request = os.read(descriptor, 1 << 16)
            _, operation, number, node = struct.unpack_from("IIQQ", request)
            if operation in _UNANSWERED:
                continue
            with frozen:
                body = _answer(operation, node, request[_REQUEST_HEADER_BYTES:])
            error, body = (-errno.ENOSYS, b"") if body is None else (0, body)
            os.write(descriptor, struct.pack("IiQ", 16 + len(body), error, number) + body)


def _answer(operation: int, node: int, arguments: bytes):
    if operation == _INIT:
        return struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
    if operation == _LOOKUP:
        return struct.pack("QQQQII", 2, 0, 3600, 3600, 0, 0) + _attributes(2)
    if operation == _GETATTR:
        return struct.pack("QII", 3600, 0, 0) + _attributes(node)
    if operation == _OPEN:
        return struct.pack("QII", 0, _FOPEN_DIRECT_IO, 0)
    if operation == _READ:
        return bytes(struct.unpack_from("QQI", arguments)[2])
    return b"" if operation == _RELEASE else None


def _attributes(node: int) -> bytes:
    mode = 0o40500 if node == 1 else 0o100400
    return struct.pack("6Q10I", node, _SIZE_BYTES, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)
