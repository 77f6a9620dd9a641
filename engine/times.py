"""Times of day and lengths of time as people read and type them, in the local time zone."""

from __future__ import annotations

import contextlib
import re
from datetime import datetime, timedelta

from baytop.engine.compat import fromisoformat

_UNITS = {
    name: seconds
    for seconds, names in {
        0.001: "ms msec millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_LATEST = 1e11
_YEAR_S = 366 * 86400
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
_TERM = rf"({_NUMBER}) ?({'|'.join(_UNITS)})(?![a-z])"
_TERMS = rf"(?:{_TERM} ?)+"
_OFFSET = re.compile(rf"(?P<sign>[+-]) ?(?P<length>{_NUMBER}|{_TERMS})")
_AGO = re.compile(rf"(?P<length>{_TERMS})ago")
_CLOCK = re.compile(r"([0-9]{1,2})(?=:| ?[ap])(?::([0-9]{2})(?::([0-9]{2}))?)? ?(?:([ap])\.?m\.?)?")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_DAY = re.compile(r"(today|yesterday|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2})(?:[ t](.+))?")
_CLOCK_WITHOUT_COLON = re.compile(r"([01]?[0-9]|2[0-3])(?:\.?([0-5][0-9]))?")
_MOMENT_EXAMPLES = "03:10, 3pm, 'yesterday 03:10', '2026-03-01 03:10', '2h ago', +90s or -1h30m"


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _at(day: datetime, clock: re.Match[str]) -> datetime:
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    if half := clock[4]:
        if not 1 <= hour <= 12:
            raise ValueError("no such hour")
        hour = hour % 12 + (12 if half == "p" else 0)
    return day.replace(hour=hour, minute=minute, second=second, microsecond=0)


def _local(wall: float) -> datetime:
    return datetime.fromtimestamp(min(max(wall, 86400.0), _LATEST))


def format_clock(wall: float) -> str:
    return f"{_local(wall):%H:%M:%S}"


def format_moment(wall: float, today: float | None = None, seconds: bool = True) -> str:
    """Format a time, with the date unless it is that of `today`."""
    moment = _local(wall)
    clock = f"{moment:%H:%M:%S}" if seconds else f"{moment:%H:%M}"
    if today is None:
        return f"{moment:%Y-%m-%d} {clock}"
    return clock if moment.date() == _local(today).date() else f"{moment:%b} {moment.day} {clock}"


def format_day(wall: float) -> str:
    return f"{_local(wall):%Y-%m-%d}"


def iso_time(wall: float) -> str:
    return _local(wall).astimezone().isoformat(timespec="milliseconds")


def seconds_in_unit(name: str) -> float | None:
    return _UNITS.get(name)


def parse_length(text: str, unit: str = "s") -> float:
    """Return the length of `90s`, `1h30m` or `2 days` in a unit, which a bare number has. Raises ValueError."""
    if re.fullmatch(_TERMS, plain := _plain(text)):
        return sum(float(count) * _UNITS[name] for count, name in re.findall(_TERM, plain)) / _UNITS[unit]
    return float(plain)


def parse_length_within(text: str, low: float, high: float, unit: str = "s") -> float:
    """Like `parse_length`. The error says what is expected, in words that can follow `must be`."""
    with contextlib.suppress(ValueError):
        if low <= (length := parse_length(text, unit)) <= high:
            return length
    example = "250ms" if unit == "ms" else "30s" if high * _UNITS[unit] < 5400 else "1h30m"
    raise ValueError(
        f'a time from {low:g} to {high:.10g} {unit}, as a number or with units, such as "{example}"'
    )


def parse_duration(text: str) -> float:
    """Return the seconds in a length of time from a second to a year. Raises ValueError."""
    try:
        return parse_length_within(text, 1, _YEAR_S)
    except ValueError:
        raise ValueError(
            f"{text[:40]!r} is not a time from a second to a year; write it like 30m, 1h30m or 7d"
        ) from None


def is_offset(text: str) -> bool:
    """Say whether it counts from a recording's start or end, and so needs no clock."""
    return bool(_OFFSET.fullmatch(_plain(text)))


def parse_moment(text: str, start: float, end: float, now: float | None = None) -> float:
    """Return the time of `03:10`, `yesterday 3pm`, `2026-03-01 3:10:30`, `2h ago`, `+90s` from the start or
    `-1h30m` from the end. `now` is the end unless it is given. Raises ValueError."""
    text = " ".join(text.split())
    if meanings := _meanings(text):
        raise ValueError(f"{text!r} can be read in more than one way; write {', or '.join(meanings)}")
    try:
        return _moment(text, start, end, end if now is None else now)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time; write it like {_MOMENT_EXAMPLES}") from None


def _meanings(text: str) -> list[str]:
    """Return how to write each thing that an ambiguous time may mean; nothing for any other text."""
    plain = text.lower()
    if months := re.fullmatch(r"([+-]?)([0-9]{1,4}) ?M( ago|)", text):
        sign, count, ago = months.groups()
        if sign or ago:
            return [f"'{sign}{count}min{ago}' for minutes", f"'{sign}{30 * int(count)}d{ago}' for months"]
    if re.fullmatch(_TERMS, plain):
        return [f"'{plain} ago'", f"'-{plain}' from the end", f"'+{plain}' from the start"]
    if re.fullmatch(_NUMBER, plain):
        clock = _CLOCK_WITHOUT_COLON.fullmatch(plain)
        time_of_day = f"{clock[1]:0>2}:{clock[2] or '00'}" if clock else "a time of day like 03:10"
        return [time_of_day, f"+{float(plain):.10g}s from the start"]
    return []


def _moment(text: str, start: float, end: float, now: float) -> float:
    plain = text.lower()
    if plain == "now":
        return now
    if match := _AGO.fullmatch(plain):
        return now - parse_length(match["length"])
    if match := _OFFSET.fullmatch(plain):
        length = parse_length(match["length"])
        return end - length if match["sign"] == "-" else start + length
    if clock := _CLOCK.fullmatch(plain):
        latest = _at(_local(end), clock)
        days = ((latest - timedelta(days=back)).timestamp() for back in (0, 1, -1))
        return min(days, key=lambda moment: max(start - moment, moment - end, 0))
    if (day := _DAY.fullmatch(plain)) and (clock := _CLOCK.fullmatch(day[2] or "0:00")):
        if day[1] in _DAYS_AGO:
            return _at(_local(now) - timedelta(days=_DAYS_AGO[day[1]]), clock).timestamp()
        year, month, number = map(int, day[1].split("-"))
        return _at(datetime(year, month, number), clock).timestamp()
    if re.search(r"[ t][0-9]{2}(:?[0-9]{2})?[.,]", plain):  # Python takes 03.10 for 03:00:00.1
        raise ValueError("only seconds have decimals")
    return fromisoformat(text).timestamp()
