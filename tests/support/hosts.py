"""Made-up machines that serve one another, frame by frame."""

from dataclasses import replace

from baytop.engine.fleet.fleet import Fleet
from baytop.engine.fleet.member import FleetHost
from baytop.engine.fleet.overview import Overview
from baytop.engine.samples.disks import Mounts
from baytop.engine.samples.host_relations import Identity, ServerConnections, Servers, SharedClock
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.session import HostInfo
from baytop.engine.samples.system import NfsClient, NfsMount, NfsMounts
from tests.support.simulation import Second, Simulation, make_disk

NAS_ADDRESS = "192.0.2.1"
LOG, SPINNING = "nas-id4", "nas-id1"


def taking(ms, writes=4):
    """A second in which a disk takes that long for each request."""
    return Second(probe_ms=ms, writes=writes, request_bytes=4096, await_ms=ms, busy_ms=min(1000, ms * writes))


def own_disk(host, number, **changes):
    return make_disk(number, **{"id": f"{host}-id{number}", "serial": f"{host.upper()}{number:05}"} | changes)


class Host(Simulation):
    def __init__(self, name, disks, *samples, address=None, phase=0.0):
        identity = Identity((address,) if address else ())
        super().__init__(disks, HostInfo(name, "linux"), SharedClock("laptop", 2), identity, *samples)
        del self._first[0]  # the name that a lone simulation has
        self.name, self.frames = name, []
        self.time += phase
        self._nfs = [0] * 5

    def step(self, seconds=None, *samples):
        self.frames.append(self.frame(seconds, *samples))
        self.state.apply(self.frames[-1])

    def write_to_nfs(self, ms, tcp_ms=0.3):
        """A frame in which four writes take that long each."""
        self._nfs = [old + new for old, new in zip(self._nfs, (4, 4, 16384, round(4 * ms), round(4 * ms)))]
        at = self.time + 1
        tcp = [ServerConnections.from_rows(at, {NAS_ADDRESS: (round(tcp_ms * 1000), 0)})] if tcp_ms else []
        self.step(None, NfsClient.from_rows(at, {"WRITE /mnt/vms": self._nfs}), *tcp)


def nas(*samples):
    """Four disks and a log device in `tank`, and one disk that is in no pool."""
    disks = [own_disk("nas", number) for number in range(6)]
    disks[4] = replace(own_disk("nas", 4, name="nvme0n1"), rotating=False, transport="nvme")
    data = Vdev(
        "raidz1-0", "ONLINE", tolerance=1, children=tuple(Vdev(disk.name, "ONLINE") for disk in disks[:4])
    )
    log = Vdev("nvme0n1", "ONLINE", role="log")
    pools = Pools("zfs", (Pool("tank", "ONLINE", "json", Vdev("tank", "ONLINE", children=(data, log))),))
    return Host("nas", disks, pools, Mounts((("/tank", "tank"),)), *samples, address=NAS_ADDRESS, phase=0.4)


def nfs_client(name="client", *samples, address=NAS_ADDRESS):
    mounts = NfsMounts((NfsMount("/mnt/vms", "storage.example", "/tank/vms"),))
    return Host(name, [own_disk(name, 0)], mounts, Servers((("/mnt/vms", address),)), *samples, phase=0.8)


class Site:
    """Hosts with the layer above them."""

    def __init__(self, *hosts):
        self.hosts, self.fleet, self.links = hosts, Fleet(), {}

    @property
    def members(self):
        return [FleetHost(host.name, host.state, self.links.get(host.name)) for host in self.hosts]

    @property
    def overview(self):
        across = list(map(self.fleet.placed, self.fleet.findings.active))
        return Overview(self.fleet.time, self.members, across, self.fleet.suspected)

    def run(self, count, step):
        """`step` gives each host a frame."""
        for second in range(count):
            step(second)
            if second % 2:
                self.fleet.update(max(host.time for host in self.hosts), self.members)
        assert self.fleet.failure is None
        return self.overview.active


def serve_nfs(site, count, ms=2, log_ms=0.2, tcp_ms=0.3, others=None):
    """The first host is the NAS, and the rest are its clients."""

    def step(_):
        site.hosts[0].step({LOG: taking(log_ms)} | (others or {}))
        for client in site.hosts[1:]:
            client.write_to_nfs(ms, tcp_ms)

    return site.run(count, step)
