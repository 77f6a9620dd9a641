"""The parts of the model that a scan's pace is judged from."""

from typing import Protocol

from baytop.engine.model.event_log import EventLog
from baytop.engine.model.facts import Facts
from baytop.engine.model.host.hardware import Hardware
from baytop.engine.model.host.system import System
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.disks import Disks
from baytop.engine.model.latency.slowness import Slowness
from baytop.engine.model.pools.pools import PoolSet
from baytop.engine.model.usage.consumers import Consumers
from baytop.engine.samples.session import HostInfo


class Measured(Protocol):
    time: float
    wall: float
    facts: Facts
    log: EventLog
    disks: Disks
    hardware: Hardware
    pools: PoolSet
    system: System
    slowness: Slowness
    consumers: Consumers

    @property
    def host(self) -> HostInfo: ...

    def disks_behind(self, part_type: str, name: str) -> list[DiskState]: ...
