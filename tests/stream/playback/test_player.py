from dataclasses import replace

import pytest

from baytop.engine.findings.finding import Finding
from baytop.engine.protocol.commands import AddNote, SetLed
from baytop.engine.samples.base import Frame
from baytop.engine.series.metrics import HOST, LATENCY_MS
from baytop.engine.times import format_clock
from baytop.stream.format.chunks import SUMMARY
from baytop.stream.format.summary import Summary
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.playback.summary_index import SummaryIndex
from baytop.stream.recording import ring_buffer as store
from tests.support.recordings import (
    chunks_of,
    live_player,
    night,
    packed,
    state_after,
    write_chunks,
    write_recording,
)
from tests.support.simulation import START, Second, Simulation, make_disk

FRAMES = night(600)
CHUNKS = chunks_of(FRAMES)


def settled_series(feed, *question):
    while True:
        values = feed.series(*question)
        if not feed.describe(False).busy:
            return values
        feed.poll()


def spike(seconds, at):
    simulation = Simulation([make_disk(0)])
    return [simulation.frame({"id0": Second(probe_ms=700 if n == at else 10)}) for n in range(1, seconds + 1)]


def test_a_replay_knows_the_findings_and_notes_that_were_seen_live(open_feed):
    feed, live = open_feed(CHUNKS), state_after(FRAMES)
    assert [it.kind for it in feed.findings()] == ["slow_disk"]
    assert list(feed.findings()) == live.findings.all
    assert list(feed.events()) == live.log.entries


def test_a_close_look_over_many_short_segments_comes_to_an_end(open_feed):
    stepped = [replace(frame, wall=frame.wall + 5 * (n // 10)) for n, frame in enumerate(spike(900, at=61))]
    feed = open_feed(chunks_of(stepped))
    feed.pause()
    for _ in range(100):
        values = feed.series(LATENCY_MS, HOST, START + 1, START + 801, 800)
        feed.poll()
    assert (feed.playback.busy, values.count(700)) == (False, 1)


def test_a_replay_plays_from_the_start_at_the_chosen_speed(open_feed, clock):
    feed = open_feed(CHUNKS)

    def after(seconds):
        clock.now += seconds
        feed.poll()
        return feed.state.time - START

    assert after(3) == 4
    feed.pause()
    assert after(50) == 4
    feed.play(60)
    assert (after(1), after(4)) == (64, 304)
    assert (after(100), after(1), feed.playback.following) == (600, 600, True)


def test_playing_skips_a_gap_but_not_a_long_interval(open_feed, clock):
    host = replace(state_after(FRAMES[:1]).host, interval=30.0)
    feed = open_feed(chunks_of([Frame(START + n, START + n, [host]) for n in (0, 30, 60, 9000, 9030)]))
    seen = []
    for step in (1, 28, 1, 30, 1):
        clock.now += step
        feed.poll()
        seen.append(feed.state.time - START)
    assert seen == [0, 0, 30, 60, 9000]


def test_a_replay_acts_on_nothing(open_feed):
    feed = open_feed(CHUNKS)
    requests = [feed.send(command) for command in (SetLed(True, "id0"), AddNote("x"))]
    assert [(it.request, it.ok) for it in feed.take_notices()] == [(request, False) for request in requests]
    assert not feed.playback.live


def test_a_growing_file_is_followed_at_its_end(tmp_path, clock):
    clock.time = lambda: START + 99
    path = tmp_path / "growing"
    feed = ReplayFeed(write_chunks(path, CHUNKS[:100]))
    assert (feed.playback.following, feed.state.time) == (True, CHUNKS[99].time)
    with path.open("ab") as file:
        file.write(packed(CHUNKS[100:]))
    assert feed.poll()
    assert (feed.state.time, len(feed.findings())) == (START + 600, 1)
    feed.close()


def test_a_file_that_is_emptied_under_a_replay_does_not_stop_it(tmp_path, clock):
    feed = ReplayFeed(write_recording(path := tmp_path / "night", FRAMES))
    path.write_bytes(b"")
    feed.seek(START + 300)
    feed.play()
    feed.poll()
    assert feed.state.time == START + 600
    feed.close()


@pytest.mark.parametrize(("missed", "following"), [(2, True), (20, False)])
def test_playing_after_a_short_pause_is_live_again(clock, missed, following):
    ring, feed = live_player(CHUNKS[:20])
    feed.pause()
    for chunk in CHUNKS[20 : 20 + missed]:
        ring.add(chunk)
    feed.poll()
    feed.play()
    feed.poll()
    assert feed.describe(True).following == following


def test_a_live_view_stays_paused_while_the_newest_state_moves_on(clock):
    ring, feed = live_player(CHUNKS[:50])
    feed.pause()
    for chunk in CHUNKS[50:]:
        ring.add(chunk)
    feed.poll()
    assert (feed.state.time, feed.newest.time, len(feed.findings())) == (START + 50, START + 600, 1)
    feed.follow()
    assert feed.state is feed.newest


@pytest.mark.parametrize(
    ("start", "end", "buckets"), [(0, 3000, 1), (0, 3000, 70), (400, 700, 30), (499, 500, 1)]
)
def test_a_peak_of_one_second_is_kept_at_every_zoom(open_feed, start, end, buckets):
    feed = open_feed(chunks_of(spike(3000, at=500)))
    values = settled_series(feed, LATENCY_MS, "id0", START + start, START + end, buckets)
    width = (end - start) / buckets
    assert set(values) <= {10, 700}
    assert abs(start + values.index(700) * width - 500) <= width + (60 if end - start > 1000 else 0)


def test_a_close_look_at_the_past_has_every_second(open_feed):
    feed = open_feed(chunks_of(spike(900, at=61)))
    assert settled_series(feed, LATENCY_MS, HOST, START + 58, START + 63, 5) == [10, 10, 700, 10, 10]
    assert feed.series(LATENCY_MS, "nobody", START, START + 60, 2) == [None, None]
    assert feed.series(LATENCY_MS, HOST, START - 100, START - 50, 2) == [None, None]


def test_a_close_look_shows_minute_peaks_until_later_polls_have_decoded_it(open_feed):
    feed, looks = open_feed(chunks_of(spike(900, at=90))), []
    feed.pause()
    while not looks or feed.poll():
        looks.append(feed.series(LATENCY_MS, HOST, START + 61, START + 241, 9))
    assert looks == [[700] * 3 + [10] * 6] * 3 + [[10, 700] + [10] * 7]


def test_the_ring_forgets_frames_but_keeps_their_peaks(monkeypatch):
    monkeypatch.setattr(store, "RING_SECONDS", 700)
    ring, feed = live_player(chunks_of(spike(1500, at=650)))
    playback = feed.describe(True)
    assert (playback.start, playback.earliest_seek, len(ring.segments)) == (START + 1, START + 721, 13)
    assert settled_series(feed, LATENCY_MS, HOST, START + 601, START + 841, 4) == [700, 10, 10, 10]
    assert [chunk.type for chunk in ring.everything()[:12]] == [SUMMARY] * 12


def test_a_week_of_summaries_is_bounded_and_keeps_its_peak():
    overview = SummaryIndex()
    for minute in range(7 * 1440):
        peaks = {LATENCY_MS: {"a": 900 if minute == 77 else 1, f"disk{minute % 3}": 2}}
        overview.add(Summary(START + 60 * minute, START + 60 * minute + 60, START + 60 * minute + 60, peaks))
    assert len(overview.history.tracks[LATENCY_MS].ends) <= 1500
    assert overview.history.series(LATENCY_MS, "a", START, START + 7 * 86400, 7) == [900, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(("next_start", "ends"), [(60, []), (75, [START + 60])])
def test_a_finding_that_vanishes_was_withdrawn_unless_the_sampler_was_restarted(next_start, ends):
    overview, state = SummaryIndex(), state_after(FRAMES[:200])
    guess = Finding("slow_disk", "id0", "warning", "a first guess", start=START + 50)
    overview.add(Summary(START, START + 60, START + 60, {}, findings=(guess,)))
    overview.add(Summary(START + next_start, START + 120, START + 120, {}))
    overview.restore(state)
    assert [found.end for found in state.findings.all if found.id == guess.id] == ends


def test_the_minute_in_which_a_sampler_died_is_not_lost(open_feed):
    restated = replace(FRAMES[300], samples=[*FRAMES[300].samples, *state_after(FRAMES[:1]).facts])
    for died_at, peak in ((110, 10), (175, 900)):
        feed = open_feed(chunks_of(FRAMES[:died_at], finish=False) + chunks_of([restated, *FRAMES[301:]]))
        assert "swapped the cable" in [entry.message for entry in feed.events()]
        assert feed.series(LATENCY_MS, "id2", START - 1500, START + 1500, 1) == [peak]
        assert feed.series(LATENCY_MS, "id2", START + 200, START + 280, 2) == [None, None]
    assert [(it.kind, it.end) for it in feed.findings()] == [("slow_disk", START + 175)]


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_clock_step_does_not_bend_the_timeline(open_feed, step):
    feed = open_feed(
        chunks_of([replace(it, wall=it.wall + step) if it.time > START + 90 else it for it in FRAMES])
    )
    assert (feed.playback.start, feed.playback.end) == (START + 1, START + 600)
    walls = [feed.wall(START + second) - START for second in (70, 90, 91, 600)]
    assert walls == [70, 90, 91 + step, 600 + step]
    assert feed.time_of(format_clock(START + 70)) == START + 70
    assert feed.time_of(format_clock(START + 400 + step)) == START + 400
    assert (feed.time_of("-1m"), feed.time_of("+10s")) == (START + 540, START + 11)
    assert any(entry.message.startswith("the clock went") for entry in feed.events())
