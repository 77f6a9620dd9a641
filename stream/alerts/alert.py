"""One thing to tell, and the variables in which the alert command gets it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from typing import Literal

from baytop.engine.findings.catalog import rank
from baytop.engine.findings.finding import Finding
from baytop.engine.frozen import frozen
from baytop.engine.samples.session import Severity
from baytop.engine.state import State
from baytop.engine.units import counted, printable
from baytop.stream.status.absence import Visibility

AlertType = Literal[
    "raised", "escalated", "unknown", "resolved", "absent", "rebuild_ended", "heartbeat", "test"
]
"""`absent` is never sent: it tells the ledger that a finding was looked for, and not seen."""
MOST_FOLDED = 100
_LONGEST_LINE = 250
_LONGEST_VALUE = 30_000
"""In characters of up to 4 bytes. Linux refuses to start a program with a variable of over 128 KiB."""
_PREFIXES = {
    "escalated": "worse: ",
    "unknown": "cannot be checked now: ",
    "resolved": "resolved: ",
    "ended": "no longer seen, and not known to be cured: ",
}


@frozen
class Alert:
    change: AlertType
    finding: Finding
    host: str
    wall: float
    disk_names: tuple[str, ...] = ()
    bays: tuple[str, ...] = ()
    viewpoint: Visibility = Visibility()
    counts: dict[str, float] = field(default_factory=dict)
    """What the finding and its effects count."""
    was_muted: bool = False
    """Its mute has just ended, so a count that has grown much is news."""
    caveat: str = ""
    """For one that is resolved: why its end is not known to be a cure."""

    @classmethod
    def about(cls, change: AlertType, found: Finding, state: State, host: str, wall: float) -> Alert:
        """`state` is that of the host which has the finding's disks."""
        disks = state.disks.all_of(found.disks)
        names, bays = tuple(disk.name for disk in disks), tuple(disk.bay for disk in disks if disk.bay)
        return cls(change, found, host, wall, names, bays)

    @property
    def told_as(self) -> str:
        return "ended" if self.caveat else self.change

    @property
    def is_news(self) -> bool:
        return self.change in ("raised", "escalated")

    @property
    def is_urgent(self) -> bool:
        return self.is_news and self.finding.severity == "critical"

    @property
    def is_prompt(self) -> bool:
        """Whether it goes out soon even in a flood. Someone may be waiting for a rebuild, to pull a disk."""
        return self.is_urgent or self.change == "rebuild_ended"

    @property
    def order(self) -> tuple[bool, tuple[int, ...]]:
        """A key that sorts the most important alert first."""
        return not self.is_news, rank(self.finding)


class ChangeFilter:
    """Passes each finding when it appears or changes. The ledger then says what is news."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[object, ...]] = {}

    def changed(self, shown: Iterable[Finding]) -> Iterator[Finding]:
        before, self._seen = self._seen, {}
        for found in shown:
            self._seen[found.id] = (found.severity, found.status, found.explains, found.losses)
            if self._seen[found.id] != before.get(found.id):
                yield found


def notice(
    change: AlertType, subject: str, summary: str, host: str, wall: float, severity: Severity = "info"
) -> Alert:
    """Make an alert that is about no finding."""
    return Alert(change, Finding(change, subject, severity, summary), host, wall)


def variables_for(alerts: Sequence[Alert]) -> dict[str, str]:
    """Word one alert, or several of one change folded into one. The first is the most important."""
    first, found = alerts[0], alerts[0].finding
    if len(alerts) == 1:
        summary, lines, advice, command = found.summary, list(found.evidence), found.advice, found.command
    else:
        summary = f"{found.summary} (+{counted(len(alerts) - 1, 'more finding')})"
        lines = [f"{each.finding.severity}: {each.finding.summary}"[:_LONGEST_LINE] for each in alerts]
        advice, command = "", ""
    if first.change == "resolved":
        advice, command = "", ""
    if first.caveat and len(alerts) == 1:
        lines.insert(0, first.caveat)
    prefix = _PREFIXES.get(first.told_as, "")
    title = f"{first.host}: {found.severity + ', ' if first.is_news else ''}{prefix}{summary}"
    values = {
        "HOST": first.host,
        "CHANGE": first.told_as,
        "ID": found.id,
        "KIND": found.kind,
        "SEVERITY": found.severity,
        "SUMMARY": summary,
        "EVIDENCE": "; ".join(lines),
        "DISKS": " ".join(dict.fromkeys(name for each in alerts for name in each.disk_names)),
        "BAYS": ", ".join(dict.fromkeys(bay for each in alerts for bay in each.bays)),
        "ADVICE": advice,
        "COUNT": str(len(alerts)),
        "TITLE": title,
    }
    by_line = {
        "IDS": [each.finding.id for each in alerts],
        "MESSAGE": [title, *(f"- {line}" for line in lines), *filter(None, [advice, command])],
    }
    texts = {name: printable(value) for name, value in values.items()}
    texts |= {name: "\n".join(map(printable, value)) for name, value in by_line.items()}
    return {f"BAYTOP_{name}": text[:_LONGEST_VALUE] for name, text in texts.items()}
