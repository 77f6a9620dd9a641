import errno
from dataclasses import replace

import pytest

from baytop.engine.samples.disks import DiskPath, Hop, Probes
from baytop.engine.samples.hardware import (
    Controller,
    Controllers,
    Phy,
    PhyErrors,
    Phys,
    Smart,
    Temperature,
    UsbDevice,
    UsbTree,
)
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.network import Bond, BondMember, Bonds
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.system import Dimms, DimmSlot, NfsClient, NfsServer
from tests.support.simulation import START, Second, Simulation, make_disk


def findings_with(*samples, disks=None, load=None):
    return (
        Simulation(disks or [make_disk(number) for number in range(3)], *samples).run(12, load).findings.all
    )


def summaries(*samples, **options):
    return [(it.kind, it.summary) for it in findings_with(*samples, **options)]


def board(*filled, cpus=2, virtual=False):
    slots = [f"P{cpu}-DIMM{channel}{rank}" for cpu in (1, 2) for channel in "ABCD" for rank in (1, 2)]
    return Dimms(tuple(DimmSlot(name, size_bytes=(name in filled) << 34) for name in slots), cpus, 2, virtual)


@pytest.mark.parametrize(
    ("dimms", "words"),
    [
        (board("P1-DIMMA1", "P2-DIMMA1"), "each CPU has memory on only one channel"),
        (
            board("P1-DIMMA1", "P1-DIMMA2", "P2-DIMMA1", "P2-DIMMA2"),
            "each CPU has memory on only one channel",
        ),
        (
            board("P1-DIMMA1", "P1-DIMMB1", "P1-DIMMC1", "P2-DIMMA1", "P2-DIMMB1"),
            "unequal memory: 48 GiB and 32 GiB",
        ),
        (board("P1-DIMMA1", "P1-DIMMB1"), "unequal memory"),
        (board("P1-DIMMA1", "P1-DIMMB1", "P2-DIMMA1", "P2-DIMMB1"), None),
        (board("P1-DIMMA1", "P1-DIMMB1", cpus=1), None),
        (board("P1-DIMMA1", "P2-DIMMA1", virtual=True), None),
    ],
)
def test_memory_population(dimms, words):
    assert [(kind, words in summary) for kind, summary in summaries(dimms)] == (
        [("memory_population", True)] if words else []
    )


def test_link_errors_are_raised_on_growth_and_never_on_old_counts():
    simulation = Simulation(
        [make_disk(0)], Phys((Phy("phy-0:1", "sas", "hba0", "port-0:1", ("id0",), 12.0, 12.0),))
    )

    def read(count):
        return simulation.run(
            10, None, PhyErrors.from_rows(simulation.time + 1, {"phy-0:1": (count, 400, 3, 0)})
        )

    assert read(900).findings.all == read(900).findings.all == []
    assert [it.summary for it in read(950).findings.active] == ["the SAS link to sda has 50 new errors"]


def test_new_crc_errors_are_link_errors():
    simulation = Simulation([make_disk(0)], Smart("id0", crc_errors=40))
    assert simulation.run(10).findings.all == []
    assert [it.kind for it in simulation.run(10, None, Smart("id0", crc_errors=43)).findings.all] == [
        "link_errors"
    ]


def usb_disk(number, **changes):
    return make_disk(
        number,
        "0000:00:14.0",
        [Hop("hub", "2-1"), Hop("port", f"2-1.{number}", "uas")],
        transport="usb",
        **changes,
    )


def phys(*speeds, **changes):
    return Phys(
        tuple(
            Phy(f"phy-{n}", port=f"port-{n}", disks=(f"id{n}",), gbit=it, **changes)
            for n, it in enumerate(speeds)
        )
    )


@pytest.mark.parametrize(
    ("sample", "words"),
    [
        (
            UsbTree((UsbDevice("2-1.0", speed_mbit=480, version=2.1),)),
            "the USB link of sda runs at only 480 Mb/s",
        ),
        (UsbTree((UsbDevice("2-1.0", speed_mbit=480, version=2.0),)), None),
        (UsbTree((UsbDevice("2-1.0", speed_mbit=5000, version=3.2),)), None),
        (phys(12, 3, 12, max_gbit=12), "the SAS link phy-1 to sdb runs at only 3 Gb/s"),
        (phys(6, 6, 6, max_gbit=12), None),
        (phys(1.5, protocol="sata", limited=True), "the SATA link phy-0 to sda runs at only 1.5 Gb/s"),
        (Controllers((Controller("hba0", "", 0, "", 8.0, 2, 8.0, 8),)), "PCIe link of 8 GT/s x2"),
        (Controllers((Controller("hba0", "", 0, "", 2.5, 8, 8.0, 8),)), None),
    ],
)
def test_downgraded_links(sample, words):
    disks = [usb_disk(0)] if isinstance(sample, UsbTree) else None
    found = [(kind, words in summary) for kind, summary in summaries(sample, disks=disks)]
    assert found == ([("link_downgraded", True)] if words else [])


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (
            Smart("id0", passed=False),
            [("disk_health", "sda is failing: its SMART self-assessment says FAILED")],
        ),
        (Smart("id0", passed=True, pending=8), [("disk_health", "sda shows damage: 8 pending sectors")]),
        (Smart("id0", passed=True, reallocated=3, crc_errors=900), []),
        (Temperature("id0", 58), [("hot_disk", "sda is too hot: 58 °C")]),
        (Temperature("id0", 48), []),
        (
            Bonds((Bond("bond0", "802.3ad", (BondMember("eth0"), BondMember("eth1", aggregated=False))),)),
            [("bond_degraded", "bond0 is degraded: eth1 is up, but LACP has left it out")],
        ),
        (Bonds((Bond("bond0", "802.3ad", (BondMember("eth0"), BondMember("eth1", link_failures=7))),)), []),
    ],
)
def test_health_temperature_and_bonds(sample, expected):
    assert summaries(sample) == expected


def test_usb_disks_that_drop_under_load_are_one_incident_with_their_old_and_new_names():
    tree = UsbTree(tuple(UsbDevice(f"2-1.{n}", "2-1", speed_mbit=5000, driver="uas") for n in range(3)))
    controller = Controllers((Controller("0000:00:14.0", "xhci_hcd", None, "7"),))
    simulation = Simulation(disks := [usb_disk(number) for number in range(3)], tree, controller)
    simulation.run(
        20, {disk.id: Second(writes=100, request_bytes=1 << 20, await_ms=9, busy_ms=900) for disk in disks}
    )
    simulation.disks = [replace(disk, present=False) for disk in disks]
    simulation.run(8, None, KernelLine(simulation.time, "", "uas_abort", count=5))
    simulation.disks = [usb_disk(number, name=name) for number, name in enumerate(("sde", "sdf", "sdg"))]
    (finding,) = simulation.run(8).findings.all
    assert finding.summary == "sda, sdb and sdc dropped off USB and came back as sde, sdf and sdg"
    assert {
        "controller 0000:00:14.0 (xhci_hcd, IOMMU group 7)",
        "connection: hub 2-1, uas, 5 Gb/s",
        "load at that moment: 300 MiB/s",
        "the kernel logged 5 aborted commands",
    } <= set(finding.evidence)


def test_a_disk_that_the_kernel_has_just_lost_is_not_said_to_be_back():
    simulation = Simulation([usb_disk(0)])
    simulation.run(10, {"id0": Second(reads=50)})
    line = KernelLine(simulation.time, "", "usb_disconnect", part="2-1.0", disks=("id0",), names=("sda",))
    assert [it.summary for it in simulation.run(1, None, line).findings.raised] == ["sda dropped off USB"]


def test_unplugging_an_idle_usb_disk_is_no_finding():
    simulation = Simulation([usb_disk(0)])
    simulation.run(20)
    simulation.disks = [usb_disk(0, present=False)]
    assert simulation.run(20).findings.all == []


def test_a_controller_death_long_before_the_start_is_reported_as_over():
    lines = [
        KernelLine(START - 7200 + n, "", "controller_died", "critical", "0000:01:00.0") for n in range(3)
    ]
    (finding,) = findings_with(*lines)
    assert (finding.summary, finding.start) == ("USB controller 0000:01:00.0 died", START - 7200)
    assert finding.end is not None


@pytest.mark.parametrize(("log_ms", "blamed"), [(190, ("id2",)), (1, ())])
def test_slow_nfs_writes_blame_the_log_device_only_if_it_is_slow(log_ms, blamed):
    root = Vdev("tank", children=(Vdev("sda", "ONLINE"), Vdev("sdc", "ONLINE", "log")))
    simulation = Simulation(
        [make_disk(number) for number in range(3)], Pools("zfs", (Pool("tank", "ONLINE", "text", root),))
    )
    for n in range(0, 200, 5):
        at, log = (
            simulation.time + 1,
            Second(probe_ms=log_ms, writes=5, request_bytes=4096, await_ms=log_ms, busy_ms=5 * log_ms),
        )
        client = NfsClient.from_rows(at, {"WRITE /mnt/vm": (n, n, n * 4096, n * 199, n * 200)})
        simulation.run(1, {"id2": log}, client, NfsServer.from_rows(at, {"": (n, 0, n * 4096)}))
    (finding,) = simulation.state.findings.all
    assert (finding.kind, finding.disks) == ("nfs_slow", blamed)
    assert finding.summary.startswith("NFS writes on /mnt/vm take 200 ms")


def test_a_usb_disk_with_a_file_system_on_the_whole_of_it_is_in_use():
    simulation = Simulation([usb_disk(0, mounts=("/backup",))])
    simulation.run(20)
    simulation.disks = [usb_disk(0, mounts=("/backup",), present=False)]
    assert [it.kind for it in simulation.run(20).findings.all] == ["usb_dropout"]


def test_a_usb_disk_with_another_name_after_a_boot_has_not_dropped_off():
    simulation = Simulation([usb_disk(0, mounts=("/backup",))])
    simulation.run(20)
    simulation.time += 90
    simulation.run(1, None, simulation.state.host)
    simulation.disks = [usb_disk(0, name="sdz", mounts=("/backup",))]
    assert not simulation.run(40).findings.all


@pytest.mark.parametrize(("error", "kinds"), [(errno.ENXIO, ["disk_health"]), (errno.EINVAL, [])])
def test_a_disk_that_fails_every_probe_is_failing_unless_the_fault_is_ours(error, kinds):
    simulation = Simulation([make_disk(number) for number in range(3)])
    for _ in range(15):
        frame = simulation.frame()
        (probes,) = frame.of(Probes)
        probes.latency_us[0], probes.error[0] = 0, error
        simulation.state.apply(frame)
    assert [it.kind for it in simulation.state.findings.active] == kinds


def test_errors_on_a_second_path_count():
    disk = make_disk(0)
    line = KernelLine(START, "", "io_error", "warning", "sdz", ("id0",), ("sdz",))
    dual = replace(disk, paths=(*disk.paths, DiskPath("sdz")))
    assert summaries(line, disks=[dual]) == [
        ("disk_health", "requests to sda fail: the kernel has logged 1 I/O error")
    ]


def test_the_errors_of_a_dropout_before_the_start_are_never_called_damage():
    lines = [
        KernelLine(START - 50, "", category, "warning", part, ("id0",), ("sda",))
        for category, part in (("io_error", "sda"), ("usb_disconnect", "2-1.0"))
    ]
    simulation = Simulation([usb_disk(0)], *lines)
    assert [it.kind for _ in range(12) for it in simulation.run().findings.raised] == ["usb_dropout"]


def test_a_dropout_that_has_passed_gives_way_to_a_disk_that_is_slow_now():
    others = [make_disk(number) for number in range(1, 5)]
    simulation = Simulation([usb_disk(0, mounts=("/backup",)), *others])
    simulation.run(20)
    simulation.disks = [usb_disk(0, name="sdz", mounts=("/backup",)), *others]
    state = simulation.run(20, {"id1": Second(probe_ms=200)})
    assert [it.kind for it in state.findings.active] == ["slow_disk", "usb_dropout"]


def test_a_slow_log_device_under_nfs_is_announced_once_from_its_start_to_after_its_cure():
    disks = [make_disk(number, rotating=False) for number in range(3)]
    top_vdevs = (Vdev("sda", "ONLINE"), Vdev("sdc", "ONLINE", "log"))
    simulation = Simulation(
        disks, Pools("zfs", (Pool("tank", "ONLINE", "text", Vdev("tank", "ONLINE", children=top_vdevs)),))
    )
    calls, waited, raised = 0, 0, []
    for second in range(130):
        ms = 100 if 30 <= second < 60 else 0.2
        calls, waited, at = calls + 4, waited + round(8 * ms), simulation.time + 1
        work = {disk.id: Second(0.2) for disk in disks} | {"id2": Second(ms, 0, 8, 4096, ms, 8 * ms)}
        client = NfsClient.from_rows(at, {"WRITE /mnt/vm": (calls, calls, calls * 4096, waited, waited)})
        raised += simulation.run(
            1, work, client, NfsServer.from_rows(at, {"": (calls, 0, 0)})
        ).findings.raised
    assert [it.kind for it in raised] == ["nfs_slow"]
    assert [(it.kind, it.disks) for it in simulation.state.findings.all] == [("nfs_slow", ("id2",))]


@pytest.mark.parametrize("is_mounted_here", [False, True])
@pytest.mark.parametrize("spell", ["S", "SSS...", "...SS"], ids=["steady", "long stalls", "short stalls"])
@pytest.mark.parametrize("length", [60, 61])
def test_slow_nfs_ends_soon_after_the_cure_of_the_log_device(is_mounted_here, spell, length):
    disks = [make_disk(number, rotating=False) for number in range(3)]
    root = Vdev("tank", "ONLINE", children=(Vdev("sda", "ONLINE"), Vdev("sdc", "ONLINE", "log")))
    simulation = Simulation(disks, Pools("zfs", (Pool("tank", "ONLINE", "text", root),)))
    calls, waited, shown = 0, 0, []
    for letter in "." * 30 + (spell * length)[:length].rstrip(".") + "." * 90:
        ms = 100 if letter == "S" else 0.2
        calls, waited, at = calls + 4, waited + round(8 * ms), simulation.time + 1
        work = {disk.id: Second(0.2) for disk in disks} | {"id2": Second(ms, 0, 8, 4096, ms, 8 * ms)}
        client = NfsClient.from_rows(at, {"WRITE /mnt/vm": (calls, calls, calls * 4096, waited, waited)})
        server = NfsServer.from_rows(at, {"": (calls, 0, 0)})
        shown.append(
            [it.id for it in simulation.run(1, work, server, *[client] * is_mounted_here).findings.active]
        )
    key = "nfs_slow:/mnt/vm" if is_mounted_here else "nfs_slow:server"
    assert shown[-91] == [key] and not any(shown[-70:])
    assert [(it.id, it.disks) for it in simulation.state.findings.all] == [(key, ("id2",))]
