"""A made-up pool or array that is being scanned, second by second."""

from dataclasses import replace

from baytop.engine.samples.consumers import BusyDatasets, DatasetUse
from baytop.engine.samples.pools import Arc, MemberChange, Pool, PoolHistory, Pools, Scan, Scans, Vdev
from baytop.engine.samples.scan_work import ArrayTraffic, ScanPass, ScanPasses, ScanThreads
from baytop.engine.samples.system import CpuTimes, NumaLayout, NumaNode
from baytop.engine.text.limit_advice import advise
from baytop.engine.text.limits import describe_limit
from tests.support.simulation import START, Second, Simulation, make_disk

MIB = 1 << 20


def reading(mib, busy, request_bytes=MIB, queue=None, writes=0):
    reads = round(mib * MIB / request_bytes)
    await_ms = 1000 * (queue or 2 * busy) / (reads + writes)
    return Second(5.0, reads, writes, request_bytes, await_ms, 1000 * busy)


def writing(mib, busy, request_bytes=MIB):
    second = reading(mib, busy, request_bytes)
    return replace(second, reads=0, writes=second.reads)


def load(sources, target):
    return {"id0": sources, "id1": sources, "id2": sources, "id3": target}


class Scanning:
    """`tank` has sda to sdd. Unless it is being scrubbed, sdd is the new one."""

    def __init__(self, *samples, kind="resilver", family="zfs", layout="raidz1-0", disks=None, **changes):
        members = [Vdev(name, "ONLINE") for name in ("sda", "sdb", "sdc", "sdd")]
        state = "ONLINE" if kind == "scrub" else "DEGRADED"
        if kind != "scrub":
            pair = (Vdev("123", "UNAVAIL"), replace(members[3], resilvering=True, unfilled=True))
            members[3] = Vdev("replacing-3", state, children=pair)
        top = Vdev(layout, state, children=tuple(members), tolerance=1 if family == "md" else None)
        pool = Pool("tank", state, "md" if family == "md" else "libzfs", Vdev("tank", state, children=(top,)))
        history = PoolHistory("tank", START - 900, True, START - 9, (MemberChange("/dev/sdd", START - 10),))
        nodes = NumaLayout((NumaNode(0, (0, 1)), NumaNode(1, (2, 3))))
        disks = disks or [make_disk(number, **changes) for number in range(4)]
        self.simulation = Simulation(disks, Pools(family, (pool,)), nodes, history, *samples)
        self.state, self.family = self.simulation.state, family
        self.scan = Scan(
            "tank", kind, "running", started=START - 9, total=1 << 42, scanned=1 << 41, issued=0, processed=0
        )
        self.kinds = []
        """The answer in each frame."""
        self._totals = {}

    def _count(self, name, *steps):
        self._totals[name] = [sum(pair) for pair in zip(self._totals.get(name, [0] * len(steps)), steps)]
        return self._totals[name]

    def run(self, seconds, disks, *samples, mib=100, walk_mib=0, cpus=(10, 10), thread=None, **others):
        """`others` are `block_bytes`, a DatasetUse `use`, `misses`, and md's `array` requests and bytes."""
        for second in range(seconds):
            now, scan, moved = self.simulation.time + 1, self.scan, round(mib * MIB)
            self.scan = replace(
                scan,
                scanned=scan.scanned + walk_mib * MIB,
                issued=scan.issued + moved,
                processed=scan.processed + (0 if scan.kind == "scrub" else moved // 3),
                reported_bytes_per_s=moved,
            )
            if self.family == "md":
                self.scan = replace(self.scan, scanned=None, processed=None)
            shown, self.scan = (
                self.scan,
                replace(self.scan, scanned=self.scan.scanned or 0, processed=self.scan.processed or 0),
            )
            ticks = {
                str(cpu): self._count(cpu, 0, cpus[cpu // 2], 0, 100 - cpus[cpu // 2]) for cpu in range(4)
            }
            requests, size = others.get("array", (0, 0))
            frame = [
                Scans(self.family, (shown,), now),
                CpuTimes.from_rows(now, ticks),
                Arc.from_rows(now, {"": (*self._count("arc", 0, others.get("misses", 0)), 1, 1)}),
                BusyDatasets(1.0, (others["use"],) if "use" in others else ()),
            ]
            if self.family == "md":
                frame.append(ArrayTraffic.from_rows(now, {"tank": self._count("md", requests, size // 512)}))
            if thread:
                frame.append(ScanThreads.from_rows(now, {f"7 {thread}": (*self._count("thread", 970), 3)}))
            if size := others.get("block_bytes"):
                frame.append(ScanPasses((ScanPass(now, "data", 5000, 1000, "tank", size),)))
            self.simulation.run(1, disks, *frame, *(() if second else samples))
            self.kinds.append(self.limit.kind)
        return self

    @property
    def pool(self):
        return self.state.pools.get("tank")

    @property
    def limit(self):
        return self.state.paces.limit(self.pool.scans[0])

    @property
    def sentence(self):
        return describe_limit(self.state, self.limit)

    @property
    def advice(self):
        return advise(self.state, self.pool, self.pool.scans[0], self.limit)


def dataset(read_mib=0, write_mib=0, reads=0):
    return DatasetUse("tank/vms", round(read_mib * MIB), round(write_mib * MIB), reads)
