"""A disk's history in words."""

from __future__ import annotations

from collections.abc import Mapping

_COUNTER_NAMES = {
    "reallocated": "reallocated",
    "pending": "pending",
    "uncorrectable": "uncorrectable",
    "failed_reads": "unreadable requests",
    "media_errors": "media errors",
    "crc_errors": "CRC errors",
    "read_errors": "pool read errors",
    "write_errors": "pool write errors",
    "checksum_errors": "pool checksum errors",
}


def counter_name(counter: str) -> str:
    return _COUNTER_NAMES.get(counter, counter)


def describe_growth(grown: Mapping[str, int]) -> str:
    """Return `reallocated +8, CRC errors +2`."""
    return ", ".join(f"{counter_name(counter)} +{by}" for counter, by in grown.items())
