"""Faults on the way to the disks, each beside a harmless twin. The logs are written from the kernel's formats."""

import re
import time
from pathlib import Path

import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.kernel_log import KernelLog
from tests.support.cases import examine, warnings, words

AHCI, NVME = "pci0000:00/0000:00:17.0", "0000:02:00.0"
HOUR = 3600.0
UPTIME = 100 * HOUR


@pytest.fixture(autouse=True)
def long_uptime(monkeypatch):
    steady = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: steady() + UPTIME)


@pytest.fixture
def machine(tree):
    """sda to sdc on SATA ports 1 to 3, sdd to sdg on an HBA, sdh on USB, and nvme0n1."""
    for number, name in enumerate(("sda", "sdb", "sdc")):
        tree.add_disk(name, name.upper(), parent=f"{AHCI}/ata{number + 1}", address=f"{number}:0:0:0")
    for number, name in enumerate(("sdd", "sde", "sdf", "sdg")):
        add_sas_disk(tree, name, f"6:0:{number}:0")
    tree.add_usb_disk("sdh", "SDH", "2-2", 9)
    device = f"/sys/devices/pci0000:00/{NVME}/nvme/nvme0"
    tree.write(f"{device}/serial", "NVME")
    tree.write(f"{device}/nvme0n1/size", 16384)
    tree.write("/dev/nvme0n1", b"")
    tree.link(f"{device}/nvme0n1/device", device)
    tree.link("/sys/block/nvme0n1", f"{device}/nvme0n1")
    return tree


def add_sas_disk(tree, name, address, card="0000:01:00.0", driver="mpt3sas", serial=None, wwn=""):
    tree.add_disk(
        name, serial or name.upper(), wwn=wwn, parent=f"pci0000:00/{card}/end_device-{name}", address=address
    )
    tree.link(f"/sys/devices/pci0000:00/{card}/driver", f"/sys/bus/pci/drivers/{driver}")


def log(tree, *spells):
    """Each spell is some lines. They are five minutes apart, and the last is five minutes old."""
    for number, lines in enumerate(spells):
        tree.log(*lines, ago=300 * (len(spells) - number))


def io_error(name):
    return f"I/O error, dev {name}, sector 4096 op 0x1:(WRITE) flags 0x0 phys_seg 1 prio class 0"


def recovery(port, flags, busy=True):
    return [
        f"ata{port}.00: exception Emask 0x10 SAct 0x1 SErr 0x280100 action 0x6 frozen",
        *([f"ata{port}: SError: {{ {flags} }}"] if flags else []),
        *([f"ata{port}.00: failed command: READ FPDMA QUEUED"] if busy else []),
        f"ata{port}: hard resetting link",
        f"ata{port}: SATA link up 6.0 Gbps (SStatus 133 SControl 300)",
    ]


def ata_plug(port, name):
    return [
        *recovery(port, "RecovComm PHYRdyChg CommWake DevExch", busy=False),
        f"ata{port}.00: ATA-9: TESTDISK, 1.0, max UDMA/133",
        f"scsi {port - 1}:0:0:0: Direct-Access     ATA      TESTDISK",
        f"sd {port - 1}:0:0:0: [{name}] 16384 512-byte logical blocks: (8.39 MB/8.00 MiB)",
        f"sd {port - 1}:0:0:0: [{name}] Attached SCSI disk",
    ]


def ata_unplug(port, name):
    return [
        *recovery(port, "PHYRdyChg DevExch", busy=False)[:-1],
        f"ata{port}: SATA link down (SStatus 0 SControl 300)",
        f"ata{port}: limiting SATA link speed to 1.5 Gbps",
        f"ata{port}.00: disabled",
        f"ata{port}.00: detaching (SCSI {port + 20}:0:0:0)",
        f"sd {port + 20}:0:0:0: [{name}] Synchronizing SCSI cache",
        f"sd {port + 20}:0:0:0: [{name}] Synchronize Cache(10) failed: Result: hostbyte=DID_BAD_TARGET driverbyte=DRIVER_OK",
    ]


def sas_crc(name):
    return [
        f"sd 6:0:1:0: [{name}] tag#1 FAILED Result: hostbyte=DID_OK driverbyte=DRIVER_OK",
        f"sd 6:0:1:0: [{name}] tag#1 Sense Key : Aborted Command [current] ",
        f"sd 6:0:1:0: [{name}] tag#1 Add. Sense: Information unit iuCRC error detected",
    ]


def slow_to_wake(target):
    return [
        f"sd 6:0:{target}:0: attempting task abort!scmd(0x00000000c0ffee00), outstanding for 7040 ms & timeout 7000 ms",
        f"sd 6:0:{target}:0: tag#9 CDB: ATA command pass through(16) 85 06 20 00 00 00 00 00 00 00 00 00 00 40 e5 00",
        f"sd 6:0:{target}:0: task abort: SUCCESS scmd(0x00000000c0ffee00)",
    ]


def resume(*lines):
    return ["PM: suspend entry (deep)", *lines, "PM: suspend exit"]


CRC, DROP = recovery(1, "UnrecovData 10B8B BadCRC"), recovery(1, "PHYRdyChg CommWake", busy=False)
DIP = [line for port in (1, 2) for line in recovery(port, "PHYRdyChg 10B8B DevExch", busy=False)]
ATTENTION = [f"sd 6:0:{number}:0: Power-on or device reset occurred" for number in range(3)]
USB_RESET = "usb 2-2: reset SuperSpeed USB device number 2 using xhci_hcd"
UAS_STALL = [
    "sd 9:0:0:0: [sdh] tag#3 uas_eh_abort_handler 0 uas-tag 4 inflight: CMD OUT",
    "scsi host9: uas_eh_device_reset_handler start",
    USB_RESET,
]
NVME_DOWN = "nvme nvme0: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0x10"
BAD_SECTOR = ["ata1.00: error: { UNC }", io_error("sda")]
CABLE, CARD = [("link_errors", "sda")], [("controller_fault",)]
BRIDGE, DRIVE = [("usb_resets", "sdh")], [("nvme_controller", "nvme0n1")]

FAULTS = {
    "CRC errors": ([CRC, CRC], CABLE, "cable"),
    "a CRC error that costs a write": ([[*CRC, io_error("sda")]], CABLE, "1 I/O error"),
    "CRC errors that only the disk sees": ([["ata1.00: error: { ICRC ABRT }"]] * 2, CABLE, "2 CRC errors"),
    "a link that drops": ([DROP, DROP], CABLE, "dropped twice"),
    "handshake errors": ([recovery(1, "UnrecovData Handshk")] * 2, CABLE, "backplane"),
    "timeouts": ([recovery(1, "")] * 3, CABLE, "follow the disk"),
    "a link that bounces": (
        [["ata1: SATA link down (SStatus 0 SControl 300)", DROP[-1]]] * 2,
        CABLE,
        "dropped twice",
    ),
    "CRC errors behind an HBA": (
        [sas_crc("sde"), [*sas_crc("sde"), io_error("sde")]],
        [("link_errors", "sde")],
        "SAS link",
    ),
    "resets of one disk": (
        [["smartpqi 0000:01:00.0: resetting scsi 6:0:1:0"]] * 3,
        [("link_errors", "sde")],
        "follow the disk",
    ),
    "timeouts on every port": (
        [[line for port in (1, 2, 3) for line in recovery(port, "")]] * 3,
        CARD,
        "0000:00:17.0",
    ),
    "an HBA that is removed": (
        [
            [
                "mpt3sas_cm0: _base_fault_reset_work: Running mpt3sas_dead_ioc thread success !!!!",
                "mpt3sas_cm0: diag reset: SUCCESS",
            ]
        ],
        CARD,
        "stopped working",
    ),
    "NVMe stalls": ([["nvme nvme0: I/O 5 QID 2 timeout, aborting"]] * 3, DRIVE, "3 commands unanswered"),
    "two SATA links": ([DIP, DIP], [("power_loss", "sda", "sdb")], "at once, twice"),
    "SATA links and their errors": (
        [[*DIP, *recovery(3, "PHYRdyChg"), *map(io_error, ("sda", "sdb", "sdc"))]],
        [("power_loss", "sda", "sdb", "sdc")],
        "PSU",
    ),
    "disks that lost power before they were seen": (
        [[*ata_unplug(5, "sdx")[:4], *ata_unplug(6, "sdy"), *ata_unplug(5, "sdx")[4:], io_error("sdx")]],
        [("power_loss",)],
        "ata5 and ata6",
    ),
    "a link that failed for good": (
        [[*recovery(5, "BadCRC"), *ata_unplug(5, "sdx"), io_error("sdx")]],
        [("link_errors",)],
        "sdx",
    ),
    "SAS disks that restart": (
        [["mpt3sas_cm0: log_info(0x31110e03): originator(PL), code(0x11), sub_code(0x0e03)", *ATTENTION]],
        [("power_loss", "sdd", "sde", "sdf")],
        "3 disks",
    ),
    "a firmware fault": (
        [
            [
                io_error("sdd"),
                "mpt3sas_cm0: fault_state(0x2622)!",
                "mpt3sas_cm0: sending diag reset !!",
                *ATTENTION,
            ]
        ],
        CARD,
        "fault code 0x2622",
    ),
    "a firmware fault in 4.1": ([["mpt2sas0: fault_state(0x0d04)!"]], CARD, "0000:01:00.0"),
    "a dead HBA": ([["mpt3sas_cm0: SAS host is non-operational !!!!"]], CARD, "stopped working"),
    "resets without a reason": ([["mpt3sas_cm0: sending diag reset !!"]] * 2, CARD, "reset twice"),
    "a silent controller": ([[io_error(name) for name in ("sdd", "sde", "sdf")]], CARD, "3 of its 4 disks"),
    "UAS stalls": ([UAS_STALL, UAS_STALL], BRIDGE, "usb-storage.quirks"),
    "usb-storage resets": ([[USB_RESET]] * 3, BRIDGE, "reset 3 times"),
    "a USB reset that costs a write": ([[*UAS_STALL, io_error("sdh")]], BRIDGE, "1 I/O error"),
    "NVMe off the bus": ([[NVME_DOWN]] * 2, DRIVE, "nvme_core.default_ps_max_latency_us=0"),
    "NVMe timeouts in 4.x": ([["nvme nvme0: I/O 17 QID 3 timeout, reset controller"]] * 2, DRIVE, "twice"),
    "NVMe timeouts in 6.8": (
        [["nvme nvme0: I/O tag 17 (a011) opcode 0x1 (I/O Cmd) QID 3 timeout, reset controller"]] * 2,
        DRIVE,
        "twice",
    ),
    "NVMe in 4.4": ([[f"nvme {NVME}: Failed status: 0x3, reset controller"]] * 2, DRIVE, "twice"),
    "an NVMe reset that costs a write": ([[NVME_DOWN, io_error("nvme0c0n1")]], DRIVE, "once"),
    "NVMe removed in 5.x": (
        [[NVME_DOWN, "nvme nvme0: Removing after probe failure status: -19"]],
        DRIVE,
        "given it up",
    ),
    "NVMe removed before it was seen": (
        [["nvme nvme1: Disabling device after reset failure: -19", io_error("nvme1n1")]],
        [("nvme_controller",)],
        "nvme1 of nvme1n1",
    ),
}
HARMLESS = {
    "one CRC error": [CRC],
    "one CRC error behind an HBA": [sas_crc("sde")],
    "disks that are asked while they spin up": [
        [line for target in range(4) for line in slow_to_wake(target)]
    ]
    * 3,
    "a command that no disk knows": [[f"ata{port}.00: failed command: SET FEATURES" for port in (1, 2, 3)]]
    * 3,
    "one NVMe timeout and its reset": [["nvme nvme0: I/O 5 QID 2 timeout, aborting"], [NVME_DOWN]],
    "idle disks that are pulled and put back": [
        [
            f"sd 6:0:{target}:0: [{name}] Synchronize Cache(10) failed: Result: hostbyte=DID_NO_CONNECT driverbyte=DRIVER_OK"
        ]
        for target, name in enumerate(("sdd", "sde", "sdf"))
    ],
    "one link reset": [DROP],
    "drops of different links at different times": [DROP, recovery(2, "PHYRdyChg")],
    "empty ports": [[f"ata{port}: SATA link down (SStatus 0 SControl 300)" for port in (4, 5, 6)]] * 2,
    "disks plugged in together": [[*ata_plug(1, "sda"), *ata_plug(2, "sdb")]],
    "a dock in use": [ata_unplug(5, "sdx"), ata_unplug(5, "sdx"), ata_unplug(5, "sdx")],
    "a box of idle disks switched off": [[*ata_unplug(5, "sdx"), *ata_unplug(6, "sdy")]],
    "resumes": [resume(*DIP, USB_RESET, *ATTENTION, "mpt3sas_cm0: sending diag reset !!", NVME_DOWN)] * 3,
    "disks that announce a reset once": [ATTENTION],
    "an HBA's start": [["mpt3sas_cm0: sending message unit reset !!", "mpt3sas_cm0: sending diag reset !!"]],
    "an HBA's remarks": [["mpt3sas_cm0: log_info(0x31120303): originator(PL), code(0x12), sub_code(0x0303)"]]
    * 3,
    "one USB stall": [UAS_STALL],
    "a camera's resets": [["usb 1-4: reset high-speed USB device number 3 using xhci_hcd"]] * 4,
    "one NVMe reset": [[NVME_DOWN]],
    "NVMe's start": [["nvme nvme0: Shutdown timeout set to 8 seconds", "nvme nvme0: resetting controller"]]
    * 3,
    "an NVMe fabric's disconnect": [
        ['nvme nvme2: Removing ctrl: NQN "nqn.2014-08.org.nvmexpress.discovery"']
    ],
}


@pytest.mark.parametrize(("spells", "expected", "said"), FAULTS.values(), ids=FAULTS)
def test_a_fault_makes_one_finding(rig, machine, spells, expected, said):
    log(machine, *spells)
    state = examine(rig)
    assert warnings(state) == expected
    assert said in words(state.findings.active[0]) and "5 min ago" in words(state.findings.active[0])


@pytest.mark.parametrize("spells", HARMLESS.values(), ids=HARMLESS)
def test_what_is_harmless_makes_none(rig, machine, spells):
    log(machine, *spells)
    assert warnings(examine(rig)) == []


@pytest.mark.parametrize(
    ("driver", "fault", "severity", "harmless"),
    [
        (
            "megaraid_sas",
            [
                "megaraid_sas 0000:03:00.0: FW in FAULT state Fault code:0x10000 subcode:0x0 func:megasas_reset"
            ],
            "warning",
            [
                "megaraid_sas 0000:03:00.0: Online Controller Reset(OCR)\t: Enabled",
                "megaraid_sas 0000:03:00.0: FW now in Ready state",
            ],
        ),
        (
            "megaraid_sas",
            [
                "megaraid_sas: Found FW in FAULT state, will reset adapter.",
                "megaraid_sas: Reset failed, killing adapter.",
            ],
            "critical",
            ["megaraid_sas 0000:03:00.0: FW provided TM TaskAbort/Reset timeout\t: 0 secs/0 secs"],
        ),
        (
            "smartpqi",
            ["smartpqi 0000:03:00.0: controller is offline: status code 0x6100c"],
            "critical",
            ["smartpqi 0000:03:00.0: Online Firmware Activation: resetting controller"],
        ),
        (
            "aacraid",
            ["aacraid: Host adapter reset request. SCSI hang ?"],
            "warning",
            ["aacraid: Host adapter abort request (7,0,0,0)", "AAC0: kernel 7.5-0[32118] Mar 31 2018"],
        ),
        (
            "aacraid",
            ["AAC: Host adapter BLINK LED 0x7"],
            "warning",
            ["aacraid: Comm Interface type2 enabled"],
        ),
        (
            "mpi3mr",
            ["mpi3mr0: fault code(0x0000F002): Additional code: (0x0:0x0:0x0)"],
            "warning",
            ["mpi3mr0: ioc is ready"],
        ),
    ],
)
def test_each_driver_of_a_card(rig, machine, driver, fault, severity, harmless):
    add_sas_disk(machine, "sdi", "7:0:0:0", "0000:03:00.0", driver)
    log(machine, harmless)
    assert warnings(examine(rig)) == []
    log(machine, [*fault, io_error("sdi")])
    (found,) = examine(rig).findings.active
    assert (found.id, found.severity) == ("controller_fault:0000:03:00.0", severity)


def test_of_two_cards_the_one_with_that_number_is_named(rig, machine):
    add_sas_disk(machine, "sdi", "7:0:0:0", "0000:03:00.0")
    for host, card, number in (("host6", "0000:01:00.0", 0), ("host7", "0000:03:00.0", 1)):
        folder = f"/sys/devices/pci0000:00/{card}/{host}/scsi_host/{host}"
        machine.write(f"{folder}/proc_name", "mpt3sas")
        machine.write(f"{folder}/unique_id", number)
        machine.link(f"/sys/class/scsi_host/{host}", folder)
    log(machine, ["mpt3sas_cm1: fault_state(0x2622)!", io_error("sdd")])
    assert {found.id for found in examine(rig).findings.active} == {
        "controller_fault:0000:03:00.0",
        "disk_health:SDD",
    }


def test_resets_for_a_bad_sector_are_not_the_cables(rig, machine):
    log(machine, *[[*recovery(1, ""), *BAD_SECTOR]] * 3)
    assert warnings(examine(rig)) == [("disk_health", "sda")]


def test_resets_during_boot_do_not_count(rig, machine):
    for second in (5, 30, 55):
        machine.log(*DIP, USB_RESET, "mpt3sas_cm0: sending diag reset !!", ago=time.monotonic() - second)
    assert examine(rig).findings.all == []


@pytest.mark.parametrize("lines", [[*CRC, *CRC], DIP, [USB_RESET] * 3, ["mpt3sas_cm0: fault_state(0x2622)!"]])
def test_an_old_fault_has_faded_but_is_remembered(rig, machine, lines):
    machine.log(*lines, ago=30 * HOUR)
    findings = examine(rig).findings
    assert findings.active == [] and [found.status for found in findings.all] == ["resolved"]


def test_a_drive_that_stays_dead_does_not_fade_until_it_is_found_again(rig, machine):
    machine.log("nvme nvme1: Removing after probe failure status: -19", ago=50 * HOUR)
    assert [found.severity for found in examine(rig).findings.active] == ["critical"]
    machine.log("nvme nvme1: pci function 0000:04:00.0", ago=40 * HOUR)
    assert examine(rig).findings.active == []


def test_a_fault_of_hours_ago_does_not_excuse_errors_now(rig, machine):
    machine.log("mpt3sas_cm0: fault_state(0x2622)!", ago=5 * HOUR)
    machine.log(io_error("sdd"), ago=60)
    assert sorted(warnings(examine(rig))) == [("controller_fault",), ("disk_health", "sdd")]


def test_a_real_log_of_a_hub_a_usb_crash_and_an_nvme_removal(rig, tree):
    tree.add_usb_disk("sdt", "USB1", "2-2", 10)
    captured = Path(__file__).with_name("lab-paths.dmesg").read_text()
    for seconds, text in re.findall(r"^\[ *([\d.]+)\] (.*)", captured, re.M):
        tree.log(text, ago=600 - float(seconds))
    nvme, usb = examine(rig).findings.active
    assert (nvme.kind, nvme.severity, usb.kind) == ("nvme_controller", "critical", "usb_dropout")
    assert "2 resets" in nvme.evidence and "sds (serial USB1) came back as sdt" in usb.evidence


class TestMultipath:
    FAIL, BACK = (
        "device-mapper: multipath: 253:0: Failing path 8:16.",
        "device-mapper: multipath: Reinstating path 8:16.",
    )

    @pytest.fixture
    def shelf(self, tree):
        for name, card, host in (("sda", "0000:01:00.0", 1), ("sdb", "0000:03:00.0", 2)):
            add_sas_disk(tree, name, f"{host}:0:0:0", card, serial="DUAL", wwn="5000c50000000001")
        tree.log()
        return tree

    def test_a_failed_path_explains_its_errors(self, rig, shelf):
        log(shelf, [io_error("sdb"), self.FAIL])
        (found,) = examine(rig).findings.active
        assert found.summary == "multipath has lost 1 path through controller 0000:03:00.0: sdb"

    @pytest.mark.parametrize(("failures", "expected"), [(1, []), (3, [("path_lost", "sda")])])
    def test_a_path_that_comes_back_counts_only_if_it_keeps_failing(self, rig, shelf, failures, expected):
        log(shelf, *[[self.FAIL, self.BACK]] * failures)
        assert warnings(examine(rig)) == expected

    def test_a_path_that_left_before_the_start_is_no_missing_disk(self, rig, shelf):
        log(shelf, [io_error("sdq"), self.FAIL.replace("8:16", "65:0")])
        assert warnings(examine(rig)) == [("path_lost",)]

    def test_the_loss_of_every_path_is_critical(self, rig, shelf):
        log(shelf, [self.FAIL, self.FAIL.replace("8:16", "8:0")])
        assert [(found.kind, found.severity) for found in examine(rig).findings.active] == [
            ("path_lost", "critical")
        ]

    def test_a_path_that_vanishes_is_lost_until_it_returns_under_any_name(self, rig, shelf):
        watch = rig(LinuxDisks, KernelLog)
        watch.step()
        shelf.remove_disk("sdb")
        assert warnings(watch.step()) == [("path_lost", "sda")]
        add_sas_disk(shelf, "sdc", "2:0:1:0", "0000:03:00.0", serial="DUAL", wwn="5000c50000000001")
        assert warnings(watch.step()) == []
