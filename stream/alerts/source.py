"""Turns what a sampler finds into alerts, and shows how their delivery goes."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from baytop.collectors.earlier_boots.boot import boot_time
from baytop.collectors.errors import Broken
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.findings.coverage import blind_spots
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.muting import counts_of, mutes_in_force
from baytop.engine.protocol.commands import Command, SendTestAlert
from baytop.engine.samples.base import Sample
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.session import Event, Notice, Severity
from baytop.engine.state import State
from baytop.engine.text.headline import headline
from baytop.engine.units import counted, format_duration
from baytop.stream.alerts.alert import Alert, AlertType, ChangeFilter, notice, variables_for
from baytop.stream.alerts.command import TIME_LIMIT_S, run_alert_command
from baytop.stream.alerts.dispatcher import DeliveryError, Dispatcher
from baytop.stream.alerts.rebuilds import RebuildEnds
from baytop.stream.alerts.store import LedgerStore
from baytop.stream.status.absence import Absences, Visibility, caveat_of, outlasts_a_reboot
from baytop.stream.status.runtime_folder import ledger_name
from baytop.stream.status.status import has_started, running_statuses

_MUTES_WAIT_S = 3.0
_LISTING_WAIT_S = 20.0
_EXIT_WAIT_S = 1.2
_COPY_EXIT_WAIT_S = 0.2


class Alerts(Source):
    name = "alert command"
    commands = (SendTestAlert,)
    period = 30.0
    """For the ledger, in which another baytop may have left a finding to be resolved."""
    timeout = TIME_LIMIT_S + 5

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        settings = machine.settings
        self._send = partial(run_alert_command, machine.programs, settings.alert_command)
        self._store = LedgerStore(settings.root, settings.alert_command)
        self._dispatcher = Dispatcher(self._store, self._send, settings.alert_on, machine.clock.now)
        self._absences, self._rebuilds = Absences(settings), RebuildEnds()
        self._has_begun = self._leaving = False
        self._filter = ChangeFilter()
        self._viewpoints: dict[str, Visibility] = {}
        """What could be seen when each finding was raised."""
        self._unconfirmed: dict[str, Alert] = {}
        """Those that went while their sources could not be read."""
        self._muted: set[str] = set()
        self._is_beside_a_recorder = bool(settings.disks)
        self._absent: dict[str, bool] = {}
        self._beat_at = float("-inf")
        self._booted: float | None = None
        self._tests: deque[int] = deque()
        self._reported: DeliveryError | None = None
        self._flushed = threading.Event()

    def observe(self, state: State) -> None:
        # A finding that the user has muted must not slip out while the mutes are being read.
        waited = state.time - state.started
        has_mutes = bool(state.source("mutes")) or waited >= _MUTES_WAIT_S
        # Until the disks are listed, a member's trouble has another id, and would be told again under that.
        self._has_begun |= has_mutes and (state.facts.get(Inventory) is not None or waited >= _LISTING_WAIT_S)
        if self._has_begun:
            self._dispatcher.submit([*self._changes(state), *self._cures(state), *self._notices(state)])
        if self._dispatcher.is_due:
            self.machine.wake(self.name)

    def handle(self, command: Command) -> None:
        self._tests.append(command.request)
        self.machine.wake(self.name)

    def read(self) -> Iterable[Sample]:
        while self._tests:
            yield self._send_test(self._tests.popleft())
        self._booted = boot_time(self.machine)
        self._is_beside_a_recorder = bool(self.machine.settings.disks) and self._finds_a_recorder()
        dispatcher, leaving = self._dispatcher, self._leaving
        dispatcher.deliver(leaving)
        if leaving:
            self._flushed.set()
        yield from self._report(dispatcher.failure)
        if dispatcher.failure:
            waiting, delay = counted(dispatcher.waiting, "alert"), format_duration(dispatcher.retry_delay)
            raise Broken(f"{dispatcher.failure}; {waiting} will be tried again after {delay}", self.period)
        self.machine.programs.require(os.path.expanduser(self.machine.settings.alert_command[0]))

    def close(self) -> Iterable[str]:
        if self._dispatcher.waiting:
            self._leaving = True
            self.machine.wake(self.name)
            self._flushed.wait(_EXIT_WAIT_S)
        self._store.close(_COPY_EXIT_WAIT_S)
        return self._dispatcher.describe_undelivered()

    def _changes(self, state: State) -> Iterator[Alert]:
        findings = state.findings
        for found in (change.finding for change in findings.changes if change.type == "resolved"):
            viewpoint = self._viewpoints.pop(found.id, None)
            alert = self._alert(state, "resolved", found)
            alert = replace(alert, viewpoint=viewpoint or alert.viewpoint)
            if self._absences.could_see(state, found, alert.viewpoint, saw_it_end=True):
                yield replace(alert, caveat=caveat_of(state, found, alert.viewpoint, saw_it_end=True))
            else:
                self._unconfirmed[found.id] = alert
                yield replace(alert, change="absent")  # so that its return is told
        was_muted, self._muted = self._muted, {found.id for found in findings.muted}
        news = (change.finding for change in findings.changes if change.is_news)
        shown = {found.id: found for found in (*news, *findings.active)}.values()
        own = (found for found in shown if not (found.muted or self._leaves_to_the_recorder(state, found)))
        for found in self._filter.changed(own):
            is_unmuted = found.id in was_muted or found.id in mutes_in_force(state)
            alert = replace(self._alert(state, "raised", found), was_muted=is_unmuted)
            self._viewpoints[found.id] = self._viewpoints.get(found.id, alert.viewpoint).joined(
                alert.viewpoint
            )
            self._unconfirmed.pop(found.id, None)
            yield alert
            if found.status == "unknown":
                yield self._alert(state, "unknown", found)

    def _leaves_to_the_recorder(self, state: State, found: Finding) -> bool:
        """True if it concerns no disk that is watched here, and a recorder of all disks alerts it."""
        is_own = found.subject_type == "target" or any(map(state.disks.get, found.disks))
        return self._is_beside_a_recorder and not is_own

    def _finds_a_recorder(self) -> bool:
        settings = self.machine.settings
        return any(
            status.role == "recorder" and status.is_fresh and not status.selection
            for status in running_statuses(settings.root)
            if status.ledger == ledger_name(settings.alert_command)
        )

    def _cures(self, state: State) -> Iterator[Alert]:
        """Yield resolved alerts for findings that have gone."""
        told = {
            entry.alert.finding.id: entry.alert for entry in self._dispatcher.unclaimed
        } | self._unconfirmed
        before, self._absent = self._absent, {}
        known = ((alert.finding, alert.viewpoint) for alert in told.values())
        for found, has_stayed_away in self._absences.review(state, known):
            is_over = has_stayed_away and not self._may_be_hidden_by_the_reboot(state, told[found.id])
            self._absent[found.id] = is_over
            if is_over == before.get(found.id):
                continue
            alert = replace(told[found.id], change="absent", wall=state.wall)
            if is_over:
                self._unconfirmed.pop(found.id, None)
                caveat = caveat_of(state, found, alert.viewpoint, saw_it_end=found.id in self._viewpoints)
                alert = replace(alert, change="resolved", caveat=caveat)
            yield alert

    def _may_be_hidden_by_the_reboot(self, state: State, alert: Alert) -> bool:
        booted = self._booted
        if booted is None or alert.wall >= booted or alert.finding.id in self._viewpoints:
            return False
        return state.wall < booted + outlasts_a_reboot(state, alert.finding)

    def _notices(self, state: State) -> Iterator[Alert]:
        settings = self.machine.settings
        if "rebuild_ended" in settings.alert_on:
            yield from self._rebuilds.among(state)
        # A monitor sends none, or it would hide that the recorder has died.
        beats = "heartbeat" in settings.alert_on and settings.role == "recorder"
        if beats and state.time - self._beat_at >= settings.heartbeat_interval and has_started(state):
            self._beat_at = state.time
            text = headline(state).text
            severity: Severity = "warning" if any(blind_spots(state, state.sources)) else "info"
            yield notice(
                "heartbeat", "recorder", f"baytop is watching: {text}", state.host.name, state.wall, severity
            )

    def _alert(self, state: State, change: AlertType, found: Finding) -> Alert:
        return replace(
            Alert.about(change, found, state, state.host.name, state.wall),
            viewpoint=Visibility.of(state, self.machine.settings, found),
            counts=counts_of(found, state.findings.explained),
        )

    def _send_test(self, request: int) -> Notice:
        summary = "this is a test of baytop's alerts"
        try:
            self._send(variables_for([notice("test", "doctor", summary, os.uname().nodename, 0.0)]))
        except DeliveryError as error:
            return Notice(str(error), False, request)
        return Notice("the alert command has taken a test alert", request=request)

    def _report(self, failure: DeliveryError | None) -> Iterator[Sample]:
        """Log each failure, and tell the user when delivery stops and when it works again."""
        before, self._reported, now = self._reported, failure, self.machine.clock.now()
        if failure and failure is not before:
            yield Event(now, "baytop", str(failure), "warning", burst="alert", code="alert_failed")
        if failure and not before:
            yield Notice(f"{failure}; it will be tried again", ok=False)
        elif before and not failure:
            yield Event(now, "baytop", "alerts are being delivered again", code="alert_delivered")
            yield Notice("alerts are being delivered again")
