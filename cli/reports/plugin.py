"""The result of `baytop check`, after the Monitoring Plugins Development Guidelines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from baytop.cli.reports.finding_json import finding_json
from baytop.engine.findings.catalog import rank
from baytop.engine.findings.finding import Evidence, Finding
from baytop.engine.findings.muting import config_covers
from baytop.engine.frozen import frozen
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.text.headline import with_remarks, with_the_rest
from baytop.engine.units import counted, printable
from baytop.stream.status.public_status import with_digests
from baytop.stream.status.status import Status

_STATES = ("ok", "warning", "critical", "unknown")
"""In the order of their exit statuses."""
_UNITS = {"s": "s", "ms": "ms", "us": "us", "%": "%", "B": "B", "bytes": "B"}
"""The guidelines know no others."""
_LONGEST_TEXT = 400
_LONGEST_LINE = 1000
"""NRPE 2 passes on 1,024 bytes."""


@frozen
class CheckResult:
    statuses: Sequence[Status]
    findings: Sequence[Finding]
    """Most important first, and the muted last."""
    doubts: Sequence[str]
    remarks: Sequence[str]

    @classmethod
    def of(cls, statuses: Sequence[Status], mutes: ConfigMutes, faults: Sequence[str] = ()) -> CheckResult:
        """Join what several baytops say. Of two showings of one finding, the graver counts.

        `faults` are those of baytops that say nothing. Each is a doubt, and is said whatever the verdict.
        """
        mutes = with_digests(mutes)
        every = [
            replace(found, muted=True)
            if config_covers(mutes, found.kind, status.names.get(found.subject, (found.subject,)))
            else found
            for status in statuses
            for found in status.findings
        ]
        explained = {effect for found in every if not found.muted for effect in found.explains}
        by_id: dict[str, Finding] = {}
        for found in sorted(every, key=lambda found: (rank(found)[0], not found.muted, rank(found))):
            if found.id not in explained or not by_id:
                by_id.setdefault(found.id, found)
        doubts = dict.fromkeys([*faults, *(doubt for status in statuses for doubt in status.doubts)])
        remarks = [*faults, *(remark for status in statuses for remark in status.remarks)]
        return cls(statuses, sorted(by_id.values(), key=lambda found: found.muted), list(doubts), remarks)

    @property
    def state(self) -> str:
        if self._counting and self._counting[0].severity != "info":
            return self._counting[0].severity
        return "unknown" if self.doubts else "ok"

    @property
    def exit_status(self) -> int:
        return _STATES.index(self.state)

    @property
    def summary(self) -> str:
        counting, muted = self._counting, [found for found in self.findings if found.muted]
        if self.state == "unknown":
            parts = [self.doubts[0][:_LONGEST_TEXT]]
        elif counting:
            unchecked = " (as last seen)" if counting[0].status == "unknown" else ""
            parts = [with_the_rest(counting[0].summary[:_LONGEST_TEXT] + unchecked, counting)]
        else:
            watched = [counted(self._disk_count, "disk")]
            pools = {pool for status in self.statuses for pool in status.pools}
            watched += [counted(len(pools), "pool")] if pools else []
            parts = [f"{'nothing new' if muted else 'all is well'}: {', '.join(watched)}"]
        parts = [with_remarks(parts[0], self.remarks)]
        if muted:
            parts.append(f"{len(muted)} muted: {muted[0].summary[: _LONGEST_TEXT // 2]}")
        return "; ".join(parts)

    def as_line(self) -> str:
        line = f"{_opening(self.state, self.summary)} |"
        for figure in self._performance_data():
            if len(f"{line} {figure}".encode()) <= _LONGEST_LINE:
                line += f" {figure}"
        return line

    def as_json(self) -> str:
        recorders = [status.pid for status in self.statuses if status.role == "recorder"]
        details = {
            "host": self.statuses[0].host,
            "source": "recorder" if recorders else "own",
            "recorders": recorders,
            "counts": self._counts(),
            "blind_spots": self.doubts,
            "findings": [finding_json(found) for found in self.findings],
        }
        return _document(self.state, self.summary, details)

    @property
    def _counting(self) -> list[Finding]:
        return [found for found in self.findings if not found.muted]

    @property
    def _disk_count(self) -> int:
        return len({disk for status in self.statuses for disk in status.disks})

    def _counts(self) -> dict[str, int]:
        severities = [found.severity for found in self._counting]
        counts: dict[str, int] = {name: severities.count(name) for name in ("critical", "warning", "info")}
        return counts | {"muted": len(self.findings) - len(severities), "disks": self._disk_count}

    def _performance_data(self) -> Iterator[str]:
        yield from (f"{name}={count};;;0" for name, count in self._counts().items())
        labels: set[str] = set()
        for found in self._counting:
            for figure in found.measurements:
                label = re.sub(r"[^A-Za-z0-9_.:/-]", "_", f"{figure.name or 'value'}:{found.id}")
                if label not in labels:  # a finding of many disks gives its first, which is its worst
                    labels.add(label)
                    yield f"'{label}'={_figure(figure)}"


def failure_output(reason: str, as_json: bool) -> tuple[int, str]:
    """Return the exit status and the output for a check that could not be made."""
    details = {
        "host": None,
        "source": None,
        "recorders": [],
        "counts": None,
        "blind_spots": [reason],
        "findings": [],
    }
    output = _document("unknown", reason, details) if as_json else _opening("unknown", reason[:_LONGEST_TEXT])
    return _STATES.index("unknown"), output


def _opening(state: str, text: str) -> str:
    return f"BAYTOP {state.upper()} - {printable(text).replace('|', '/')}"


def _document(state: str, summary: str, details: dict[str, Any]) -> str:
    opening = {"schema": 1, "status": state, "exit_status": _STATES.index(state), "summary": summary}
    return json.dumps(opening | details, indent=1)


def _figure(figure: Evidence) -> str:
    """Give a value with its unit. A bare threshold is an upper bound, so a limit above the value is left out."""
    value = figure.value or 0.0
    text = _number(value) + _UNITS.get(figure.unit, "")
    return f"{text};{_number(figure.limit)}" if figure.limit is not None and figure.limit <= value else text


def _number(value: float) -> str:
    """Give plain digits, since an exponent is not allowed."""
    return f"{value:.3f}".rstrip("0").rstrip(".")
