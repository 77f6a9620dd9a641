"""The disks that a replacement could use."""

import errno
from dataclasses import replace

import pytest

from baytop.engine.samples.bays import Bay, Enclosure, Enclosures
from baytop.engine.samples.disks import Content, Layer, Probes
from baytop.engine.samples.hardware import Smart
from tests.support.pools import tell, vdev
from tests.support.simulation import Second, Simulation, make_disk
from tests.support.zpool_text import status

DEGRADED = vdev("mirror-0", "sda:FAULTED sdb")


def named(number, **changes):
    return make_disk(number, aliases=(f"disk/by-id/ata-DISK{number}",), **changes)


def shelf(*disks):
    bays = tuple(Bay(f"Slot {number}", disk=disk) for number, disk in enumerate(disks, 1))
    return Enclosures((Enclosure("shelf", bays=bays),))


def test_spares_and_unused_disks_are_named_with_what_speaks_against_them():
    free = [
        named(2, content=Content("ext4")),
        named(3, model="ST8000DM004", content=Content(blank=True)),
        named(4),
    ]
    unfit = [named(5, size_bytes=1 << 40), named(6, mounts=("/srv",)), named(7)]
    machine = Simulation([named(0), named(1), *free, *unfit], Smart("id7", passed=False))
    (found,) = tell(machine, status(DEGRADED + "spares\nsde AVAIL\n")).findings.about("id0")
    assert found.advice == (
        "Pull it. It could be replaced by /dev/disk/by-id/ata-DISK4 (sde, 14 TiB, a spare)"
        " or /dev/disk/by-id/ata-DISK3 (sdd, 14 TiB, unused, but SMR, so slow to rebuild onto)"
        " or /dev/disk/by-id/ata-DISK2 (sdc, 14 TiB, unused, but it holds an unmounted ext4 file system on sdc)."
    )
    assert found.command == "zpool replace tank sda NEW_DISK"


@pytest.mark.parametrize(
    ("content", "new"),
    [
        (Content(blank=True), "/dev/disk/by-id/ata-DISK3"),
        (Content("xfs"), "NEW_DISK"),
        (Content(), "NEW_DISK"),
    ],
)
def test_the_disk_just_put_into_the_bay_comes_first_and_is_filled_in_only_if_blank(content, new):
    machine = Simulation(map(named, range(3)), shelf("id0", "id1", "id2"))
    tell(machine, status(DEGRADED))
    machine.disks[0] = replace(machine.disks[0], present=False)
    machine.run(5, None, shelf("", "id1", "id2"))
    machine.disks.append(named(3, content=content))
    (found,) = machine.run(5, None, shelf("id3", "id1", "id2")).findings.active
    assert "by /dev/disk/by-id/ata-DISK3 (sdd, Slot 1, 14 TiB, just put into its bay" in found.advice
    assert found.command == f"zpool replace tank sda {new}"


def test_a_disk_that_cannot_be_read_is_not_offered():
    machine = Simulation([named(0), named(1), named(2, content=Content(blank=True))])
    assert "DISK2" in tell(machine, status(DEGRADED)).findings.about("id0")[0].advice
    machine.run(1, None, Probes.from_rows(machine.time + 1, {"id2": (0, 0, errno.EIO, 0)}))
    (found,) = machine.run(1, {"id2": Second(probe_ms=None)}).findings.about("id0")
    assert "DISK2" not in found.advice


@pytest.mark.parametrize(("layers", "disks"), [((), ("id0",)), ((Layer("md0", "md"),), ())])
def test_a_member_whose_partitions_cannot_be_read_is_found_by_its_id(layers, disks):
    machine = Simulation([named(0, layers=layers), named(1)])
    text = status(vdev("mirror-0", "ata-DISK0-part1:UNAVAIL sdb"))
    assert tell(machine, text).pools.get("tank").top_vdevs[0].leaves()[0].disks == disks
