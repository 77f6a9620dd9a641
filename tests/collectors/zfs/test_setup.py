"""The outputs are written from zdb's and zpool's source; none is a capture."""

import sys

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


def test_changed_tunables_are_found_under_their_names_on_freebsd(tree):
    values = {
        "zil.nocacheflush": "zil_nocacheflush",
        "spa.slop_shift": "spa_slop_shift",
        "l2arc.noprefetch": "l2arc_noprefetch",
        "prefetch.disable": "zfs_prefetch_disable",
        "deadman.enabled": "zfs_deadman_enabled",
        "arc.max": "zfs_arc_max",
        "no_scrub_prefetch": "zfs_no_scrub_prefetch",
    }
    tree.write("/sysctl/vfs.zfs.version.module", "2.3.2-1")
    tree.write("/boot/loader.conf", 'vfs.zfs.arc_max="7"')
    for name in (*values, "arc_max"):
        tree.write(f"/sysctl/vfs.zfs.{name}", (7).to_bytes(4, sys.byteorder))
    (setup,) = ZfsSetupSource(Machine(Settings(root=str(tree.root), platform="freebsd"))).read()
    assert setup.changed == dict.fromkeys(values.values(), "7")
