"""Path faults on large machines, in pools, and as FreeBSD words them. The logs are written from the formats."""

from dataclasses import replace

import pytest

from baytop.collectors.kernel_lines.bursts import fold
from baytop.collectors.kernel_lines.tables import FREEBSD
from baytop.engine.samples.disks import Hop
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.session import HostInfo
from tests.support.cases import warnings, words
from tests.support.kernel_lines import read_lines
from tests.support.simulation import START, Simulation, make_disk


def line(category, disk, ago=60, **fields):
    return KernelLine(
        START - ago, "", category, "warning", disk.name, (disk.id,), (disk.name,), 1, tuple(fields.items())
    )


@pytest.mark.parametrize("said", [[], [KernelLine(START - 60, "fault", "hba_fault", "critical", "hba0")]])
def test_errors_on_900_disks_of_one_controller_are_one_finding(said):
    disks = [make_disk(number) for number in range(900)]
    state = Simulation(disks, *said, *(line("io_error", disk) for disk in disks)).run(6)
    assert warnings(state) == [("controller_fault",)]


def test_the_expander_that_they_share_is_named():
    disks = [make_disk(number, hops=(Hop("expander", f"expander-0:{number // 4}"),)) for number in range(12)]
    (found,) = Simulation(disks, *(line("io_error", disk) for disk in disks[4:8])).run(6).findings.active
    assert found.summary == "4 disks behind expander-0:1 on controller hba0 failed requests together"


def test_disks_with_bad_sectors_or_on_different_controllers_do_not_accuse_one():
    disks = [make_disk(number, f"hba{max(0, number - 2)}") for number in range(6)]
    lines = [*(line("io_error", disk) for disk in disks), *(line("medium_error", disk) for disk in disks[:3])]
    assert "controller_fault" not in {
        found.kind for found in Simulation(disks, *lines).run(6).findings.active
    }


def test_a_disk_that_says_it_is_failing_is_not_excused_by_its_controller():
    fault = KernelLine(START - 60, "fault", "hba_fault", "critical", "hba0")
    state = Simulation([make_disk(0)], fault, Smart("id0", passed=False)).run(6)
    assert sorted(warnings(state)) == [("controller_fault",), ("disk_health", "sda")]


def test_a_drive_that_was_removed_before_the_start_explains_its_degraded_pool():
    mirror = Vdev("mirror-0", "DEGRADED", children=(Vdev("sda", "ONLINE"), Vdev("nvme-GONE", "REMOVED")))
    pools = Pools("zfs", (Pool("tank", "DEGRADED", "text", Vdev("tank", "DEGRADED", children=(mirror,))),))
    dead = KernelLine(START - 60, "removed", "nvme_dead", "critical", "nvme1")
    (found,) = Simulation([make_disk(0)], pools, dead).run(6).findings.active
    assert found.kind == "nvme_controller" and "tank" in words(found)


def test_disks_of_a_pool_that_lose_power_for_good_are_one_finding():
    disks = [make_disk(number, mounts=("/data",)) for number in range(4)]
    simulation = Simulation(disks)
    simulation.run(5)
    simulation.disks = [*(replace(disk, present=False) for disk in disks[:3]), disks[3]]
    lines = [line("scsi_error", disk, -5, host="DID_NO_CONNECT") for disk in disks[:3]]
    assert warnings(simulation.run(15, None, *lines)) == [("power_loss", "sda", "sdb", "sdc")]


FREEBSD_DISKS = [
    make_disk(0, "mpr0", name="da0"),
    make_disk(1, "mps1", name="da1"),
    make_disk(2, "ahci0", (Hop("port", "ahcich2"),), name="ada2", transport="sata"),
    make_disk(3, "xhci0", (Hop("port", "0-1"),), name="da3", transport="usb"),
    make_disk(4, "nvme0", name="nda0", transport="nvme"),
]
CRC = "(ada2:ahcich2:0:0:0): CAM status: Uncorrectable parity/CRC error"
UMASS = "(da3:umass-sim0:0:0:0): CAM status: CCB request completed with an error"
NVME_RESET = "nvme0: Resetting controller due to a timeout and possible hot unplug."


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["mpr0: IOC Fault 0x40002622, Resetting"], ["controller_fault:mpr0"]),
        (["mps1: IOC Fault 0x40000d04, Resetting"], ["controller_fault:mps1"]),
        (["mpr0: Calling Reinit from mpr_wait_command, timeout=60, elapsed=60"], ["controller_fault:mpr0"]),
        (["mpr0: Reinitializing controller"], []),
        ([CRC] * 2, ["link_errors:id2"]),
        ([CRC], []),
        (["ahcich2: Timeout on slot 9 port 0"] * 3, ["link_errors:id2"]),
        (["ahcich2: Timeout on slot 9 port 0"], []),
        ([UMASS] * 3, ["usb_resets:0-1"]),
        ([UMASS], []),
        ([NVME_RESET] * 2, ["nvme_controller:nvme0"]),
        ([NVME_RESET], []),
        (["nvme0: controller ready did not become 0 within 30500 ms"], ["nvme_controller:nvme0"]),
        (["GEOM_MULTIPATH: Error 5, da1 in disk1 marked FAIL"], ["path_lost:mps1"]),
        (["GEOM_MULTIPATH: da1 in disk1 was disconnected", "GEOM_MULTIPATH: da1 added to disk1"], []),
    ],
)
@pytest.mark.parametrize("dated", [True, False])
def test_freebsd(messages, expected, dated):
    parts = {
        part: disk
        for disk in FREEBSD_DISKS
        for part in (disk.name, *(hop.name for hop in disk.paths[0].hops))
    }
    named = []
    for number, message in enumerate(messages):
        (found,) = read_lines(FREEBSD, [message])
        found.time = START - 1000 + (100 * number if dated else 0)
        named.append((found, ((parts[found.part].name, parts[found.part].id),)))
    state = Simulation(FREEBSD_DISKS, HostInfo("box", "freebsd"), *fold(named, 5, dated)[0]).run(6)
    assert [found.id for found in state.findings.active] == expected
    assert not any("nvme_core" in found.advice for found in state.findings.active)
