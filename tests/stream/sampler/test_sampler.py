"""The sampler's loop, in this process, with sources of the tests' own."""

import itertools
import os
import resource
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.model.host.system import System
from baytop.engine.protocol.commands import ClearLeds, Quit, StartRecording
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.disks import Mounts
from baytop.engine.samples.pools import Pool, Pools, Scan, Scans
from baytop.engine.samples.session import Event
from baytop.stream.format.chunks import ChunkSplitter
from baytop.stream.format.messages import PROTOCOL, Hello
from baytop.stream.playback.player import Player
from baytop.stream.recording.ring_buffer import Ring
from baytop.stream.sampler import loop as sampler_module
from baytop.stream.sampler import main as serve
from baytop.stream.sampler.loop import Sampler
from tests.support.recordings import read_frames

SETTINGS = Settings(interval=0.01)


class Ticker(Source):
    name = "ticker"

    def read(self):
        yield Event(self.machine.clock.now(), "test", "tick")


def sampler_with(*kinds):
    machine, notices = Machine(SETTINGS), []
    return Sampler(machine, [kind(machine) for kind in kinds], on_notice=notices.append), notices


def run_until(sampler, condition):
    state, deadline = sampler.encoder.state, time.monotonic() + 60

    def after_frame():
        assert time.monotonic() < deadline
        if condition(state):
            sampler.commands.put(Quit())

    return sampler.run(after_frame=after_frame)


def messages(state):
    return [entry.message for entry in state.log.entries]


def test_a_source_that_crashes_anywhere_costs_only_itself():
    class CrashesReading(Source):
        name = "reader"

        def read(self):
            raise KeyError("rubbish")

    class CrashesElsewhere(Source):
        name, commands = "other", (ClearLeds,)

        def read(self):
            return ()

        def crash(self, *_):
            raise ValueError("bug")

        observe = handle = close = crash

    sampler, notices = sampler_with(CrashesReading, CrashesElsewhere, Ticker)
    sampler.commands.put(ClearLeds().numbered(7))
    lines = run_until(sampler, lambda state: notices and len(state.sources) == 3 and len(messages(state)) > 5)
    assert {it.name: (it.state, it.detail) for it in sampler.encoder.state.sources} == {
        "reader": ("unavailable", "failed: KeyError: 'rubbish'"),
        "other": ("unavailable", "failed: ValueError: bug"),
        "ticker": ("ok", ""),
    }
    assert [(it.request, it.ok) for it in notices] == [(7, False)]
    assert lines == ["other failed: ValueError: bug"]


def test_a_source_that_hangs_is_asked_once_and_shown_as_stale():
    release, reads = threading.Event(), []

    class Hangs(Source):
        name, timeout = "hangs", 0.05

        def read(self):
            reads.append(1)
            release.wait()
            return ()

        def waiting_on(self):
            return "held by zpool replace"

    sampler, _ = sampler_with(Hangs, Ticker)
    run_until(sampler, lambda state: "held" in str(state.source("hangs")) and len(messages(state)) > 5)
    status = sampler.encoder.state.source("hangs")
    assert (status.state, status.detail.startswith("no answer for"), reads) == ("stale", True, [1])
    release.set()


def test_a_fault_in_the_engine_does_not_end_the_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(System, "update", lambda *_: 1 / 0)
    monkeypatch.setattr(sampler_module, "_EXIT_WAIT_S", 30)
    sampler, notices = sampler_with(Ticker)
    sampler.start_recording(StartRecording(path := str(tmp_path / "night")))
    run_until(sampler, lambda state: state.frames > 10)
    assert len(read_frames(path)) > 10
    assert [it.message for it in notices if not it.ok] == [
        "some figures and findings may be missing: ZeroDivisionError: division by zero"
    ]


@pytest.mark.parametrize(("kind", "warned"), [("resilver", 1), ("scrub", 0)])
def test_a_recording_on_a_pool_that_is_being_rebuilt_gets_one_warning(tmp_path, kind, warned):
    class Rebuilding(Source):
        name = "zpool"

        def read(self):
            yield Mounts(((str(tmp_path), "tank"),))
            yield Pools("zfs", (Pool("tank", "DEGRADED", "json"),))
            yield Scans("zfs", (Scan("tank", kind, "running"),))

    sampler, notices = sampler_with(Rebuilding)
    sampler.start_recording(StartRecording(str(tmp_path / "night")))
    frames_with_the_pool = itertools.count()
    run_until(sampler, lambda state: state.source("zpool") and next(frames_with_the_pool) > 5)
    warning = "the recording is on tank, which is being rebuilt"
    assert sum(it.message.startswith(warning) for it in notices) == warned
    assert sum(it.startswith(warning) for it in messages(sampler.encoder.state)) == warned


def test_a_viewer_that_lags_gets_a_gap_and_then_the_facts_that_it_missed(monkeypatch):
    ring, splitter = Ring(), ChunkSplitter()
    viewer = Player(ring)
    pipe = SimpleNamespace(backlog=0, put=lambda data: [ring.add(it.chunk) for it in splitter.feed(data)])
    monkeypatch.setattr(serve, "create_sources", lambda machine: [])
    sampler = serve._Viewer(Hello(PROTOCOL, SETTINGS), pipe).sampler

    def lag_for_a_while(state):
        pipe.backlog = 10_000 if 5 <= state.frames < 25 else 0
        if state.frames == 10:
            sampler.machine.emit(Mounts((("/", "missed"),)))
        return state.frames >= 35

    run_until(sampler, lag_for_a_while)
    viewer.poll()
    truth = sampler.encoder.state
    assert (viewer.newest.time, viewer.describe(True).problem) == (truth.time, "")
    assert viewer.newest.frames == truth.frames - 20
    assert viewer.newest.facts.get(Mounts) == Mounts((("/", "missed"),))


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (psutil.STATUS_DISK_SLEEP, "is stuck in the kernel, and will end when its device answers"),
        (psutil.STATUS_RUNNING, "has been killed, and has not ended yet"),
    ],
)
def test_a_program_that_outlives_its_kill_is_named_on_leaving(monkeypatch, status, words):
    monkeypatch.setattr(psutil.Process, "status", lambda _: status)
    sampler, _ = sampler_with(Ticker)
    sampler.machine.programs.adopt_helper(
        "zpool", SimpleNamespace(pid=os.getpid(), poll=lambda: None, kill=lambda: None)
    )
    assert run_until(sampler, lambda state: state.frames) == [f"zpool (pid {os.getpid()}) {words}"]


def test_the_limit_on_open_files_is_raised_for_a_descriptor_to_each_disk():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        sampler_with()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(1024, before[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
