"""The outputs here are written from the programs' formats."""

from baytop.collectors.freebsd.datasets import SysctlDatasets
from baytop.collectors.freebsd.guests import BhyveAndJails
from baytop.collectors.freebsd.zfs_kstats import sysctl_name
from tests.support.busy_nas import MIB, nas

_DATASETS = {"0x36": "tank/vm/web/disk0", "0x8c": "tank/jails/db", "0x9d": "tank/vm"}
_FILES = """\
  PID COMM                FD T V FLAGS    REF  OFFSET PRO NAME
 4242 bhyve             text v r r-------   -       - -   /usr/sbin/bhyve
 4242 bhyve                1 v r rwa-----   3     120 -   /vm/console.log
 4242 bhyve                4 v c rw------   1       0 -   /dev/vmm/web
 4242 bhyve                6 v c rw------   1       0 -   /dev/zvol/tank/vm/web/disk0
"""


def test_a_vm_and_a_jail_are_named_by_their_datasets(box, machine, read):
    nodes = {f"kstat.zfs.tank.dataset.objset-{number}": name for number, name in _DATASETS.items()}
    for path in ("dev/vmm/web", "dev/zvol/tank/vm/web/disk0"):
        (box.root / path).parent.mkdir(parents=True)
        (box.root / path).touch()
    box.programs.printing("sysctl", "".join(f"{node}.nread\n{node}.dataset_name\n" for node in nodes))
    box.programs.printing("ps", "    1 /sbin/init\n 4242 bhyve: web (bhyve)\n")
    box.programs.printing("procstat", _FILES)
    box.programs.printing("jls", "db /jails/db\n")
    box.programs.printing("mount", "tank/vm on /vm (zfs, local)\ntank/jails/db on /jails/db (zfs, local)\n")
    source = SysctlDatasets(machine)
    for written in (0, MIB):
        for node, name in nodes.items():
            values = {"dataset_name": name, "nread": 0, "reads": 0, "writes": 0, "nwritten": written}
            box.set({f"{node}.{key}": value for key, value in values.items()})
        samples = read(source)
    consumers = nas(*samples, *read(BhyveAndJails(machine))).run().consumers.now
    assert {(it.title, it.on) for it in consumers} == {
        ("zvol tank/vm/web/disk0", ()),
        ("dataset tank/jails/db", ()),
        ("dataset tank/vm", ()),
        ("VM web", ("tank/vm/web/disk0",)),
        ("container db", ("tank/jails/db",)),
    }
    assert box.programs.calls("sysctl") == ["-N kstat.zfs"]


def test_tunables_have_their_sysctl_names():
    assert sysctl_name("zfs_txg_timeout") == "vfs.zfs.txg.timeout"
    assert sysctl_name("zfs_dirty_data_max") == "vfs.zfs.dirty_data_max"
