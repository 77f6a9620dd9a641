"""Keeps the mutes in a file that the user's baytops share, and gives them to the engine."""

from __future__ import annotations

import fcntl
import json
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Optional

from baytop.collectors.errors import Broken
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.collectors.state_files import make_private, save_durably, state_folder
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.muting import (
    counts_of,
    describe_term,
    has_expired,
    has_worsened,
    mute_for,
    subject_names,
)
from baytop.engine.frozen import frozen
from baytop.engine.protocol.commands import Command, MuteFinding, UnmuteFinding
from baytop.engine.protocol.serialize import from_plain
from baytop.engine.samples.base import Sample
from baytop.engine.samples.mutes import Mute, Mutes
from baytop.engine.samples.session import Event, Notice
from baytop.engine.state import State
from baytop.stream.status.absence import Absences, Visibility

_EXIT_WAIT_S = 0.3


@frozen
class SavedMute:
    finding: Finding
    """As it was when it was muted."""
    viewpoint: Visibility
    until: Optional[float] = None
    names: tuple[str, ...] = ()
    """What else its subject was called."""
    counts: dict[str, float] = field(default_factory=dict)
    """With those of its effects."""

    @property
    def mute(self) -> Mute:
        return mute_for(self.finding, self.until, self.counts)


Edits = Mapping[str, Optional[SavedMute]]
"""By the finding's id: its new mute, or None to end the one that it has."""


def mutes_path() -> Path:
    return state_folder() / "mutes.json"


def read_mutes() -> dict[str, SavedMute]:
    """Return the saved mutes that have not expired. It may block. Raises OSError, and ValueError for damage."""
    try:
        saved = from_plain(tuple[SavedMute, ...], json.loads(mutes_path().read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {each.finding.id: each for each in saved if not has_expired(each.mute, time.time())}


def edit_mutes(edits: Edits) -> None:
    """Change the saved mutes, and keep what others change meanwhile. It may block. Raises OSError."""
    path = mutes_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            saved = read_mutes()
        except ValueError:
            saved = {}
        save_durably(path, list(_edited(saved, edits).values()))


def _edited(saved: Mapping[str, SavedMute], edits: Edits) -> dict[str, SavedMute]:
    return {key: each for key, each in {**saved, **edits}.items() if each}


class MuteKeeper(Source):
    """A change holds at once, and is saved when the state folder allows."""

    name = "mutes"
    commands = (MuteFinding, UnmuteFinding)
    period = 2.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._lock = threading.Lock()
        self._saved: dict[str, SavedMute] = {}
        self._unsaved: dict[str, SavedMute | None] = {}
        self._all_saved = threading.Event()
        self._all_saved.set()
        self._has_warned = self._has_read = False
        self._absences = Absences(machine.settings)
        self._state: State | None = None

    def read(self) -> Iterable[Sample]:
        if not self._has_read:
            self._has_read = True
            make_private(state_folder(), "*.json")
        with self._lock:
            edits = dict(self._unsaved)
        try:
            if edits:
                edit_mutes(edits)
            saved = read_mutes()
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is damaged"
            problem = f"cannot {'write' if edits else 'read'} {mutes_path()}: {reason}"
            if edits and not self._has_warned:
                self._has_warned = True
                self.machine.emit(Notice(f"{problem}; the change holds only in this baytop", ok=False))
            raise Broken(problem) from error
        with self._lock:
            self._saved, self._has_warned = saved, False
            self._unsaved = {
                key: edit for key, edit in self._unsaved.items() if key not in edits or edits[key] is not edit
            }
            if not self._unsaved:
                self._all_saved.set()
            self._publish()
        return ()

    def observe(self, state: State) -> None:
        """End the mutes of findings that have got worse, and the untimed ones of those that are over."""
        self._state = state
        mutes = _edited(self._saved, self._unsaved)
        if not mutes:
            return
        for found in state.findings.active:
            if found.id in mutes and has_worsened(found, mutes[found.id].mute, state.findings.explained):
                self._change(found.id, None, f"no longer muted, since it has got worse: {found.summary}")
        untimed = {key: each for key, each in mutes.items() if each.until is None}
        absent = self._absences.review(state, ((each.finding, each.viewpoint) for each in untimed.values()))
        ended = [found for found, is_over in absent if is_over]
        ended += [change.finding for change in state.findings.changes if change.type == "resolved"]
        for found in (found for found in ended if found.id in untimed):
            self._change(found.id, None, f"no longer muted, since it has ended: {found.summary}")

    def handle(self, command: Command) -> None:
        assert isinstance(command, (MuteFinding, UnmuteFinding))
        state = self._state
        found = state and next((each for each in state.findings.active if each.id == command.id), None)
        if not (state and found):
            answer = Notice("that finding no longer holds", ok=False)
        elif isinstance(command, MuteFinding):
            until = None if command.seconds is None else state.wall + command.seconds
            saved = SavedMute(
                found,
                Visibility.of(state, self.machine.settings, found),
                until,
                subject_names(state, found.subject),
                counts_of(found, state.findings.explained),
            )
            answer = Notice(f"muted {describe_term(saved.mute, state.wall)}: {found.summary}")
            self._change(found.id, saved, answer.message)
        elif found.id in _edited(self._saved, self._unsaved):
            answer = Notice(f"no longer muted: {found.summary}")
            self._change(found.id, None, answer.message)
        else:
            answer = Notice(
                "the config mutes it, under [mute]" if found.muted else "it is not muted", ok=False
            )
        self.machine.emit(replace(answer, request=command.request))

    def close(self) -> Iterable[str]:
        if self._all_saved.wait(_EXIT_WAIT_S):
            return ()
        return [f"a change to the mutes could not be saved in {mutes_path()}"]

    def _change(self, finding_id: str, edit: SavedMute | None, message: str) -> None:
        with self._lock:
            self._unsaved = {**self._unsaved, finding_id: edit}
            self._all_saved.clear()
            self._publish()
        self.machine.emit(Event(self.machine.clock.now(), "baytop", message, code="mute", burst="mute"))
        self.machine.wake(self.name)

    def _publish(self) -> None:
        self.machine.emit(Mutes(tuple(each.mute for each in _edited(self._saved, self._unsaved).values())))
