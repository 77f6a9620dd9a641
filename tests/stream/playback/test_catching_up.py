"""A viewer that finds many frames waiting, as after it was stopped."""

from unittest import mock

from baytop.engine.protocol.settings import Settings
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.recording.ring_buffer import Ring
from tests.support.recordings import chunks_of, night
from tests.support.simulation import START


def test_it_says_that_it_is_behind_until_it_has_caught_up():
    ring = Ring()
    feed = LiveFeed(mock.Mock(problem=None, silence=0.0, settings=Settings()), ring)
    feed.longest_catch_up_s = 0.0  # one frame for each poll
    for chunk in chunks_of(night(30), finish=False):
        ring.add(chunk)
    assert feed.poll() and feed.playback.busy
    assert feed.playback.problem == "this screen is 29 s behind, and is catching up"
    while feed.playback.busy:
        feed.poll()
    assert (feed.newest.time, feed.playback.problem) == (START + 30, "")
