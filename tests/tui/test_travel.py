import time
from dataclasses import replace
from importlib.resources import files
from unittest import mock

import pytest

from baytop.cli.commands.demo import ONE_HOST_DEMOS
from baytop.stream.playback import player
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.tui.frame.bars import header_row
from tests.support.recordings import chunks_of, night, write_chunks
from tests.support.scenes import demo_at_its_end
from tests.support.screen import open_screen
from tests.support.simulation import START


async def test_the_findings_view_gives_the_evidence_and_enter_goes_to_that_moment(replay):
    async with replay(400) as screen:
        assert "all is well: 6 disks; 1 earlier finding" in screen.text
        await screen.press("9")
        assert screen.line_with("evidence", "against 10 ms for its 5 peers")
        assert screen.line_with("try next", "stress survey")
        await screen.press("enter")
        assert "8 Timeline" in screen.text
        await screen.press("escape")
        assert "1 now, 0 over" in screen.text and "sdc is slow" in screen.text.splitlines()[1]


async def test_moving_in_time(replay):
    async with replay(20) as screen:
        feed = screen.app.feed
        for keys, second in ((["]", "]", "["], 21), (["}"], 81), (["home"], 1), (["end"], 420)):
            await screen.press(*keys)
            assert feed.state.time == START + second
        await screen.press("N")
        assert "sdc is slow" in screen.text.splitlines()[1]
        await screen.press("G")
        await screen.type("noon")
        assert "'noon' is not a time" in screen.text
        await screen.press("ctrl+u")
        await screen.type("+100s")
        await screen.press("8")
        assert feed.state.time == START + 101 and "note: swapped the cable" in screen.text
        await screen.press("space", ">", ">", ">", ">")
        await screen.until(lambda: feed.state.time > START + 130)


async def test_a_step_back_is_answered_before_its_figures_are_ready(replay):
    async with replay(110) as screen:
        app = screen.app
        with mock.patch.object(player, "_TURN_S", 0.0):
            app.press("[")
        assert "108 s of 7 min…" in "".join(text for text, _ in header_row(app.feed, 160))
        await screen.until("108 s of 7 min  ")
        assert app.feed.state.time == START + 109


async def test_a_step_after_playing_starts_from_the_playhead(replay):
    async with replay(30) as screen:
        feed = screen.app.feed
        await screen.press("{", "space", ">", ">", ">")
        await screen.until(lambda: feed.state.time > START + 5)
        await screen.press("space")
        paused_at = feed.state.time
        await screen.press("]")
        assert feed.state.time == paused_at + 1


async def test_space_pauses_a_recording_that_is_still_growing(tmp_path):
    frames = [replace(frame, wall=time.time()) for frame in night(30)]
    path = write_chunks(tmp_path / "growing", chunks_of(frames, finish=False))
    with mock.patch("baytop.stream.playback.recorded_host._STILL_GROWING_FOR_S", 600):
        async with open_screen(feed := ReplayFeed(path)) as screen:
            assert "following" in screen.text
            await screen.press("space")
            assert (feed.playback.paused, feed.state.time) == (True, START + 30)


@pytest.mark.parametrize("demo", ONE_HOST_DEMOS)
async def test_n_stops_where_each_finding_holds(demo):
    feed = ReplayFeed(str(files("baytop.cli") / "demos" / f"{demo}.baytop"))
    feed.seek(0.0)
    async with open_screen(feed) as screen:
        unseen = {(it.kind, it.subject) for it in feed.findings()}
        await screen.press("N")
        for _ in range(len(feed.findings()) + len(feed.newest.stalls.incidents.all) + 1):
            unseen -= {(it.kind, it.subject) for it in feed.state.findings.active}
            await screen.press("n")
        assert unseen == set()


async def test_a_typed_time_is_reached_to_the_second_or_refused():
    async with demo_at_its_end("rebuild") as screen:
        assert "Space play again" in screen.text
        await screen.press("G")
        await screen.type("03:10")
        assert "this covers 2026-12-25 13:17:44" in screen.text
        await screen.press("ctrl+u")
        await screen.type("13:18:20")
        assert "13:18:20" in screen.text.splitlines()[0]


async def test_zooming_the_timeline_out_keeps_the_peaks(replay):
    async with replay(420) as screen:
        await screen.press("8", *"++++++")
        assert "span 7d0h" in screen.text and "max 900 ms" in screen.text
