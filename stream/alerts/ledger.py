"""What has been told of each finding, so that it is told once, whichever baytop sees it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Optional

from baytop.engine.findings.muting import counts_of, has_grown
from baytop.engine.frozen import frozen
from baytop.engine.samples.session import SEVERITY_RANK
from baytop.stream.alerts.alert import Alert
from baytop.stream.status.runtime_folder import digest

_NEW_AFTER_ABSENT_S = 120.0
"""Runs that are too short to resolve a finding can still see that it has gone, so that its return is told."""
_SAME_NOTICE_S = 120.0
_MOST_ENTRIES = 5000


@frozen
class Entry:
    alert: Alert
    """The finding at its worst alerted severity."""
    holders: tuple[str, ...] = ()
    """The baytops that see it. While one of them lives, no other resolves it."""
    told_unknown: bool = False
    absent_at: Optional[float] = None


@dataclass
class Ledger:
    entries: dict[str, Entry] = field(default_factory=dict)
    notices: dict[str, float] = field(default_factory=dict)
    """When each recent end of a rebuild was alerted."""
    revision: int = 0


Told = dict[str, int]
"""All that other users may know of a ledger: the rank of each finding's severity, by the digest of its id."""


def told_in(ledger: Ledger) -> Told:
    alerts = [entry.alert for entry in ledger.entries.values() if entry.absent_at is None]
    return {
        digest(key): _rank(alert)
        for alert in sorted(alerts, key=_rank)
        for key in (
            alert.finding.id,
            *alert.finding.explains,
            *alert.finding.losses,
            *alert.viewpoint.other_ids,
        )
    }


def is_among(told: Told, alert: Alert) -> bool:
    return all(told.get(digest(key), -1) >= _rank(alert) for key in (alert.finding.id, *alert.finding.losses))


class LedgerEditor:
    """Reads and writes a ledger in the name of one baytop."""

    def __init__(self, ledger: Ledger, holder: str, is_alive: Callable[[str], bool]) -> None:
        self._ledger, self._holder, self._is_alive = ledger, holder, is_alive

    def due(self, alert: Alert) -> Alert | None:
        """Return the alert to send, or None if it is a repeat."""
        entry = self._entry_for(alert)
        if alert.is_news:
            if entry is None or self._has_lapsed(entry, alert):
                return replace(alert, change="raised")
            if not _is_worse(alert, entry):
                return None
            return replace(_under_id_of(entry, alert), change="escalated")
        if alert.change == "unknown":
            return alert if entry and not entry.told_unknown else None
        if alert.change == "resolved":
            return alert if entry and not self._other_holders(entry) else None
        if alert.change == "rebuild_ended":
            told_at = self._ledger.notices.get(alert.finding.id)
            return alert if told_at is None or abs(alert.wall - told_at) > _SAME_NOTICE_S else None
        return None if alert.change == "absent" else alert

    def record(self, alert: Alert) -> None:
        """Record an alert that was sent or suppressed."""
        entries, entry = self._ledger.entries, self._entry_for(alert)
        key = entry.alert.finding.id if entry else alert.finding.id
        if alert.is_news:
            entries[key] = self._with_news(entry, alert)
            if len(entries) > _MOST_ENTRIES:
                del entries[next(iter(entries))]
        elif alert.change == "rebuild_ended":
            recent = {
                name: at for name, at in self._ledger.notices.items() if alert.wall - at < _SAME_NOTICE_S
            }
            self._ledger.notices = {key: alert.wall} | recent
        elif entry and alert.change == "unknown":
            entries[key] = replace(entry, told_unknown=True)
        elif entry and alert.change == "absent" and entry.absent_at is None:
            entries[key] = replace(entry, absent_at=alert.wall)
        elif entry and alert.change == "resolved":
            if others := self._other_holders(entry):
                entries[key] = replace(entry, holders=others)
            else:
                del entries[key]

    def unclaimed(self) -> list[Entry]:
        """Return the entries that no other baytop sees."""
        return [entry for entry in self._ledger.entries.values() if not self._other_holders(entry)]

    def _with_news(self, entry: Entry | None, alert: Alert) -> Entry:
        if entry is None or self._has_lapsed(entry, alert):
            return Entry(alert, (self._holder,))
        told, holders = entry.alert, self._other_holders(entry)
        latest = _under_id_of(entry, alert) if _is_worse(alert, entry) else told
        if alert.finding.id == told.finding.id:
            holders += (self._holder,)
            explains = tuple(dict.fromkeys((*told.finding.explains, *alert.finding.explains)))
            losses = tuple(dict.fromkeys((*told.finding.losses, *alert.finding.losses)))
            latest = replace(latest, finding=replace(latest.finding, explains=explains, losses=losses))
        latest = replace(latest, viewpoint=latest.viewpoint.joined(told.viewpoint).joined(alert.viewpoint))
        return Entry(latest, holders, entry.told_unknown and alert.finding.status == "unknown")

    def _entry_for(self, alert: Alert) -> Entry | None:
        """Find a finding's own entry, or that of a cause which was alerted in its place.

        After a restart a disk that has vanished is unknown, and only its pool's trouble is seen.
        """
        entries, key = self._ledger.entries, alert.finding.id
        if key in entries or not alert.is_news:
            return entries.get(key)
        causes = (
            entry
            for entry in entries.values()
            if key in entry.alert.finding.explains or key in entry.alert.viewpoint.other_ids
        )
        return next((entry for entry in causes if self._holder not in entry.holders), None)

    def _has_lapsed(self, entry: Entry, alert: Alert) -> bool:
        is_long_gone = entry.absent_at is not None and alert.wall - entry.absent_at > _NEW_AFTER_ABSENT_S
        return is_long_gone and not self._other_holders(entry)

    def _other_holders(self, entry: Entry) -> tuple[str, ...]:
        return tuple(holder for holder in entry.holders if holder != self._holder and self._is_alive(holder))


def _rank(alert: Alert) -> int:
    return SEVERITY_RANK.get(alert.finding.severity, 0)


def _is_worse(alert: Alert, entry: Entry) -> bool:
    told = entry.alert
    has_outgrown = alert.was_muted and has_grown(alert.counts, told.counts or counts_of(told.finding))
    known = {told.finding.id, *told.finding.explains, *told.finding.losses, *told.viewpoint.other_ids}
    return _rank(alert) > _rank(told) or has_outgrown or not known.issuperset(alert.finding.losses)


def _under_id_of(entry: Entry, alert: Alert) -> Alert:
    """Give an effect the id of its cause, which is the id that was alerted."""
    told = entry.alert.finding
    if told.id == alert.finding.id:
        return alert
    return replace(
        alert, finding=replace(alert.finding, kind=told.kind, subject=told.subject, explains=told.explains)
    )
