import pytest
from hypothesis import given, settings

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.kernel_lines import classify
from baytop.collectors.linux.kernel_log import KernelLog
from baytop.collectors.linux.kernel_names import KernelNames, whole_disk
from baytop.engine.samples.disks import Disk, DiskPath
from baytop.engine.samples.hardware import KernelLine
from tests.support.damage import damaged_text

LINES = {
    "xhci_hcd 0000:05:00.3: HC died; cleaning up": ("controller_died", "0000:05:00.3"),
    "xhci-hcd xhci-hcd.0.auto: xHCI host controller not responding, assume dead": (
        "controller_died",
        "xhci-hcd.0.auto",
    ),
    "usb 2-1.4: reset SuperSpeed USB device number 5 using xhci_hcd": ("usb_reset", "2-1.4"),
    "usb 2-1: USB disconnect, device number 5": ("usb_disconnect", "2-1"),
    "usb usb3-port1: over-current condition": ("usb_power", "usb3-port1"),
    "usb 1-2: device descriptor read/64, error -110": ("usb_error", "1-2"),
    "sd 6:0:0:0: [sdb] tag#3 uas_eh_abort_handler 0 uas-tag 4 inflight: CMD IN": ("uas_abort", "sdb"),
    "scsi host6: uas_eh_device_reset_handler start": ("uas_reset", "host6"),
    "blk_update_request: critical medium error, dev sdq, sector 9": ("io_error", "sdq"),
    "Buffer I/O error on dev dm-3, logical block 0": ("io_error", "dm-3"),
    "sd 0:0:4:0: [sde] tag#9 Sense Key : Medium Error [current]": ("scsi_error", "sde"),
    "sd 0:0:4:0: attempting task abort! scmd(0x1)": ("scsi_abort", "0:0:4:0"),
    "sd 0:0:4:0: Power-on or device reset occurred": ("scsi_attention", "0:0:4:0"),
    "ata4: SError: { UnrecovData BadCRC }": ("ata_crc", "ata4"),
    "ata4.00: failed command: WRITE FPDMA QUEUED": ("ata_error", "ata4"),
    "ata4: limiting SATA link speed to 3.0 Gbps": ("ata_limited", "ata4"),
    "ata4: SATA link down (SStatus 0 SControl 300)": ("ata_link", "ata4"),
    "mpt3sas_cm1: log_info(0x31110d00): originator(PL)": ("sas_error", "mpt3sas_cm1"),
    "nvme nvme2: I/O 17 QID 3 timeout, aborting": ("nvme_error", "nvme2"),
    "md/raid1:md0: Disk failure on sdb1, disabling device.": ("md", "md0"),
    "INFO: task txg_sync:77 blocked for more than 120 seconds.": ("hung_task", "txg_sync"),
    "nvme nvme0: Shutdown timeout set to 8 seconds": None,
    "mpt3sas_cm0: sending message unit reset !!": None,
    "I/O error, dev sr0, sector 0": None,
    "sd 6:0:0:0: [sdb] tag#0 Sense Key : Recovered Error [current] [descriptor]": None,
    "eth0: link up": None,
}


def arrival(name, serial, port, host):
    return [
        f"usb {port}: new SuperSpeed USB device number 2 using xhci_hcd",
        f"usb {port}: SerialNumber: {serial}",
        f"scsi host{host}: uas",
        f"sd {host}:0:0:0: [{name}] 16384 512-byte logical blocks: (8.39 MB/8.00 MiB)",
    ]


def warnings(watch):
    return [
        (it.category, it.names, it.disks, it.count) for it in watch.of(KernelLine) if it.severity != "info"
    ]


@pytest.mark.parametrize(("line", "expected"), LINES.items())
def test_what_a_line_means(line, expected):
    meaning = classify(line)
    assert (meaning and (meaning.category, meaning.part)) == expected


def test_the_disk_of_a_partition():
    names = ["sdp1", "sdap12", "nvme0n1p2", "nvme0n1", "loop12", "vda"]
    assert [*map(whole_disk, names)] == ["sdp", "sdap", "nvme0n1", "nvme0n1", "loop12", "vda"]


def test_lines_from_before_the_start_follow_their_disk_through_a_rename(rig, tree):
    tree.log(*arrival("sdb", "KEPT", "2-1", 6), ago=9)
    tree.log(*["I/O error, dev sdb, sector 8"] * 3, "usb 2-1: USB disconnect, device number 2", ago=8)
    tree.log(*arrival("sdb", "OTHER", "2-3", 7), *arrival("sde", "KEPT", "2-2", 8), ago=7)
    tree.add_usb_disk("sdb", "OTHER", "2-3", 7)
    tree.add_usb_disk("sde", "KEPT", "2-2", 8)
    watch = rig(LinuxDisks, KernelLog)
    state = watch.step()
    assert warnings(watch) == [
        ("io_error", ("sdb",), ("KEPT",), 3),
        ("usb_disconnect", ("sdb",), ("KEPT",), 1),
    ]
    assert state.time - next(it.time for it in watch.of(KernelLine) if it.category == "io_error") > 7.9


def test_a_sata_reset_is_one_entry_with_its_disk(rig, tree):
    tree.add_disk("sda", "A", parent="pci0000:00/0000:00:17.0/ata4")
    tree.log("ata4.00: exception Emask 0x0", "ata4.00: failed command: READ DMA", "ata4: hard resetting link")
    tree.log("I/O error, dev sda, sector 8", priority=14)  # written by a program
    (entry,) = rig(LinuxDisks, KernelLog).step().log.entries
    assert (entry.message, entry.count, entry.disks) == ("ata4.00: exception Emask 0x0", 3, ("A",))


def test_a_new_line_is_new_however_the_kernels_clock_has_drifted(rig, tree):
    tree.add_disk("sdp", "P")
    tree.log()
    watch = rig(LinuxDisks, KernelLog)
    before = watch.machine.clock.now()
    watch.step()
    tree.log("Buffer I/O error on dev sdp1, logical block 0", ago=5)
    (entry,) = watch.step().log.entries
    assert entry.time >= before and entry.disks == ("P",)


def test_a_disk_whose_arrival_was_not_logged_does_not_inherit_errors(rig, tree):
    tree.add_usb_disk("sdb", "OLD")
    tree.log()
    watch = rig(LinuxDisks, KernelLog)
    watch.step()
    tree.remove_disk("sdb")
    tree.add_usb_disk("sdb", "NEW", host=9)
    watch.step()
    tree.log("I/O error, dev sdb, sector 8")
    watch.step()
    assert warnings(watch) == [("io_error", ("sdb",), ("NEW",), 1)]


def test_ten_thousand_lines_a_frame_are_one_entry(rig, tree):
    tree.add_disk("sda", "A")
    tree.log()
    watch = rig(LinuxDisks, KernelLog)
    for _ in range(3):
        tree.log(*(f"I/O error, dev sda, sector {n}" for n in range(10_000)))
        watch.step()
    assert [(it.count, it.disks) for it in watch.state.log.entries] == [(30_000, ("A",))]
    assert len(watch.of(KernelLine)) == 3


def test_a_flood_of_different_lines_is_cut_and_that_is_said(rig, tree):
    tree.log()
    watch = rig(LinuxDisks, KernelLog)
    watch.step()
    tree.log(*(f"INFO: task job{n}:1 blocked for more than 120 seconds." for n in range(10_000)))
    watch.step()
    assert len(watch.of(KernelLine)) == 300 and any("passed over" in it for it in watch.messages)


def test_without_the_log(rig):
    watch = rig(LinuxDisks, KernelLog)
    watch.step()
    assert watch.lacks == {"kernel log": "cannot open /dev/kmsg: No such file or directory"}


@settings(max_examples=300)
@given(damaged_text(*LINES, *arrival("sdb", "S", "2-1", 6)))
def test_damaged_lines(text):
    names = KernelNames()
    names.learn(text)
    if meaning := classify(text):
        assert meaning.part in text
        assert not any(map(names.identify, names.named_by(meaning.category, meaning.part, text)))


def test_a_suspend_before_the_start_does_not_untie_a_disk_from_its_errors():
    names = KernelNames()
    names.learn("sd 0:0:1:0: [sda] Synchronizing SCSI cache")
    names.adopt([Disk("A", "sda", paths=(DiskPath("sda", address="0:0:1:0"),))])
    assert [*map(names.identify, names.named_by("io_error", "sda", ""))] == ["A"]
