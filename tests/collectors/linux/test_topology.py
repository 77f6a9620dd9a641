from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.topology import ControllerSource, LinkSource, UsbSource, leading_number
from baytop.engine.samples.hardware import Controller, Phy, UsbDevice
from tests.support.linux_tree import HBA, XHCI


def write_all(tree, folder, **attributes):
    for name, value in attributes.items():
        tree.write(f"{folder}/{name}", value)


def test_a_pcie_link_can_do_no_more_than_its_slot(rig, tree):
    card = f"/sys/devices/{HBA}"
    tree.add_disk("sda", "A")
    write_all(tree, card, current_link_speed="5.0 GT/s PCIe", max_link_speed="16.0 GT/s PCIe", numa_node=-1)
    write_all(tree, card, current_link_width=4, max_link_width=8)
    write_all(tree, card.rpartition("/")[0], max_link_speed="8 GT/s", max_link_width=16)
    tree.link(f"{card}/iommu_group", "/sys/kernel/iommu_groups/14")
    tree.link("/sys/bus/pci/devices/0000:01:00.0", card)
    watch = rig(LinuxDisks, ControllerSource)
    expected = {"0000:01:00.0": Controller("0000:01:00.0", "", None, "14", 5.0, 4, 8.0, 8)}
    assert watch.step().hardware.controllers == expected
    tree.remove_disk("sda")
    assert watch.step().hardware.controllers == expected


def test_the_usb_tree(rig, tree):
    tree.add_usb_disk("sda", "A", "2-1.4", driver="usb-storage")
    folder = f"/sys/devices/{XHCI}"
    for name in ("usb2", "2-1", "2-1.4", "2-1.4:1.0"):
        folder += f"/{name}"
        tree.link(f"/sys/bus/usb/devices/{name}", folder)
    details = {
        "product": "Dock",
        "speed": 480,
        "version": " 2.10",
        "bos_descriptors": b"\x05\x0f\x0a\x10\x03\0",
    }
    write_all(tree, "/sys/bus/usb/devices/2-1.4", **details)
    watch = rig(LinuxDisks, UsbSource)
    hardware = watch.step().hardware
    assert {name: it.parent for name, it in hardware.usb.items()} == {
        "usb2": "",
        "2-1": "usb2",
        "2-1.4": "2-1",
    }
    assert hardware.usb_device_of(watch.disk("sda")) == UsbDevice(
        "2-1.4", "2-1", "0000:00:14.0", "Dock", 480, 2.1, "usb-storage", True
    )


def test_sas_phys_and_the_growth_of_their_errors(rig, tree):
    host = f"/sys/devices/{HBA}/host0"
    tree.add_disk("sda", "A", parent=f"{HBA}/host0/port-0:0/end_device-0:0")
    for name, rate in (("phy-0:0", "6.0 Gbit"), ("phy-0:1", "Unknown")):
        folder = f"{host}/{name}/sas_phy/{name}"
        write_all(
            tree, folder, negotiated_linkrate=rate, maximum_linkrate="12.0 Gbit", invalid_dword_count=300
        )
        tree.link(f"{folder}/device", f"{host}/{name}")
        tree.link(f"/sys/class/sas_phy/{name}", folder)
    tree.link(f"{host}/phy-0:0/port", f"{host}/port-0:0")
    watch = rig(LinuxDisks, LinkSource)
    hardware = watch.step().hardware
    assert hardware.phys == (Phy("phy-0:0", "sas", "0000:01:00.0", "port-0:0", ("A",), 6.0, 12.0),)
    assert (hardware.phy_totals, hardware.phy_growth) == ({"phy-0:0": 300}, {})
    tree.write("/sys/class/sas_phy/phy-0:0/invalid_dword_count", 307)
    assert [count for _, count in watch.step().hardware.phy_growth["phy-0:0"]] == [7]


def test_a_sata_link_that_the_kernel_has_slowed(rig, tree):
    for number, limit in ((1, "<unknown>"), (2, "1.5 Gbps")):
        port = f"pci0000:00/0000:00:17.0/ata{number}"
        tree.add_disk(f"sd{'_ab'[number]}", f"S{number}", parent=port)
        write_all(
            tree,
            f"/sys/devices/{port}/link",
            sata_spd="1.5 Gbps",
            sata_spd_limit=limit,
            hw_sata_spd_limit="<unknown>",
        )
        tree.link(f"/sys/class/ata_link/link{number}", f"/sys/devices/{port}/link")
    phys = rig(LinuxDisks, LinkSource).step().hardware.phys
    assert [(it.name, it.disks, it.gbit, it.limited) for it in phys] == [
        ("ata1", ("S1",), 1.5, False),
        ("ata2", ("S2",), 1.5, True),
    ]


def test_a_machine_without_them_says_so(rig):
    watch = rig(LinuxDisks, UsbSource, LinkSource)
    watch.step()
    assert watch.lacks == {"usb": "this machine has no USB controller", "links": "no SAS or SATA link"}
    assert [*map(leading_number, ["Phy disabled", "0", "22.5 Gbit"])] == [None, None, 22.5]
