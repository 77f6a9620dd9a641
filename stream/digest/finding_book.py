"""The findings of a long time, put together from those of several engines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Optional

from baytop.engine.findings.finding import Finding
from baytop.stream.format.summary import Summary

MOST_FINDINGS = 50_000
Episode = tuple[str, Optional[float]]


class FindingBook:
    """Two engines may date the same trouble differently. It is one finding if it holds where they meet."""

    def __init__(self) -> None:
        self.forgotten = 0
        self._findings: dict[Episode, Finding] = {}
        self._holding: dict[str, Finding] = {}
        self._starts: dict[Episode, float | None] = {}
        self._is_at_seam = False

    @property
    def all(self) -> list[Finding]:
        return list(self._findings.values())

    def replace_all(self, findings: Iterable[Finding]) -> None:
        """Takes the findings of an engine that was given the earlier ones, and has gone on from there."""
        self._findings = {found.episode: found for found in findings}
        self._holding = {found.id: found for found in self._findings.values() if found.end is None}
        self._is_at_seam = True

    def add(self, summary: Summary) -> None:
        """Takes the next minute, as its recorder judged it."""
        if self._is_at_seam:
            for found in summary.findings:
                if found.id in self._holding and (found.start or 0.0) <= summary.start:
                    self._starts[found.episode] = self._holding[found.id].start
        for found in self._holding.values():  # the summary has it again if it still holds
            if self._is_at_seam:
                self._findings[found.episode] = replace(found, end=summary.start, status="resolved")
            else:
                self._findings.pop(found.episode, None)
        findings = [
            replace(found, start=self._starts.get(found.episode, found.start)) for found in summary.findings
        ]
        self._findings |= {found.episode: found for found in findings}
        self._holding, self._is_at_seam = {found.id: found for found in findings if found.end is None}, False
        while len(self._findings) > MOST_FINDINGS:
            del self._findings[next(iter(self._findings))]
            self.forgotten += 1
