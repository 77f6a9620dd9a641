import ctypes
import errno
import struct
from types import SimpleNamespace

import pytest

from baytop.collectors.errors import Unavailable
from baytop.collectors.freebsd import devstat
from baytop.collectors.freebsd.cam import parse_devlist
from baytop.collectors.freebsd.disks import FreebsdDisks
from baytop.collectors.freebsd.geom import parse_geom
from baytop.collectors.freebsd.sysctl import ask_kernel
from baytop.engine.model.inventory.disk_names import DiskNames
from baytop.engine.samples.base import UNKNOWN
from baytop.engine.samples.disks import Hop
from tests.support.freebsd_box import BoxDisk, DevstatEntry, geom_xml


def test_devlist_takes_both_orders_of_names_and_skips_empty_rows():
    assert parse_devlist(
        "scbus4 on mrsas0 bus 1:\n"
        "<ACME (X) DISK 01>    at scbus4 target 17 lun 0 (pass3,da2)\n"
        "<ACME DISK 01>        at scbus4 target 18 lun a (da110,pass114)\n"
        "<>                    at scbus4 target -1 lun ffffffff ()\n"
        "scbus9 on umass-sim1 bus 0:\n"
        "<ACME Dock 0>         at scbus9 target 0 lun 1 (da3,pass4)\n"
        "scbus-1 on xpt0 bus 0:\n"
        "<>                    at scbus-1 target -1 lun ffffffff (xpt0)\n"
    ) == {"da2": ("mrsas0", "4:1:17:0"), "da110": ("mrsas0", "4:1:18:10"), "da3": ("umass1", "9:0:0:1")}


@pytest.mark.parametrize("member", ["plain", "gpt", "gptid", "diskid", "eli"])
def test_every_name_of_a_member_leads_to_its_disk(member):
    disk = BoxDisk("da7", "mpr0", 1, "SERIAL7", label="shelf-b2", member=member)
    (parsed,) = parse_geom(geom_xml([disk]))
    for name in (disk.member_name, "da7p1", "/dev/gpt/shelf-b2", f"gptid/{disk.uuid}"):
        assert DiskNames([parsed]).present(name) == ["da7"]
    # Redaction passes over a layer's own name, so the serial may be only among its aliases.
    assert [layer.name for layer in parsed.layers] == ["da7p1", "da7p1.eli"][: 1 + (member == "eli")]


def test_geom_gives_no_false_facts():
    xml = geom_xml(
        [
            BoxDisk("da0", "", 0, "(null)", "ATA ST8000DM004-2CX1", "ATA     ST8000 Z1", "unknown"),
            BoxDisk("nda0", "", 0, "S4 & 5", lunid="0000000000000000", rpm="unknown"),
            BoxDisk("cd0", "", 0, "DISC"),
            BoxDisk("da9", "", 0, "DYING"),
        ]
    ).replace("<name>da9</name>", "<name>da9</name><wither/>", 1)
    assert [(it.name, it.serial, it.wwn, it.rotating, it.transport) for it in parse_geom(xml)] == [
        ("da0", "", "", None, "sata"),
        ("nda0", "S4 & 5", "", False, "nvme"),
    ]
    assert parse_geom(xml)[0].model == "ST8000DM004-2CX1"


def test_a_dual_ported_disk_is_one_disk_with_its_counters_summed(box, machine, read):
    paths = [BoxDisk(f"da{n}", f"mpr{n}", 8, "SER0", lunid="5000c50000000001") for n in (0, 1)]
    paths[0].counters.operations[1], paths[1].counters.operations[1] = 30, 12
    box.set({"dev.mpr.0.%domain": 1, "dev.ahcich.3.%parent": "ahci1"})
    box.plug(*paths, BoxDisk("ada0", "ahcich3", 0, "BOOT"))
    (inventory,) = read(FreebsdDisks(machine))
    boot, disk = inventory.disks
    assert (disk.id, disk.transport, disk.numa_node) == ("0x5000c50000000001", "sas", 1)
    assert [(path.name, path.hops[0].name) for path in disk.paths] == [("da0", "mpr0"), ("da1", "mpr1")]
    assert boot.paths[0].hops == (Hop("controller", "ahci1", "ahci"), Hop("port", "ahcich3", "ahcich"))
    (counters,) = read(devstat.Devstat(machine))
    assert dict(zip(counters.keys, counters.reads)) == {"BOOT": 0, disk.id: 42}


def test_without_root_the_disks_are_listed_with_no_controller(box, machine, read):
    box.plug(BoxDisk("da0", "mpr0", 8, "SER0"))
    box.programs.add(
        "camcontrol", 'echo "camcontrol: couldn\'t open /dev/xpt0: Permission denied" >&2; exit 1'
    )
    source = FreebsdDisks(machine)
    assert [(disk.id, disk.paths[0].hops) for disk in read(source)[0].disks] == [("SER0", ())]
    assert source.detail == "the controllers are not known: camcontrol needs root"


def test_a_kernel_that_lists_nothing_holds_up_no_other_source(machine, read):
    with pytest.raises(Unavailable, match="does not list its disks"):
        read(FreebsdDisks(machine))
    assert machine.wait_for_disks() == []


def test_devstat_is_decoded_at_the_offsets_of_its_c_structure():
    entry = DevstatEntry(start_count=2, end_count=(1 << 32) - 3, device_name=b"da", unit_number=64)
    entry.operations[:], entry.bytes[:] = [5, 10, 20, 3], [0, 10 << 12, 20 << 20, 1 << 30]
    for kind, seconds in enumerate((1, 2, 3, 4)):
        entry.duration[kind].seconds, entry.duration[kind].fraction = seconds, 1 << 62
    entry.busy_time.seconds = 7
    data = struct.pack("=q", 9) + bytes(entry)
    assert devstat.parse_devstat(data) == {
        "da64": [10, 80, 2250, 20, 40960, 3250, 3, 4250, 5, 7000, 11000, 5]
    }
    assert devstat.parse_devstat(data + bytes(8)) is None


def test_another_devstat_version_is_left_to_psutil(box, machine, read, monkeypatch):
    box.plug(BoxDisk("da0", "mpr0", 8, "SER0"))
    box.set({"kern.devstat.version": 7})
    figures = SimpleNamespace(
        read_count=4, read_bytes=4096, read_time=9, write_count=1, write_bytes=512, write_time=3, busy_time=11
    )
    psutil = SimpleNamespace(disk_io_counters=lambda **_: {"da0": figures, "pass0": figures})
    monkeypatch.setattr(devstat, "load_psutil", lambda: psutil)
    read(FreebsdDisks(machine))
    (table,) = read(devstat.Devstat(machine))
    assert (table.keys, table.read_sectors, table.busy_ms, table.in_flight) == (
        ("SER0",),
        [8],
        [11],
        [UNKNOWN],
    )


def test_a_sysctl_value_that_grows_is_asked_for_again():
    sizes = iter([10, 1000, 1000, 1000])
    pointer, size_type = ctypes.c_void_p, ctypes.c_size_t

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, pointer, ctypes.POINTER(size_type), pointer, size_type)
    def sysctlbyname(name, buffer, size, new, new_size):
        needed = next(sizes) if name == b"kern.msgbuf" else None
        if needed is None or (buffer and size[0] < needed):
            ctypes.set_errno(errno.ENOMEM if needed else errno.ENOENT)
            return -1
        size[0] = needed
        if buffer:
            ctypes.memset(buffer, ord("x"), needed)
        return 0

    assert ask_kernel(sysctlbyname, "kern.msgbuf") == b"x" * 1000
    assert ask_kernel(sysctlbyname, "kern.nothing") is None
