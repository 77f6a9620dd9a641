import json
from dataclasses import replace

import pytest

from baytop.engine.samples.base import Frame
from baytop.engine.samples.bays import Bay, Enclosure, Enclosures, Labels
from baytop.engine.samples.disks import Inventory, Layer, Mounts
from baytop.engine.samples.hardware import Smart, Temperature, UsbDevice, UsbTree
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.network import PingTarget, PingTargets
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.session import Event, HostInfo, RecordingStatus, SourceStatus
from baytop.engine.samples.stress import StressPlan, StressRow, StressRun
from baytop.engine.samples.system import NfsMount, NfsMounts
from baytop.stream.recording.redact import Redactor
from tests.support.recordings import all_text_in, night, write_recording
from tests.support.simulation import START, make_disk

PLANTED = [
    "zr5plant", "5000c500deadbe", "vaultkeeper", "secretcorp", "192.0.2.", "2001:db8", "500304800bad",
    "goneserial", "latecomer", "filer9", "usbserial", "aa:bb:cc", "0f0e0d0c", "perfbox",
]  # fmt: skip


def planted_disk(number):
    serial, wwn = f"ZR5PLANT{number}", f"0x5000c500deadbe0{number}"
    aliases = (f"disk/by-id/wwn-{wwn}", f"disk/by-id/ata-MODEL_{serial}", f"disk/by-id/scsi-3{wwn[2:]}")
    layer = Layer(
        f"dm-{number}",
        "lvm",
        "vaultkeeper--vg-root",
        (f"disk/by-uuid/0f0e0d0c-1111-2222-3333-44445555666{number}",),
    )
    return make_disk(number, id=wwn, serial=serial, wwn=wwn, aliases=aliases, layers=(layer,))


@pytest.fixture
def path(tmp_path):
    disks = [planted_disk(number) for number in range(6)]
    members = [Vdev(disk.aliases[n % 3].rpartition("/")[2], "ONLINE") for n, disk in enumerate(disks)]
    members.append(Vdev("1234", "UNAVAIL", was="/dev/disk/by-id/ata-OLD_GONESERIAL7-part1"))
    pool = Pool(
        "tank",
        "DEGRADED",
        "json",
        Vdev("tank", children=(Vdev("raidz2-0", "DEGRADED", children=tuple(members)),)),
    )
    bays = tuple(Bay(f"Slot {n}", n, disk.id, disk.id, disk.serial) for n, disk in enumerate(disks))
    first = (
        HostInfo("vaultkeeper.secretcorp.example", "linux"),
        Pools("zfs", (pool,)),
        Enclosures((Enclosure("0x500304800bad0001", "SHELF", "sysfs", bays),)),
        Labels((("ZR5PLANT2", "left, zr5plant2"),)),
        Smart(disks[4].id, passed=False),
        Temperature(disks[1].id, 71.0),
        PingTargets((PingTarget("gateway", "192.0.2.1"),), (PingTarget("ssh", "2001:db8::7"),)),
        NfsMounts((NfsMount("/mnt/filer9", "filer9", "/export"),)),
        Mounts((("/mnt/vaultkeeper", "tank"),)),
        UsbTree((UsbDevice("2-1", product="bridge for ZR5PLANT0"),)),
        RecordingStatus("/root/vaultkeeper-night"),
        SourceStatus("zpool", "stale", "held by zpool replace tank wwn-0x5000c500deadbe02"),
        StressRun(
            StressPlan("iperf3", server="perfbox"),
            ended=START,
            reason="perfbox refused",
            rows=(StressRow("perfbox"),),
        ),
    )
    lines = [
        "usb 2-1: SerialNumber: USBSERIAL42",
        "nfs: server filer9 not responding, from 192.0.2.77 and 2001:db8::9: timed out",
        "eth0 aa:bb:cc:00:11:22 to backup.secretcorp.example, ip-192.0.2.8:3260-iscsi-iqn.2005-10.example.secretcorp:t",
    ]
    extras = {
        9: [KernelLine(START + 9, line, "other", part=str(n)) for n, line in enumerate(lines)],
        11: [Event(START + 11, "note", "will swap zr5plant2 for LATECOMER1 on VaultKeeper")],
        200: [Inventory((*disks, make_disk(6, serial="LATECOMER1", present=False)))],
    }
    return write_recording(tmp_path / "night", night(210, disks, *first, extras=extras))


def leaks(text):
    return [word for word in PLANTED if word in text.lower()]


def test_no_planted_identifier_is_left_in_any_output(command, path, tmp_path):
    command("export", path, "--format", "recording", "-o", tmp_path / "plain")
    assert leaks(all_text_in(tmp_path / "plain")) == PLANTED
    for name, flags in (("whole", ()), ("cut", ("--from", "+5s", "--to", "+3m"))):
        command("export", path, "--format", "recording", "--redact", *flags, "-o", tmp_path / name)
        assert leaks(all_text_in(tmp_path / name)) == []
    for form in ("text", "markdown", "html", "json"):
        assert leaks(command("report", path, "--format", form, "--redact").out) == []
    for form in (("jsonl",), ("csv",), ("csv", "--table", "events")):
        assert leaks(command("export", path, "--redact", "--format", *form).out) == []


def test_a_redacted_recording_gives_the_same_findings_and_figures(command, path, tmp_path):
    command("export", path, "--format", "recording", "--redact", "-o", tmp_path / "redacted")
    plain, redacted = (
        json.loads(command("report", it, "--format", "json").out) for it in (path, tmp_path / "redacted")
    )

    def essence(report):
        names = {disk["id"]: disk["name"] for disk in report["disks"]}
        return (
            [
                (it["kind"], it["start"], it["end"], [names[disk] for disk in it["disks"]])
                for it in report["findings"]
            ],
            [(it["name"], it["pool"], it["probe"], it["io"], bool(it["bay"])) for it in report["disks"]],
            [names.get(it["disk"]) for it in report["pools"][0]["vdevs"][0]["children"]],
        )

    assert essence(redacted) == essence(plain)
    assert {it["kind"] for it in plain["findings"]} >= {"slow_disk", "disk_health"}
    assert essence(plain)[2] == ["sda", "sdb", "sdc", "sdd", "sde", "sdf", None]
    assert json.loads(command("report", path, "--format", "json", "--redact").out) == redacted
    assert f"will swap {redacted['disks'][2]['serial']} for" in str(redacted["events"])


def redacted(text, *samples):
    frames = [Frame(0, 0, [*samples, Event(0, "note", text)])]
    return next(Redactor(frames).redact(frames)).samples[-1].message


def disks_with(*serials):
    return Inventory(tuple(replace(make_disk(n), serial=serial) for n, serial in enumerate(serials)))


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("ata-X_AB_12345 and AB 12345", disks_with("AB 12345"), "ata-X_SERIAL001 and SERIAL001"),
        ("gpt/WCC4E123", disks_with("WD-WCC4E123"), "gpt/SERIAL001"),
        ("AB-123 AB123", disks_with("AB-123", "AB123"), "SERIAL001 SERIAL002"),
        ("diskid/DISK-WD-WCC4E123p2", disks_with(), "diskid/DISK-SERIAL001p2"),
        ("/dev/sda1 on dev", HostInfo("dev"), "/dev/sda1 on HOST001"),
        ("nas is nasty", HostInfo("nas"), "HOST001 is nasty"),
        ("10.0.0.1, 10.0.0.12.", PingTargets((PingTarget("10.0.0.1"),)), "ADDRESS001, ADDRESS002."),
        ("[fe80::1%eth0]:22 addr:2001:db8::2", disks_with(), "[ADDRESS001%eth0]:22 addr:ADDRESS002"),
        ("sd 0:0:1:0: 0000:41:00.0 at 03:10:30, 127.0.0.1 ::1", disks_with("0000"), None),
    ],
)
def test_spellings_and_near_misses(text, known, expected):
    assert redacted(text, known) == (expected or text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("disk/by-id/md-uuid-3f2a9c1e:5b7d0e44:a1c2e3f4:09d8c7b6-part1", "disk/by-id/md-uuid-UUID001-part1"),
        ("disk/by-id/md-name-oldnas:0 /dev/md/oldnas:0", "disk/by-id/md-name-HOST001:0 /dev/md/HOST001:0"),
        ("lvm-pv-uuid-Xk3PqZ-r7Tw-Yu8V-mN2o-Ws5x-Hj6K-Lz9QrS", "lvm-pv-uuid-UUID001"),
        (f"dm-uuid-LVM-{'Xk3PqZr7' * 8}-tpool", "dm-uuid-LVM-UUID001-tpool"),
        (f"dm-uuid-CRYPT-LUKS2-{'3f2a9c1e' * 4}-vault", "dm-uuid-CRYPT-LUKS2-WWN001-vault"),
        ("disk/by-uuid/7A1B-C2D3, or 7A1B-C2D3", "disk/by-uuid/UUID001, or UUID001"),
        ("disk/by-partuuid/5e3d9a71-02", "disk/by-partuuid/UUID001"),
        ("root=PARTUUID=5e3d9a71-02 ro", "root=PARTUUID=UUID001 ro"),
        ("disk/by-uuid/912345678901234", "disk/by-uuid/UUID001"),
        ("pool_guid=0x3f2a9c1e5b7d0e4 vdev 12345678901234567890", "pool_guid=0xUUID001 vdev WWN001"),
        ("sector 123456789012 of md0, 2026-03-01", None),
    ],
)
def test_uuids_of_every_kind(text, expected):
    assert redacted(text) == (expected or text)


def test_a_member_that_is_known_only_by_its_guid_loses_it():
    member = Vdev("912345678901234", "UNAVAIL", was="/dev/sdq1")
    frames = [
        Frame(0, 0, [Pools("zfs", (Pool("tank", "DEGRADED", "text", Vdev("tank", children=(member,))),))])
    ]
    assert member.name not in str(next(Redactor(frames).redact(frames)))
