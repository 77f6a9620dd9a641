"""The servers behind NFS mounts and iSCSI disks, and TCP's own round trips to them. Nothing is sent."""

from __future__ import annotations

import re
import socket
import time
from collections.abc import Iterable, Iterator

from baytop.collectors.errors import Unavailable
from baytop.collectors.linux.tcp_sockets import round_trips
from baytop.collectors.machine import Machine
from baytop.collectors.mounts import unescape_mount
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.host_relations import ServerConnections, Servers

_NFS_MOUNT = re.compile(r"^\S+ (\S+) nfs4? (\S+)", re.M)
_SESSION = re.compile(r"/session([0-9]{1,9})/")
_LIST_EVERY_S = 10.0
_NFS_PORT = 2049


def parse_nfs_mounts(text: str) -> Iterator[tuple[str, str, int]]:
    """Yield each NFS mount point of /proc/self/mounts with its server's address and port."""
    for mountpoint, words in _NFS_MOUNT.findall(text):
        options = dict(word.partition("=")[::2] for word in words.split(","))
        if address := options.get("addr"):
            port = options.get("port", "")
            yield unescape_mount(mountpoint), address, (port.isdecimal() and int(port)) or _NFS_PORT


class ServerSource(Source):
    name = "servers"

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._peers: set[tuple[str, int]] = set()
        self._list_at = 0.0

    def read(self) -> Iterable[Sample]:
        if time.monotonic() >= self._list_at or not self._peers:
            self._list_at = time.monotonic() + _LIST_EVERY_S
            mounts = list(parse_nfs_mounts(self.machine.attribute("/proc/self/mounts")))
            disks = list(self._iscsi_disks())
            self._peers = {(address, port) for _, address, port in (*mounts, *disks)}
            yield Servers(tuple(mount[:2] for mount in mounts), tuple(disk[:2] for disk in disks))
        if not self._peers:
            raise Unavailable("no NFS mount or iSCSI disk", retry_after=_LIST_EVERY_S)
        if self.machine.is_real:
            try:
                yield ServerConnections.from_rows(self.machine.clock.now(), self._connections())
            except OSError as error:
                raise Unavailable(f"the kernel does not list its connections: {error.strerror}") from error

    def _iscsi_disks(self) -> Iterator[tuple[str, str, int]]:
        machine = self.machine
        for disk in machine.wait_for_disks():
            for session in filter(None, (_SESSION.search(path.location) for path in disk.paths)):
                folder = f"/sys/class/iscsi_connection/connection{session[1]}:0"
                # `address` cannot be read while the connection is down.
                if address := machine.attribute(f"{folder}/persistent_address"):
                    yield disk.id, address, machine.number(f"{folder}/persistent_port") or 0

    def _connections(self) -> dict[str, tuple[int, int]]:
        """Return, for each server, the longest round trip of its connections, and all that they have resent."""
        rows: dict[str, tuple[int, int]] = {}
        asked = {
            (socket.AF_INET6 if ":" in address else socket.AF_INET, port) for address, port in self._peers
        }
        for family, port in asked:
            for peer, round_trip_us, resent in round_trips(family, port) if 0 < port < 65536 else ():
                if (peer, port) in self._peers:
                    longest, total = rows.get(peer, (0, 0))
                    rows[peer] = max(longest, round_trip_us), total + resent
        return dict(sorted(rows.items()))
