"""What does not play a recording from its start agrees with what the frames give."""

import csv
import io
import json
from dataclasses import replace

import pytest

from baytop.engine.samples.consumers import Guest
from baytop.engine.samples.system import Process, Processes
from baytop.stream.format.chunks import SUMMARY, TOTALS
from baytop.stream.format.codec import SegmentDecoder
from baytop.stream.history.database import history_path, reading
from baytop.stream.history.importing import import_frames
from baytop.stream.recording.reader import Recording
from tests.cli.recordings.test_report_by_totals import sampler_run
from tests.support.recordings import chunks_of, write_chunks
from tests.support.simulation import START, Simulation, make_disk

FRAMES = sampler_run(0, 900)
CHUNKS = chunks_of(FRAMES)


def without_endings(*times):
    return [it for it in CHUNKS if not (it.type in (SUMMARY, TOTALS) and it.time - START in times)]


@pytest.mark.parametrize("lost", [(), (360, 420, 895)])
@pytest.mark.parametrize("times", [(), ("--from", "+200s")])
def test_the_events_are_the_same_both_ways(command, tmp_path, lost, times):
    path = write_chunks(tmp_path / "night", without_endings(*lost))

    def events(*flags):
        printed = command("export", path, "--format", "csv", "--table", "events", *times, *flags).out
        rows = list(csv.DictReader(io.StringIO(printed)))
        assert rows == sorted(rows, key=lambda row: row["time"])
        return sorted((row["began"], row["source"], row["severity"]) for row in rows)

    assert events() == events("--from-frames")
    assert {"note", "slow_disk"} <= {source for _, source, _ in events()}


def test_events_of_a_long_gap_are_refused(command, tmp_path):
    path = write_chunks(tmp_path / "night", [*CHUNKS, *chunks_of(sampler_run(3000, 3100))])
    times = ("--from", "+1000s", "--to", "+2500s")
    result = command("export", path, "--format", "csv", "--table", "events", *times, status=1)
    assert "holds no samples" in result.err


def test_a_guest_with_the_name_of_a_program_is_redacted(command, tmp_path):
    simulation = Simulation([make_disk(0)])
    programs = (Process(1, "jellyfin", 9), Process(2, "kvm", 9, guest=Guest("vm", "100", "other", ("a/b",))))
    guest = Process(2, "kvm", 9, guest=Guest("vm", "100", "jellyfin", ("a/b",)))
    both = (*programs, replace(programs[0], read_bytes=0, datasets=("a/b",)))
    frames = [simulation.frame(None, Processes(2, processes)) for processes in (both, both, (guest,))]
    path = write_chunks(tmp_path / "night", chunks_of(frames))
    command("export", path, "--format", "recording", "--redact", "--output", tmp_path / "shared")
    with Recording(str(tmp_path / "shared")) as recording:
        (processes,) = list(recording.frames())[-1].of(Processes)
    assert processes.processes[0].guest.name.startswith("HOST")


def stored(path):
    with reading(path) as database:
        findings = database.execute("SELECT kind, subject, started, ended, severity FROM findings ORDER BY 1")
        return findings.fetchall(), database.execute("SELECT * FROM hours ORDER BY disk").fetchall()


def test_an_import_stores_what_the_frames_give(command, tmp_path):
    command("history", "--import", write_chunks(tmp_path / "night", CHUNKS))
    import_frames(tmp_path / "by-frames.sqlite", FRAMES)
    findings, hours = stored(history_path())
    assert (findings, hours) == stored(tmp_path / "by-frames.sqlite")
    assert [(kind, ended) for kind, _, _, ended, _ in findings] == [("pool_degraded", 0), ("slow_disk", 1)]


def test_an_import_plays_only_the_minutes_that_end_an_hour_or_a_run(command, tmp_path, monkeypatch):
    frames = [*sampler_run(3210, 690), *sampler_run(3950, 300)]
    path = write_chunks(tmp_path / "night", [*chunks_of(frames[:138]), *chunks_of(frames[138:])])
    import_frames(tmp_path / "by-frames.sqlite", frames)
    decoded, parse = set(), SegmentDecoder.parse
    monkeypatch.setattr(SegmentDecoder, "parse", lambda *args: decoded.add(args[1]) or parse(*args))
    command("history", "--import", path)
    hours, expected = stored(history_path())[1], stored(tmp_path / "by-frames.sqlite")[1]
    assert len({start for start, *_ in hours}) == 2 and len(decoded) < len(frames) / 2
    for row, by_frames in zip(hours, expected):
        # The temperature is taken at the end of each minute, and the two cut their minutes differently.
        assert row == (*by_frames[:12], pytest.approx(by_frames[12], rel=0.01), *by_frames[13:])


def test_a_repeat_reads_only_keyframes_and_a_longer_recording_adds_the_rest(command, tmp_path, monkeypatch):
    def imported(name, frames):
        path = write_chunks(tmp_path / name, chunks_of(frames))
        (result,) = json.loads(command("history", "--import", path, "--json").out)["imported"]
        return result["new_seconds"], result["known_seconds"], result["disks"]

    assert imported("first", FRAMES[:141]) == (700, 0, 5)
    assert imported("longer", FRAMES) == (195, 700, 5)
    decoded, parse = [], SegmentDecoder.parse
    monkeypatch.setattr(SegmentDecoder, "parse", lambda *args: decoded.append(args[1]) or parse(*args))
    assert imported("again", FRAMES) == (0, 895, 5)
    assert all((time - START) % 60 == 0 for time in decoded)


@pytest.mark.parametrize(("days", "kinds"), [(0, ["disk_missing"]), (2, [])])
def test_an_engine_that_starts_later_misses_only_the_disks_that_the_recorder_does(
    tmp_path, command, days, kinds
):
    simulation = Simulation([make_disk(0, mounts=("/data",)), make_disk(1)])
    frames = [simulation.frame() for _ in range(10)]
    simulation.disks[0] = replace(simulation.disks[0], present=False)
    frames += [simulation.frame() for _ in range(10)]
    simulation.time += days * 86400
    frames += [simulation.frame() for _ in range(1000)]
    path = write_chunks(tmp_path / "store", chunks_of(frames, finish=False))
    command("export", path, "--format", "recording", "--from=-1m", "-o", tmp_path / "cut")
    for arguments in ([path], [path, "--from=-1m", "--from-frames"], [tmp_path / "cut"]):
        found = json.loads(command("report", *arguments, "--format", "json").out)["findings"]
        assert [each["kind"] for each in found if each["end"] is None] == kinds
