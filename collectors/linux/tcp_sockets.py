"""The bytes and round trips of TCP connections, asked of this kernel's sock_diag as `ss -i` does."""

from __future__ import annotations

import ipaddress
import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_REQUEST_AND_DUMP = 0x301
_ERROR = 2
_DONE = 3
_INFO = 2
_ESTABLISHED = 1
_LISTEN = 10
_HEADER = struct.Struct("=IHHII")
_REQUEST = struct.Struct("=BBBxI2s2s44x")
_SOCKET = struct.Struct("=B3x2s18x16s4xQ16xI")
"""Of `inet_diag_msg`: the family, local port, peer's address, cookie and inode."""
_ATTRIBUTE = struct.Struct("=HH")
_BYTES = struct.Struct("=120xQQ")
"""Of `tcp_info`: `bytes_acked` and `bytes_received`, which Linux has from 4.1."""
_ROUND_TRIP = struct.Struct("=68xI28xI")
"""Of `tcp_info`: `rtt` and `total_retrans`."""


class Connection(NamedTuple):
    cookie: int
    port: int
    peer: str
    inode: int
    sent_bytes: int
    received_bytes: int


def listening() -> set[tuple[int, int]]:
    """Return each address family and port that is listened on. Raises OSError."""
    return {
        (family, int.from_bytes(_SOCKET.unpack_from(message)[1], "big"))
        for family in (socket.AF_INET, socket.AF_INET6)
        for message in _dump(family, _LISTEN, 0)
    }


def connections(family: int, port: int) -> Iterator[Connection]:
    """Yield the connections to a local port. Raises OSError."""
    for message in _dump(family, _ESTABLISHED, port):
        _, _, packed, cookie, inode = _SOCKET.unpack_from(message)
        if counts := _tcp_info(message, _BYTES):
            yield Connection(cookie, port, _address(family, packed), inode, *counts)


def round_trips(family: int, peer_port: int) -> Iterator[tuple[str, int, int]]:
    """Yield the peer, microseconds and resent segments of each connection to a far port. Raises OSError."""
    for message in _dump(family, _ESTABLISHED, 0, peer_port):
        if figures := _tcp_info(message, _ROUND_TRIP):
            yield _address(family, _SOCKET.unpack_from(message)[2]), figures[0], figures[1]


def _tcp_info(message: bytes, fields: struct.Struct) -> tuple[int, ...] | None:
    at = _SOCKET.size
    while at + _ATTRIBUTE.size <= len(message):
        size, kind = _ATTRIBUTE.unpack_from(message, at)
        if kind == _INFO and size >= _ATTRIBUTE.size + fields.size:
            return fields.unpack_from(message, at + _ATTRIBUTE.size)
        at += max(_ATTRIBUTE.size, _aligned(size))
    return None


def _address(family: int, packed: bytes) -> str:
    if family == socket.AF_INET:
        return str(ipaddress.IPv4Address(packed[:4]))
    address = ipaddress.IPv6Address(packed)
    return str(address.ipv4_mapped or address)


def _aligned(size: int) -> int:
    return (size + 3) & ~3


def _dump(family: int, state: int, port: int, peer_port: int = 0) -> Iterator[bytes]:
    ports = port.to_bytes(2, "big"), peer_port.to_bytes(2, "big")
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << (_INFO - 1), 1 << state, *ports)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST_AND_DUMP, 1, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        while data := kernel.recv(65536):
            at = 0
            while at < len(data):
                size, kind, *_ = _HEADER.unpack_from(data, at)
                body = data[at + _HEADER.size : at + size]
                if kind in (_ERROR, _DONE):
                    if code := -struct.unpack_from("=i", body)[0]:
                        raise OSError(code, os.strerror(code))
                    return
                yield body
                at += _aligned(size)
