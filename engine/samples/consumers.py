"""Who uses the storage. Only the busiest are sent, so that a thousand idle datasets cost a recording nothing."""

from typing import Literal, Optional

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import Address, DatasetName, Fact, HostName, Term, Text


@frozen
class DatasetUse:
    """What programs asked of a file system or zvol: before compression, and whether or not the ARC had it."""

    name: DatasetName
    read_bytes: int = 0
    write_bytes: int = 0
    reads: int = 0
    writes: int = 0
    commits: Optional[int] = None
    """Requests to make writes durable. OpenZFS counts them by dataset from 2.2."""
    volume: Optional[Term] = None
    """A zvol's device, such as `zd16`; empty where it has no name of its own. None for a file system."""
    seconds: Optional[float] = None
    """Set if it was idle before, and so was last read longer ago than the others."""


@frozen
class BusyDatasets(Fact):
    kind = "busy_datasets"
    seconds: float = 1.0
    datasets: tuple[DatasetUse, ...] = ()


@frozen
class Guest:
    kind: Literal["vm", "container"]
    id: Text
    """Proxmox's number, the start of a container's hash, or else the name."""
    name: Optional[HostName] = None
    datasets: tuple[DatasetName, ...] = ()
    """Those that are its own, where no process shows that."""
    devices: tuple[Text, ...] = ()
    """The same, for other file systems."""


@frozen
class Guests(Fact):
    """What is known of the guests that have been busy, beyond what their processes tell."""

    kind = "guests"
    guests: tuple[Guest, ...] = ()


@frozen
class Client:
    """The bytes on one machine's connections, which include the protocol's own."""

    protocol: Literal["nfs", "smb", "iscsi"]
    address: Address
    sent_bytes: int = 0
    received_bytes: int = 0
    pid: Optional[int] = None
    """The process that serves it alone, as Samba's do."""
    datasets: tuple[DatasetName, ...] = ()
    """Those under the busy exports that admit it."""
    devices: tuple[Text, ...] = ()
    """The same, for other file systems."""


@frozen
class BusyClients(Fact):
    kind = "busy_clients"
    seconds: float = 1.0
    clients: tuple[Client, ...] = ()
