"""Plants a marker in every text field of every kind of sample, and looks for it in every redacted output."""

import json
import re
from dataclasses import fields, is_dataclass, replace
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

import pytest

from baytop.controls.burn_in.sheets import path_of, save_sheet
from baytop.engine.burn_in.sheet import SelfTest, Sheet
from baytop.engine.frozen import frozen
from baytop.engine.samples.base import Frame, Occurrence, Privacy
from baytop.engine.samples.bays import Labels
from baytop.engine.samples.disks import Inventory, Layer
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.host_relations import HostLink
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.kinds import SAMPLE_KINDS
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.session import Event, HostInfo, SourceStatus
from baytop.stream.format.chunks import SUMMARY
from baytop.stream.recording.folder import host_file, links_file
from baytop.stream.recording.redact import Redactor, marks_of
from tests.released.d8c3127.observe import RECORDINGS
from tests.support.command import baytop
from tests.support.recordings import all_text_in, chunks_of, night, write_chunks, write_recording
from tests.support.simulation import START, make_disk
from tests.support.zpool_text import install_zpool, status

SERIAL = "PLANTEDSERIAL"
TEXT_OUTPUTS = [
    *(("report", "--format", form) for form in ("text", "markdown", "html", "json")),
    *(("report", "--short", "--format", form) for form in ("text", "markdown")),
    *(
        ("export", "--format", "csv", "--table", table)
        for table in ("disks", "ping", "host", "nfs", "events")
    ),
    ("export", "--format", "jsonl"),
]
DISK_PAGES = [("report", "--disk", "sda", "--format", form) for form in ("text", "json")]


class Planter:
    """Fills a sample from its type. `paths` says where each marker is."""

    def __init__(self):
        self.paths = {}

    def marker(self, path):
        marker = f"plant{len(self.paths):04}x"
        self.paths[marker] = path
        return marker

    def fill(self, hint, path, above=()):
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Annotated and isinstance(parts[1], Privacy):
            return self.marked(parts[1], path)
        if origin in (Annotated, Union):
            return self.fill(parts[0], path, above)
        if origin is Literal:
            return parts[0]
        if origin is dict:
            return {self.fill(parts[0], path): self.fill(parts[1], path)}
        if origin in (tuple, list):
            return origin(self.fill(part, path, above) for part in parts if part not in (..., *above[:-1]))
        if is_dataclass(hint):
            hints = get_type_hints(hint, include_extras=True) | dict(marks_of(hint))
            names = (field.name for field in fields(hint))
            return hint(*(self.fill(hints[name], f"{path}.{name}", (*above, hint)) for name in names))
        return {str: lambda: self.marker(path), float: lambda: START + 5.0}.get(hint, hint)()

    def marked(self, privacy, path):
        if privacy is Privacy.TERM:
            return "term"
        if privacy in (Privacy.TEXT, Privacy.SENTENCE):
            return f"name {SERIAL} {self.marker(path)}@mail.example https://host/{self.marker(path)}"
        return ("tank/" if privacy is Privacy.DATASET else "") + self.marker(path)

    def found_in(self, text):
        markers = set(re.findall(r"plant\d{4}x", text, re.IGNORECASE))
        return sorted({self.paths[marker.lower()] for marker in markers}) + [SERIAL] * (SERIAL in text)


def everything_shown(command, path, copy, outputs, *flags):
    command("export", path, "--format", "recording", "-o", copy, *flags)
    files = sorted(copy.iterdir()) if copy.is_dir() else [copy]
    printed = [command(name, path, *rest, *flags).out for name, *rest in outputs]
    return "\n".join([*map(all_text_in, files), *printed])


def as_hosts(folder, frames, *links):
    folder.mkdir()
    write_recording(folder / host_file("", "local"), frames)
    for link in links:
        write_chunks(folder / host_file("", link.target), [])
    write_recording(
        folder / links_file(""), [Frame(START + 1, START + 1, [HostLink("local", "up", START), *links])]
    )
    return folder


@pytest.mark.parametrize("several", [False, True])
def test_no_marker_in_any_field_of_any_sample_is_left(command, tmp_path, several):
    planter, disks = Planter(), [make_disk(0, serial=SERIAL), make_disk(1), make_disk(2)]
    samples = [planter.fill(kind, name) for name, kind in SAMPLE_KINDS.items()]
    frames = night(12, disks, extras={5: samples, 9: night(1, disks)[0].samples})
    path = as_hosts(tmp_path / "hosts", frames) if several else write_recording(tmp_path / "night", frames)
    outputs = TEXT_OUTPUTS if several else TEXT_OUTPUTS + DISK_PAGES
    plain = everything_shown(command, path, tmp_path / "plain", [])
    assert set(planter.found_in(plain)) == {*planter.paths.values(), SERIAL}
    assert planter.found_in(everything_shown(command, path, tmp_path / "copy", outputs, "--redact")) == []


def quoting_night(seconds):
    disks = [make_disk(number) for number in range(3)]
    facts = (
        Labels((("sda", "secret label"), ("sdb", "top left"))),
        Smart(disks[0].id, passed=False, problem="smartctl gave no JSON: secret complaint"),
        SourceStatus("disks", "unavailable", "secret detail", broken=True),
    )
    event = Event(START + 2, "baytop", "the alert command failed: secret token", "warning")
    return night(seconds, disks, *facts, extras={2: [event]})


def test_findings_across_hosts_lose_what_they_quote(command, tmp_path):
    link = HostLink("nas", "failed", START, "secret banner")
    path = as_hosts(tmp_path / "hosts", quoting_night(12), link)
    plain = command("report", path).out
    assert "cannot be reached: secret banner" in plain and "secret complaint" in plain
    shown = everything_shown(command, path, tmp_path / "copy", TEXT_OUTPUTS, "--redact")
    assert "secret" not in shown and "cannot be reached: TEXT" in shown and "top left" in shown


def test_findings_whose_frames_are_gone_lose_what_they_quote(command, tmp_path):
    frames = quoting_night(130)
    earlier = [chunk for chunk in chunks_of(frames[:65]) if chunk.type == SUMMARY]
    later = night(130, [make_disk(number) for number in range(3)])[100:]
    first = [sample for sample in frames[0].samples if not isinstance(sample, (Smart, SourceStatus))]
    path = write_chunks(
        tmp_path / "late", earlier + chunks_of([replace(later[0], samples=first), *later[1:]])
    )
    assert {"label", "complaint", "token"} <= set(re.findall(r"secret (\w+)", command("report", path).out))
    shown = everything_shown(command, path, tmp_path / "copy", TEXT_OUTPUTS, "--redact")
    assert "secret" not in shown and "disk_health" in shown


def test_what_a_failing_alert_command_printed_and_the_config_holds_is_dropped(
    command, tree, programs, tmp_path
):
    for name in "ab":
        tree.add_disk(f"sd{name}", f"SERIAL-{name}")
    install_zpool(programs, status("mirror-0 DEGRADED 0 0 0\n  sda ONLINE 0 0 0\n  sdb FAULTED 0 0 0"))
    programs.add("notify", "echo 'secret@family.example ntfys://tk_secret@ntfy.example/x secret' >&2; exit 1")
    (config := tmp_path / "config.toml").write_text(
        'alert_command = "notify"\n[mute]\nsubjects = ["SECRET7"]\n[labels]\nSECRET8 = "A6"\nsdb = "secret bay"'
    )
    baytop("record", path := tmp_path / "night", "--seconds", "4", "--interval", "0.5", "--config", config)
    assert "tk_secret" in command("report", path).out
    shown = everything_shown(command, path, tmp_path / "copy", TEXT_OUTPUTS + DISK_PAGES, "--redact")
    assert "secret" not in shown.lower() and "the alert command failed: " in shown


def test_a_burn_in_sheet_loses_what_smartctl_said(command, tmp_path):
    disks = [make_disk(0, serial=SERIAL)]
    sheet = Sheet(
        disks[0], START, no_smart="secret one", self_tests={"short": SelfTest("failed", "secret two")}
    )
    sheet.verdict, sheet.reasons = "fail", [f"{SERIAL} failed its self-test: secret two"]
    path_of(sheet.disk).parent.mkdir(parents=True)
    save_sheet(sheet)
    path = write_recording(tmp_path / "night", night(5, disks))
    assert "secret two" in command("report", path, "--disk", "sda").out
    shown = everything_shown(command, path, tmp_path / "copy", DISK_PAGES, "--redact")
    assert "secret" not in shown and SERIAL not in shown and "failed its self-test" in shown


def redacted(*samples):
    frames = [Frame(0, 0, [*night(1)[0].samples, *samples])]
    return next(Redactor(frames).redact(frames)).samples[-1]


def test_a_field_that_nobody_has_marked_is_dropped():
    @frozen
    class Later(Occurrence):
        words: str
        table: dict[str, tuple[str, ...]]

    assert redacted(Later("hunter2", {"pin": ("12345678",)})) == Later("TEXT001", {"TEXT002": ("TEXT003",)})


@pytest.mark.parametrize(
    ("detail", "expected"),
    [
        ("no SMART data from sdb, sdc and 12 more", None),
        ("cannot open /dev/kmsg: Permission denied", None),
        ("no answer for 3m12s", None),
        ("dmsetup needs root (ask alice: it is off)", "dmsetup needs root (TEXT001"),
        ("the alert command failed: 555-123-456", "the alert command failed: TEXT001"),
    ],
)
def test_free_text_is_kept_as_far_as_its_words_are_known(detail, expected):
    assert redacted(SourceStatus("any", "ok", detail)).detail == (expected or detail)


def test_a_mute_still_fits_what_is_there():
    serial = make_disk(1).serial
    mutes = redacted(
        ConfigMutes(subjects=("sda", serial, "GONE7"), findings=("hot_disk:sdb", "hot_disk:GONE7"))
    )
    assert mutes.subjects == ("sda", "SERIAL002", "TEXT001")
    assert mutes.findings == ("hot_disk:sdb", "hot_disk:TEXT001")


@pytest.mark.parametrize("word", ["raid1", "raid10", "raid", "mirror", "raidz2", "spare"])
def test_the_words_of_storage_stay_whatever_bears_their_name(word):
    line = KernelLine(0, f"md/{word}:md0: Disk failure on sdb, disabling device.", "md")
    pools = Pools("md", (Pool("md0", "ONLINE", "md", Vdev("md0", children=(Vdev(f"{word}-0"),))),))
    assert redacted(HostInfo(f"{word}.example.org"), line, pools) == pools
    assert redacted(line) == line


@pytest.mark.parametrize("name", ["bad-disk", "rebuild", "smr", "usb-crash", "store"])
def test_dropping_text_changes_no_judgement(command, name):
    def judgements(*flags):
        report = json.loads(command("report", RECORDINGS[name], "--format", "json", *flags).out)
        return (
            [(each["kind"], each["severity"], each["start"], each["muted"]) for each in report["findings"]],
            [
                (each["name"], each["state"], each["pull"] and each["pull"]["reason"])
                for each in report["disks"]
            ],
            [(each["state"], each["can_lose"]) for each in report["pools"]],
        )

    assert judgements("--redact") == judgements("--from-frames")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "EXT4-fs error (device dm-0): ext4_lookup:1850: inode #2: comm secretd: 'secret.pdf' linked to parent dir",
            "ext4_lookup:1850: inode #2: comm TEXT001",
        ),
        ("EXT4-fs error (device sda1): ext4_find:9: inode #2: comm a b: path /secret: bad", "ext4_find:9"),
        (
            "BTRFS warning (device sda1): checksum error at logical 1 on dev /dev/sda1, inode 9 (path: a/secret (1).pdf)",
            "on dev /dev/sda1, inode 9",
        ),
        (
            "BTRFS error (device dm-0): bdev /dev/mapper/secret-root errs: wr 1",
            "/dev/mapper/NAME001-root errs",
        ),
        ("nfs: server secret.example.org not responding, still trying", "not responding, still trying"),
        ("nfs server secretnas:/mnt/secret: not responding", ":/mnt/NAME001: not responding"),
        ("INFO: task secretd:12 blocked for more than 120 seconds.", "blocked for more than 120"),
        ("INFO: task txg_sync:12 blocked for more than 120 seconds.", "task txg_sync:12"),
        ("Out of memory: Killed process 12 (secretd) total-vm:1kB", "Killed process 12"),
        ("watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [secretd:12]", "CPU#1 stuck for 22s!"),
        ("sd 1:0:0:0: [sdb] tag#1 Add. Sense: Unrecovered read error", "Add. Sense: Unrecovered read error"),
    ],
)
def test_a_known_kernel_line_loses_its_files_programs_and_hosts(text, kept):
    shown = redacted(KernelLine(0, text, "fs_error")).text
    assert "secret" not in shown and kept in shown


def test_mounts_and_labels_keep_only_their_ordinary_words_and_still_match():
    layers = (
        Layer("sda1", "partition", "secret part", ("disk/by-partlabel/secret\\x20part",), ("/srv/data",)),
        Layer("dm-0", "lvm", "vg-root", mounts=("/home/secret", "/home/secret/damage")),
        Layer("dm-1", "lvm", "secret--vg-hidden_rimage_0", ("secret-vg/hidden_rimage_0",)),
    )
    line = KernelLine(0, "", "fs_error", captured=(("cause", "damage"), ("member", "mapper/secret")))
    frames = [Frame(0, 0, [Inventory((make_disk(0, layers=layers),)), line])]
    inventory, line = next(Redactor(frames).redact(frames)).samples
    assert [(each.label, *each.aliases, *each.mounts) for each in inventory.disks[0].layers] == [
        ("NAME001 part", "disk/by-partlabel/NAME001\\x20part", "/srv/data"),
        ("vg-root", "/home/NAME001", "/home/NAME001/damage"),
        ("NAME001--vg-NAME002_rimage_0", "NAME001-vg/NAME002_rimage_0"),
    ]
    assert line.fields == {"cause": "damage", "member": "mapper/NAME001"}
