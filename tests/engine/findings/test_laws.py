"""The laws of explanation, over faults, stacks and timings, through the real sources and rules.

BAYTOP_LAWS sets how many cases of each law are drawn.
"""

import itertools
import os
from random import Random
from typing import NamedTuple

import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.kernel_log import KernelLog
from baytop.collectors.linux.mdraid import MdSource
from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.pools import Pools, Scans
from baytop.engine.text.headline import headline
from tests.engine.findings.rules.paths.logs import AHCI, add_sas_disk, io_error, recovery
from tests.support.zpool_text import status

HOUR_S = 3600


class Fault(NamedTuple):
    kind: str
    bus: str
    lines: object
    """Given a disk's name and its number on its bus."""
    subject: str = ""
    """That of the second disk on its bus, if it is not that disk."""


def pcie(name, number):
    device = f"mpt3sas 0000:0{number}:00.0"
    return [f"{device}: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)"]


FAULTS = {
    "cable": Fault("link_errors", "sata", lambda _, number: recovery(number, "UnrecovData 10B8B BadCRC")),
    "medium": Fault(
        "disk_health",
        "sas",
        lambda name, _: [f"critical medium error, dev {name}, sector 4096 op 0x0:(READ) flags 0x0"],
    ),
    "hba": Fault(
        "controller_fault",
        "sas",
        lambda _, number: [
            f"mpt3sas_cm{number}: fault_state(0x2622)!",
            f"mpt3sas_cm{number}: sending diag reset !!",
        ],
        "0000:02:00.0",
    ),
    "pcie": Fault("pcie_errors", "sas", pcie, "0000:02:00.0"),
    "usb": Fault(
        "usb_resets",
        "usb",
        lambda _, number: [f"usb 2-{number}: reset SuperSpeed USB device number 3 using xhci_hcd"],
        "2-2",
    ),
}
LAYERS = ("partition", "crypt", "lvm")
ARRAYS = (None, "wide lvm", "md", "zfs")
NOISE = {
    "a keyboard's reset": lambda machine: machine.tree.log(
        "usb 1-4: reset low-speed USB device number 2 using xhci_hcd"
    ),
    "a worn drive": lambda machine: machine.watch.emit(Smart("SDC", passed=True, percentage_used=97)),
    "another cable": lambda machine: machine.tree.log(*recovery(9, "BadCRC") * 3),
}


class Machine:
    """sdb carries a stack, with sda where that takes two disks. sdc, on the same sort of bus, carries nothing."""

    def __init__(self, rig, tree, fault, layers, array):
        self.tree, self.fault, self.array = tree, fault, array
        for number, name in enumerate(("sda", "sdb", "sdc"), 1):
            if fault.bus == "sata":
                tree.add_disk(name, name.upper(), parent=f"{AHCI}/ata{number}", address=f"{number}:0:0:0")
            elif fault.bus == "usb":
                tree.add_usb_disk(name, name.upper(), f"2-{number}", number)
            else:
                add_sas_disk(tree, name, f"{number}:0:0:0", f"0000:0{number}:00.0")
        self._mappings = itertools.count()
        self.members = [self._stack(name, layers) for name in ("sda", "sdb")]
        self.device = self.members[1].rpartition("/")[2]
        if array == "wide lvm":
            self.device = self._map("lvm", *self.members)
        if array not in ("md", "zfs"):
            tree.mount(self.device, "/srv")
        self.watch = rig(LinuxDisks, KernelLog, MdSource)
        tree.log("Linux version 6.1", priority=6)
        self._show_array(failed=False)
        self.run(15)

    def _map(self, role, *below):
        name = f"dm-{next(self._mappings)}"
        self.tree.add_mapping(name, f"vg-{role}{name[3:]}", f"{role.upper()}-x", *below)
        return name

    def _stack(self, device, layers):
        for layer in layers:
            if layer == "partition":
                self.tree.add_partition(device, f"{device}1")
            device = f"{device}/{device}1" if layer == "partition" else self._map(layer, device)
        return device

    def _show_array(self, failed):
        first, second = (member.rpartition("/")[2] for member in self.members)
        if self.array == "md":
            text = f"md0 : active raid1 {second}[1]{'(F)' * failed} {first}[0]\n      9 blocks [2/{2 - failed}]\n"
            self.tree.write("/proc/mdstat", text)
        elif self.array == "zfs":
            rows = f"mirror-0 ONLINE 0 0 0\n  {first} ONLINE 0 0 0\n  {second} {'FAULTED' if failed else 'ONLINE'} 0 0 0"
            self.watch.emit(
                Pools("zfs", tuple(parse_status(status(rows, state="DEGRADED" if failed else "ONLINE"))[0]))
            )
            self.watch.emit(Scans("zfs"))

    def run(self, frames=10, after=0):
        self.watch.machine.clock.offset += after
        for _ in range(frames):
            self.watch.machine.clock.offset += 1
            self.watch.step()

    def cause(self, name="sdb"):
        self.tree.log(*self.fault.lines(name, "abc".index(name[-1]) + 1), io_error(name))
        self.run()

    def effect(self):
        """Fails the top of the stack. Returns the kind that tells of that."""
        self._show_array(failed=True)
        if self.array not in ("md", "zfs"):
            self.tree.log(f"EXT4-fs ({self.device}): Remounting filesystem read-only")
        self.run()
        return "pool_degraded" if self.array in ("md", "zfs") else "fs_errors"

    @property
    def findings(self):
        return {found.kind: found for found in reversed(self.watch.state.findings.active)}


def drawn(law, *choices):
    random = Random(law)
    stacks = [layers for count in range(4) for layers in itertools.combinations(LAYERS, count)]
    cases = list(itertools.product(FAULTS, stacks, ARRAYS, *choices))
    cases = random.sample(cases, min(len(cases), int(os.environ.get("BAYTOP_LAWS", "24"))))
    return pytest.mark.parametrize("case", cases, ids=str)


@pytest.fixture
def build(rig, tree, case):
    return lambda: Machine(rig, tree, FAULTS[case[0]], *case[1:3])


@drawn("one cause")
def test_one_cause_makes_one_finding_at_its_own_part(build):
    machine = build()
    machine.cause()
    effect = machine.effect()
    (found,) = machine.watch.state.findings.active
    assert found.kind == machine.fault.kind
    assert found.subject == (machine.fault.subject or "SDB") and set(found.disks) <= {"SDB"}
    assert any(each.startswith(effect) for each in found.explains)


@drawn("a new loss")
def test_a_new_loss_of_redundancy_is_news_and_on_the_top_line(rig, tree, case):
    machine = Machine(rig, tree, FAULTS[case[0]], case[1], "md" if case[2] in ("md", None) else "zfs")
    machine.cause()
    told = machine.watch.state.findings.change_count
    machine.effect()
    assert any(change.is_news for change in machine.watch.state.findings.changes_since(told))
    assert f"{'md0' if machine.array == 'md' else 'tank'} is DEGRADED" in headline(machine.watch.state).text


@drawn("nothing", ["an old cause", "an old effect", "another disk's cause"])
def test_an_unrelated_or_old_fault_explains_nothing(build, case):
    machine = build()
    if case[3] == "an old effect":
        effect = machine.effect()
        machine.run(after=4 * HOUR_S)
        machine.cause()
    else:
        machine.cause("sdb" if case[3] == "an old cause" else "sdc")
        machine.run(after=4 * HOUR_S * (case[3] == "an old cause"))
        effect = machine.effect()
    assert machine.findings.keys() == {machine.fault.kind, effect}


@drawn("noise", NOISE, [True, False])
def test_noise_from_another_device_changes_nothing(build, case):
    machine = build()
    if case[4]:
        machine.cause()
    machine.effect()
    before = {found.id: (found.summary, found.explains, found.command) for found in machine.findings.values()}
    NOISE[case[3]](machine)
    machine.run()
    after = {
        found.id: (found.summary, found.explains, found.command)
        for found in machine.watch.state.findings.active
    }
    assert before and before.items() <= after.items()
