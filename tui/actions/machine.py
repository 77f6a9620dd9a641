"""Actions on the machine: LEDs, stress runs, recording, notes, mutes and pings."""

from __future__ import annotations

import os
from datetime import datetime
from functools import partial

from baytop.engine.model.inventory.bays import BaySlot
from baytop.engine.protocol.commands import (
    AddNote,
    SetLed,
    SetPingTargets,
    StartRecording,
    StartStress,
    StopRecording,
    UnmuteFinding,
)
from baytop.engine.samples.bays import Enclosures, Led
from baytop.engine.samples.stress import StressPlan
from baytop.engine.state import State
from baytop.engine.stress.plan import describe, warnings_for
from baytop.tui.actions.action import Refused
from baytop.tui.actions.hosts import on_host, toggle_mute_across
from baytop.tui.dialogs.form import Confirm, Prompt
from baytop.tui.ui import Ui

_BLINK_S = 60.0
_LED_LAG_FRAMES = 2


def _selected_bay(ui: Ui) -> BaySlot | None:
    bays, line = ui.feed.newest.bays, ui.line
    if line and line.place:
        return next((place for place in bays.places if place.key == line.place.key), None)
    return bays.by_disk.get(line.disk if line else ui.scene.disk)


def _awaits_bays(state: State) -> bool:
    """Say whether the first listing of the enclosures is still under way."""
    source = state.source("bays")
    return state.facts.get(Enclosures) is None and (source is None or source.state == "stale")


def toggle_led(ui: Ui, led: Led) -> None:
    if line := ui.line:  # so that the next press, in any pane, means the same bay
        ui.view.select(line)
    place, state = _selected_bay(ui), ui.feed.newest
    if place is None:
        raise Refused("select a disk or a bay first")
    key = place.key + on_host(ui)
    if place.has_led and place.bay and place.enclosure:
        is_on = bool(getattr(place.bay, led))
        asked = ui.asked_leds.get((key, led))
        if asked and state.frames - asked[1] < _LED_LAG_FRAMES:  # no frame shows the last press yet
            is_on = asked[0]
        ui.asked_leds[key, led] = (not is_on, state.frames)
        ui.feed.send(SetLed(not is_on, "", place.enclosure.id, place.bay.name, led))
    elif place.disk and _awaits_bays(state):  # the sampler keeps the order until it knows the bay
        ui.feed.send(SetLed(True, place.disk.id, led=led))
        ui.shell.say(f"waiting for the enclosures to tell the bay of {place.disk.title}")
    elif place.disk and place.disk.gone_since is None and led == "locate":
        lack = f"{place.disk.title} has no LED that baytop can control."
        _confirm_stress(ui, StressPlan("blink", _BLINK_S, (place.disk.id,)), lack)
    else:
        raise Refused(f"{place.label} has no LED that baytop can control")


def start_stress(ui: Ui) -> None:
    from baytop.tui.dialogs.stress import StressDialog

    state, line = ui.feed.newest, ui.line
    if state.stress.state == "running":
        raise Refused(f"a stress run is going; {ui.scene.keys.label('stop_stress')} stops it")
    disk = state.disks.get((line and line.disk) or ui.scene.disk)
    ui.shell.ask(StressDialog(state, disk, partial(_confirm_stress, ui), on_host(ui)))


def _confirm_stress(ui: Ui, plan: StressPlan, preface: str | None = None) -> None:
    state = ui.feed.newest
    remarks = ([(preface, "text")] if preface else []) + [(describe(state, plan), "text")]
    remarks += [(f"▲ {warning}", "bold warning") for warning in warnings_for(state, plan)]
    ui.shell.ask(Confirm(f"Stress run{on_host(ui)}", remarks, partial(ui.feed.send, StartStress(plan))))


def new_file_path(ui: Ui, ending: str) -> str:
    """Return a path in the record directory that is named for the host and this second."""
    letters = (letter for letter in ui.feed.newest.host.name if letter.isalnum() or letter in "-.")
    host = "hosts" if ui.feed.hosts else "".join(letters).lstrip(".-") or "baytop"
    return os.path.join(ui.options.record_directory, f"{host}-{datetime.now():%Y%m%d-%H%M%S}.{ending}")


def toggle_recording(ui: Ui) -> None:
    ui.feed.send(StopRecording() if ui.feed.recording.path else StartRecording(new_file_path(ui, "baytop")))


def add_note(ui: Ui) -> None:
    feed, time = ui.feed, ui.feed.state.time  # the moment of the key, however long the typing takes
    explanation = "It goes into the event log and the recording."
    ui.shell.ask(Prompt("Note", "", explanation, lambda text: feed.send(AddNote(text or "marked", time))))


def toggle_mute(ui: Ui) -> None:
    from baytop.tui.dialogs.mute import MuteDialog

    if ui.feed.hosts and toggle_mute_across(ui, ui.feed.hosts):
        return
    line = ui.line
    chosen = line.finding.id if line and line.finding else None
    found = next((each for each in ui.feed.newest.findings.active if each.id == chosen), None)
    if found is None:
        raise Refused(f"select a finding that still holds, in {ui.scene.keys.label('show_findings')}")
    if found.muted:
        ui.feed.send(UnmuteFinding(found.id))
    else:
        ui.shell.ask(MuteDialog(found, ui.feed.send))


def choose_pings(ui: Ui) -> None:
    from baytop.tui.dialogs.ping import PingDialog

    def ping(targets: tuple[str, ...]) -> None:
        ui.feed.send(SetPingTargets(targets))
        ui.options.remember_targets(targets)

    ui.shell.ask(PingDialog(ui.feed.newest, ping))
