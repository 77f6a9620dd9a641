"""Reads the sentences in recordings of baytop 1.0, whose events had no codes and whose findings no serials.

Nothing else may read a sentence that baytop wrote. These wordings are frozen with that release.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

_EVENTS = {
    "disks": (
        ("disk_returned", re.compile(r"(?P<old_name>\S+) came back( as \S+)?")),
        ("disk_gone", re.compile(r".* has gone")),
        ("disk_appeared", re.compile(r"\S+ appeared(: .*?( (?P<serial>\S*\d\S*))?)?")),
    ),
    "stress": (("stress_started", re.compile(r"started: .*", re.DOTALL)),),
}
_SERIAL = re.compile(r"\(serial (.+?)\) (?:came back|has not)|(?:: |, )serial ([^,]+)")


def event_details(source: str, message: str) -> dict[str, Any]:
    """Return the `code`, `fields` and `serials` that an event with this message has today."""
    for code, pattern in _EVENTS.get(source, ()):
        if match := pattern.fullmatch(message):
            values = {name: value for name, value in match.groupdict().items() if value}
            serials = (values.pop("serial"),) if "serial" in values else ()
            return {"code": code, "fields": tuple(values.items()), "serials": serials}
    return {}


def serials_in_evidence(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys("".join(groups) for line in lines for groups in _SERIAL.findall(line)))
