import pytest

from baytop.engine.protocol.settings import Settings
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.transport.local import Link
from tests.support.recordings import night, write_recording
from tests.support.screen import open_screen
from tests.support.simulation import START


@pytest.fixture
def shelf(tree):
    """Three disks in four bays, and one outside."""
    for name in ("sda", "sdb", "sdc", "sdd"):
        tree.add_disk(name, f"SERIAL-{name}")
    tree.add_enclosure(["sda", "sdb", "sdc", None])
    return tree


@pytest.fixture
def live(shelf):
    def start(settings=None, **options):
        settings = Settings(interval=0.2, root=str(shelf.root), **(settings or {}))
        return open_screen(LiveFeed(Link(settings)), **options)

    return start


@pytest.fixture
def replay(tmp_path):
    """The screen, paused that many seconds into a made-up night."""

    def start(at, frames=None, **options):
        feed = ReplayFeed(write_recording(tmp_path / "night.baytop", frames or night()), "night")
        feed.seek(START + at)
        return open_screen(feed, **options)

    return start
