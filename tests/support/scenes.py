"""Moments of the bundled demos, for the screenshots and the snapshot tests."""

from contextlib import asynccontextmanager
from importlib.resources import files

from baytop.stream.playback.recorded_host import ReplayFeed
from tests.support.screen import open_screen

# The demo, the seconds since its first finding began, the size, the keys, and options.
SCENES = {
    "overview": ("rebuild", 70, (160, 50), "", {}),
    "overview-80x24": ("rebuild", 70, (80, 24), "", {}),
    "overview-60x15": ("rebuild", 70, (60, 15), "", {}),
    "overview-light": ("smr", 50, (120, 36), "", {"theme": "light"}),
    "overview-ascii": ("nfs", 20, (100, 30), "", {"theme": "terminal", "ascii": True}),
    "90-disks": ("hang", 12, (160, 50), "", {}),
    "heat-map": ("hang", 12, (160, 36), "1h-", {"theme": "colorblind"}),
    "latency": ("smr", 50, (140, 30), "1", {}),
    "throughput": ("rebuild", 70, (140, 44), "2", {}),
    "pools": ("rebuild", 70, (140, 44), "3", {}),
    "network": ("smr", 50, (120, 28), "4", {}),
    "cpu": ("rebuild", 70, (120, 30), "5", {}),
    "events": ("usb-crash", 25, (140, 36), "6", {}),
    "bays": ("rebuild", 70, (100, 24), "7", {}),
    "timeline": ("smr", 50, (140, 40), "8", {}),
    "findings": ("usb-crash", 25, (120, 24), "9", {}),
    "details": ("rebuild", 70, (120, 40), "d", {}),
}


@asynccontextmanager
async def open_scene(name):
    demo, seconds, size, keys, options = SCENES[name]
    feed = ReplayFeed(str(files("baytop.cli") / "demos" / f"{demo}.baytop"), f"demo {demo}, from a test VM")
    feed.seek(feed.findings()[0].start + seconds)
    async with open_screen(feed, size, **options) as screen:
        await screen.press(*keys)
        await screen.pilot.pause()
        yield screen


def demo_at_its_end(name, size=(160, 50)):
    feed = ReplayFeed(str(files("baytop.cli") / "demos" / f"{name}.baytop"))
    feed.follow()
    return open_screen(feed, size)
