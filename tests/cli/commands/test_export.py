import csv
import io
import json

import pytest

from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.session import Event
from baytop.engine.samples.stress import StressPlan, StressRun
from baytop.stream.playback.recorded_host import ReplayFeed
from tests.support.recordings import all_text_in, night, read_frames, state_after, write_recording
from tests.support.simulation import START

FRAMES = night(
    extras={
        1: [KernelLine(START - 900, "OUTSIDE: from before the start", "ata_error")],
        20: [StressRun(StressPlan("write", directory="/OUTSIDE"), "finished", 1, START + 10, START + 20)],
        297: [KernelLine(START + 297, "OUTSIDE: a burst begins", "io_error", part="sda")],
        303: [KernelLine(START + 303, "inside: the burst goes on", "io_error", part="sda")],
        310: [Event(START + 50, "note", "OUTSIDE: written while looking back")],
        361: [Event(START + 361, "zfs", "OUTSIDE: just after")],
        400: [Event(START + 330, "note", "inside: written afterwards")],
    }
)
STRETCH = ("--from", "08:05", "--to", "08:06")


@pytest.fixture
def path(tmp_path):
    return write_recording(tmp_path / "night", FRAMES)


def rows_of(printed):
    return list(csv.DictReader(io.StringIO(printed.out)))


def test_csv_has_a_row_for_each_disk_and_interval_with_unknown_left_empty(command, path):
    rows = rows_of(command("export", path, "--format", "csv"))
    assert len(rows) == 6 * 420
    assert (rows[0]["read_bytes_per_s"], rows[0]["temperature_c"]) == ("", "")
    slow = rows[6 * 169 + 2]
    assert [slow[name] for name in ("time", "name", "state", "probe_ms", "reads_per_s")] == [
        "2027-01-15T08:02:50.000+00:00", "sdc", "slow", "900.0", "2.0",
    ]  # fmt: skip


def test_the_other_tables(command, path):
    ping, host = (
        rows_of(command("export", path, "--format", "csv", "--table", it, *STRETCH))
        for it in ("ping", "host")
    )
    assert (len(ping), ping[0]["target"], ping[0]["replies"], ping[0]["max_ms"]) == (
        61,
        "gateway",
        "2",
        "0.5",
    )
    assert {row["read_bytes_per_s"] for row in host} == {str(6.0 * 20 * 65536)}


@pytest.mark.parametrize(
    ("flags", "first", "last"),
    [
        (STRETCH, "08:05:00", "08:06:00"),
        (("--from", "-10s"), "08:06:50", "08:07:00"),
        (("--to", "+1m"), "08:00:01", "08:01:01"),
        (("--from", "2027-01-15 08:06:30", "--to=-5"), "08:06:30", "08:06:55"),
        (("--from", "07:00", "--to", "2027-01-15T09:00:03+01:00"), "08:00:01", "08:00:03"),
    ],
)
def test_json_lines_cover_the_chosen_stretch(command, path, flags, first, last):
    lines = list(map(json.loads, command("export", path, "--format", "jsonl", *flags).out.splitlines()))
    assert [line["time"][11:19] for line in (lines[0], lines[-1])] == [first, last]
    assert [disk["name"] for disk in lines[-1]["disks"]] == ["sda", "sdb", "sdc", "sdd", "sde", "sdf"]


@pytest.mark.parametrize(
    "form", [("recording",), ("jsonl",), ("csv", "--table", "events")], ids=lambda it: it[0]
)
def test_a_cut_has_what_happened_within_it_and_nothing_else(command, path, tmp_path, form):
    command("export", path, "--format", *form, *STRETCH, "-o", cut := tmp_path / "cut")
    text = all_text_in(cut) if form == ("recording",) else cut.read_text()
    assert not [words for words in ("OUTSIDE", "swapped", "slow_disk") if words in text]
    assert all(words in text for words in ("inside: the burst goes on", "inside: written afterwards"))


def test_a_cut_recording_stands_alone(command, path, tmp_path):
    command(
        "export",
        path,
        "--format",
        "recording",
        "--from",
        "+90s",
        "--to",
        "+5m",
        "-o",
        cut := tmp_path / "cut",
    )
    command("export", path, "--format", "recording", "--to", "+5s", "-o", tmp_path / "cut.1")
    feed, whole = ReplayFeed(str(cut)), state_after(FRAMES[:301])
    assert (feed.playback.start, feed.playback.end, feed.playback.problem) == (START + 91, START + 301, "")
    assert [(it.kind, it.disks) for it in feed.findings()] == [("slow_disk", ("id2",))]
    assert [disk.io for disk in feed.newest.disks] == [disk.io for disk in whole.disks]
    feed.close()


def test_a_whole_copy_has_the_same_frames(command, path, tmp_path):
    command("export", path, "--format", "recording", "-o", tmp_path / "copy")
    assert [set(map(repr, it.samples)) for it in read_frames(tmp_path / "copy")] == [
        set(map(repr, it.samples)) for it in FRAMES
    ]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--from", "noon"), 2, "'noon' is not a time"),
        (("--from", "+1h"), 1, "they run from 2027-01-15 08:00:01 to 2027-01-15 08:07:00"),
        (("--from", "+2m", "--to", "+1m"), 1, "holds no samples between"),
        (("--from", "+1.2", "--to", "+1.4"), 1, "holds no samples"),
    ],
)
def test_a_wrong_stretch_is_refused_and_leaves_no_file(command, path, tmp_path, flags, status, words):
    assert (
        words
        in command("export", path, "--format", "recording", *flags, "-o", tmp_path / "cut", status=status).err
    )
    assert not (tmp_path / "cut").exists()
