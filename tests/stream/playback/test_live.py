"""A real sampler process, on a stand-in machine."""

import signal
import subprocess
import sys

import psutil
import pytest

from baytop.engine.protocol.commands import AddNote, SetLed, SetPingTargets, StartRecording, StopRecording
from baytop.engine.protocol.settings import Settings
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.recording.reader import Recording
from baytop.stream.transport import local as link
from baytop.stream.transport.local import Link
from tests.support.recordings import read_frames, state_after
from tests.support.waiting import wait_for


class Watch:
    def __init__(self, settings):
        self.link = Link(settings)
        self.feed = LiveFeed(self.link)
        self.notices = []
        self.until(lambda state: len(state.disks))

    @property
    def sampler(self):
        return psutil.Process(self.link._process.pid)

    def until(self, condition):
        def look():
            self.feed.poll()
            self.notices += self.feed.take_notices()
            return condition(self.feed.newest)

        return wait_for(look)

    def ask(self, command):
        request = self.feed.send(command)
        return self.until(lambda _: next((it for it in self.notices if it.request == request), None))

    def until_logged(self, words):
        self.until(lambda state: any(words in entry.message for entry in state.log.entries))


@pytest.fixture
def watch(tree):
    tree.add_disk("sda", "SERIAL-A")
    watches = []

    def start(**settings):
        watches.append(Watch(Settings(root=str(tree.root), interval=0.1, **settings)))
        return watches[-1]

    yield start
    for it in watches:
        it.feed.close()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_late_recording_has_the_history_and_leaving_leaves_no_process(watch, tmp_path):
    it = watch()
    it.ask(AddNote("before recording"))
    it.until(lambda state: state.frames > 5 and state.disks.get("SERIAL-A").probe_histogram.count)
    path = str(tmp_path / "night")
    assert it.ask(StartRecording(path)).ok
    processes = [it.sampler, *it.sampler.children(recursive=True)]
    assert f"recording saved to {path}" in it.feed.close()
    it.feed.poll()
    recorded, live = state_after(read_frames(path)), it.feed.newest
    assert (recorded.started, recorded.frames) == (live.started, live.frames)
    assert "before recording" in [entry.message for entry in recorded.log.entries]
    wait_for(lambda: all(map(is_gone, processes)))


def test_a_killed_sampler_is_restarted_with_its_recording_and_targets(watch, tmp_path):
    it = watch()
    it.ask(StartRecording(path := str(tmp_path / "night")))
    assert not it.ask(StartRecording(f"{path}2")).ok
    it.feed.send(SetPingTargets(("127.0.0.1",)))
    it.ask(AddNote("before"))
    wait_for(lambda: "before" in str(read_frames(path)))
    first, helpers = it.sampler, it.sampler.children(recursive=True)
    first.suspend()
    it.until(lambda _: it.feed.playback.problem.startswith("no data from the sampler for"))
    first.kill()
    it.until_logged("gap: no data for")
    assert it.ask(AddNote("after")).ok
    it.until(lambda state: it.feed.recording.path == path and "127.0.0.1" in state.network.targets)
    it.until_logged("after")
    assert "the sampler ended and was restarted" in [notice.message for notice in it.notices]
    it.feed.close()
    with Recording(path) as recording:
        log = [entry.message.partition(":")[0] for entry in state_after(recording.frames()).log.entries]
        assert ({"before", "gap", "after"} <= set(log), recording.warning) == (True, None)
    wait_for(lambda: all(map(is_gone, helpers)))


def test_a_stopped_recording_is_not_resumed(watch, tmp_path):
    it = watch()
    it.ask(StartRecording(path := str(tmp_path / "night")))
    it.ask(StopRecording())
    it.sampler.kill()
    it.until(lambda _: any("restarted" in notice.message for notice in it.notices))
    assert it.ask(StopRecording()).message == "nothing is being recorded"
    assert read_frames(path)


def test_a_sampler_that_falls_silent_is_replaced(watch, monkeypatch):
    monkeypatch.setattr(link, "_GIVE_UP_AFTER_S", 2)
    it = watch()
    first = it.sampler
    first.send_signal(signal.SIGSTOP)
    it.until_logged("gap: no data for")
    wait_for(lambda: is_gone(first))


def test_a_sampler_that_cannot_start_says_why():
    class Broken(Link):
        def spawn(self):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            return subprocess.Popen([sys.executable, "-c", "raise SystemExit('no such luck')"], **pipes)

    feed = LiveFeed(Broken(Settings()))
    assert wait_for(lambda: feed.failure) == "the sampler did not start: no such luck"
    feed.send(AddNote("lost"))
    assert [notice.ok for notice in feed.take_notices()] == [False]
    feed.close()


def test_the_sampler_itself_enforces_read_only(watch):
    notice = watch(read_only=True).ask(SetLed(True, "SERIAL-A"))
    assert (notice.ok, notice.message) == (False, "refused: baytop was started with --read-only")


def test_two_baytops_watch_at_once_but_never_share_a_file(watch, tmp_path):
    one, other = watch(), watch()
    path = str(tmp_path / "night")
    assert one.ask(StartRecording(path)).ok
    assert "already exists" in other.ask(StartRecording(path)).message
    one.feed.close()
    frames = other.feed.newest.frames
    other.until(lambda state: state.frames > frames + 3 and state.disks.get("SERIAL-A").probe_ms)
    assert read_frames(path)


def test_a_restart_too_quick_to_miss_a_frame_is_still_logged(watch):
    it = watch()
    it.until(lambda state: state.frames)
    it.sampler.kill()
    it.until_logged("gap: the sampler was lost")
