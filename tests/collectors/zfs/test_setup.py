"""The outputs are written from zdb's and zpool's source; none is a capture."""

from baytop.collectors.machine import Machine
from baytop.collectors.zfs.setup import ZfsSetupSource
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.pools import Pool, Pools
from baytop.engine.samples.zfs_setup import ZfsSetup

CACHE = """tank:
    version: 5000
    vdev_tree:
        children[0]:
            ashift: 12
        children[1]:
            ashift: 9
exported:
    vdev_tree:
        children[0]:
            ashift: 13
"""


def test_the_version_each_vdevs_ashift_and_only_changed_tunables(tree, programs):
    tree.write("/sys/module/zfs/version", "2.3.2-1")
    values = {
        "zfs_txg_timeout": 30,
        "zfs_arc_min": 0,
        "zfs_dirty_data_max": 1024,
        "zfs_abd_scatter_enabled": 1,
    }
    for name, value in values.items():
        tree.write(f"/sys/module/zfs/parameters/{name}", value)
    options = "options zfs zfs_arc_min=0 zfs_dirty_data_max=1024\n# options zfs zfs_abd_scatter_enabled=0"
    tree.write("/etc/modprobe.d/zfs.conf", options)
    tree.write("/etc/zfs/zpool.cache", "")
    programs.printing("zdb", CACHE)
    programs.printing("zpool", "0\n12\n12\n")
    machine = Machine(Settings(root=str(tree.root), platform="linux"))
    machine.latest_facts.put(
        Pools("zfs", (Pool("tank", "ONLINE", "text"), Pool("uncached", "ONLINE", "text")))
    )
    source = ZfsSetupSource(machine)
    assert list(source.read())[-1] == ZfsSetup(
        "2.3.2-1",
        (("tank", (9, 12)), ("uncached", (12,))),
        {"zfs_dirty_data_max": "1024", "zfs_txg_timeout": "30"},
    )
    assert not list(source.read()) and len(programs.calls("zdb")) == 1
