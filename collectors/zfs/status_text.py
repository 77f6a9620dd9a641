"""Parses the text of `zpool status`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from baytop.collectors.zfs.numbers import SIZE, parse_size
from baytop.collectors.zfs.scan_text import parse_scan
from baytop.engine.samples.pools import Pool, Scan, Vdev

_SECTION = re.compile(r" {0,6}([a-z]+):(?:\s+(.*))?$")
_KNOWN_SECTION = re.compile(
    r"\s*(pool|state|status|action|see|scan|scrub|remove|expand|config|errors):(?:\s+(.*))?$"
)
_STATES = "ONLINE|DEGRADED|FAULTED|OFFLINE|UNAVAIL|REMOVED|AVAIL|INUSE|SPLIT|UNKNOWN|SUSPENDED"
_COUNTS = rf" +({SIZE}|-) +({SIZE}|-) +({SIZE}|-)"
# A row whose state is new to baytop is still a row, or its members would seem to be another vdev's.
_ROW = re.compile(rf"(.+?) +({_STATES}|[A-Z]\S+(?=(?: +{SIZE}){{3}}))(?:{_COUNTS})?(?: +(.*))?")
_ROLES = {"logs": "log", "cache": "cache", "spares": "spare", "special": "special", "dedup": "dedup"}
_PLAIN_SECTIONS = ("action", "id", "comment", "dedup")
_MOST_STRANGE = 10


def parse_status(text: str) -> tuple[list[Pool], list[Scan]]:
    pools, scans = [], []
    for sections in _pools_in(text):
        pool, found = _read_pool(sections)
        pools.append(pool)
        scans += found
    return pools, scans


def _pools_in(text: str) -> Iterator[list[tuple[str, list[str]]]]:
    sections: list[tuple[str, list[str]]] = []
    for line in text.expandtabs().splitlines():
        match = _KNOWN_SECTION.match(line) or _SECTION.match(line)
        if match and match[1] == "pool":
            if sections:
                yield sections
            sections = [("pool", [(match[2] or "").strip()])]
        elif sections and match:
            sections.append((match[1], [match[2].strip()] if match[2] else []))
        elif sections and line.strip():
            sections[-1][1].append(line.rstrip())
    if sections:
        yield sections


def _read_pool(sections: list[tuple[str, list[str]]]) -> tuple[Pool, list[Scan]]:
    pool, scans, strange = Pool(sections[0][1][0], "UNKNOWN", "text"), [], []
    for label, raw in sections:
        lines = [line.strip() for line in raw]
        joined = " ".join(lines)
        if label == "pool":
            strange += lines[1:]
        elif label == "state" and lines:
            pool = replace(pool, state=lines[0])
            strange += lines[1:]
        elif label == "status":
            pool = replace(pool, status=joined)
        elif label == "see":
            pool = replace(pool, message_id="".join(re.findall(r"ZFS-8000-\w+", joined)[:1]))
        elif label in ("scan", "scrub", "remove", "expand"):
            warnings = [line for line in lines if line.startswith("scan warning:")]
            scan, unread = parse_scan(pool.name, [line for line in lines if line not in warnings])
            pool = replace(pool, remarks=(*pool.remarks, *warnings))
            scans += [scan] if scan else []
            strange += unread
        elif label in ("checkpoint", "condense"):
            pool = replace(pool, remarks=(*pool.remarks, f"{label}: {joined}"))
            if label == "checkpoint" and joined.startswith("created"):
                pool = replace(pool, has_checkpoint=True)
        elif label == "config":
            pool = replace(pool, root=_read_table(raw, strange))
        elif label == "errors":
            if count := re.match(r"([0-9]{1,19}) data errors|No known data errors", joined):
                pool = replace(pool, data_errors=int(count[1] or 0))
            elif joined.startswith("Permanent errors"):
                pool = replace(pool, data_errors=len(lines) - 1)
        elif label not in _PLAIN_SECTIONS:
            strange.append(f"{label}: {joined}")
    return replace(pool, not_understood=tuple(line[:200] for line in strange[:_MOST_STRANGE])), scans


def _read_table(lines: list[str], strange: list[str]) -> Vdev | None:
    rows: list[tuple[int, Vdev]] = []
    role, extra_columns = "data", 0
    for line in lines:
        words = line.split()
        if words[:2] == ["NAME", "STATE"]:
            extra_columns = max(0, len(words) - 5)
        elif words and words[0] in _ROLES and set(words[1:]) <= {"-"} and rows:
            role = _ROLES[words[0]]
        elif match := _ROW.fullmatch(line.strip()):
            rows.append((len(line) - len(line.lstrip()), _read_row(match, role, extra_columns)))
        else:
            strange.append(line.strip())
    if not rows:
        return None
    return replace(rows[0][1], children=_nest(rows[1:]))


def _read_row(match: re.Match[str], role: str, extra_columns: int) -> Vdev:
    name, state, reads, writes, checksums, note = match.groups("")
    note = " ".join(note.split()[extra_columns if reads else 0 :])
    resilvering, deferred = "(resilvering)" in note, "(awaiting resilver)" in note
    note = note.replace("(resilvering)", "").replace("(awaiting resilver)", "").strip()
    was = re.match(r"was (\S+) ?", note)
    return Vdev(
        name,
        state,
        role,
        parse_size(reads),
        parse_size(writes),
        parse_size(checksums),
        was=was[1] if was else "",
        note=note[was.end() :] if was else note,
        resilvering=resilvering,
        deferred=deferred,
    )


def _nest(rows: list[tuple[int, Vdev]], depth: int = 0) -> tuple[Vdev, ...]:
    vdevs, first = [], 0
    while first < len(rows):
        indent, vdev = rows[first]
        stop = first + 1
        while depth < 8 and stop < len(rows) and rows[stop][0] > indent and rows[stop][1].role == vdev.role:
            stop += 1
        vdevs.append(replace(vdev, children=_nest(rows[first + 1 : stop], depth + 1)))
        first = stop
    return tuple(vdevs)
