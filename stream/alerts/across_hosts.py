"""Alerts for the findings across hosts. They go out from this machine; each host's sampler sends its own."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from baytop.collectors.programs.running import Programs
from baytop.engine.findings.finding import Finding
from baytop.engine.findings.fleet_kinds import HOST_UNREACHABLE, SHARED_DISK
from baytop.engine.protocol.settings import Settings
from baytop.engine.samples.session import Notice
from baytop.stream.alerts.alert import Alert, AlertType, ChangeFilter
from baytop.stream.alerts.command import run_alert_command
from baytop.stream.alerts.dispatcher import Dispatcher
from baytop.stream.alerts.store import LedgerStore
from baytop.stream.playback.live_session import LiveSession

_SURE_AFTER_S = 90.0
"""For how long every host must have been seen, before an earlier baytop's findings count as resolved."""
_LEDGER_EVERY_S = 30.0
_EXIT_WAIT_S = 1.2


class HostAlerts:
    def __init__(self, session: LiveSession, settings: Settings) -> None:
        self._session, self._programs = session, Programs()
        # A ledger of their own, since a sampler would take what it does not see for cured.
        self._store = LedgerStore(settings.root, (*settings.alert_command, "--hosts", *sorted(session.feeds)))
        send = partial(run_alert_command, self._programs, settings.alert_command)
        self._dispatcher = Dispatcher(self._store, send, settings.alert_on)
        self._filter = ChangeFilter()
        self._cured: set[str] = set()
        self._due, self._leaving = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="alerts", daemon=True)
        self._thread.start()
        session.after_judging.append(self._observe)

    def close(self) -> list[str]:
        self._leaving = True
        self._due.set()
        self._thread.join(_EXIT_WAIT_S)
        self._store.close(_EXIT_WAIT_S / 4)
        self._programs.stop_all()
        return self._dispatcher.describe_undelivered()

    def _observe(self) -> None:
        self._dispatcher.submit([*self._changes(), *self._cures()])
        if self._dispatcher.is_due:
            self._due.set()

    def _run(self) -> None:
        was_failing = leaving = False
        while not leaving:
            self._due.clear()
            leaving = self._leaving
            self._dispatcher.deliver(leaving)
            if (failure := self._dispatcher.failure) and not was_failing:
                self._session.notify(Notice(f"{failure}; it will be tried again", ok=False))
            was_failing = bool(failure)
            if not self._leaving:
                self._due.wait(_LEDGER_EVERY_S)

    def _changes(self) -> Iterator[Alert]:
        findings = self._session.fleet.findings
        yield from (
            self._alert("resolved", each.finding) for each in findings.changes if each.type == "resolved"
        )
        # The hosts that see a shared disk have each told of it.
        own = (found for found in findings.active if not found.muted and found.kind != SHARED_DISK.name)
        for found in self._filter.changed(own):
            yield self._alert("raised", found)
            if found.status == "unknown":
                yield self._alert("unknown", found)

    def _cures(self) -> Iterator[Alert]:
        """Yield resolved alerts for findings that an earlier baytop alerted and that have gone."""
        session, now = self._session, self._session.now
        links = {target: session.link_at(target, now) for target in session.feeds}
        up_for = {target: now - link.since if link.state == "up" else 0.0 for target, link in links.items()}
        unseen = [
            entry.alert
            for entry in self._dispatcher.unclaimed
            if not session.fleet.findings.holds(entry.alert.finding.id)
        ]
        self._cured &= {alert.finding.id for alert in unseen}
        for alert in (alert for alert in unseen if alert.finding.id not in self._cured):
            found = alert.finding
            is_back = found.kind == HOST_UNREACHABLE.name and up_for.get(found.subject, 0.0) > 0
            if is_back or min(up_for.values()) >= _SURE_AFTER_S:
                self._cured.add(found.id)
                yield replace(alert, change="resolved", wall=time.time())

    def _alert(self, change: AlertType, found: Finding) -> Alert:
        member = self._session.latest.member(self._session.fleet.placed(found).hosts[0])
        return Alert.about(change, found, member.state, member.name, time.time())
