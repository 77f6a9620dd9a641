import time
from types import SimpleNamespace

import pytest

from baytop.stream.playback import player, playhead
from baytop.stream.playback import recorded_host as replay
from baytop.stream.playback.recorded_host import ReplayFeed
from tests.support.recordings import (
    write_chunks,
)


@pytest.fixture
def clock(monkeypatch):
    """The viewer's own clocks, which move only when a test moves them."""
    clock = SimpleNamespace(now=1000.0, time=time.time)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(player, "time", clock)
    monkeypatch.setattr(playhead, "time", clock)
    monkeypatch.setattr(replay, "time", clock)
    return clock


@pytest.fixture
def open_feed(tmp_path, clock):
    feeds = []

    def open_feed(chunks):
        feeds.append(ReplayFeed(write_chunks(tmp_path / f"night{len(feeds)}", chunks)))
        return feeds[-1]

    yield open_feed
    for feed in feeds:
        feed.close()
