import pytest
from hypothesis import given

from baytop.collectors.inventory.identity import DiskRegistry
from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.diskstats import Diskstats, parse_diskstats
from baytop.collectors.mounts import MountSource, parse_mounts
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.samples.disks import Disk, DiskCounters, Hop, Mounts
from tests.support.damage import damaged_text
from tests.support.linux_tree import DISK_BYTES, HBA
from tests.support.zpool_text import install_zpool, status

MOUNTS = "/dev/sda1 / ext4 rw 0 0\ntank /tank zfs rw 0 0\ntank/a /tank/a zfs rw 0 0\nnas:/x /tank/far\\040away nfs4 rw 0 0"
DISKSTATS = "8 0 sda 1 0 2 3 4 0 5 6 7 8 9\n8 16 sdb 1 0 2 3 4 0 5 6 7 8 9 10 0 0 11 12 13\n8 1 sda1 1 2 3 4"


def test_a_sas_disk_is_described(rig, tree):
    behind = f"{HBA}/host0/port-0:0/expander-0:0/port-0:0:3/end_device-0:0:3"
    device = tree.add_disk("sda", " Z1 ", "ST12000NM", "5000c500aa", rotating=True, parent=behind)
    tree.write(f"{device}/vendor", "SEAGATE ")
    tree.link(f"/sys/devices/{HBA}/driver", "/sys/bus/pci/drivers/mpt3sas")
    tree.write("/sys/bus/pci/devices/0000:01:00.0/numa_node", 1)
    (disk,) = (it.info for it in rig(LinuxDisks).step().disks)
    assert (disk.id, disk.serial, disk.model, disk.size_bytes) == (
        "0x5000c500aa",
        "Z1",
        "SEAGATE ST12000NM",
        DISK_BYTES,
    )
    assert (disk.transport, disk.rotating, disk.numa_node) == ("sas", True, 1)
    assert disk.paths[0].hops == (
        Hop("controller", "0000:01:00.0", "mpt3sas"),
        Hop("expander", "expander-0:0"),
    )


def test_sata_and_usb_paths(rig, tree):
    tree.add_disk("sda", "A", parent="pci0000:00/0000:00:17.0/ata3")
    tree.write(f"{tree.add_usb_disk('sdb', 'B', '2-1.4', model='EFAX-68JH4N0')}/vendor", "WDC WD40")
    sata, usb = (it.info for it in rig(LinuxDisks).step().disks)
    assert (sata.transport, sata.paths[0].hops[1:]) == ("sata", (Hop("port", "ata3"),))
    assert (usb.transport, usb.model) == ("usb", "WDC WD40EFAX-68JH4N0")
    assert usb.paths[0].hops[1:] == (Hop("hub", "2-1"), Hop("port", "2-1.4", "uas"))


def test_a_multipath_nvme_disk_is_one_disk_under_its_controller(rig, tree):
    subsystem = "/sys/devices/virtual/nvme-subsystem/nvme-subsys0"
    tree.write(f"{subsystem}/nvme0n1/size", 2048)
    tree.write(f"{subsystem}/nvme0n1/wwid", "eui.0025385")
    tree.link(f"{subsystem}/nvme0", f"/sys/devices/{HBA}/nvme/nvme0")
    tree.link("/sys/block/nvme0n1", f"{subsystem}/nvme0n1")
    tree.write("/sys/block/nvme0c0n1/size", 2048)
    assert [(it.id, it.controller) for it in rig(LinuxDisks).step().disks] == [
        ("eui.0025385", "0000:01:00.0")
    ]


def test_only_whole_physical_disks_are_listed_unless_named(rig, tree):
    tree.add_disk("sda", "A")
    for name in ("loop3", "md0", "dm-1", "zd16", "sr0", "zram0"):
        tree.write(f"/sys/block/{name}/size", 2048)
    assert [it.name for it in rig(LinuxDisks).step().disks] == ["sda"]
    watch = rig(LinuxDisks, disks=("/dev/loop*", "md0"))
    assert [it.name for it in watch.step().disks] == ["loop3"]
    assert watch.sources[LinuxDisks].detail == "no disk matches md0"


def test_a_disk_keeps_its_row_through_a_rename_and_its_name_passes_on_alone(rig, tree):
    tree.add_usb_disk("sdb", "KEPT")
    watch = rig(LinuxDisks)
    row = watch.step().disks.get("KEPT")
    tree.remove_disk("sdb")
    watch.step()
    assert row.health == "gone"
    tree.add_usb_disk("sdb", "OTHER")
    tree.add_usb_disk("sde", "KEPT", "2-2", host=7)
    watch.step()
    assert watch.disk("sde") is row and (row.health, row.former_names) == ("ok", ["sdb"])
    assert watch.disk("sdb").id == "OTHER" and "sdb came back as sde" in watch.messages


@pytest.mark.parametrize("serial", ["0123456789ABCDEF", "152D00539000", "0" * 20, "", "RANDOM__3F4917AD758C"])
def test_usb_disks_with_a_false_or_shared_serial_stay_apart(rig, tree, serial):
    for name, port, host, lun in (("sda", "2-1", 6, 0), ("sdb", "2-1", 6, 1), ("sdc", "2-2", 7, 0)):
        tree.add_usb_disk(name, serial, port, host, lun, wwn="5000000000000001")
    watch = rig(LinuxDisks)
    ids = [it.id for it in watch.step().disks]
    tree.remove_disk("sda")
    watch.step()
    assert len(set(ids)) == 3 and {it.id for it in watch.state.disks} == set(ids)
    assert [it.name for it in watch.state.disks if it.health == "gone"] == ["sda"]


def test_another_disk_in_the_same_dock_is_another_disk(rig, tree):
    tree.add_usb_disk("sda", "DOCK1", model="ONE")
    watch = rig(LinuxDisks)
    watch.step()
    tree.remove_disk("sda")
    tree.add_usb_disk("sda", "DOCK1", model="TWO")
    watch.step()
    assert [(it.info.model, it.health) for it in watch.step().disks] == [("ONE", "gone"), ("TWO", "ok")]


def test_a_dual_ported_disk_is_one_disk_with_two_paths(rig, tree):
    tree.add_disk("sda", "Z1", wwn="5000aa")
    tree.add_disk("sdb", "Z1", wwn="5000aa", parent="pci0000:80/0000:81:00.0", address="1:0:0:0")
    watch = rig(LinuxDisks, Diskstats)
    (disk,) = watch.step().disks
    tree.count_io("sda", reads=10)
    tree.count_io("sdb", reads=5)
    watch.step()
    assert ([path.name for path in disk.info.paths], disk.io_totals.reads) == (["sda", "sdb"], 15)
    tree.remove_disk("sda")
    watch.step()
    assert (disk.health, disk.io, watch.messages) == ("ok", None, ["sdb has lost its path sda"])


def test_members_resolve_from_any_naming(rig, tree, programs):
    for name in ("sda", "sdb", "sdc", "sdd", "sde", "sdf"):
        tree.add_disk(name, name.upper())
        tree.add_partition(name, f"{name}1")
    for name, host in (("sdg", 1), ("sdh", 2)):
        tree.add_disk(name, "G", wwn="50", address=f"{host}:0:0:0")
    tree.alias("disk/by-id/wwn-0x77", "sdb")
    tree.alias("disk/by-partuuid/6f1c-22", "sdc1")
    tree.alias("disk/by-vdev/a6", "sdd")
    tree.add_mapping("dm-0", "vault", "CRYPT-LUKS2-1", "sde/sde1")
    tree.add_mapping("dm-1", "mpatha", "mpath-350", "sdg", "sdh")
    tree.add_mapping("dm-2", "mpatha-part1", "part1-mpath-350", "dm-1")
    names = ["sda1", "wwn-0x77", "6f1c-22", "a6", "vault", "/dev/sdf1", "mpatha-part1", "/srv/file"]
    install_zpool(programs, status("".join(f"{name} ONLINE 0 0 0\n" for name in names)))
    watch = rig(LinuxDisks, ZpoolSource)
    assert watch.step().pools.all[0].disks == ["SDA", "SDB", "SDC", "SDD", "SDE", "SDF", "0x50"]
    assert [(it.role, it.label) for it in watch.disk("sde").info.layers] == [
        ("partition", ""),
        ("crypt", "vault"),
    ]
    assert watch.disk("sdd").bay == "a6"


def test_a_hundred_plug_cycles_leave_one_row(rig, tree, monkeypatch):
    monkeypatch.setattr("tests.support.linux_tree.DISK_BYTES", 4096)
    watch = rig(LinuxDisks, Diskstats)
    for cycle in range(100):
        tree.add_usb_disk(name := "sd" + "bcd"[cycle % 3], "ONE", host=cycle)
        assert [(it.name, it.health) for it in watch.step().disks] == [(name, "ok")]
        tree.remove_disk(name)
        assert [it.health for it in watch.step().disks] == ["gone"]
    assert len(watch.state.disks.get("ONE").former_names) == 8


def test_the_counters_notice_a_disk_that_udev_has_not_announced(rig, tree):
    tree.add_disk("sda", "A")
    watch = rig(LinuxDisks, Diskstats)
    watch.step()
    tree.add_disk("sdb", "B")
    watch.step()
    assert "disks" in watch.woken


def test_diskstats_of_old_and_new_kernels():
    assert parse_diskstats(DISKSTATS, {"sda", "sdb", "sda1"})[0] == {
        "sda": [1, 2, 3, 4, 5, 6, -1, -1, -1, 8, 9, 7],
        "sdb": [1, 2, 3, 4, 5, 6, 10, 11, 12, 8, 9, 7],
    }


def test_mounts_are_listed_without_being_touched(rig, tree):
    tree.write("/proc/self/mounts", MOUNTS)
    mounts = rig(MountSource).step().facts.get(Mounts)
    assert mounts.holders == (("/", "/dev/sda1"), ("/tank", "tank"), ("/tank/far away", ""))
    assert [*map(mounts.holder_of, ["/tank/a/b", "/tanker", "/tank/far away/x"])] == ["tank", "/dev/sda1", ""]


@given(damaged_text(DISKSTATS, MOUNTS))
def test_damaged_files(text):
    assert all(len(row) == 12 for row in parse_diskstats(text, {"sda", "sdb"})[0].values())
    assert all(len(mount) == 3 for mount in parse_mounts(text))


def test_however_many_disks_go_together_each_is_kept():
    register = DiskRegistry(())
    register.update([Disk(f"port{n}", f"da{n}", serial=f"S{n}") for n in range(900)])
    assert [disk.present for disk in register.update([]).disks] == [False] * 900


@pytest.mark.parametrize("disk_counts_too", [False, True], ids=["before Linux 6.2", "since"])
def test_nvme_under_its_own_multipath_shows_its_io_once(rig, tree, disk_counts_too):
    tree.add_disk("nvme0n1", "N")
    for path in ("nvme0c0n1", "nvme0c1n1", "nvme0c0n11", "nvme1c2n1"):
        tree.counters[path] = [0] * 17
    tree.write_diskstats()
    watch = rig(LinuxDisks, Diskstats)
    watch.step()
    for path, writes in (("nvme0c0n1", 3), ("nvme0c1n1", 4), ("nvme0c0n11", 50), ("nvme1c2n1", 600)):
        tree.count_io(path, writes=writes)
    if disk_counts_too:
        tree.count_io("nvme0n1", writes=7)
    watch.step()
    assert watch.disk("nvme0n1").io_totals.writes == 7


def test_counters_read_by_columns_equal_those_read_by_rows(rig, tree):
    tree.add_disk("sda", "A")
    tree.add_disk("sdb", "B")
    watch = rig(LinuxDisks, Diskstats)
    for reads, resets in ((5, 0), (9, 0), (9, 0), (2, 1), (3, 0)):
        figures = {name: " ".join(str(reads * k + n) for k in range(1, 18)) for n, name in enumerate("bca")}
        text = "".join(f"8 0 sd{name} {row}\n" for name, row in figures.items())
        tree.write("/proc/diskstats", text)
        watch.step()
        woken, watch.woken[:] = watch.woken.count("disks"), []
        rows, latest = parse_diskstats(text, {"sda", "sdb"})[0], watch.of(DiskCounters)[-1]
        assert latest == DiskCounters.from_rows(latest.at, {"A": rows["sda"], "B": rows["sdb"]})
        assert woken == resets
