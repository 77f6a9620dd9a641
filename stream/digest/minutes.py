"""What a recorder made of each minute: its summary and its totals, as they are or redacted."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from baytop.engine.findings.finding import Finding
from baytop.engine.model.usage.consumer import Consumer
from baytop.stream.format.chunks import SUMMARY, TOTALS, Damage
from baytop.stream.format.columns import Columns
from baytop.stream.format.summary import Summary
from baytop.stream.format.totals import Totals, key_of
from baytop.stream.recording.reader import FileSegment
from baytop.stream.recording.redact import Redactor


class Minute(NamedTuple):
    summary: Summary
    totals: Totals


def summary_of(segment: FileSegment) -> Summary | None:
    try:
        return Summary.from_chunk(segment.ending(SUMMARY), all_peaks=False)
    except Damage:
        return None


def _totals_of(segment: FileSegment) -> Totals | None:
    try:
        return Totals.from_chunk(segment.ending(TOTALS))
    except Damage:
        return None


class Minutes:
    def of(self, segment: FileSegment) -> Minute | None:
        """Return None if a part is missing, or cannot stand for the frames."""
        totals = _totals_of(segment)
        summary = summary_of(segment) if totals and not totals.gaps else None
        return Minute(summary, totals) if summary and totals else None

    def begin_run(self, segment: FileSegment) -> None:
        """Note a segment that does not follow on from the one before."""

    def note_played(self, findings: Iterable[Finding]) -> None:
        """Note what an engine has just made of the frames themselves."""

    def at_end(self, recorded: list[Finding]) -> list[Finding]:
        return recorded


class RedactedMinutes(Minutes):
    """A recorder's words may quote frames that the redactor has not seen: deleted, damaged or before `--from`.

    A finding that began in those is told in the words of an engine that played redacted frames, or else only
    by its kind.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._seen_from = math.inf
        self._consumer = lru_cache(maxsize=10_000)(self._redact_consumer)
        self._names = lru_cache(maxsize=100)(lambda names: list(map(redactor.redact_name, names)))
        self._played: dict[str, Finding] = {}

    def begin_run(self, segment: FileSegment) -> None:
        totals = _totals_of(segment)
        is_a_start = totals and totals.frames == len(segment)  # any later keyframe only restates
        self._seen_from = -math.inf if is_a_start else segment.start

    def note_played(self, findings: Iterable[Finding]) -> None:
        self._played |= {found.id: found for found in findings}

    def of(self, segment: FileSegment) -> Minute | None:
        if (minute := super().of(segment)) is None:
            return None
        log = tuple(entry for entry in minute.summary.log if entry.time >= self._seen_from)
        summary = self._redactor.redact_summary(
            replace(minute.summary, log=log), self._seen_from == -math.inf
        )
        findings = (
            found if (found.start or 0.0) >= self._seen_from else self._as_played(found)
            for found in summary.findings
        )
        return Minute(replace(summary, findings=tuple(findings)), self._redacted(minute.totals))

    def at_end(self, recorded: list[Finding]) -> list[Finding]:
        if self._seen_from == -math.inf:
            return recorded
        return [self._as_played(found) if found.end is None else found for found in recorded]

    def _as_played(self, found: Finding) -> Finding:
        words = f"{found.kind.replace('_', ' ')}: {found.subject}; the rest of it could not be redacted"
        played = self._played.get(found.id) or replace(
            found, summary=words, evidence=(), measurements=(), advice="", command="", at_risk=()
        )
        return replace(played, start=found.start, end=found.end, status=found.status)

    def _redacted(self, totals: Totals) -> Totals:
        name, sample = self._redactor.redact_name, self._redactor.redact_sample
        consumers = {key: self._consumer(consumer) for key, consumer in totals.consumers.items()}

        def renamed(group: str, columns: Columns) -> Columns:
            if group == "consumers":
                return columns._replace(keys=[key_of(consumers[key]) for key in columns.keys])
            return columns._replace(keys=self._names(tuple(columns.keys)))

        return replace(
            totals,
            sums={group: renamed(group, columns) for group, columns in totals.sums.items()},
            highs=totals.highs
            | {"disks": {name(key): c for key, c in totals.highs.get("disks", {}).items()}},
            latencies={
                group: each._replace(columns=renamed(group, each.columns))
                for group, each in totals.latencies.items()
            },
            targets=tuple(map(sample, totals.targets)),
            consumers={key_of(consumer): consumer for consumer in consumers.values()},
            runs=tuple(map(sample, totals.runs)),
        )

    def _redact_consumer(self, consumer: Consumer) -> Consumer:
        name = self._redactor.redact_name
        return consumer._replace(
            name=name(consumer.name),
            pool=consumer.pool and name(consumer.pool),
            user=consumer.user and name(consumer.user),
            guest=consumer.guest and name(consumer.guest),
            on=tuple(map(name, consumer.on)),
            pools=tuple(map(name, consumer.pools)),
            disks=tuple(map(name, consumer.disks)),
        )
