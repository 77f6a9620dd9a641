import pytest
from hypothesis import given, settings

from baytop.collectors.dimms import DimmSource, parse_dmidecode, parse_udev_dimms
from baytop.engine.model.host.dimm_layout import sockets_of
from baytop.engine.samples.system import Dimms
from tests.support.damage import damaged_text

UDEV = """E:MEMORY_DEVICE_0_SIZE=17179869184
E:MEMORY_DEVICE_0_LOCATOR=DIMM 0
E:MEMORY_DEVICE_0_BANK_LOCATOR=P0 CHANNEL A
E:MEMORY_DEVICE_0_CONFIGURED_SPEED_MTS=3200
E:MEMORY_DEVICE_1_PRESENT=0
E:MEMORY_DEVICE_1_LOCATOR=DIMM 0
E:MEMORY_DEVICE_1_BANK_LOCATOR=P0 CHANNEL B"""


def record(kind, **fields):
    lines = "".join(f"\t{name.replace('_', ' ')}: {value}\n" for name, value in fields.items())
    return f"Handle 0x0001, DMI type {kind}, 40 bytes\nTitle\n{lines}\n"


def board(locators, cpus=("Populated, Enabled",) * 2):
    """A locator that ends in `*` is filled, and its bank follows an `@`."""
    text = "".join(record(4, Status=status) for status in cpus)
    for locator in locators.split(","):
        size = "16 GB" if locator.endswith("*") else "No Module Installed"
        name, _, bank = locator.rstrip("*").partition("@")
        text += record(
            17,
            Size=size,
            Locator=name,
            Bank_Locator=bank,
            Speed="2933 MT/s",
            Configured_Clock_Speed="2400 MHz",
        )
    return text


@pytest.mark.parametrize(
    ("locators", "expected"),
    [
        (
            "P1-DIMMA1*,P1-DIMMA2*,P1-DIMMB1,P2-DIMME1*,P2-DIMME2,P2-DIMMF1*",
            [(1, 3, 2, ("A",)), (2, 3, 2, ("E", "F"))],
        ),
        ("P1_DIMMA1*,NO DIMM,P2_DIMME1*,NO DIMM", [(1, 2, 1, ("A",)), (2, 2, 1, ("E",))]),
        ("A1*,A2*,A3,A4,B1*,B2,B3,B4", [(1, 4, 2, None), (2, 4, 1, None)]),
        ("PROC  1 DIMM  1 *,PROC 1 DIMM 12,PROC 2 DIMM 9C,PROC 2 DIMM 1", [(1, 2, 1, None), (2, 2, 0, ())]),
        ("CPU0_DIMM_A1*,CPU1_DIMM_B1*", [(1, 1, 1, ("A",)), (2, 1, 1, ("B",))]),
        ("DIMM5_CPU0*,DIMM6_CPU0,DIMM5_CPU1*,DIMM6_CPU1*", [(1, 2, 1, None), (2, 2, 2, None)]),
        (
            "DIMM000 J7@SOCKET 0 CHANNEL 0 DIMM 0*,DIMM010 J9@SOCKET 0 CHANNEL 1 DIMM 0*,"
            "DIMM100 J4@SOCKET 1 CHANNEL 0 DIMM 0*",
            [(1, 2, 2, ("0", "1")), (2, 1, 1, ("0",))],
        ),
        (
            ",".join(f"D{slot}@/SYS/MB/P{cpu}*" for cpu in (0, 1) for slot in range(4)),
            [(1, 4, 4, None), (2, 4, 4, None)],
        ),
        (
            ",".join(f"Channel{letter}-DIMM0@NODE {node}*" for node, letter in enumerate("ABCD")),
            [(1, 2, 2, ("A", "B")), (2, 2, 2, ("C", "D"))],
        ),
        (",".join(f"DIMM {slot}@Node 1 Bank {slot}*" for slot in range(4)), [(1, 4, 4, None)]),
        ("A1*,B1*,A2*,B2*,A3*,B3*,A4*,B4", [(1, 8, 7, None)]),
        ("P1-X*,P2-X*,P3-X*", [(1, 3, 3, None)]),
    ],
    ids=[
        "Supermicro",
        "nameless empty slots",
        "Dell",
        "HPE",
        "from zero",
        "Cisco",
        "Huawei",
        "Oracle",
        "NUMA nodes",
        "a chassis",
        "shared channels",
        "more than the CPUs",
    ],
)
def test_sockets_and_channels(locators, expected):
    sockets = sockets_of(parse_dmidecode(board(locators)))
    assert [(it.number, it.slots, len(it.modules), it.channels) for it in sockets] == expected
    assert sockets[0].speed_mts == 2400


def test_the_slots_of_an_absent_cpu_do_not_count():
    dimms = parse_dmidecode(board("P1-DIMMA1*,P2-DIMMA1", ("Populated, Enabled", "Unpopulated")))
    assert [it.number for it in sockets_of(dimms)] == [1]


def test_a_flash_rom_is_no_module_and_sizes_come_in_any_unit():
    text = record(17, Size="16 MB", Type="Flash") + record(17, Size="2048 MB") + record(17, Size="2 GiB")
    assert [it.size_bytes for it in parse_dmidecode(text).slots] == [2 << 30, 2 << 30]


def test_a_virtual_machine(rig, programs):
    programs.printing("dmidecode", record(1, Manufacturer="QEMU") + board("DIMM 0*"))
    assert rig(DimmSource).step().facts.get(Dimms).virtual


def test_udev_knows_them_where_dmidecode_may_not_look(rig, tree, programs):
    programs.add("dmidecode", "echo Permission denied >&2; exit 1")
    tree.write("/run/udev/data/+dmi:id", UDEV)
    (socket,) = rig(DimmSource).step().hardware.sockets
    assert (socket.size_bytes, socket.speed_mts, socket.channels, socket.has_more_channels) == (
        16 << 30,
        3200,
        ("A",),
        True,
    )


@settings(max_examples=300)
@given(damaged_text(UDEV, board("P1-DIMMA1*,P2-DIMME1"), board("A1*,B12*")))
def test_damaged_tables(text):
    for dimms in (parse_dmidecode(text), Dimms(parse_udev_dimms(text))):
        assert sum(len(it.modules) for it in sockets_of(dimms)) <= len(dimms.slots)
