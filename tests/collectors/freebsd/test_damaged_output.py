"""Each parser gives what it can of damaged output, and raises nothing else than it says."""

import contextlib
from xml.etree.ElementTree import ParseError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baytop.collectors.freebsd.cam import parse_devlist
from baytop.collectors.freebsd.controllers import parse_pciconf
from baytop.collectors.freebsd.devd import parse_notice
from baytop.collectors.freebsd.devstat import parse_devstat
from baytop.collectors.freebsd.enclosures import parse_getencstat, parse_map, parse_show
from baytop.collectors.freebsd.geom import parse_geom
from baytop.collectors.freebsd.lagg import parse_ifconfig
from baytop.collectors.freebsd.nfs import parse_rates
from baytop.collectors.freebsd.usb import parse_usbconfig
from tests.collectors.freebsd.test_enclosures import ELEMENTS, TABLE
from tests.support.damage import damaged_text
from tests.support.freebsd_box import BoxDisk, DevstatEntry, geom_xml, sesutil_map

_HEAD = ": flags=8863<UP,RUNNING> metric 0 mtu 9000\n"
_OUTPUTS = {
    parse_devlist: "scbus4 on mpr0 bus 1:\n<ACME DISK 01>  at scbus4 target 17 lun 0 (pass3,da2)\n",
    parse_pciconf: "mpr0@pci0:3:0:0:\tclass=0x010700\n    cap 10[68] = PCI-Express 2 endpoint\n"
    "                 link x4(x8) speed 8.0(8.0)\n",
    parse_notice: '!system=ZFS type=a serial="x \\" y" note=set\n',
    parse_ifconfig: f"ix0{_HEAD}\tmedia: Ethernet (10Gbase-SR <full-duplex>)\n\tstatus: active\n"
    f"lagg0{_HEAD}\tlaggproto lacp\n\tlaggport: ix0 flags=1c<ACTIVE,COLLECTING,DISTRIBUTING>\n",
    parse_usbconfig: "ugen1.5: <ACME Dock> at usbus1, cfg=0 md=HOST spd=SUPER (5.0Gbps) pwr=ON (500mA)\n",
    parse_rates: "64.00   800   50.00 16.00  1280   20.00 23.89  3000   70.00  0.41   2  37",
}
_SHELVES = {
    parse_map: sesutil_map("ses0", "5000aa", [("Slot 0", "da1"), ("Slot 1", "")]),
    parse_getencstat: ELEMENTS,
    parse_show: TABLE,
}


@pytest.mark.parametrize("parse", _OUTPUTS)
@settings(max_examples=200)
@given(data=st.data())
def test_damaged_text(parse, data):
    whole, damaged = parse(_OUTPUTS[parse]), parse(data.draw(damaged_text(_OUTPUTS[parse])))
    assert whole and (damaged is None or type(damaged) is type(whole))


@pytest.mark.parametrize("parse", _SHELVES)
@settings(max_examples=200)
@given(data=st.data())
def test_a_damaged_enclosure_never_has_two_bays_of_one_name(parse, data):
    for _, shelf, _ in parse(data.draw(damaged_text(_SHELVES[parse])), {"da1": "a"}):
        assert len({bay.name for bay in shelf.bays}) == len(shelf.bays)


@settings(max_examples=200)
@given(damaged_text(geom_xml([BoxDisk("da1", "mpr0", 1, "SERIAL")])))
def test_damaged_geom(xml):
    with contextlib.suppress(ParseError):
        assert all(disk.size_bytes > 0 for disk in parse_geom(xml))


@given(st.binary(max_size=60), st.integers(0, 300))
def test_damaged_devstat(noise, at):
    data = bytes(8) + bytes(DevstatEntry(device_name=b"da"))
    rows = parse_devstat(data[:at] + noise + data[at + len(noise) :])
    assert all(len(row) == 12 for row in (rows or {}).values())
