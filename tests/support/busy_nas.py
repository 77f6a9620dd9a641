"""A made-up NAS with two pools, and a moment at which all kinds of consumers use it."""

from baytop.engine.samples.consumers import BusyClients, BusyDatasets, Client, DatasetUse, Guest, Guests
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.system import Process, Processes
from tests.support.simulation import Simulation, make_disk

MIB = 1 << 20
VOLUME = "tank/vm-100-disk-0"
LOAD = (
    BusyDatasets(
        2,
        (
            DatasetUse(VOLUME, 0, 80 * MIB, volume="zd16"),
            DatasetUse("tank/home/alice", 40 * MIB, 0),
            DatasetUse("backup/nightly", 0, 40 * MIB),
            DatasetUse("tank/exports", 0, 20 * MIB),
            DatasetUse("tank/films", 8 * MIB, 0),
        ),
    ),
    Processes(
        2,
        (
            Process(900, "kvm", 0, 78 * MIB, user="root", guest=Guest("vm", "100"), devices=("/dev/zd16",)),
            Process(
                901, "cp", 40 * MIB, 40 * MIB, user="alice", datasets=("backup/nightly", "tank/home/alice")
            ),
            Process(902, "smbd", 8 * MIB, 0, user="bob", datasets=("tank/exports", "tank/films")),
            Process(903, "dd", 2 * MIB, 0, user="root", devices=("/dev/sdf",)),
        ),
    ),
    BusyClients(
        2,
        (
            Client("nfs", "192.0.2.7", MIB // 8, 21 * MIB, datasets=("tank/exports",)),
            Client("smb", "192.0.2.8", 8 * MIB, MIB // 64, pid=902),
        ),
    ),
    Guests((Guest("vm", "100", "webshop"),)),
)


def nas(*samples, log=False, first="sda"):
    """`tank` mirrors sda and sdb, and may log to sdc; `backup` mirrors sdd and sde; sdf is free."""

    def mirror(*names):
        return Vdev("mirror-0", "ONLINE", children=tuple(Vdev(name, "ONLINE") for name in names))

    def pool(name, *vdevs):
        return Pool(name, "ONLINE", "text", Vdev(name, "ONLINE", children=vdevs))

    logs = [Vdev("sdc", "ONLINE", "log")] if log else []
    pools = (pool("tank", mirror(first, "sdb"), *logs), pool("backup", mirror("sdd", "sde")))
    return Simulation(map(make_disk, range(6)), Pools("zfs", pools), *samples)
