"""The keys that act on the machine."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial

from baytop.engine.feed import NO_MACHINE
from baytop.engine.model.bays import BaySlot
from baytop.engine.protocol.commands import (
    AddNote,
    ClearLeds,
    SetLed,
    SetPingTargets,
    StartRecording,
    StartStress,
    StopRecording,
    StopStress,
    UnmuteFinding,
)
from baytop.engine.samples.bays import Led
from baytop.engine.samples.stress import StressPlan
from baytop.engine.stress.plan import describe, warnings_for
from baytop.tui.context import ViewContext
from baytop.tui.dialogs.form import Confirm, Dialog, Prompt
from baytop.tui.dialogs.mute import MuteDialog
from baytop.tui.dialogs.ping import PingDialog
from baytop.tui.dialogs.stress import StressDialog
from baytop.tui.options import ScreenOptions
from baytop.tui.view import Line

_CHANGES_THE_MACHINE = "lLfxX"
_BLINK_SECONDS = 60.0


class Actions:
    def __init__(
        self,
        scene: ViewContext,
        options: ScreenOptions,
        ask: Callable[[Dialog], None],
        say: Callable[[str, bool], None],
    ) -> None:
        self._scene, self._feed, self._options = scene, scene.feed, options
        self._ask, self._say = ask, say
        self._asked_for: dict[tuple[str, Led], tuple[bool, int]] = {}

    def press(self, key: str, line: Line | None) -> None:
        feed = self._feed
        actions: dict[str, Callable[[], object]] = {
            "l": partial(self._toggle_led, line, "locate"),
            "f": partial(self._toggle_led, line, "fault"),
            "L": lambda: feed.send(ClearLeds()),
            "x": partial(self._stress, line),
            "X": lambda: feed.send(StopStress()),
            "r": self._record,
            "m": self._note,
            "M": partial(self._toggle_mute, line),
            "p": lambda: self._ask(PingDialog(feed.newest, self._ping)),
        }
        if key not in actions:
            return
        if not feed.playback.live:
            self._say(NO_MACHINE, False)
        elif key in _CHANGES_THE_MACHINE and feed.newest.host.read_only:
            self._say("baytop is read-only: no LEDs and no stress runs", False)
        else:
            actions[key]()

    def _place_of(self, line: Line | None) -> BaySlot | None:
        bays = self._feed.newest.bays
        if line and line.place:
            return next((place for place in bays.places if place.key == line.place.key), None)
        return bays.by_disk.get(line.disk if line else self._scene.disk)

    def _toggle_led(self, line: Line | None, led: Led) -> None:
        place, state = self._place_of(line), self._feed.newest
        if place is None:
            self._say("select a disk or a bay first", False)
        elif place.has_led and place.bay and place.enclosure:
            # A second press may come before the frame that shows the first.
            asked, at_frame = self._asked_for.get((place.key, led), (False, -9))
            is_on = asked if state.frames - at_frame < 2 else bool(getattr(place.bay, led))
            self._asked_for[place.key, led] = (not is_on, state.frames)
            self._feed.send(SetLed(not is_on, "", place.enclosure.id, place.bay.name, led))
        elif place.disk and place.disk.gone_since is None and led == "locate":
            lack = f"{place.disk.title} has no LED that baytop can control."
            self._confirm(StressPlan("blink", _BLINK_SECONDS, (place.disk.id,)), lack)
        else:
            self._say(f"{place.label} has no LED that baytop can control", False)

    def _stress(self, line: Line | None) -> None:
        state = self._feed.newest
        if state.stress.state == "running":
            self._say("a stress run is going; X stops it", False)
        else:
            self._ask(
                StressDialog(state, state.disks.get((line and line.disk) or self._scene.disk), self._confirm)
            )

    def _confirm(self, plan: StressPlan, preface: str = "") -> None:
        state = self._feed.newest
        remarks = ([(preface, "text")] if preface else []) + [(describe(state, plan), "text")]
        remarks += [(f"▲ {warning}", "bold warning") for warning in warnings_for(state, plan)]
        self._ask(Confirm("Stress run", remarks, lambda: self._feed.send(StartStress(plan))))

    def _record(self) -> None:
        feed = self._feed
        if feed.recording.path:
            feed.send(StopRecording())
        else:
            host = "".join(
                letter for letter in feed.newest.host.name if letter.isalnum() or letter in "-."
            ).lstrip(".-")
            name = f"{host or 'baytop'}-{datetime.now():%Y%m%d-%H%M%S}.baytop"
            feed.send(StartRecording(os.path.join(self._options.record_directory, name)))

    def _note(self) -> None:
        time = self._feed.state.time  # the moment of the key, however long the typing takes
        self._ask(
            Prompt(
                "Note",
                "",
                "It goes into the event log and the recording.",
                lambda text: self._feed.send(AddNote(text or "marked", time)),
            )
        )

    def _toggle_mute(self, line: Line | None) -> None:
        chosen = line.finding.id if line and line.finding else None
        found = next((each for each in self._feed.newest.findings.active if each.id == chosen), None)
        if found is None:
            self._say("select a finding that still holds, in 9", False)
        elif found.muted:
            self._feed.send(UnmuteFinding(found.id))
        else:
            self._ask(MuteDialog(found, self._feed.send))

    def _ping(self, targets: tuple[str, ...]) -> None:
        self._feed.send(SetPingTargets(targets))
        self._options.remember_targets(targets)
