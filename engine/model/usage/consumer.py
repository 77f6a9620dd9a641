"""One user of the storage, and how it is named in a sentence."""

from __future__ import annotations

from typing import NamedTuple

from baytop.engine.units import format_rate, listed

STORES = ("dataset", "zvol")
"""The kinds that say where the load goes. The others say who makes it."""
KIND_WORDS = {
    "dataset": "dataset",
    "zvol": "zvol",
    "vm": "VM",
    "container": "container",
    "process": "process",
    "nfs_client": "NFS client",
    "smb_client": "SMB client",
    "iscsi_client": "iSCSI client",
}


class Consumer(NamedTuple):
    """The same bytes can show under several kinds: a zvol, its VM, and that VM's process."""

    kind: str
    name: str
    pool: str | None
    """None if it is not known, or is one of several."""
    read_bytes_per_s: float
    write_bytes_per_s: float
    pid: int | None = None
    user: str | None = None
    guest: str | None = None
    """The VM or container that it is, belongs to or runs in: `VM 100 (web)`."""
    on: tuple[str, ...] = ()
    """The datasets or devices that it uses."""
    pools: tuple[str, ...] = ()
    """Every pool that it may be using."""
    disks: tuple[str, ...] = ()
    """The ids of the disks under it, where it does not go through ZFS."""

    @property
    def bytes_per_s(self) -> float:
        return self.read_bytes_per_s + self.write_bytes_per_s

    @property
    def identity(self) -> tuple[str, str, str | None, int | None]:
        return self.kind, self.name, self.pool, self.pid

    @property
    def title(self) -> str:
        """`fio (pid 812, alice)`, `VM 100 (web)`, `NFS client 192.0.2.7` or `dataset tank/home`."""
        if self.kind == "process":
            return f"{self.name} ({', '.join(filter(None, (f'pid {self.pid}', self.user, self.guest)))})"
        if self.guest and self.kind not in STORES:
            return self.guest
        return f"{KIND_WORDS.get(self.kind, self.kind)} {self.name}"

    def describe(self) -> str:
        """Return a clause such as `VM 100 (web) writes 40 MiB/s on tank/vm-100-disk-0`."""
        rates = (("writes", self.write_bytes_per_s), ("reads", self.read_bytes_per_s))
        doing = [f"{verb} {format_rate(rate)}" for verb, rate in rates if rate >= self.bytes_per_s / 10]
        where = f" on {listed(self.on, 2)}" if self.on else ""
        return f"{self.title} {listed(doing)}{where}"
