import re
from functools import cache

import pytest

from baytop.engine.samples.pools import Pools
from tests.support.machines import pool_of, server
from tests.support.page import Sheet
from tests.support.simulation import Second, Simulation, make_disk

SIZES = ((60, 15), (80, 24), (120, 40), (200, 60))
SIX = ("1 Latency", "2 Throughput", "3 Pools", "4 Network", "5 CPU and NUMA", "6 USB and kernel events")


@cache
def sheet_of(count, troubled):
    return Sheet(server(count, troubled))


@pytest.mark.parametrize("troubled", [False, True])
@pytest.mark.parametrize("count", [2, 12, 90])
def test_all_six_panes_fill_the_screen_and_none_is_half_empty_while_another_is_cut_short(count, troubled):
    sheet = sheet_of(count, troubled)
    for width, height in SIZES:
        text = sheet.draw(width, height)
        boxes = [placed for placed in sheet.page.placed if placed.inside]
        assert all(title in text for title in SIX), text
        assert sum(placed.area.area for placed in sheet.page.placed) == width * (
            height - sheet.page.top_lines - 1
        )
        cut_short = [placed.view.id for placed in boxes if placed.view.hidden_lines]
        # A graph counts as empty here, since it only fills spare room.
        half_empty = [
            each.view.id for each in boxes if 2 * each.view.need(each.inside.width).full <= each.inside.height
        ]
        assert not (cut_short and half_empty), text
        assert all(2 * sum(map(bool, placed.rows)) > placed.inside.height for placed in boxes), text


@pytest.mark.parametrize("count", [2, 12, 90])
def test_the_failed_disk_and_its_pool_are_in_sight_at_every_size(count):
    for size in (*SIZES, (40, 10)):
        text = sheet_of(count, True).draw(*size)
        assert re.search("sdb .*FAULTED", text) and "tank DEGRADED" in text, text
        assert size[1] < 24 or re.search("no redundancy left|can lose 1 more disk", text), text


@pytest.mark.parametrize("size", [(200, 55), (200, 60)])
def test_a_large_terminal_has_a_row_for_each_of_90_disks(size):
    assert len(set(re.findall(r"(sd[a-z]+) +Slot", sheet_of(90, False).draw(*size)))) == 90


def test_a_suspended_pool_does_not_hide_a_degraded_one():
    disks = [make_disk(number) for number in range(6)]
    pools = (
        pool_of("archive", disks[:2]),
        pool_of("backup", disks[2:4], "SUSPENDED"),
        pool_of("a-long-name", disks[4:], "DEGRADED", disks[5:]),
    )
    simulation = Simulation(disks, Pools("zfs", pools))
    sheet = Sheet(simulation.frame() for _ in range(20))
    header, *_ = lines = sheet.draw(80, 24).splitlines()
    assert "backup SUSPENDED" in header and ("a-long-name DEGRADED" in header or "+1" in header)
    pane = "\n".join(line[44:] for line in lines[2:])
    assert re.search(r"(?s)backup +SUSPENDED.*a-long-name DEGRADED.*no redundancy left", pane), pane
    assert "a-long-name DEGRADED" in sheet.draw(60, 15)


def test_what_is_in_trouble_grows_but_not_while_someone_is_reading():
    frames = server(12, True)
    sheet = Sheet(frames[:9])
    calm = sheet.areas(80, 24)
    sheet.ui.scene.is_held = True
    sheet.add(frames[9:])
    assert sheet.areas(80, 24) == calm and "sdh (Slot 08) is slow" in sheet.draw(80, 24)
    sheet.ui.scene.is_held = False
    assert sheet.areas(80, 24)["pools"].height > calm["pools"].height


def test_a_calm_machine_s_panes_never_move():
    frames = server(12)
    sheet = Sheet(frames[:10])
    first = sheet.areas(120, 40)
    for frame in frames[10:]:
        sheet.add([frame])
        assert sheet.areas(120, 40) == first


def test_in_a_long_table_calm_rows_rest_but_a_spike_is_shown_at_once():
    simulation = Simulation([make_disk(number) for number in range(40)])
    sheet = Sheet(simulation.frame() for _ in range(12))
    sheet.draw(160, 50)
    sheet.add([simulation.frame({"id3": Second(11), "id4": Second(400)})])
    text = sheet.draw(160, 50)
    assert re.search(r"│ sdd +10 ms", text) and re.search(r"│ sde +400 ms", text)
    sheet.add(simulation.frame({"id3": Second(11)}) for _ in range(6))
    assert re.search(r"│ sdd +11 ms", sheet.draw(160, 50))


def test_a_small_window_gets_the_compact_view_and_z_gives_it_anywhere():
    sheet = Sheet(server(12, True, 30))
    small = sheet.draw(42, 12)
    assert "╭" not in small and re.search(
        r"(?s)sdb \(Slot 02\) FAULTED.*sdh \(Slot 08\) slow.*ping  gateway", small
    )
    sheet.keymap["compact_view"].perform(sheet.ui)
    assert "╭" not in sheet.draw(120, 40) and "z all panes" in sheet.draw(120, 40)
    sheet.keymap["compact_view"].perform(sheet.ui)
    assert "╭ 1 Latency" in sheet.draw(120, 40)


def test_no_size_breaks_the_first_screen():
    sheet = sheet_of(12, True)
    for width in (1, 5, 9, 20, 43, 44, 71, 72, 250):
        for height in (1, 2, 3, 9, 10, 11, 12, 13, 20):
            assert [len(line) for line in sheet.draw(width, height).split("\n")] == [width] * height


def test_a_failed_disk_is_selected_before_a_slow_one():
    sheet = Sheet(server(12, True))
    assert re.search(r"(?s)│ sdb .*FAULTED.*│ sdh .*slow", sheet.draw(80, 24))
    assert sheet.ui.line.disk == "id1"
