"""Follows findings from their start to their end."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from baytop.engine.findings import disk_detectors, hardware_detectors, host_detectors, pool_detectors
from baytop.engine.findings.finding import Finding
from baytop.engine.samples.base import Frame
from baytop.engine.samples.session import SEVERITY_RANK

if TYPE_CHECKING:
    from baytop.engine.state import State


class Findings:
    def __init__(self) -> None:
        self._detectors = [
            detector
            for module in (disk_detectors, pool_detectors, hardware_detectors, host_detectors)
            for detector in module.create()
        ]
        self.active: list[Finding] = []
        """Most important first."""
        self.raised: list[Finding] = []
        """Those that began with the latest frame."""
        self._ended: list[Finding] = []

    @property
    def all(self) -> list[Finding]:
        """Active and ended, oldest first. `(kind, subject, start)` identifies each."""
        return sorted(self._ended + self.active, key=lambda finding: finding.start or 0.0)

    def update(self, state: "State", frame: Frame) -> None:
        before = {(finding.kind, finding.subject): finding for finding in self.active}
        self.active, self.raised = [], []
        for detector in self._detectors:
            for found in detector.detect(state):
                known = before.pop((found.kind, found.subject), None)
                self.active.append(replace(found, start=known.start if known else found.start or state.time))
                if not known:
                    self.raised.append(self.active[-1])
        self.active.sort(key=lambda finding: -SEVERITY_RANK.get(finding.severity, 0))
        self._ended += [replace(finding, end=state.time) for finding in before.values()]

    def restore(self, findings: Iterable[Finding]) -> None:
        """After a seek: take over what an engine that had seen everything held at this time."""
        findings = list(findings)
        self.active = [finding for finding in findings if finding.end is None]
        self._ended = [finding for finding in findings if finding.end is not None]
