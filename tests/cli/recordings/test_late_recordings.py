"""A recording that was begun late has only summaries of its first hours."""

import csv
import io
import json
from dataclasses import replace

import pytest

from baytop.engine.samples.network import Pings, PingTarget, PingTargets
from baytop.engine.samples.session import Event
from baytop.engine.series.metrics import HOST, PING_MS
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.recording import ring_buffer as store
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.ring_buffer import Ring
from tests.support.recordings import chunks_of, write_chunks
from tests.support.simulation import START, Second, Simulation, make_disk

TARGET = "payroll.acme.example"


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A ping target and a slow disk, which are both forgotten before the frames begin."""
    disks = [make_disk(number) for number in range(4)]
    disks[3] = replace(disks[3], id="SECRETID7", serial="SECRET99")
    simulation, frames = Simulation(disks, PingTargets((PingTarget(TARGET, "192.0.2.7"),))), []
    for second in range(1, 601):
        extras = (
            [Pings(TARGET, START + second, (600,), (300 if second % 15 else 900_000,))]
            if second < 200
            else []
        )
        extras += [Event(START + second, "note", "swapped the cable")] if second == 120 else []
        if second == 200:
            simulation.disks = disks[:3]
            extras.append(PingTargets())
        frames.append(simulation.frame({"SECRETID7": Second(probe_ms=80)}, *extras))
    monkeypatch.setattr(store, "RING_SECONDS", 60)
    ring = Ring()
    for chunk in chunks_of(frames):
        ring.add(chunk)
    return write_chunks(tmp_path / "late", ring.everything())


def story(command, path, *flags):
    report = json.loads(command("report", path, "--format", "json", *flags).out)
    return [(it["kind"], it["start"]) for it in report["findings"]], [
        it["message"] for it in report["events"]
    ]


def test_redaction_knows_what_only_the_summaries_name(command, path, tmp_path):
    command("export", path, "--format", "recording", "--redact", "-o", tmp_path / "copy")
    with Recording(str(tmp_path / "copy")) as copy:
        texts = [repr(list(copy.earlier_summaries()))]
    texts += [
        command(verb, path, "--format", form, "--redact").out
        for verb, form in (("report", "json"), ("export", "jsonl"))
    ]
    plain = command("report", path, "--format", "json").out
    for secret in ("payroll", "SECRETID7", "SECRET99"):
        assert secret in plain and not any(secret in text for text in texts)
    assert all("pings to HOST" in text for text in texts)


@pytest.mark.parametrize("flags", [(), ("--redact",), ("--to", "-1s")])
def test_a_copy_keeps_the_earlier_findings_notes_and_peaks(command, path, tmp_path, flags):
    command("export", path, "--format", "recording", "-o", copy := tmp_path / "copy", *flags)
    findings, events = story(command, copy)
    assert (findings, events) == story(command, path)
    assert ({kind for kind, _ in findings}, events) == ({"ping_stall", "slow_disk"}, ["swapped the cable"])
    feed = ReplayFeed(str(copy))
    assert feed.series(PING_MS, HOST, START - 1000, START + 600, 1) == [900]
    feed.close()


@pytest.mark.parametrize(
    ("flags", "sources"),
    [
        ((), ["note", "ping_stall", "slow_disk"]),
        (("--from", "+0s"), ["note", "ping_stall", "slow_disk"]),
        (("--from", "-60s"), []),
    ],
)
def test_the_table_of_events_has_the_earlier_ones_once(command, path, flags, sources):
    printed = command("export", path, "--format", "csv", "--table", "events", *flags).out
    assert sorted(row["source"] for row in csv.DictReader(io.StringIO(printed))) == sources
