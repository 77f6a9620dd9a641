"""Everything measured of a machine at one time, and the step that takes it to the next."""

from baytop.engine.model.context import Context
from baytop.engine.model.host.hardware import Hardware
from baytop.engine.model.host.network import Network
from baytop.engine.model.host.system import System
from baytop.engine.model.inventory.bays import Bays
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.disks import Disks
from baytop.engine.model.inventory.signatures import Signatures
from baytop.engine.model.inventory.superseded import Superseded
from baytop.engine.model.kernel_log import KernelLog
from baytop.engine.model.latency.slowness import Slowness
from baytop.engine.model.layers import LayerLoads
from baytop.engine.model.parts.building import PartsCache
from baytop.engine.model.parts.graph import Parts
from baytop.engine.model.pools.pools import PoolSet
from baytop.engine.model.scan_limits.paces import Paces
from baytop.engine.model.space import Space, Spaces
from baytop.engine.model.stalls.companions import Companions
from baytop.engine.model.stalls.stalls import Stalls
from baytop.engine.model.usage.consumers import Consumers
from baytop.engine.model.usage.top_writers import TopWriters
from baytop.engine.model.zfs_work import ZfsWork
from baytop.engine.samples.base import Frame
from baytop.engine.samples.stress import StressRun


class Model(Context):
    """What rules read. A part is given the parts that it reads, and is updated after them."""

    def __init__(self, history_seconds: float) -> None:
        super().__init__(history_seconds)
        self.disks = Disks()
        self.bays = Bays(self.disks)
        self.hardware = Hardware(self.disks)
        self.pools = PoolSet(self.disks)
        self.layers = LayerLoads()
        self.superseded = Superseded()
        self._parts = PartsCache()
        self._spaces = Spaces()
        self.network = Network()
        self.system = System()
        self.slowness = Slowness(self.disks, self.system)
        self.ailing_disks: tuple[str, ...] = ()
        """Those that fail, hang or are slow. One that cannot be read also looks blank."""
        self.kernel = KernelLog()
        self.signatures = Signatures()
        self.writers = TopWriters()
        self.consumers = Consumers(self.disks)
        self.zfs = ZfsWork()
        self.paces = Paces()
        self.stalls = Stalls(
            self.slowness, self.network, Companions(self.disks, self.system, self.consumers, self.zfs)
        )

    @property
    def parts(self) -> Parts:
        return self._parts.get(self.facts, self.pools, self.superseded.ids)

    @property
    def parts_revision(self) -> object:
        """Changes whenever the map may."""
        return self._parts.revision(self.facts, self.pools, self.superseded.ids)

    @property
    def spaces(self) -> list[Space]:
        return self._spaces.get(self.facts)

    def disks_behind(self, part_type: str, name: str) -> list[DiskState]:
        """Return the watched disks that are reached through a controller, a hub or the like."""
        return self.disks.all_of(self.parts.disks_behind(part_type, name))

    def disks_holding(self, *holders: str) -> list[DiskState]:
        """Return the watched disks of some pools, datasets and devices."""
        ids: list[str] = []
        for holder in holders:
            pool = self.pools.get(holder.partition("/")[0])
            ids += pool.disks if pool else self.disks.names.present(holder)
        return self.disks.all_of(ids)

    @property
    def stress(self) -> StressRun:
        return self.facts.latest(StressRun)

    def _measure(self, frame: Frame) -> None:
        """Update the parts that the figures and series come from."""
        self._begin_frame(frame)
        self.superseded.update(self.facts)
        for part in (
            self.disks,
            self.layers,
            self.bays,
            self.hardware,
            self.pools,
            self.network,
            self.system,
        ):
            part.update(self, frame)

    def _analyse(self, frame: Frame) -> None:
        """Update the parts that only rules need."""
        self.signatures.update(self.facts, self.superseded.ids, self.time)
        self.kernel.update(frame, self.signatures)
        self.slowness.update(self)
        self.ailing_disks = tuple(
            disk.id
            for disk in self.disks
            if disk.slow or disk.probe_error or (disk.silent_for and disk.is_silent)
        )
        self.writers.update(self)
        self.consumers.update(self)
        self.zfs.update(self, frame)
        self.paces.update(self, frame)
        self.stalls.update(self, frame)
