import os
from functools import cache
from pathlib import Path

import pytest

import baytop.cli
from baytop.engine.state import State
from baytop.stream.recording.excerpt import TimeRange, starting_at, with_log_of
from baytop.stream.recording.reader import Recording
from tests.support.simulation import Second, Simulation, make_disk

STEP = int(os.environ.get("EXCERPT_STEP", "7"))
"""Frames between cuts. 1 tries every cut, in about a minute."""
DEMOS = sorted(filter(Path.is_file, (Path(baytop.cli.__file__).parent / "demos").glob("*.baytop")))


@cache
def frames_of(path):
    with Recording(str(path)) as recording:
        return list(recording.frames())


def ever_found(frames):
    """The kind, severity and disk of all that was shown at any frame, and so in a cut that ends there."""
    state, found = State(), set()
    for frame in frames:
        state.apply(frame)
        for finding in state.findings.all:
            found |= {(finding.kind, finding.severity, disk) for disk in (*finding.disks, None)}
    return found


def cut(frames, start, end=float("inf")):
    return list(starting_at(start, with_log_of(TimeRange(start, end), frames, [])))


@pytest.mark.parametrize("path", DEMOS, ids=lambda path: path.stem)
def test_no_cut_of_a_demo_has_a_finding_that_the_whole_lacks(path):
    frames = frames_of(path)
    whole = ever_found(frames)
    for first in frames[1::STEP]:
        assert ever_found(cut(frames, first.time, first.time + 35)) <= whole, first.time - frames[0].time


def test_a_monitor_started_in_mid_rebuild_calls_the_slow_disk_slow_and_not_hung():
    frames = frames_of(next(path for path in DEMOS if path.stem == "rebuild"))
    for offset in (15, 20, 27, 34, 51):
        excerpt = cut(frames, frames[0].time + offset, frames[0].time + offset + 30)
        excerpt[0].samples = [sample for sample in excerpt[0].samples if sample.kind != "before_cut"]
        kinds = {kind for kind, _, _ in ever_found(excerpt)}
        assert "rebuild_limited" in kinds and "hung_disk" not in kinds


def test_a_cut_within_a_hang_still_has_it():
    frames = frames_of(next(path for path in DEMOS if path.stem == "hang"))
    assert {kind for kind, _, _ in ever_found(cut(frames, frames[0].time + 35))} == {"hung_disk"}


def test_a_cut_at_a_slow_disks_long_silence_does_not_call_it_hung():
    simulation = Simulation([make_disk(number) for number in range(4)])
    seconds = [Second()] * 20 + [Second(900)] * 30 + [Second(hung=True)] * 8 + [Second(900)] * 5
    frames = [simulation.frame({"id1": second}) for second in seconds]
    assert {kind for kind, _, _ in ever_found(frames)} == {"slow_disk"}
    assert ever_found(cut(frames, frames[50].time)) <= ever_found(frames)
