"""Redraws every picture from the bundled demos: make screenshots"""

import asyncio
import os
import time
from pathlib import Path

from screenshots.animation import save_animation
from screenshots.picture import save_picture
from tests.support.scenes import SCENES, open_scene


async def main():
    os.environ["TZ"] = "UTC"
    time.tzset()
    for name in SCENES:
        async with open_scene(name) as screen:
            save_picture(screen.strips, Path(__file__).with_name(f"{name}.png"))
    await save_animation(Path(__file__).with_name("rebuild.gif"))


if __name__ == "__main__":
    asyncio.run(main())
