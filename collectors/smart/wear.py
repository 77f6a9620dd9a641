"""How much of its rated writes a SATA SSD has used.

No attribute for that is standard. smartctl names the right one only for models in its database, which is often
years old, so an attribute is also recognised by its maker, by the controller's set of attributes, or by its own form.
"""

from __future__ import annotations

import re

from baytop.collectors.smart.attributes import Attributes

# Names that smartmontools' drivedb.h gives, and none of its defaults.
_LIFE_LEFT = re.compile(r"(?!Sys_).*(Life(time)?_?(Left|Remain)|Remaining_Life)")
_MICRON_NAMES = ("Percent_Lifetime_Remain", "Percent_Lifetime_Used", "Perc_Rated_Life_Used")
_MICRON = re.compile(r"Micron|Crucial|MTFD|CT\d", re.IGNORECASE)
_SAMSUNG = re.compile(r"Samsung|MZ[-7A-Z]|APPLE SSD SM", re.IGNORECASE)
_INTEL = re.compile(r"INTEL|SOLIDIGM|SSDSC", re.IGNORECASE)
_TOSHIBA = re.compile(r"TOSHIBA|KIOXIA|THNS", re.IGNORECASE)
_PHISON_ATTRIBUTES = (168, 170, 173, 218, 231)
_SILICON_MOTION_ATTRIBUTES = (164, 165, 166, 167, 168, 169)
_FEWEST_RATED_ERASES = 500
_MOST_PERCENT = 999


def percentage_used(table: Attributes) -> int | None:
    """Return the wear, which may be over 100. The surest reading is tried first."""
    readers = (_micron, _sandisk, _phison, _silicon_motion, _named, _samsung_or_intel, _toshiba, _unnamed)
    figures = (read(table) for read in readers) if not table.is_hard_disk else ()
    return next((used for used in figures if used is not None), None)


def _used(left: int | None, least: int = 0) -> int | None:
    return 100 - left if left is not None and least <= left <= 100 else None


def _micron(table: Attributes) -> int | None:
    """Read 202. Its raw value goes on past 100, while the normalised one stops or wraps as a byte."""
    row = table.get(202)
    if row is None or not (row.name in _MICRON_NAMES or _MICRON.match(table.model)):
        return None
    agrees = (row.value + row.raw) % 256 == 100 or (row.value <= 1 and row.raw >= 100)
    return row.raw if agrees and row.raw <= _MOST_PERCENT else _used(row.value)


def _sandisk(table: Attributes) -> int | None:
    """Read 230 of SanDisk and WD: two measures and then one of them again, each a percentage and its fraction.

    The normalised value rises on some firmware and stays at 100 on others.
    """
    if (row := table.get(230)) is None:
        return None
    first, second, again = row.raw >> 32, row.raw >> 16 & 0xFFFF, row.raw & 0xFFFF
    if again in (first, second) and (again or row.name == "Media_Wearout_Indicator"):
        return max(first, second) >> 8
    if row.name == "Perc_Write/Erase_Count" and row.raw == again:
        # One measure. The generations before thermal throttling (244) give it in hundredths.
        return again >> 8 if table.has([244]) else again // 100
    return None


def _phison(table: Attributes) -> int | None:
    """Read 231. Either value may be the life left, by firmware, so the erase count must bear out the worse."""
    row = table.get(231)
    if row is None or not table.has(_PHISON_ATTRIBUTES):
        return None
    by_value, by_raw = _used(row.value), _used(row.raw, least=0 if row.value == 100 else 1)
    if by_value is None or by_raw is None:
        return by_raw if by_value is None else by_value
    if row.value == 100 and row.raw:
        return by_raw
    erases = max((count.raw & 0xFFFF for count in map(table.get, (173, 244)) if count), default=0)
    lesser, greater = sorted((by_value, by_raw))
    return greater if erases * 100 >= greater * _FEWEST_RATED_ERASES else lesser


def _silicon_motion(table: Attributes) -> int | None:
    """Read 169, whose raw value is the life left. 167 and 168 are the mean and the rated erase counts."""
    row, mean, rated = table.get(169), table.get(167), table.get(168)
    if row is None or not (_LIFE_LEFT.match(row.name) or table.has(_SILICON_MOTION_ATTRIBUTES)):
        return None
    is_unset = row.raw == 0 and row.value == 100 and not (mean and rated and 0 < rated.raw <= mean.raw)
    return None if is_unset else _used(row.raw)


def _named(table: Attributes) -> int | None:
    rows = (row for row in table if _LIFE_LEFT.match(row.name) and row.number != 169)
    return max((used for row in rows if (used := _used(row.value)) is not None), default=None)


def _samsung_or_intel(table: Attributes) -> int | None:
    """Read 177 or 233, which fall from 100 to 1. smartctl gives their names to any maker's by default."""
    for number, name, maker in (
        (177, "Wear_Leveling_Count", _SAMSUNG),
        (233, "Media_Wearout_Indicator", _INTEL),
        (173, "Wear_Leveling_Count", _SAMSUNG),
    ):
        row = table.get(number)
        if row and row.name == name and maker.match(table.model):
            return _used(row.value, least=1)
    return None


def _toshiba(table: Attributes) -> int | None:
    """Read 173, which starts at 200 and passes 100 at the rated erase count."""
    row = table.get(173)
    is_toshibas = row and _TOSHIBA.match(table.model) and 100 < row.value <= 200
    return 200 - row.value if row and is_toshibas else None


def _unnamed(table: Attributes) -> int | None:
    """Read another maker's figure, if its two values add up to 100 or smartctl knows the model."""
    for row in filter(None, map(table.get, (231, 202))):
        if row.raw and row.value + row.raw == 100 and row.raw != table.celsius:
            return row.raw
    known = ((233, "Media_Wearout_Indicator"), (177, "Wear_Leveling_Count")) if table.is_known else ()
    figures = (_used(row.value, least=1) for row in table if (row.number, row.name) in known)
    # Either may be stuck at 100, or count upwards: take the lesser of those that have moved.
    return min(
        (used for used in figures if used is not None), key=lambda used: (not used, used), default=None
    )
