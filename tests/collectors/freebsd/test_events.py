import pytest

from baytop.collectors.errors import Unavailable
from baytop.collectors.freebsd.devd import DeviceEvents, ZfsDevdEvents, parse_notice
from baytop.collectors.freebsd.disks import FreebsdDisks
from baytop.collectors.freebsd.kernel_log import MessageBuffer, added_text, kernel_messages
from baytop.collectors.kernel_lines.tables import FREEBSD
from tests.support.freebsd_box import BoxDisk
from tests.support.kernel_lines import read_lines
from tests.support.waiting import wait_for


@pytest.fixture
def listeners(box, machine, read):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5", label="a6", member="gpt"))
    read(FreebsdDisks(machine))
    sources = [DeviceEvents(machine), ZfsDevdEvents(machine)]
    for source in sources:
        read(source)
    return sources


def test_a_notice_keeps_quoted_spaces_and_its_first_type():
    assert parse_notice('!system=ZFS type=a serial="x \\" y" note=set type=b\n') == {
        "system": "ZFS",
        "type": "a",
        "serial": 'x \\" y',
        "note": "set",
    }
    assert parse_notice("+umass0 at bus=0 port=2 on uhub0") == {}


def test_cam_errors_name_their_disk_and_harmless_ones_are_dropped(box, machine, listeners):
    head = "!system=CAM subsystem=periph type="
    box.tell_devd(
        f'{head}error device=cd0 serial="" cam_status="0xcc" scsi_sense="70 02 3a 00"',
        f'{head}error device=da5 serial="SER5" cam_status="0xcc" scsi_sense="70 05 24 00"',
        f'{head}error device=da5 serial="SER5" cam_status="0xcc" scsi_sense="72 03 11 00" CDB="28 00 "',
        f'{head}timeout device=da5 serial="SER5" cam_status="0x44b" timeout=60000',
    )
    wait_for(lambda: len(machine.emitted) >= 2)
    assert [(line.text, line.disks) for line in machine.emitted] == [
        ("da5: medium error (sense 72 03 11 00)", ("SER5",)),
        ("da5: a command timed out", ("SER5",)),
    ]


def test_zfs_events_are_heard_again_after_devd_has_dropped_the_connection(box, machine, listeners, read):
    head = "!system=ZFS subsystem=ZFS type="
    box.tell_devd(
        f"{head}sysevent.fs.zfs.history_event pool=tank",
        f"{head}ereport.fs.zfs.checksum pool=tank vdev_path=/dev/gpt/a6",
    )
    wait_for(lambda: machine.emitted)
    box.drop_devd_clients()
    wait_for(lambda: [read(source) for source in listeners] and box.devd_clients == 2)
    box.tell_devd(f"{head}resource.fs.zfs.statechange pool=tank vdev_state=5 vdev_path=/dev/da5p1")
    wait_for(lambda: len(machine.emitted) >= 2)
    assert [(it.message, it.severity, it.disks) for it in machine.emitted] == [
        ("tank: checksum error (a6)", "warning", ("SER5",)),
        ("tank: a member is now FAULTED (da5p1)", "warning", ("SER5",)),
    ]


def test_a_stopped_devd_is_unavailable(box, machine, read):
    (box.root / "var/run/devd.seqpacket.pipe").unlink()
    with pytest.raises(Unavailable, match="service devd start"):
        read(DeviceEvents(machine))


@pytest.mark.parametrize(
    ("line", "meaning"),
    [
        ("(da5:mpr0:0:13:0): Error 5, Retries exhausted", ("io_error", "da5")),
        ("<3>[812] (da5:mpr0:0:13:0): CAM status: Command timeout", ("scsi_error", "da5")),
        ("(ada2:ahcich2:0:0:0): CAM status: Uncorrectable parity/CRC error", ("ata_crc", "ada2")),
        ("ahcich2: Timeout on slot 9 port 0", ("ata_error", "ahcich2")),
        ("umass1: at uhub2, port 1, addr 3 (disconnected)", ("usb_disconnect", "umass1")),
        ("xhci_interrupt: host controller halted", ("controller_died", "xhci")),
        ("nvme0: Resetting controller due to a timeout.", ("nvme_reset", "nvme0")),
        ("(da0:umass-sim0:0:0:0): SCSI sense: ILLEGAL REQUEST asc:20,0 (Invalid command)", None),
        ("<118>(da5:mpr0:0:13:0): Error 5, Retries exhausted", None),
        ("da5: Command Queueing enabled", None),
    ],
)
def test_kernel_lines(line, meaning):
    lines = read_lines(FREEBSD, [text for _, text in kernel_messages(line)])
    assert next(((found.category, found.part) for found in lines), None) == meaning


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("a\nb\n", "a\nb\n", ""),
        ("a\nb\n", "a\nb\nb\n", "b\n"),
        ("first\nsecond\nthird\n", "cond\nthird\nfourth\n", "fourth\n"),
        ("x\ny\nx\nz\n", "x\nz\nx\n", "x\n"),
        ("a\nb\n", "c\n", "c\n"),
        ("a\n", "", ""),
    ],
)
def test_only_what_the_ring_has_gained_is_new(old, new, added):
    assert added_text(old, new) == added


def test_old_lines_are_undated_and_all_name_their_disks(box, machine, read):
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5"), BoxDisk("da6", "mpr1", 13, "SER6"))
    box.log("(da6:mpr1:0:13:0): CAM status: Command timeout")
    read(FreebsdDisks(machine))
    source = MessageBuffer(machine)
    (earlier,) = read(source)
    assert (earlier.category, earlier.disks, earlier.dated) == ("scsi_error", ("SER6",), False)
    box.log(*["(da5:mpr0:0:13:0): Error 5, Retries exhausted"] * 3, "mpr1: Reinitializing controller")
    assert [(it.category, it.disks, it.count) for it in read(source)] == [
        ("io_error", ("SER5",), 3),
        ("hba_reset", ("SER6",), 1),
    ]
    assert read(source) == []


def test_old_lines_go_to_the_disk_that_had_the_name_and_not_to_its_heir(box, machine, read):
    box.plug(BoxDisk("da5", "mpr0", 13, "NEW"), BoxDisk("da6", "mpr0", 14, "MOVED"))
    error, arrival = (
        "(da5:mpr0:0:13:0): Error 5, Retries exhausted",
        "da5 at mpr0 bus 0 scbus0 target 13 lun 0",
    )
    box.log("mpr0: IOC Fault 0x40002622, Resetting", "---<<BOOT>>---")
    box.log(error, "da5: <ATA DISK 1.0>  s/n MOVED detached", arrival, "da5: Serial Number NEW", error)
    read(FreebsdDisks(machine))
    assert [(line.category, line.disks) for line in read(MessageBuffer(machine))] == [
        ("io_error", ("MOVED",)),
        ("disk_detached", ("MOVED",)),
        ("io_error", ("NEW",)),
    ]
