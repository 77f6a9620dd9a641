import os
from pathlib import Path

import pytest

from tests.support.scenes import SCENES, open_scene


@pytest.mark.parametrize("name", SCENES)
async def test_the_screen_is_as_it_was(name):
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    async with open_scene(name) as screen:
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(screen.text + "\n", encoding="utf-8")
        assert screen.text + "\n" == path.read_text(encoding="utf-8")
