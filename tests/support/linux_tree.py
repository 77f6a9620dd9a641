"""A stand-in for /sys, /proc and /dev, in which each disk is a file."""

import os
import shutil

HBA = "pci0000:00/0000:00:01.0/0000:01:00.0"
DISK_BYTES = 8 << 20


class LinuxTree:
    def __init__(self, root):
        self.root = root
        self.counters = {}
        """Each device's seventeen numbers in /proc/diskstats."""
        self.write_diskstats()

    def path(self, absolute):
        return self.root / absolute.lstrip("/")

    def write(self, absolute, text):
        path = self.path(absolute)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / ".draft"
        draft.write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())
        draft.replace(path)

    def link(self, absolute, target):
        path = self.path(absolute)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(os.path.relpath(self.path(target), path.parent.resolve()))

    def add_disk(self, name, serial="", model="TESTDISK", wwn="", rotating=False, parent=None, address=None):
        """Returns the folder of its SCSI device."""
        address = address or f"0:0:{len(self.counters)}:0"
        device = f"/sys/devices/{parent or HBA}/host{address.partition(':')[0]}/{address}"
        block = f"{device}/block/{name}"
        self.write(f"{device}/model", model)
        self.write(f"{device}/vpd_pg80", b"\0\x80\0\0" + serial.encode())
        self.write(f"{device}/wwid", wwn and f"naa.{wwn}")
        self.write(f"{block}/size", DISK_BYTES // 512)
        self.write(f"{block}/queue/rotational", int(rotating))
        self.link(f"{block}/device", device)
        self.write(f"/dev/{name}", bytes(DISK_BYTES))
        self.link(f"/sys/block/{name}", block)
        self.counters[name] = [0] * 17
        self.write_diskstats()
        return device

    def remove_disk(self, name):
        device = self.path(f"/sys/block/{name}/device").resolve()
        self.path(f"/sys/block/{name}").unlink()
        self.path(f"/dev/{name}").unlink()
        shutil.rmtree(device)
        del self.counters[name]
        self.write_diskstats()

    def hang(self, name):
        """Opening a FIFO blocks, as reading a hung disk does."""
        self.path(f"/dev/{name}").unlink()
        os.mkfifo(self.path(f"/dev/{name}"))

    def add_enclosure(self, disks, identity="0x5000000000000e01", address="0:0:99:0"):
        """One bay for each name, called `Slot 01` and so on; None leaves it empty. Returns its folder."""
        folder = f"/sys/class/enclosure/{address}"
        self.write(f"{folder}/id", identity)
        self.write(f"{folder}/device/model", "TESTSHELF")
        for slot, name in enumerate(disks):
            bay = f"{folder}/Slot {slot + 1:02}"
            for attribute, value in (("slot", slot), ("locate", 0), ("fault", 0)):
                self.write(f"{bay}/{attribute}", value)
            if name:
                self.link(f"{bay}/device", f"/sys/block/{name}/device")
        return folder

    def lit_bays(self, led="locate"):
        files = self.path("/sys/class/enclosure").glob(f"*/*/{led}")
        return sorted(file.parent.name for file in files if file.read_text().strip() != "0")

    def write_diskstats(self):
        lines = (
            f"8 {minor} {name} {' '.join(map(str, row))}"
            for minor, (name, row) in enumerate(self.counters.items())
        )
        self.write("/proc/diskstats", "\n".join(lines))
