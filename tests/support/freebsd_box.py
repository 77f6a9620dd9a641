"""A stand-in FreeBSD server: sysctl values, programs, a devd socket and disks that are files.

The formats follow FreeBSD's own source. `ninety_bays` is the box that the tests share.
"""

import contextlib
import ctypes
import json
import os
import socket
import struct
import threading
from dataclasses import dataclass, field
from itertools import count
from xml.sax.saxutils import escape

from tests.support.waiting import wait_for

DISK_BYTES = 8 << 20


class BinTime(ctypes.Structure):
    _fields_ = [("seconds", ctypes.c_int64), ("fraction", ctypes.c_uint64)]


class DevstatEntry(ctypes.Structure):
    """Every field, so that the offsets are the C compiler's and not those of the code under test."""

    _fields_ = [
        ("sequence0", ctypes.c_uint),
        ("allocated", ctypes.c_int),
        ("start_count", ctypes.c_uint),
        ("end_count", ctypes.c_uint),
        ("busy_from", BinTime),
        ("next", ctypes.c_void_p),
        ("device_number", ctypes.c_uint32),
        ("device_name", ctypes.c_char * 16),
        ("unit_number", ctypes.c_int),
        ("bytes", ctypes.c_uint64 * 4),
        ("operations", ctypes.c_uint64 * 4),
        ("duration", BinTime * 4),
        ("busy_time", BinTime),
        ("creation_time", BinTime),
        ("block_size", ctypes.c_uint32),
        ("tag_types", ctypes.c_uint64 * 3),
        ("flags", ctypes.c_int),
        ("device_type", ctypes.c_int),
        ("priority", ctypes.c_int),
        ("id", ctypes.c_void_p),
        ("sequence1", ctypes.c_uint),
    ]


@dataclass
class BoxDisk:
    name: str
    adapter: str
    target: int
    serial: str
    model: str = "SEAGATE ST12000NM0027"
    lunid: str = ""
    rpm: str = "7200"
    label: str = ""
    member: str = "plain"
    """How the pool names its partition: plain, gpt, gptid, diskid or eli."""
    counters: DevstatEntry = field(default_factory=DevstatEntry)

    @property
    def uuid(self):
        return f"5e1f{self.target:04x}-7a3c-11ee-9b1d-{self.serial[-6:].encode().hex():0>12}"

    @property
    def member_name(self):
        return {
            "plain": f"{self.name}p1",
            "gpt": f"gpt/{self.label}",
            "gptid": f"gptid/{self.uuid}",
            "diskid": f"diskid/DISK-{self.serial}p1",
            "eli": f"gptid/{self.uuid}.eli",
        }[self.member]


def geom_xml(disks):
    """GEOM keeps only the names that lead to what is open: under diskid, there is no `da4p1`."""
    classes, ids = {}, count(0xFFFFF80001000000, 0x100)

    def add(kind, name, below=None, **config):
        own = hex(next(ids))
        consumer = f'<consumer id="{hex(next(ids))}"><provider ref="{below}"/></consumer>' if below else ""
        settings = "".join(f"<{key}>{escape(value)}</{key}>" for key, value in config.items())
        classes.setdefault(kind, []).append(
            f'<geom id="{hex(next(ids))}"><name>{name}</name>{consumer}<provider id="{own}">'
            f"<mode>r1w1e2</mode><name>{name}</name><mediasize>{DISK_BYTES}</mediasize>"
            f"<sectorsize>512</sectorsize><config>{settings}</config></provider></geom>\n"
        )
        return own

    for disk in disks:
        name = disk.name
        top = add("DISK", name, rotationrate=disk.rpm, ident=disk.serial, lunid=disk.lunid, descr=disk.model)
        if disk.member == "diskid":
            top = add("LABEL", name := f"diskid/DISK-{disk.serial}", top)
        top = add("PART", f"{name}p1", top, type="freebsd-zfs", label=disk.label, rawuuid=disk.uuid)
        if disk.member in ("gpt", "gptid", "eli"):
            top = add("LABEL", disk.member_name.removesuffix(".eli"), top)
        if disk.member == "eli":
            add("ELI", disk.member_name, top)
    body = "".join(
        f"<class><name>{kind}</name>\n{''.join(geoms)}</class>\n" for kind, geoms in classes.items()
    )
    return f"<mesh>\n{body}</mesh>\n"


def sesutil_map(device, identity, bays, name="ACME JBOD-45 0601"):
    """`bays` has a description and device names for each. Element 0 is their summary."""
    elements = [("Array Device Slot", "Unsupported (0x00", "Drive Slots", "")]
    elements += [
        ("Array Device Slot", "OK (0x01" if it else "Not Installed (0x05", text, it) for text, it in bays
    ]
    elements += [("Cooling", "OK (0x01", "Fan 1", "")]
    return f"{device}:\n\tEnclosure Name: {name}\n\tEnclosure ID: {identity}\n" + "".join(
        f"\tElement {number}, Type: {kind}\n\t\tStatus: {status} 0x00 0x00 0x00)\n"
        + (f"\t\tDescription: {text}\n" if text else "")
        + (f"\t\tDevice Names: {names}\n" if names else "")
        for number, (kind, status, text, names) in enumerate(elements)
    )


_SESUTIL = r"""
cd "{folder}"
case $1/$5 in
  map/) if [ "$2" = -u ]; then cat "${{3#/dev/}}"; else cat ses*; fi; exit ;;
  locate/on) edit='s/0x00 \(0x..)\)/0x02 \1/' ;;
  locate/off) edit='s/0x02 \(0x..)\)/0x00 \1/' ;;
  fault/on) edit='s/0x..)/0x20)/' ;;
  fault/off) edit='s/0x..)/0x00)/' ;;
  *) echo "Usage: sesutil [-u /dev/ses<N>] <command> [options]" >&2; exit 1 ;;
esac
[ -e deaf ] || {{ sed "/Element $4,/{{n;$edit;}}" "${{3#/dev/}}" >draft && mv draft "${{3#/dev/}}"; }}
"""


class FreebsdBox:
    def __init__(self, root, programs, monkeypatch):
        self.root, self.programs, self.disks = root, programs, {}
        self._clients = []
        for folder in ("sysctl", "dev", "ses", "var/run"):
            (root / folder).mkdir(parents=True)
        monkeypatch.setenv("BAYTOP_ROOT", str(root))
        monkeypatch.setenv("BAYTOP_PLATFORM", "freebsd")
        programs.add("sesutil", _SESUTIL.format(folder=root / "ses"))
        health = {
            "smartctl": {"exit_status": 0},
            "smart_status": {"passed": True},
            "temperature": {"current": 34},
        }
        programs.add("smartctl", f"echo '{json.dumps(health)}'")
        for silent in ("ifconfig", "netstat", "dmidecode", "pciconf", "usbconfig"):
            programs.add(silent, "")
        programs.add("zpool", "echo no pools available")
        self.set({"kern.devstat.version": 6, "kern.msgbuf": "---<<BOOT>>---\n"})
        self._devd = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._devd.bind(str(root / "var/run/devd.seqpacket.pipe"))
        self._devd.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.drop_devd_clients()
        self._devd.shutdown(socket.SHUT_RDWR)
        self._devd.close()

    def set(self, values):
        """Sysctl values, as the kernel would hand them over."""
        for name, value in values.items():
            if isinstance(value, int):
                value = struct.pack("=I" if value < 1 << 32 else "=Q", value)
            draft = self.root / "sysctl/.draft"
            draft.write_bytes(value.encode() + b"\0" if isinstance(value, str) else value)
            draft.replace(self.root / "sysctl" / name)

    def log(self, *lines):
        text = (self.root / "sysctl/kern.msgbuf").read_text().rstrip("\0")
        self.set({"kern.msgbuf": text + "".join(f"{line}\n" for line in lines)})

    def plug(self, *disks):
        for disk in disks:
            self.disks[disk.name] = disk
            with open(self.root / "dev" / disk.name, "wb") as node:
                node.truncate(DISK_BYTES)
        self._publish()

    def unplug(self, name):
        disk = self.disks.pop(name)
        self._publish()
        os.unlink(self.root / "dev" / name)
        return disk

    def publish_counters(self):
        for name, disk in self.disks.items():
            driver = name.rstrip("0123456789")
            disk.counters.device_name, disk.counters.unit_number = driver.encode(), int(name[len(driver) :])
        entries = b"".join(bytes(disk.counters) for disk in self.disks.values())
        self.set({"kern.devstat.all": struct.pack("=q", 1) + entries})

    def add_enclosure(self, device, identity, bays):
        (self.root / "ses" / device).write_text(sesutil_map(device, identity, bays))

    def lit(self):
        """The device and the element of each locate LED that is on."""
        return [
            (path.name, int(element.partition(",")[0]))
            for path in sorted((self.root / "ses").glob("ses*"))
            for element in path.read_text().split("\tElement ")[1:]
            if " 0x00 0x02 0x" in element
        ]

    def add_pool(self, name, vdevs, spares=(), faulted=()):
        def row(depth, text, failed=False, state="DEGRADED"):
            return f"\t{'  ' * depth}{text:<50} {state if failed else 'ONLINE':<9}    0     0     0\n"

        rows = row(0, name, faulted)
        for number, members in enumerate(vdevs):
            rows += row(1, f"raidz2-{number}", set(members) & set(faulted))
            rows += "".join(row(2, self.disks[it].member_name, it in faulted, "FAULTED") for it in members)
        rows += ("\tspares\n" if spares else "") + "".join(
            f"\t  {self.disks[it].member_name}  AVAIL\n" for it in spares
        )
        state = "DEGRADED" if faulted else "ONLINE"
        self.programs.printing(
            "zpool",
            f"  pool: {name}\n state: {state}\nconfig:\n\n\tNAME  STATE  READ WRITE CKSUM\n{rows}\n"
            "errors: No known data errors\n",
            first='case "$*" in *-j*) exit 2 ;; status*) ;; *) exit 0 ;; esac',
        )
        self.set({f"kstat.zfs.{name}.misc.state": state})

    @property
    def devd_clients(self):
        return len(self._clients)

    def tell_devd(self, *lines):
        """Once both of baytop's listeners have connected."""
        wait_for(lambda: self.devd_clients >= 2, what="devd's clients")
        for client in self._clients:
            for line in lines:
                client.send(f"{line}\n".encode())

    def drop_devd_clients(self):
        clients, self._clients = self._clients, []
        for client in clients:
            client.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._devd.accept()[0]
                self._clients.append(client)

    def _publish(self):
        listing = ""
        for bus, adapter in enumerate(dict.fromkeys(disk.adapter for disk in self.disks.values())):
            listing += f"scbus{bus} on {adapter.replace('umass', 'umass-sim')} bus 0:\n"
            for number, disk in enumerate(self.disks.values()):
                names = f"{disk.name},pass{number}" if number % 2 else f"pass{number},{disk.name}"
                if disk.adapter == adapter:
                    listing += (
                        f"{f'<{disk.model} E004>':<34} at scbus{bus} target {disk.target} lun 0 ({names})\n"
                    )
            listing += f"{'<>':<34} at scbus{bus} target -1 lun ffffffff ()\n"
        self.programs.printing("camcontrol", listing)
        self.set({"kern.geom.confxml": geom_xml(self.disks.values())})
        self.publish_counters()


SHELVES = {"ses0": range(24), "ses1": range(24, 45), "ses2": range(45, 69), "ses3": range(69, 90)}
"""The disks of each fill it from the last bay to the first: da64 is in Slot 04 of ses2, its element 5."""


def ninety_bays(box, faulted=()):
    """90 disks on two HBAs, as 7 raidz2 of 12 and 6 spares, and a boot disk whose name ends like da1's."""
    members = ["gpt", "gptid", "diskid", "eli", "plain", "plain", "plain", "plain"]
    box.set({"dev.mpr.0.%domain": 0, "dev.mpr.1.%domain": 1, "dev.ahcich.1.%parent": "ahci0"})
    box.plug(
        BoxDisk("ada1", "ahcich1", 0, "BOOT0001", "ACME SSD 240G", rpm="0", label="zfs0"),
        *(
            BoxDisk(
                f"da{n}",
                f"mpr{n // 45}",
                8 + n % 45,
                f"ZJV{n:05}",
                lunid=f"5000c500a6{n:06x}",
                label=f"jbod1-a{n}" if n < 12 else "",
                member=members[n // 12],
            )
            for n in range(90)
        ),
    )
    for number, (device, units) in enumerate(SHELVES.items()):
        bays = [(f"Slot {slot:02}", f"da{unit},pass{unit}") for slot, unit in enumerate(reversed(units))]
        box.add_enclosure(device, f"500304801f2a{number}b7f", bays)
    names = [f"da{n}" for n in range(90)]
    box.add_pool("tank", [names[n : n + 12] for n in range(0, 84, 12)], names[84:], faulted)
    segments = [(0x10000, 0x9A000, 0), (0x100000, 64 << 30, 0), (64 << 30, 128 << 30, 1)]
    box.set(
        {
            "hw.ncpu": 2,
            "hw.pagesize": 4096,
            "vm.ndomains": 2,
            "dev.cpu.0.%domain": 0,
            "dev.cpu.1.%domain": 1,
            "vm.domain.0.stats.free_count": 1 << 20,
            "vm.domain.1.stats.free_count": 1 << 21,
            "vm.phys_segs": "".join(
                f"\nSEGMENT {n}:\n\nstart:     {start:#x}\nend:       {end:#x}\ndomain:    {domain}\n"
                for n, (start, end, domain) in enumerate(segments)
            ),
            **{f"kstat.zfs.misc.arcstats.{name}": 1 << 35 for name in ("hits", "misses", "size", "c_max")},
            "vfs.zfs.version.module": "2.2.7-FreeBSD_ge269af1b3",
        }
    )
    return box
