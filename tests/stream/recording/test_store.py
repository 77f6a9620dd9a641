import os
from datetime import datetime

import pytest

from baytop.engine.samples.base import Frame
from baytop.stream.recording.parts import PartFile
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.store import HeldStore, cap_of, continue_clock, remember_cap
from baytop.stream.recording.timeline import Timeline
from baytop.stream.recording.writer import RecordingFile
from tests.support.recordings import chunks_of, night, write_recording
from tests.support.simulation import START

CHUNKS = chunks_of(night(300))
YEAR = 365 * 86400


def fill(folder, chunks, cap=1 << 17):
    store = HeldStore(folder)
    file = RecordingFile(store.path, cap, resume=True, is_store=True)
    for chunk in chunks:
        file.write(chunk)
    file.close()
    store.release()
    return store


@pytest.mark.parametrize(
    ("last_wall", "now", "gap"),
    [
        (START, START + 90, 90),
        (START + 7200, START + 7290, 90),
        (START, 60, 0.1),
        (60, START + 90, 90),
        (START, START + 70 * YEAR, 0.1),
    ],
)
def test_the_clock_goes_on_whatever_the_machines_says(last_wall, now, gap):
    assert continue_clock(Frame(START, last_wall), now) == START + gap


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-9] + bytes(500), lambda data: b"", lambda data: bytes(99)]
)
def test_it_goes_on_after_a_power_cut(tmp_path, spoil):
    fill(tmp_path, [chunk for chunk in CHUNKS if chunk.time < START + 200])
    newest = tmp_path / "store.baytop"
    newest.write_bytes(spoil(newest.read_bytes()))
    store = fill(tmp_path, CHUNKS[-62:])
    assert START + 180 < store.last_frame.time < START + 200
    with Recording(store.path) as recording:
        segments = recording.segments
        assert (segments[0].start, segments[-1].end, recording.warning) == (START + 1, START + 300, None)


def test_the_cap_holds_across_starts_and_files_are_shared_like_their_folder(tmp_path):
    tmp_path.chmod(0o750)
    for chunks in (CHUNKS[:126], CHUNKS[126:]):
        fill(tmp_path, chunks, cap=9000)
    parts = [path.stat() for path in tmp_path.glob("store.baytop*")]
    assert 4500 < sum(part.st_size for part in parts) <= 9000
    assert {part.st_mode & 0o777 for part in parts} == {0o640}


def test_a_window_reads_only_its_parts(tmp_path, monkeypatch):
    store, read, new_chunks = fill(tmp_path, CHUNKS), [], PartFile.new_chunks
    monkeypatch.setattr(PartFile, "new_chunks", lambda part: read.append(part) or new_chunks(part))
    with Recording(store.path, window=(START + 130, START + 170)) as recording:
        assert [(each.start, each.end) for each in recording.segments] == [(START + 121, START + 170)]
    assert (len(read), len(os.listdir(tmp_path))) == (1, 6)


def test_times_follow_a_clock_that_was_set(tmp_path):
    frames = [
        Frame(each.time, each.wall + 3600 * (each.time > START + 100), each.samples) for each in night(200)
    ]
    timeline = Timeline([write_recording(tmp_path / "night", frames)])
    assert str(datetime.fromtimestamp(START).time()) == "08:00:00"
    times = [timeline.time_of(text, START + 86400) for text in ("yesterday 08:01", "09:02", "-1m")]
    assert times == [START + 60, START + 120, START + 140]


@pytest.mark.parametrize(
    ("remembered", "parts_mib", "cap_mib"),
    [
        (None, [], 1024),
        (None, [8] * 128, 1024),
        (None, [160] * 14, 3072),
        (None, [1500], 2048),
        (20480, [160] * 14, 20480),
        (10, [1] * 10, 10),
        (1, [3], 1),
        (1024, [160] * 14, 3072),
        ("damaged", [160] * 14, 3072),
    ],
)
def test_the_cap_is_the_remembered_one_and_never_less_than_is_there(tmp_path, remembered, parts_mib, cap_mib):
    for number, mib in enumerate(parts_mib):
        with open(tmp_path / f"store.baytop{f'.{number}' if number else ''}", "wb") as part:
            part.truncate(mib << 20)
    if remembered:
        remember_cap(tmp_path, remembered if remembered == "damaged" else remembered << 20)
    assert cap_of(tmp_path) == cap_mib << 20
