"""A stand-in machine with a deep stack: partitions, md, LUKS, a delay, a thin pool and ext4; and a pool with guests."""

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.diskstats import Diskstats
from baytop.collectors.linux.stack import LinuxStack
from baytop.collectors.linux.virtual_machines import VirtualMachineSource
from baytop.collectors.mounts import MountSource
from baytop.collectors.zfs.pools import ZpoolSource
from tests.support.pools import vdev
from tests.support.zpool_text import install_zpool, status

SOURCES = (LinuxDisks, MountSource, LinuxStack, Diskstats, ZpoolSource, VirtualMachineSource)
UPWARDS = ("sda", "sdb", "md0", "dm-0", "dm-1", "dm-2", "dm-4", "dm-5")
"""The devices that a write to /srv/data passes, from the bottom."""


def mount(tree, source, point, file_system="zfs"):
    tree.path("/proc/self").mkdir(parents=True, exist_ok=True)
    with tree.path("/proc/self/mounts").open("a") as table:
        table.write(f"{source} {point} {file_system} rw 0 0\n")


def add_zvol(tree, name, device):
    tree.write(f"/sys/block/{device}/size", 2048)
    tree.alias(f"zvol/{name}", device)
    tree.counters[device] = [0] * 17


def build(tree, programs):
    for letter in "abcd":
        tree.add_disk(f"sd{letter}", f"SERIAL-{letter.upper()}")
    for disk in ("sda", "sdb"):
        tree.add_partition(disk, f"{disk}1", mib=1000)
        tree.write(f"/sys/block/{disk}/{disk}1/holders/md0", "")
    tree.add_mapping("dm-0", "secret", "CRYPT-LUKS2-1", "md0")
    tree.add_mapping("dm-1", "slow", "", "dm-0")
    tree.add_mapping("dm-2", "vg-pool_tdata", "LVM-1", "dm-1")
    tree.add_mapping("dm-3", "vg-pool_tmeta", "LVM-2", "dm-1")
    tree.add_mapping("dm-4", "vg-pool-tpool", "LVM-3", "dm-2", "dm-3")
    tree.add_mapping("dm-5", "vg-data", "LVM-4", "dm-4")
    tree.counters |= {name: [0] * 17 for name in (*UPWARDS, "dm-3")}
    tree.mount("dm-5", "/srv/data")
    install_zpool(programs, status(vdev("mirror-0", "sdc sdd")))
    mount(tree, "tank", "/tank")
    mount(tree, "tank/photos", "/tank/photos")
    add_zvol(tree, "tank/vm-101-disk-0", "zd0")
    tree.write("/var/lib/nfs/etab", "/tank/photos/2020\t192.0.2.0/24(rw)")
    tree.write("/etc/samba/smb.conf", "[global]\n[work]\n  path = /srv/data/work\n")
    tree.write_diskstats()


def write_through(tree, slow_from=None, ms=100):
    """Count ten writes on each layer. Those from `slow_from` upwards take `ms`, and a little more at each."""
    first = UPWARDS.index(slow_from) if slow_from else len(UPWARDS)
    for height, name in enumerate(UPWARDS):
        tree.count_io(name, writes=10, ms=ms + height - first if height >= first else 1)


def watch(rig, tree, slow_from=None):
    watching = rig(*SOURCES)
    for _ in range(8):
        write_through(tree, slow_from)
        watching.step()
    return watching
