import os
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from baytop.engine.compat import pairwise
from baytop.engine.samples.base import Frame
from baytop.stream.format.chunks import (
    FRAME,
    HEADER_BYTES,
    KEYFRAME,
    MAGIC,
    MARKER,
    Chunk,
    ChunkSplitter,
    StreamError,
    pack_header,
)
from baytop.stream.recording.parts import PartFile
from baytop.stream.recording.reader import Recording
from tests.support.recordings import HEADER, chunks_of, night, packed, read_frames, write_chunks
from tests.support.simulation import START

FRAMES = night(200)
CHUNKS = chunks_of(FRAMES)
DATA = HEADER + packed(CHUNKS)
LOCATED = list(ChunkSplitter(HEADER_BYTES).feed(DATA[HEADER_BYTES:]))


def place_of(second):
    return next(it for it in LOCATED if it.chunk.time == START + second)


def seconds_in(recording):
    return [round(frame.time - START) for frame in recording.frames()]


def test_a_cut_at_any_byte_loses_only_the_chunk_that_was_cut(tmp_path):
    path = tmp_path / "cut"
    path.write_bytes(DATA)
    around_a_keyframe = range(place_of(61).start, place_of(63).stop)
    first = range(LOCATED[2].stop)
    for size in sorted({*first, *around_a_keyframe, *range(len(DATA) - 30, len(DATA))}, reverse=True):
        os.truncate(path, size)
        whole = [it.chunk.time for it in LOCATED if it.stop <= size]
        if not whole:
            with pytest.raises(StreamError, match=r"is empty|was cut off|holds no samples$"):
                Recording(str(path))
            continue
        with Recording(str(path)) as recording:
            assert (recording.segments[-1].end, recording.warning) == (whole[-1], None)
            if size % 16 == 0:
                assert list(recording.frames()) == FRAMES[: round(whole[-1] - START)]


@pytest.mark.parametrize("offset", [0, 5, 8, 9, 10, 11, 12, 15, 30])
def test_damage_costs_only_the_rest_of_its_minute(tmp_path, offset):
    data = bytearray(DATA)
    data[place_of(80).start + offset] ^= 0x55
    (path := tmp_path / "damaged").write_bytes(data)
    with Recording(str(path)) as recording:
        assert seconds_in(recording) == [*range(1, 80), *range(121, 201)]
        assert list(recording.frames())[80:] == FRAMES[121:]
        assert recording.warning.startswith("the recording is damaged in 1 place;")


def test_damage_that_runs_to_the_end_is_told_too(tmp_path):
    (path := tmp_path / "zeroed").write_bytes(DATA[: place_of(150).start] + bytes(4096))
    with Recording(str(path)) as recording:
        assert seconds_in(recording)[-1] == 149
        assert "damaged in 1 place" in recording.warning


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(HEADER_BYTES, len(DATA)), st.integers(0, 900), st.binary()), max_size=3)
)
def test_whatever_is_read_from_a_mangled_file_is_true(tmp_path, edits):
    data = bytearray(DATA)
    for start, length, replacement in edits:
        data[start : start + length] = replacement
    (path := tmp_path / "mangled").write_bytes(data)
    frames = read_frames(path)
    assert len(frames) >= 19
    for frame in frames:
        second = round(frame.time - START)
        assert frame == FRAMES[second - 1] or second in (61, 121, 181)  # which a keyframe may stand in for


@given(st.lists(st.integers(0, len(DATA)), max_size=20))
def test_it_does_not_matter_in_what_pieces_the_bytes_arrive(cuts):
    splitter, edges = ChunkSplitter(), [0, *sorted(cuts), len(DATA)]
    pieces = (DATA[start:stop] for start, stop in pairwise(edges))
    assert [it.chunk for piece in pieces for it in splitter.feed(piece)] == CHUNKS


def test_unknown_chunks_are_skipped(tmp_path):
    chunks = [*CHUNKS[:9], Chunk(b"Z", 0.0, b"from the future"), *CHUNKS[9:]]
    with Recording(write_chunks(tmp_path / "newer", chunks)) as recording:
        assert (list(recording.frames()), recording.warning) == (FRAMES, None)


def test_time_that_runs_back_is_left_out(tmp_path):
    with Recording(write_chunks(tmp_path / "twice", CHUNKS + CHUNKS[:70])) as recording:
        assert [segment.start - START for segment in recording.segments] == [1, 61, 121, 181]
        assert "damaged" in recording.warning


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"time,disk\n1,sda\n" * 9, "is not a baytop recording"),
        (MAGIC + b"\0\2" + DATA[10:], "has format 2 and this baytop reads up to 1: update baytop"),
        (HEADER, "holds no samples"),
        (HEADER + b"x" * 500, "holds no samples that can be read"),
    ],
    ids=["empty", "foreign", "newer", "header", "rubbish"],
)
def test_a_file_that_cannot_be_used_gets_a_clear_message_and_is_closed(tmp_path, data, message):
    (path := tmp_path / "file").write_bytes(data)
    free_descriptor = os.dup(0)
    os.close(free_descriptor)
    with pytest.raises(StreamError) as raised:
        Recording(str(path))
    assert str(raised.value) == f"{path} {message}"
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.fstat(free_descriptor)


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path, message in ((tmp_path / "fifo", "not a file"), (tmp_path, "not a file"), ("/none", "No such")):
        with pytest.raises(StreamError, match=message):
            Recording(str(path))


def test_a_chunk_that_unpacks_beyond_the_limit_is_refused(tmp_path):
    compressor = zlib.compressobj(wbits=-15)
    bomb = compressor.compress(bytes(20 << 20)) + compressor.flush()
    with pytest.raises(StreamError, match="refused: a chunk unpacks beyond the limit of 16 MiB"):
        read_frames(write_chunks(tmp_path / "bomb", [Chunk(KEYFRAME, START, bomb)]))


def test_a_file_of_overlapping_false_chunks_is_refused(tmp_path):
    (path := tmp_path / "false").write_bytes(
        HEADER + (MARKER + b"crc!F" + (2 << 20).to_bytes(4, "big")) * 400_000
    )
    with pytest.raises(StreamError, match="false chunks"):
        Recording(str(path))


def test_a_growing_file_is_followed_through_half_written_chunks(tmp_path):
    size = place_of(30).start + 7
    (path := tmp_path / "growing").write_bytes(DATA[:size])
    with Recording(str(path)) as recording, path.open("ab", buffering=0) as file:
        assert (recording.segments[-1].end, recording.finished) == (START + 29, False)
        for start in range(size, len(DATA), 101):
            file.write(DATA[start : start + 101])
            recording.refresh()
        assert (list(recording.frames()), recording.warning, recording.finished) == (FRAMES, None, True)


def test_a_namesake_of_another_recording_is_not_taken_for_a_part(tmp_path):
    other = chunks_of([Frame(START - 50, START - 50)])
    (tmp_path / "night.1").write_bytes(pack_header(b"stranger") + packed(other))
    (tmp_path / "night.2").write_text("notes")
    assert read_frames(write_chunks(tmp_path / "night", CHUNKS)) == FRAMES


def test_frames_without_their_keyframe_are_not_decoded(tmp_path):
    assert CHUNKS[1].type == FRAME
    assert read_frames(write_chunks(tmp_path / "headless", CHUNKS[1:]))[0].time == START + 61


@pytest.mark.parametrize("since", [-5, 30, 60, 61, 120, 185, 500])
def test_a_window_reads_little_of_what_is_before_it(tmp_path, monkeypatch, since):
    path, fed, feed = write_chunks(tmp_path / "night", CHUNKS), [], PartFile.new_chunks
    with Recording(str(path)) as whole:
        expected = [it.start for it in whole.segments if it.end >= START + since or it is whole.segments[-1]]
    monkeypatch.setattr("baytop.stream.recording.parts._GLANCE_BYTES", 64)
    monkeypatch.setattr(PartFile, "new_chunks", lambda part: (fed.append(it) or it for it in feed(part)))
    with Recording(str(path), window=(START + since, float("inf"))) as recording:
        assert ([it.start for it in recording.segments], recording.warning) == (expected, None)
    assert fed[0].chunk.time == expected[0]
