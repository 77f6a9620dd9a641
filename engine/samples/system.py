"""CPUs, memory, processes and NFS."""

from typing import Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import (
    ChosenName,
    Counter,
    DatasetName,
    Fact,
    Gauge,
    HostName,
    Table,
    Term,
    Text,
    UserName,
)
from baytop.engine.samples.consumers import Guest


@frozen
class CpuTimes(Table):
    """Hundredths of a second, by CPU number. `system` includes interrupts."""

    kind = "cpu_times"
    user: Counter
    system: Counter
    iowait: Counter
    idle: Counter


@frozen
class NumaNode:
    node: int
    cpus: tuple[int, ...] = ()
    memory_total_bytes: Optional[int] = None


@frozen
class NumaLayout(Fact):
    kind = "numa_layout"
    nodes: tuple[NumaNode, ...] = ()


@frozen
class NumaMemory(Table):
    """By node number. Misses are pages."""

    kind = "numa_memory"
    free_mib: Gauge
    misses: Counter


@frozen
class Pressure(Table):
    """By resource: the time for which some, or all, tasks were stalled on it."""

    kind = "pressure"
    some_ms: Counter
    full_ms: Counter


@frozen
class MemoryUse(Table):
    """One row, with an empty key."""

    kind = "memory_use"
    total_mib: Gauge
    available_mib: Gauge
    swapped_in_kib: Counter
    swapped_out_kib: Counter
    stalled_ms: Counter
    """The time for which all work waited for memory."""


@frozen
class DimmSlot:
    locator: Term
    bank: Term = ""
    size_bytes: int = 0
    """0 for an empty slot."""
    speed_mts: Optional[int] = None


@frozen
class Dimms(Fact):
    kind = "dimms"
    slots: tuple[DimmSlot, ...] = ()
    fitted_cpus: Optional[int] = None
    cpu_sockets: Optional[int] = None
    virtual: bool = False


CHILDREN = " (children)"
"""Ends the name of a process whose figures include those of children that have ended."""


@frozen
class Process:
    pid: int
    name: Text
    read_bytes: int = 0
    write_bytes: int = 0
    stuck: bool = False
    """In uninterruptible sleep at this look and at the one before."""
    waits_in: Term = ""
    user: Optional[UserName] = None
    guest: Optional[Guest] = None
    datasets: tuple[DatasetName, ...] = ()
    """Those in which it has files open."""
    devices: tuple[Text, ...] = ()
    """The block devices that it has open, or under its other open files."""
    seconds: Optional[float] = None
    """The stretch that its own figures cover. It is shorter for a new one, and longer for one that was idle."""


@frozen
class Processes(Fact):
    """Those that read or wrote most in the last `seconds`, and those that are stuck."""

    kind = "processes"
    seconds: float = 1.0
    processes: tuple[Process, ...] = ()

    @property
    def stuck(self) -> list[Process]:
        return [process for process in self.processes if process.stuck]


@frozen
class NfsServer(Table):
    """One row, with an empty key."""

    kind = "nfs_server"
    calls: Counter
    read_bytes: Counter
    written_bytes: Counter


@frozen
class NfsMount:
    mountpoint: ChosenName
    server: HostName
    export: Text = ""


@frozen
class NfsMounts(Fact):
    kind = "nfs_mounts"
    mounts: tuple[NfsMount, ...] = ()


@frozen
class NfsClient(Table):
    """By `READ mountpoint` and `WRITE mountpoint`."""

    kind = "nfs_client"
    operations: Counter
    transmissions: Counter
    transferred_bytes: Counter
    round_trip_ms: Counter
    execute_ms: Counter
