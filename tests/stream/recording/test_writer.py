import errno
import os
import queue
import threading

import pytest

from baytop.engine.protocol.commands import StartRecording, StopRecording
from baytop.stream.format.chunks import KEYFRAME, StreamError
from baytop.stream.recording import controller as recording_controller
from baytop.stream.recording import writer_thread as recorder
from baytop.stream.recording.controller import RecordingController
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.ring_buffer import Ring
from baytop.stream.recording.writer import RecordingFile
from tests.support.recordings import chunks_of, night, packed, read_frames
from tests.support.waiting import wait_for

FRAMES = night(900)
CHUNKS = chunks_of(FRAMES)
CAP = len(packed(CHUNKS)) // 2


class Desk(RecordingController):
    def __init__(self):
        self.notices = queue.SimpleQueue()
        super().__init__(Ring(), self.notices.put)

    def ask(self, command):
        self.handle(command, 0.0)
        return self.notices.get(timeout=60)

    def add_all(self, chunks):
        for chunk in chunks:
            self.add(chunk)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "night"


@pytest.fixture
def destination(monkeypatch):
    """Lets a test fill up or hang the file system under every recording."""

    class Destination:
        room = None
        answering = threading.Event()

    def write(descriptor, data, real=os.write):
        if threading.current_thread().name != "recorder":
            return real(descriptor, data)
        Destination.answering.wait()
        if Destination.room == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        count = real(descriptor, data[: Destination.room])
        Destination.room = Destination.room and Destination.room - count
        return count

    Destination.answering.set()
    monkeypatch.setattr(os, "write", write)
    yield Destination
    Destination.answering.set()


def test_a_recording_is_private_whatever_the_umask(path):
    before = os.umask(0)
    try:
        RecordingFile(str(path)).close()
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == 0o600


def test_nothing_is_overwritten(path, tmp_path):
    path.write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "nothing yet")
    (tmp_path / "capped.1").write_text("precious")
    for name, cap in (("night", 0), ("link", 0), ("capped", CAP)):
        with pytest.raises(StreamError, match="already exists"):
            RecordingFile(str(tmp_path / name), cap)
    with pytest.raises(StreamError, match="not a baytop recording"):
        RecordingFile(str(path), resume=True)
    assert path.read_text() == "precious"
    assert sorted(it.name for it in tmp_path.iterdir()) == ["capped.1", "link", "night"]


def test_rotation_keeps_the_newest_and_stays_under_the_cap_also_after_a_restart(path, tmp_path):
    file, keyframes = RecordingFile(str(path), CAP), 0
    for chunk in CHUNKS:
        keyframes += chunk.type == KEYFRAME
        if chunk.type == KEYFRAME and keyframes == 9:
            file.close()
            file = RecordingFile(str(path), CAP, resume=True)
        file.write(chunk)
        assert sum(part.stat().st_size for part in tmp_path.iterdir()) <= CAP
    file.close()
    assert {part.stat().st_mode & 0o777 for part in tmp_path.iterdir()} == {0o600}
    kept = read_frames(path)[1:]
    assert len(kept) > 300
    assert kept == FRAMES[-len(kept) :]


@pytest.mark.parametrize("chunks_between_looks", [7, 200])
def test_a_follower_misses_no_part_and_lets_go_of_deleted_ones(path, chunks_between_looks):
    file = RecordingFile(str(path), CAP)
    file.write(CHUNKS[0])
    with Recording(str(path)) as follower:
        starts = set()
        for count, chunk in enumerate(CHUNKS[1:]):
            file.write(chunk)
            if count % chunks_between_looks == 0 or chunk is CHUNKS[-1]:
                follower.refresh()
                starts |= {segment.start for segment in follower.segments}
        assert starts == {chunk.time for chunk in CHUNKS if chunk.type == KEYFRAME}
        assert (list(follower.frames()), follower.warning) == (read_frames(path), None)
    file.close()


def test_a_recording_that_is_deleted_goes_on_in_a_new_file(path):
    file = RecordingFile(str(path))
    for count, chunk in enumerate(CHUNKS):
        file.write(chunk)
        if count == 30:
            path.unlink()
    file.close()
    assert read_frames(path)[1:] == FRAMES[61:]


def test_rotation_leaves_alone_a_file_that_has_taken_the_name(path, tmp_path):
    file = RecordingFile(str(path), CAP)
    path.rename(tmp_path / "moved")
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        for chunk in CHUNKS:
            file.write(chunk)
    file.close()
    assert path.read_text() == "precious"


def test_a_recording_that_starts_late_has_the_history(path):
    desk = Desk()
    desk.add_all(CHUNKS[:500])
    assert desk.ask(StartRecording(str(path)).numbered(4)).request == 4
    assert desk.ask(StartRecording(f"{path}2")).message == f"already recording to {path}"
    desk.add_all(CHUNKS[500:])
    assert desk.close(60).message == f"recording saved to {path}"
    assert read_frames(path) == FRAMES
    assert desk.ask(StopRecording()).message == "nothing is being recorded"


def test_a_failed_start_is_told_and_another_can_follow(path):
    desk = Desk()
    notice = desk.ask(StartRecording(f"{path}/no/folder"))
    assert (notice.ok, notice.message) == (
        False,
        f"cannot record to {path}/no/folder: No such file or directory",
    )
    assert desk.status.path == ""
    assert desk.ask(StartRecording(str(path))).ok
    assert desk.close(60).ok


def test_a_full_disk_is_reported_and_nothing_is_lost_when_room_is_made(path, destination):
    desk, destination.room = Desk(), 5000
    desk.ask(StartRecording(str(path)))
    desk.add_all(CHUNKS[:300])
    wait_for(lambda: desk.status.problem == f"cannot write to {path}: No space left on device")
    assert len(read_frames(path)) > 10
    destination.room = None
    desk.add_all(CHUNKS[300:])
    assert desk.close(60).ok
    with Recording(str(path)) as recording:
        assert (list(recording.frames()), recording.warning) == (FRAMES, None)


def test_stopping_on_a_full_disk_does_not_say_saved(path, destination, monkeypatch):
    monkeypatch.setattr(recording_controller, "_STOP_WAIT_S", 60)
    desk, destination.room = Desk(), 5000
    desk.ask(StartRecording(str(path)))
    desk.add_all(CHUNKS)
    notice = desk.ask(StopRecording())
    assert not notice.ok
    assert (
        notice.message
        == f"the end of the recording is missing: cannot write to {path}: No space left on device"
    )


def test_a_hung_destination_holds_up_nothing_and_takes_bounded_memory(path, destination, monkeypatch):
    monkeypatch.setattr(recorder, "_HUNG_AFTER_S", 0.05)
    monkeypatch.setattr(recorder, "_MOST_WAITING_BYTES", 5000)
    desk = Desk()
    desk.ask(StartRecording(str(path)))
    destination.answering.clear()
    desk.add_all(CHUNKS[:-100])
    wait_for(lambda: f"{path} has not answered for" in desk.status.problem)
    destination.answering.set()
    wait_for(lambda: not desk.status.problem and not desk.recorder._waiting)
    monkeypatch.setattr(recorder, "_MOST_WAITING_BYTES", 1 << 20)
    desk.add_all(CHUNKS[-100:])
    assert desk.close(60).ok
    with Recording(str(path)) as recording:
        frames = list(recording.frames())
        assert (frames[:20], frames[-59:], recording.warning) == (FRAMES[:20], FRAMES[-59:], None)
    assert len(frames) < 400
