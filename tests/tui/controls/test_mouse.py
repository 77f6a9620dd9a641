from textual import events

from baytop.tui.controls.mouse import Mouse
from tests.support.machines import server
from tests.support.page import Sheet
from tests.support.simulation import START


def event(kind, x, y, button=1):
    return kind(None, x, y, 0, 0, button, False, False, False)


def place_of(text, words):
    return next((line.index(words), y) for y, line in enumerate(text.splitlines()) if y > 1 and words in line)


class Hand:
    def __init__(self, count, size):
        self.sheet, self.size = Sheet(server(count, True, 25)), size
        self.mouse = Mouse(self.sheet.ui, self.sheet.page, self.sheet.keymap)
        self.scene, self.navigation = self.sheet.ui.scene, self.sheet.ui.navigation

    def do(self, words, kind=events.MouseDown, button=1, times=1):
        x, y = place_of(self.sheet.draw(*self.size), words)
        for _ in range(times):
            self.mouse.take(event(kind, x, y, button))
            self.sheet.draw(*self.size)


def test_rows_titles_hints_findings_and_bays_can_be_clicked():
    hand = Hand(12, (120, 40))
    hand.do("sdd ")
    assert (hand.scene.disk, hand.navigation.zoomed) == ("id3", None)
    hand.do("sdd ", events.MouseScrollDown)
    assert hand.scene.disk not in ("", "id3")
    hand.do("sdb (Slot 02) has failed", times=2)
    assert (hand.scene.disk, hand.navigation.zoomed) == ("id1", "details")
    hand.do("identity", button=3)
    hand.do("4 Network", times=2)
    assert hand.navigation.zoomed == "network"
    hand.do("back")
    hand.do("9 findings")
    hand.do("sdh (Slot 08) is slow")
    assert hand.navigation.view.current.finding.kind == "slow_disk"
    hand.sheet.press("7")
    hand.do("Slot 11")
    assert hand.scene.disk == "id10"


def test_a_click_in_the_second_table_of_disks_means_its_own_disk():
    hand = Hand(90, (200, 60))
    hand.do("sdcl ")
    assert hand.scene.disk == "id89"


def test_a_folded_pane_and_the_headline_open_at_a_click():
    hand = Hand(12, (60, 15))
    hand.do("CPU and NUMA")
    assert hand.navigation.zoomed == "cpu"
    hand.mouse.take(event(events.MouseDown, 10, 1))
    assert hand.navigation.zoomed == "findings"


async def test_a_click_and_a_drag_on_the_timeline_move_the_cursor(replay):
    async with replay(400, size=(119, 30)) as screen:
        await screen.press("8")
        feed = screen.app.feed
        # 100 columns of 9 s, from the 18th.
        screen.app.post_message(event(events.MouseDown, 17 + 15, 6))
        await screen.until(lambda: feed.state.time < START + 200 and not feed.playback.busy)
        clicked = feed.state.time
        screen.app.post_message(event(events.MouseMove, 17 + 25, 6))
        await screen.until(lambda: feed.state.time == clicked + 90)
        assert screen.line_with("events", "┊").index("┊") == 17 + 25
