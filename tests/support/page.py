"""The screen as text with no app, which is far quicker than `open_screen`."""

from unittest import mock

from baytop.engine.feed import Playback
from baytop.engine.samples.session import RecordingStatus
from baytop.engine.state import State
from baytop.themes.palette import built_in
from baytop.tui.actions.table import ACTIONS
from baytop.tui.context import ViewContext
from baytop.tui.controls.keys import Keymap
from baytop.tui.controls.navigation import Navigation
from baytop.tui.frame.page import Page
from baytop.tui.options import ScreenOptions
from baytop.tui.ui import Ui


class StateFeed:
    """A live feed with nothing but its state."""

    hosts = None

    def __init__(self):
        self.state = self.newest = State()
        self.recording = RecordingStatus()

    @property
    def playback(self):
        state = self.state
        return Playback(True, True, False, 1.0, state.started, state.time, state.started, state.time, False)

    def series(self, *stretch):
        return self.state.history.series(*stretch)

    def wall(self, time):
        return time


class Sheet:
    def __init__(self, frames):
        self.keymap = Keymap(ACTIONS)
        scene = ViewContext(StateFeed(), self.keymap)
        self.ui = Ui(mock.Mock(), scene, Navigation(scene), ScreenOptions(built_in("dark")))
        self.page = Page(self.ui, self.keymap)
        self.add(frames)

    def add(self, frames):
        for frame in frames:
            self.ui.feed.state.apply(frame)

    def draw(self, width, height):
        lines = [{} for _ in range(height)]
        for area, rows in self.page.draw(width, height, None, False)[0]:
            for line, row in zip(lines[area.y :], rows):
                line[area.x] = "".join(text for text, _ in row)
        return "\n".join("".join(line[x] for x in sorted(line)) for line in lines)

    def areas(self, width, height):
        self.draw(width, height)
        return {placed.view.id: placed.area for placed in self.page.placed}

    def press(self, *keys, size=(120, 40)):
        for key in keys:
            self.draw(*size)
            self.keymap.find(key, self.ui.navigation.zoomed).perform(self.ui)
