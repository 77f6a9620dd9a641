from dataclasses import replace
from importlib.resources import files

import pytest

from baytop.cli.commands.demo import ONE_HOST_DEMOS
from baytop.cli.reports.document import build_document
from baytop.stream.playback import player
from baytop.stream.playback.cursor import Cursor
from baytop.stream.recording.reader import Recording
from tests.support.recordings import (
    SLOW_FROM,
    SLOW_UNTIL,
    chunks_of,
    live_player,
    night,
    state_after,
)
from tests.support.simulation import START, Second, Simulation, make_disk

FRAMES = night(600)
CHUNKS = chunks_of(FRAMES)


@pytest.fixture
def a_frame_a_turn(monkeypatch):
    monkeypatch.setattr(player, "_TURN_S", 0.0)


def spans(findings):
    return [(it.kind, it.disks, it.start, it.end) for it in findings]


@pytest.mark.parametrize("second", [1, 2, 60, 61, 62, SLOW_FROM + 30, SLOW_UNTIL - 1, 400, 600])
def test_seeking_gives_the_state_that_was_seen_live(open_feed, second):
    feed, live = open_feed(CHUNKS), state_after(FRAMES[:second])
    feed.seek(START + 590)
    feed.seek(START + second + 0.4)
    assert (feed.state.time, feed.playback.paused) == (START + second, True)
    for seen, expected in zip(feed.state.disks, live.disks):
        assert (seen.io, seen.health, seen.recent_figures()) == (
            expected.io,
            expected.health,
            expected.recent_figures(),
        )
    assert spans(feed.state.findings.active) == spans(live.findings.active)
    assert feed.state.log.entries == live.log.entries


def polls_until_idle(feed):
    polls = 0
    while feed.describe(False).busy:
        feed.poll()
        polls += 1
    return polls


def test_a_seek_in_turns_names_its_goal_at_once_and_arrives_at_the_same_state(open_feed, a_frame_a_turn):
    feed, at_once = open_feed(CHUNKS), open_feed(CHUNKS)
    at_once.seek(START + SLOW_FROM + 30.5)
    feed.seek(START + 590)
    feed.start_seek(START + SLOW_FROM + 30.5)
    assert (feed.playback.playhead, feed.state.time) == (START + SLOW_FROM + 30, START + 590)
    assert polls_until_idle(feed) > 60
    assert (feed.state.time, feed.state.findings.all) == (at_once.state.time, at_once.state.findings.all)
    assert [disk.recent_figures() for disk in feed.state.disks] == [
        disk.recent_figures() for disk in at_once.state.disks
    ]


def test_a_key_that_is_held_down_does_not_undo_the_seek_under_way(open_feed, a_frame_a_turn):
    feed = open_feed(CHUNKS)
    feed.seek(START + 410)
    for _ in range(40):
        feed.start_seek(feed.playback.playhead - 0.5)
    assert polls_until_idle(feed) < 35
    assert feed.state.time == START + 370


def test_a_seek_under_way_gives_way_to_following(open_feed, a_frame_a_turn):
    feed = open_feed(CHUNKS)
    feed.start_seek(START + 300)
    feed.follow()
    feed.poll()
    assert (feed.state.time, feed.playback.busy, feed.playback.following) == (START + 600, False, True)


def test_a_seek_goes_on_until_its_condition_holds_but_not_for_ever(open_feed):
    feed = open_feed(CHUNKS)
    feed.start_seek(START + 100, lambda state: state.time >= START + 107)
    assert feed.state.time == START + 107
    feed.start_seek(START + 300, lambda state: False)
    assert feed.state.time == START + 340


def test_steps_cross_a_gap_both_ways(open_feed):
    feed, seen = open_feed(chunks_of([*FRAMES[:100], *FRAMES[500:]])), []
    feed.seek(START + 99)
    for step in (1.5, 1.5, -0.5, 60.5, 1000, 1.5):
        feed.start_seek(feed.playback.playhead + step)
        seen.append(feed.state.time - START)
    assert seen == [100, 501, 100, 501, 600, 600]


def long_troubles():
    """Two disks are slow only against their own past, one has gone, and one has a new name."""
    simulation, frames = Simulation([make_disk(number) for number in range(4)]), []
    for second in range(1, 501):
        if second == 50:
            simulation.disks[2:] = [
                replace(simulation.disks[2], present=False),
                replace(simulation.disks[3], name="sdx"),
            ]
        frames.append(
            simulation.frame(
                dict.fromkeys(("id0", "id1", "id3"), Second(probe_ms=55 if second > 150 else 10))
            )
        )
    return frames


def remarks(state):
    return [(disk.health, disk.remark(state.time), disk.former_names) for disk in state.disks]


def test_a_seek_knows_what_began_before_its_warm_up(open_feed):
    frames = long_troubles()
    feed, live = open_feed(chunks_of(frames)), state_after(frames[:450])
    feed.seek(START + 450)
    assert remarks(feed.state) == remarks(live)
    assert remarks(live)[1:] == [
        ("slow", "slow", []),
        ("gone", "gone for 7 min", []),
        ("slow", "slow", ["sdd"]),
    ]


def test_a_paused_screen_keeps_the_very_state_that_it_showed(clock):
    frames = long_troubles()
    chunks = chunks_of(frames)
    ring, feed = live_player(chunks[:450])
    feed.pause()
    shown = build_document(feed.state)
    for chunk in chunks[450:]:
        ring.add(chunk)
        feed.poll()
    assert (build_document(feed.state), feed.newest.time) == (shown, START + 500)


@pytest.mark.parametrize("demo", ONE_HOST_DEMOS)
def test_a_copy_of_a_cursor_goes_on_just_as_the_cursor_does(demo):
    with Recording(str(files("baytop.cli") / "demos" / f"{demo}.baytop")) as recording:
        cursor = Cursor(recording)
        cursor.advance((recording.segments[0].start + recording.segments[-1].end) / 2)
        twin = cursor.copy()
        assert twin.advance() and cursor.advance()
        assert build_document(twin.state) == build_document(cursor.state)


def test_seeking_stops_at_both_ends(open_feed):
    feed = open_feed(CHUNKS)
    feed.seek(START * 2)
    assert feed.state.time == feed.playback.end == START + 600
    feed.seek(0)
    assert feed.state.time == feed.playback.start == START + 1
