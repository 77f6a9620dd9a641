"""Kernel messages as dmesg, journalctl and syslog print them."""

from __future__ import annotations

import re
from calendar import timegm
from time import gmtime
from typing import NamedTuple

_ZONES_AND_DRIFT_S = 2 * 86400.0
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LEVELS = ("emerg", "alert", "crit", "err", "warn", "notice", "info", "debug")
_CLOCK = r"(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d{1,9})?))?"
_ISO = re.compile(
    rf"(?:[A-Z][a-z]{{2}} )?(?P<year>[12]\d{{3}})-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3]\d)[T ]{_CLOCK}"
    r"(?P<zone>Z|[+-]\d\d:?\d\d)?(?: [A-Z]{3,4}(?= \S+ \S+: ))? +"
)
_CALENDAR = rf"(?P<month>[^\W\d]{{3,5}})\.? {{0,2}}(?P<day>[0-3]?\d) {_CLOCK}"
_SYSLOG = re.compile(rf"{_CALENDAR} +")
_READABLE = re.compile(rf"\[(?:[^\W\d]{{2,4}}\.? )?{_CALENDAR}(?: (?P<year>[12]\d{{3}}))?\] ?")
_LEVEL = re.compile(
    r"<(?P<number>\d{1,3})>|(?P<facility>\w+) *:(?P<name>emerg|alert|crit|err|warn|notice|info|debug) *: "
)
_RECORD = re.compile(r"(\d{1,4}),\d{1,19},(\d{1,18}),[^;]*;")
_STAMP = re.compile(
    r"\[ *(?P<more>\+)?(?P<seconds>\d{1,10}(?:\.\d{1,9}|(?=\] )))\] {0,2}(?:\[ *[TC]\d+\] |0\d\d: )?"
)
"""The caller's id may follow, and in real-time kernels the CPU's number."""
_HOST = re.compile(r"(?!localhost\b|unknown\b)([\d.]{7,15}|\w[\w-]{0,62})\S{0,200} (?:\w+\.[a-z]+ )?kernel\b")
_KERNEL = re.compile(r"(?:\S+ )?(?:\w+\.(?P<level>[a-z]+) )?kernel(?::| - - -) ?")
_CUT = re.compile(r"(?:(?P<seconds>\d{1,10}\.\d{3,9}) )?(?:[\w.:/-]{1,64} ){0,3}kernel: ")
"""People cut the date or the host from a journal's lines."""
_PROGRAM = re.compile(
    r"\S+ (?:\w+\.[a-z]+ )?(?:[^\s:()\[\]]+(?:\[\d+\]| \d+ - -)|\d \d{4}-|(?:CRON|sudo|su|root|zed|emhttpd?):)"
)
_TAG = re.compile(r"\S+ (?![a-z]+\d+:)[\w./@-]+: ")
_TROUBLE = re.compile(
    r"(?i)error|fail|time.?out|timed out|\bhang|hung|\bfault|corrupt|abort|panic|exception|unable|mismatch"
    r"|cannot|can't|\bdead\b|died"
)
_BOOT = re.compile(r"Linux version \d|---<<BOOT>>---|-- (?:Boot [0-9a-f]{32}|Reboot) --")


class Logged(NamedTuple):
    text: str
    since_boot: float | None = None
    wall: float | None = None
    """Without a zone in the line, its local time is read as UTC."""
    level: int | None = None
    is_kernels: bool = True
    """False for a line of a program."""
    has_zone: bool = False
    host: str = ""
    """Without its domain. It is empty too while a machine has no name yet."""

    @property
    def likely_level(self) -> int:
        """Most listings leave the level out."""
        if self.level is not None:
            return self.level
        return 3 if _TROUBLE.search(self.text) else 6


def begins_boot(text: str) -> bool:
    return _BOOT.match(text) is not None


def parse_logged(line: str, year: int) -> Logged | None:
    """Read a line that has a level or a time in front. `year` is for the dates that give none."""
    level, is_kernels, wall, has_zone, since_boot, at = None, True, None, False, None, 0
    host = None
    if match := _RECORD.match(line):
        return Logged(line[match.end() :], int(match[2]) / 1e6, None, int(match[1]) & 7, int(match[1]) < 8)
    if match := _LEVEL.match(line):
        level = int(match["number"]) & 7 if match["number"] else _LEVELS.index(match["name"])
        is_kernels, at = (
            int(match["number"]) < 8 if match["number"] else match["facility"] == "kern",
            match.end(),
        )
    if match := _READABLE.match(line, at):
        wall, at = _wall_of(match.groupdict(), year), match.end()
    elif match := _ISO.match(line, at) or _SYSLOG.match(line, at):
        fields = match.groupdict()
        wall, has_zone, at = _wall_of(fields, year), bool(fields.get("zone")), match.end()
        if "," not in (match["second"] or ""):  # dmesg's own ISO stamps have no host and tag
            host = _HOST.match(line, at)
            at, is_kernels, level = _after_tag(line, at, level)
    if match := _STAMP.match(line, at):
        since_boot, at = None if match["more"] else float(match["seconds"]), match.end()
        if wall is None and (tagged := _KERNEL.match(line, at)):  # journalctl -o short-monotonic
            at = tagged.end()
        elif wall is None:
            is_kernels = is_kernels and not re.match(r"(?:\S+ )?[\w.@-]+\[\d+\]: ", line[at:])
    if not at and (match := _CUT.match(line)):
        stamp = _STAMP.match(line, match.end())
        seconds = (stamp or match)["seconds"]
        return Logged(line[(stamp or match).end() :], float(seconds) if seconds else None)
    name = host[1].lower() if host and host[1] != "kern" else ""
    return Logged(line[at:], since_boot, wall, level, is_kernels, has_zone, name) if at else None


def parse_logged_before(line: str, latest: float) -> Logged | None:
    """Take a date that gives no year for the last such day before `latest`."""
    year = gmtime(latest).tm_year
    logged = parse_logged(line, year)
    is_ahead = logged is not None and (logged.wall or 0.0) > latest + _ZONES_AND_DRIFT_S
    return parse_logged(line, year - 1) if is_ahead else logged


def _after_tag(line: str, at: int, level: int | None) -> tuple[int, bool, int | None]:
    """Pass the host and the tag. On FreeBSD, syslog-ng gives the kernel's lines no tag."""
    if match := _KERNEL.match(line, at):
        named = next(
            (number for number, name in enumerate(_LEVELS) if (match["level"] or "-").startswith(name)), level
        )
        return match.end(), True, named
    if _PROGRAM.match(line, at) or _TAG.match(line, at):
        return at, False, level
    return line.find(" ", at) + 1 or at, True, level


def _wall_of(fields: dict[str, str | None], year: int) -> float:
    """A month in another language counts as January: the gaps within it are still right."""
    month, zone = fields["month"] or "", (fields.get("zone") or "").replace(":", "")
    number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1 if month in _MONTHS else 1
    clock = (int(fields["hour"] or 0), int(fields["minute"] or 0), 0)
    wall = timegm((int(fields.get("year") or year), number, int(fields["day"] or 1), *clock))
    offset = (int(zone[1:3]) * 3600 + int(zone[3:]) * 60) * (-1 if zone[0] == "-" else 1) if zone[1:] else 0
    return wall + float((fields["second"] or "0").replace(",", ".")) - offset
