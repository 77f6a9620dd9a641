"""The volumes of a RAID card, as public reports describe them: one serial for all, and a WWN for each."""

import pytest

from baytop.cli.errors import UsageError
from baytop.cli.targets import find_place
from baytop.collectors.linux.disks import LinuxDisks


@pytest.mark.parametrize("wwn", ["600508b1001c0000000000000000000{}", ""])
def test_volumes_that_bear_their_cards_serial_are_separate_disks(tree, rig, wwn):
    for lun, name in enumerate(("sda", "sdb")):
        tree.add_disk(name, "PDNLH0BRH7", "LOGICAL VOLUME", wwn.format(lun), address=f"0:1:0:{lun}")
    watch = rig(LinuxDisks)
    watch.step()
    assert [[path.name for path in disk.info.paths] for disk in watch.state.disks] == [["sda"], ["sdb"]]
    with pytest.raises(UsageError, match="could be"):
        find_place(watch.state, "PDNLH0BRH7")
