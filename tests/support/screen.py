"""Drives the app with keys, with no terminal."""

import asyncio
import time
from contextlib import asynccontextmanager

from baytop.themes.palette import built_in
from baytop.tui.app import BaytopApp
from baytop.tui.options import ScreenOptions


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    def line_with(self, *words):
        return next((line for line in self.text.splitlines() if all(word in line for word in words)), "")

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.until(lambda: not self.app.feed.playback.busy)
        await self.pilot.pause(0)

    async def type(self, text):
        await self.press(*text, "enter")

    async def until(self, condition, limit=60.0):
        """`condition` is text to appear, or a function."""
        deadline = time.monotonic() + limit
        while not (condition() if callable(condition) else condition in self.text):
            assert time.monotonic() < deadline, f"gave up waiting for {condition}:\n{self.text}"
            await asyncio.sleep(0.05)


@asynccontextmanager
async def open_screen(feed, size=(160, 50), theme="dark", **options):
    app = BaytopApp(feed, ScreenOptions(built_in(theme), **options))
    try:
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield Screen(app, pilot)
    finally:
        feed.close()
