"""Inputs written from the format strings in FreeBSD's source, which each test names."""

from baytop.collectors.freebsd.cam import Attachment, parse_devlist
from baytop.collectors.freebsd.devd import DeviceEvents, parse_notice
from baytop.collectors.freebsd.disks import FreebsdDisks
from baytop.collectors.freebsd.geom import parse_geom
from baytop.collectors.freebsd.nfs import parse_rates
from tests.support.freebsd_box import BoxDisk, geom_xml


def test_a_full_queue_or_a_disk_that_spins_up_is_no_error(box, machine, read):
    """sys/cam/cam_periph.c tells devd of every command that it retries."""
    box.plug(BoxDisk("da5", "mpr0", 13, "SER5"))
    read(FreebsdDisks(machine))
    head = '!system=CAM subsystem=periph type=error device=da5 serial="SER5" cam_status="0x4c" scsi_status='
    for rest in ("40", *(f'2 scsi_sense="70 02 04 {code}"' for code in ("01", "02", "11", "03"))):
        DeviceEvents(machine).take(parse_notice(f'{head}{rest} CDB="28 00 " \n'))
    assert [line.text for line in machine.emitted] == ["da5: not ready (sense 70 02 04 03)"]


def test_a_gpt_label_is_spelt_as_its_device_is():
    """sys/geom/label/g_label.c escapes spaces, quotes and percent signs."""
    (disk,) = parse_geom(geom_xml([BoxDisk("da1", "mpr0", 1, "SERIAL", label="bay 6#5%")]))
    assert (disk.layers[0].label, disk.layers[0].aliases[0]) == ("bay 6#5%", "gpt/bay%206#5%25")


def test_the_words_for_a_rate_of_rotation():
    """sys/geom/geom_disk.c."""
    disks = [
        BoxDisk(f"da{n}", "mpr0", n, "S", rpm=rpm)
        for n, rpm in enumerate(("unknown", "invalid", "0", "7200"))
    ]
    assert [disk.rotating for disk in parse_geom(geom_xml(disks))] == [None, None, False, True]


def test_camcontrol_prints_the_lun_in_hexadecimal():
    """sbin/camcontrol/camcontrol.c."""
    text = (
        "scbus3 on mrsas0 bus 1:\n<DELL PERC H730P Mini 4.30>        at scbus3 target 10 lun 1a (pass1,da0)\n"
    )
    assert parse_devlist(text) == {"da0": Attachment("mrsas0", "3:1:10:26")}


def test_nfsstat_keeps_a_space_between_columns_that_overflow():
    """usr.bin/nfsstat/nfsstat.c."""
    row = "1024.00 120000 12000.00  0.00     0    0.00 1024.00 130000 12000.00 100.25 1000 100"
    assert parse_rates(row) == (130000, 12000 << 20, 0)
