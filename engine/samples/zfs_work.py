"""The work that ZFS itself does between a program and the disks."""

from dataclasses import field

from baytop.engine.frozen import frozen
from baytop.engine.samples.base import Counter, Fact, Gauge, Occurrence, Table, Term, Text


@frozen
class Txg(Occurrence):
    """A transaction group that has been synced. Those that were empty and quick are not sent."""

    kind = "txg"
    pool: Text
    number: int
    ended: float
    sync_ms: int
    open_ms: int = 0
    dirty_bytes: int = 0
    read_bytes: int = 0
    """All that the pool read during the sync, for any reason."""
    written_bytes: int = 0

    @property
    def began(self) -> float:
        return self.ended - self.sync_ms / 1000


@frozen
class LongSyncs(Fact):
    """The pools whose present sync has taken a second or more, each with when it began."""

    kind = "long_syncs"
    pools: tuple[tuple[Text, float], ...] = ()


@frozen
class ZfsCounters(Table):
    """One row for all pools together, with an empty key."""

    kind = "zfs_counters"
    commits: Counter
    log_device_bytes: Counter
    log_in_pool_bytes: Counter
    throttled: Counter
    """Transactions that were delayed because of dirty data."""
    demand_hits: Counter
    demand_misses: Counter
    arc_target_mib: Gauge
    memory_mib: Gauge


@frozen
class WriteWaits(Table):
    """By pool: how writers waited to join a transaction group. The time is from a histogram, so within a third."""

    kind = "write_waits"
    waits: Counter
    waited_ms: Counter
    over_a_second: Counter


@frozen
class QueueWaits(Table):
    """By pool: the mean times of one second's requests."""

    kind = "queue_waits"
    disk_read_us: Gauge
    disk_write_us: Gauge
    sync_read_us: Gauge
    sync_write_us: Gauge
    async_read_us: Gauge
    async_write_us: Gauge


@frozen
class ZfsLimits(Fact):
    """The tunables that bear on programs' reads and writes, by their names on Linux."""

    kind = "zfs_limits"
    values: dict[Term, int] = field(default_factory=dict)
