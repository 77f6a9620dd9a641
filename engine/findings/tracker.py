"""Runs the detectors, and follows each finding from its start to its end."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from baytop.engine.findings.finding import Finding
from baytop.engine.findings.news import News
from baytop.engine.findings.rules.disk_health import DiskHealth
from baytop.engine.findings.rules.host import BondDegraded, MemoryPopulation
from baytop.engine.findings.rules.links import LinkDowngraded, LinkErrors
from baytop.engine.findings.rules.nfs import NfsSlow
from baytop.engine.findings.rules.ping_stall import PingStall
from baytop.engine.findings.rules.rebuild import PoolTrouble
from baytop.engine.findings.rules.slow_disks import SlowDisks
from baytop.engine.findings.rules.usb import UsbDropouts
from baytop.engine.model.slowness import Slowness
from baytop.engine.samples.base import Frame
from baytop.engine.samples.session import SEVERITY_RANK

if TYPE_CHECKING:
    from baytop.engine.state import State

KINDS = (
    "usb_dropout", "pool_suspended", "shared_path", "rebuild_stalled", "hung_disk", "smr", "rebuild_limited",
    "nfs_slow", "slow_disk", "ping_stall", "disk_health", "hot_disk", "link_errors", "bond_degraded",
    "link_downgraded", "memory_population",
)  # fmt: skip
"""Causes before their effects, which is their order within one severity."""
_EXPLAINED_BY = {
    "slow_disk": {
        "shared_path",
        "smr",
        "rebuild_limited",
        "rebuild_stalled",
        "nfs_slow",
        "hung_disk",
        "usb_dropout",
    },
    "hung_disk": {"shared_path", "rebuild_stalled"},
    "rebuild_limited": {"shared_path", "smr", "rebuild_stalled", "hung_disk"},
}
_WARNS_OF_SLOW_DISKS = ("slow_disk", "smr", "shared_path", "rebuild_limited", "nfs_slow")
_SAME_IF_BACK_WITHIN = 60.0
_FIRST_FRAMES = 6
_MOST_ENDED = 500

Key = tuple[str, str]


def _rank(finding: Finding) -> tuple[int, int]:
    kind = finding.kind
    if kind == "usb_dropout" and finding.severity != "critical":
        kind = "disk_health"  # no pool is the worse for it now, so it gives way to what is still going on
    return -SEVERITY_RANK.get(finding.severity, 0), KINDS.index(kind) if kind in KINDS else 99


def _by_disk(findings: Iterable[Finding]) -> dict[str, list[tuple[str, set[str]]]]:
    """For each disk, the kind and the disks of each finding that names it."""
    index: dict[str, list[tuple[str, set[str]]]] = {}
    for finding in findings:
        entry = (finding.kind, set(finding.disks))
        for disk in finding.disks:
            index.setdefault(disk, []).append(entry)
    return index


def _is_explained(finding: Finding, others: dict[str, list[tuple[str, set[str]]]]) -> bool:
    kinds = _EXPLAINED_BY.get(finding.kind, ())
    candidates = others.get(finding.disks[0], ()) if finding.disks else ()
    return any(kind in kinds and disks.issuperset(finding.disks) for kind, disks in candidates)


def shown_from(finding: Finding, everything: Iterable[Finding]) -> float:
    """Its start, or the end of the better explanation that stood in its place at first."""
    start, end = finding.start or 0.0, finding.end or float("inf")
    if finding.kind not in _EXPLAINED_BY:
        return start
    kinds, disks = _EXPLAINED_BY[finding.kind], set(finding.disks)
    causes = (it for it in everything if it.kind in kinds and disks.issubset(it.disks))
    at_first = (it for it in causes if (it.start or 0.0) < start + _SAME_IF_BACK_WITHIN)
    return max((it.end for it in at_first if it.end and start < it.end < end), default=start)


class Findings:
    def __init__(self) -> None:
        self.slowness = slowness = Slowness()
        dropouts = UsbDropouts()
        self._detectors = [
            SlowDisks(slowness), PoolTrouble(slowness), PingStall(slowness), NfsSlow(), dropouts,
            DiskHealth(dropouts), LinkErrors(), LinkDowngraded(), BondDegraded(), MemoryPopulation(),
        ]  # fmt: skip
        self._found: list[list[Finding]] = [[] for _ in self._detectors]
        self.active: list[Finding] = []
        """Most important first."""
        self.raised: list[Finding] = []
        """Those that began with the latest frame, or became more than information."""
        self._news = News()
        self._ended: list[Finding] = []
        self._newly_ended: list[Finding] = []
        self._carried: list[Finding] = []

    @property
    def all(self) -> list[Finding]:
        """Active and ended, oldest first. `(kind, subject, start)` identifies each."""
        return sorted(self._ended + self.active, key=lambda finding: finding.start or 0.0)

    def update(self, state: State, frame: Frame) -> None:
        self.slowness.update(state)
        for index, detector in enumerate(self._detectors):
            detector.observe(state, frame)
            if state.frames <= _FIRST_FRAMES or state.frames % detector.every == 0 or state.host.interval > 2:
                self._found[index] = list(detector.detect(state))
        carrying = bool(self._carried)
        if self.active or carrying or any(self._found):
            self._track(state.time, [finding for found in self._found for finding in found])
        if carrying:
            self._mark_slow_on_record(state)
        self.raised = self._news.among(self.active)

    def take_changed(self) -> tuple[Finding, ...]:
        """The active findings, and those that have ended since the last call."""
        ended, self._newly_ended = self._newly_ended, []
        return (*(finding for finding in ended if finding in self._ended), *self.active)

    def restore(self, state: State, findings: Iterable[Finding], known_until: float) -> None:
        """After a seek: take over what an engine that had seen everything found.

        The detectors have seen only a warm-up, so each such finding is kept until its recorded end.
        """
        now = state.time
        begun = [finding for finding in findings if (finding.start or 0.0) <= now]
        self._ended = [finding for finding in begun if finding.end is not None and finding.end <= now]
        self._carried = [
            replace(it, end=it.end or known_until) for it in begun if it.end is None or it.end > now
        ]
        self.active = sorted((replace(finding, end=None) for finding in self._carried), key=_rank)
        self._mark_slow_on_record(state)

    def _mark_slow_on_record(self, state: State) -> None:
        warnings = (
            it for it in self._carried if it.kind in _WARNS_OF_SLOW_DISKS and it.severity == "warning"
        )
        named = {disk_id for finding in warnings for disk_id in finding.disks}
        for disk in state.disks:
            disk.slow_on_record = disk.id in named

    def _track(self, now: float, found: list[Finding]) -> None:
        self._carried = [finding for finding in self._carried if (finding.end or 0.0) > now]
        current: dict[Key, Finding] = {(it.kind, it.subject): replace(it, end=None) for it in self._carried}
        current |= {(it.kind, it.subject): it for it in found if it.end is None}
        everything = _by_disk(current.values())
        holding = [finding for finding in current.values() if not _is_explained(finding, everything)]
        before = {(finding.kind, finding.subject): finding for finding in self.active}
        for over in (finding for finding in found if finding.end is not None):
            if not any((it.kind, it.subject) == (over.kind, over.subject) for it in self._ended):
                before.pop((over.kind, over.subject), None)
                self._end(over)
        self.active = []
        for finding in holding:
            known = before.pop((finding.kind, finding.subject), None) or self._reopen(finding, now)
            self.active.append(replace(finding, start=known.start if known else finding.start or now))
        self.active.sort(key=_rank)
        causes = _by_disk(holding) if before else {}
        for finding in before.values():
            # One that a better explanation has soon replaced was only a first guess.
            if not (
                _is_explained(finding, causes) and now - (finding.start or now) < 2 * _SAME_IF_BACK_WITHIN
            ):
                self._end(replace(finding, end=now))

    def _reopen(self, finding: Finding, now: float) -> Finding | None:
        for index, ended in enumerate(self._ended):
            same = (ended.kind, ended.subject) == (finding.kind, finding.subject)
            if same and now - (ended.end or 0.0) < _SAME_IF_BACK_WITHIN:
                return self._ended.pop(index)
        return None

    def _end(self, finding: Finding) -> None:
        self._ended = [*self._ended[-_MOST_ENDED:], finding]
        self._newly_ended = [*self._newly_ended[-_MOST_ENDED:], finding]
