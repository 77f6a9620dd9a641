"""From a failed member on the screen to the LED of its bay."""

from baytop.engine.protocol.settings import Settings
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.transport.local import Link
from tests.support.freebsd_box import ninety_bays
from tests.support.screen import open_screen


async def test_one_key_lights_the_bay_of_a_faulted_member(box):
    ninety_bays(box, faulted=["da64"])
    feed = LiveFeed(Link(Settings(interval=0.5, probe=False, root=str(box.root), platform="freebsd")))
    async with open_screen(feed) as screen:
        await screen.until("da64 (ses2/Slot 04) has failed")
        await screen.press("3", "j")
        await screen.press("l")
        await screen.until(box.lit)
        assert box.lit() == [("ses2", 5)]
        await screen.press("l")
        await screen.until(lambda: not box.lit())
