"""The Map, and the table of disks."""

from dataclasses import replace

import pytest

from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.tui.controls.search import best_matches, entries_of
from tests.support import stacks
from tests.support.machines import server
from tests.support.page import Sheet
from tests.support.scenes import demo_at_its_end


def line_with(text, *words):
    return next((line for line in text.splitlines() if all(word in line for word in words)), "")


def with_samples(sheet, *samples):
    state = sheet.ui.feed.state
    sheet.add([Frame(state.time + 1, state.wall + 1, list(samples))])


@pytest.fixture
def deep(rig, tree, programs):
    stacks.build(tree, programs)
    sheet = Sheet([])
    sheet.ui.feed.state = sheet.ui.feed.newest = stacks.watch(rig, tree, "dm-1").state
    return sheet


def test_ninety_disks_fit_a_small_screen_with_the_troubled_ones_unfolded():
    sheet = Sheet(server(90, troubled=True))
    sheet.press("T", size=(80, 24))
    text = sheet.draw(80, 24)
    assert line_with(text, "sdb", "FAULTED") and line_with(text, "sdh", "disk", "slow")
    assert line_with(text, "45 disks") and line_with(text, "tank", "pool", "DEGRADED") and "↓" not in text
    assert sheet.draw(200, 60).count(" Slot ") >= 90


def test_a_fold_opens_and_closes():
    sheet = Sheet(server(90))
    sheet.press("T", "down", "enter", size=(80, 24))
    assert line_with(sheet.draw(80, 24), "sdc", "Slot 03")
    sheet.press("left", size=(80, 24))
    assert "Slot 03" not in sheet.draw(80, 24)


def test_the_layer_at_which_the_time_goes_is_in_sight(deep):
    deep.press("T", size=(80, 24))
    text = deep.draw(80, 24)
    assert "The time goes in dm slow: 100 ms, against 1.0 ms beneath it" in text
    assert line_with(text, "▲", "slow", "100 ms", "time goes here") and line_with(text, "sda", "1.0 ms")


@pytest.mark.parametrize("size", [(20, 5), (44, 12), (60, 15), (171, 14), (250, 80)])
def test_they_draw_at_any_size(deep, size):
    for keys in (("T",), ("down", "right"), ("D",)):
        deep.press(*keys, size=size)
        assert len(deep.draw(*size).splitlines()) == size[1]


@pytest.mark.parametrize(("query", "disk"), [("/srv/data", "sda"), ("photos", "sdc"), ("vm 101", "sdd")])
def test_the_palette_finds_what_is_on_the_map(deep, query, disk):
    best_matches(entries_of(deep.ui, deep.keymap), query)[0].run()
    text = deep.draw(120, 40)
    assert "the stack of" in text and line_with(text, disk, "disk")


def test_what_has_gone_stays(deep):
    disks = deep.ui.feed.state.facts.get(Inventory).disks
    with_samples(deep, Inventory(tuple(replace(disk, present=disk.name > "sdb") for disk in disks)))
    deep.press("T")
    assert line_with(deep.draw(120, 50), "/srv/data", "file system", "gone")


def test_the_details_name_all_that_is_on_a_disk(deep):
    deep.ui.scene.disk = "SERIAL-C"
    deep.ui.navigation.open("details")
    assert line_with(deep.draw(120, 40), "on top", "mirror-0 (vdev) → tank/photos, VM 101 and NFS export")


async def test_the_map_follows_the_playhead():
    async with demo_at_its_end("smr") as screen:
        await screen.press("T")
        await screen.until("The time goes in disk")
        await screen.press("home")
        await screen.until(lambda: "The time goes" not in screen.text and "md0" in screen.text)


def test_the_table_of_disks_and_the_temperature_on_the_first_screen():
    sheet = Sheet(server(4))
    assert "°C" not in sheet.draw(160, 50)
    smart = Smart("id2", reallocated=8, pending=3, crc_errors=0, percentage_used=12, power_on_hours=35000)
    with_samples(sheet, smart, Temperature("id2", 41.0))
    assert line_with(sheet.draw(160, 50), "sdc", "41 °C")
    sheet.press("D")
    figures = "MG07SCA14TA SERIAL0002 14 TiB 4.0 y 41 °C 12%"
    assert f"{figures} 8 3 -- 0 0" in " ".join(line_with(sheet.draw(160, 50), "sdc").split())
    assert f"{figures} 11" in " ".join(line_with(sheet.draw(80, 24), "sdc").split())
