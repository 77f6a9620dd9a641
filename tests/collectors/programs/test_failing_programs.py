"""A program that fails must not pass for one that has nothing to tell."""

import pytest

from baytop.collectors.errors import Broken, NeedsRoot
from baytop.collectors.freebsd.lagg import Laggs
from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.lvm import LvmSource


@pytest.mark.parametrize(
    ("script", "raised"),
    [
        ("echo '/dev/mapper/control: open failed: Permission denied' >&2; exit 1", NeedsRoot),
        ("exit 5", Broken),
    ],
)
def test_dmsetup(rig, tree, programs, script, raised):
    tree.add_disk("sda", "A")
    tree.add_mapping("dm-0", "vg-lv_rimage_0", "LVM-x", "sda")
    programs.add("dmsetup", script)
    watch = rig(LinuxDisks)
    watch.step()
    with pytest.raises(raised):
        list(LvmSource(watch.machine).read())


def test_ifconfig(rig, programs):
    programs.add("ifconfig", "exit 5")
    with pytest.raises(Broken, match="ifconfig failed: exit status 5"):
        list(Laggs(rig().machine).read())
