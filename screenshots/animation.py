"""Draws the README's animation from the rebuild demo."""

from io import BytesIO

from PIL import Image

from screenshots.picture import as_png
from tests.support.scenes import demo_feed
from tests.support.screen import open_screen

_SIZE = (120, 34)
_STEP_S = 4
_PLAYED_S = 76
_STEP_SHOWN_MS = 450
_VIEW_SHOWN_MS = 3000
_KEYS = ("escape", "3", "9", "8")


async def _take_pictures(feed):
    """Play the demo fast, and then stop on a few views. Yield each picture with how long it is shown."""
    start = feed.playback.start
    feed.seek(start)
    async with open_screen(feed, _SIZE) as screen:
        for second in range(_STEP_S, _PLAYED_S + 1, _STEP_S):
            feed.seek(start + second)
            yield await _picture_after("]", screen), _STEP_SHOWN_MS
        for key in _KEYS:
            yield await _picture_after(key, screen), _VIEW_SHOWN_MS


async def _picture_after(key, screen):
    await screen.press(key)
    await screen.pilot.pause()
    return Image.open(BytesIO(as_png(screen.strips))).convert("RGB")


async def save_animation(path):
    with demo_feed("rebuild") as feed:
        pictures, durations = zip(*[taken async for taken in _take_pictures(feed)])
    first, *rest = _with_one_palette(pictures)
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


def _with_one_palette(pictures):
    """Give all the same colours, so that a frame stores only what has changed."""
    width, height = pictures[0].size
    sheet = Image.new("RGB", (width, height * len(pictures)))
    for number, picture in enumerate(pictures):
        sheet.paste(picture, (0, height * number))
    sheet = sheet.quantize(128, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    return [sheet.crop((0, top, width, top + height)) for top in range(0, sheet.height, height)]
