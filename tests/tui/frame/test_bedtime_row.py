from tests.support.scenes import open_scene


async def test_the_line_is_whole_at_80x24_on_the_first_screen_and_over_the_pools():
    async with open_scene("overview-80x24") as screen:
        line = screen.line_with("Bed? No:", "done by", "loss", "pull no more", "sdl slow", "alert")
        assert line and "…" not in line
        await screen.press("3")
        assert line in screen.text and "limited by sdl (Slot 06): it takes" in screen.text
        await screen.press("1")
        assert line not in screen.text
