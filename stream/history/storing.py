"""Adds batches to the history. Time that is already there is never counted again."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from baytop.engine.samples.baselines import DAY_S
from baytop.engine.samples.session import SEVERITY_RANK
from baytop.stream.history.records import (
    COUNTERS,
    ERROR_COUNTERS,
    HAS_SMART,
    HOUR_S,
    WEEK_S,
    Batch,
    DiskPlace,
    DiskRecord,
    FindingRecord,
    Identity,
    ScanRecord,
    Space,
)
from baytop.stream.history.tally import Load, Sums, Tally, pack_latencies, unpack_latencies

if TYPE_CHECKING:
    from sqlite3 import Connection

DAYS_WITH_HOURS = 35
TALLY_COLUMNS = ", ".join([*Sums._fields, "hottest_c", "latencies"])
_SAME_FINDING_WITHIN_S = 600
_SAME_OPEN_FINDING_WITHIN_S = DAY_S
"""For one that still held when its baytop stopped."""
_SAME_SCAN_WITHIN_S = 1
_SAME_UNTIMED_SCAN_WITHIN_S = 600


def store(database: Connection, batch: Batch) -> list[DiskRecord]:
    """Store a batch, and return those of its stretches that were new."""
    by_disk: dict[str, list[DiskRecord]] = {}
    for stretch in batch.stretches:
        by_disk.setdefault(stretch.disk.id, []).append(stretch)
    stored = [new for stretches in by_disk.values() for new in _store_disk(database, stretches)]
    for space in batch.spaces:
        _store_space(database, space)
    for scan in batch.scans:
        _store_scan(database, scan)
    for found in batch.findings:
        _store_finding(database, found)
    if stored:
        _drop_old_hours(database, max(stretch.end for stretch in stored))
    return stored


def tally_from(row: Sequence[Any]) -> Tally:
    """Return the tally in a row that begins with `TALLY_COLUMNS`."""
    count = len(Sums._fields)
    return Tally(Sums(*row[:count]), unpack_latencies(row[count + 1]), row[count])


def _put(database: Connection, table: str, *values: object) -> None:
    database.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def _store_disk(database: Connection, stretches: list[DiskRecord]) -> list[DiskRecord]:
    disk = _number_of(database, stretches[-1].disk)
    new = [stretch for stretch in stretches if _claim(database, disk, stretch.start, stretch.end)]
    for hour, group, tally in _by_period(new, HOUR_S):
        _add_to_row(database, "hours", hour, disk, group[-1], tally)
    for day, group, tally in _by_period(new, DAY_S):
        _add_to_row(database, "days", day, disk, group[-1], tally)
        for level, load in tally.loads.items():
            key = (disk, level, day // WEEK_S)
            known = database.execute(
                "SELECT probes, octaves, effort FROM loads WHERE disk = ? AND level = ? AND week = ?", key
            ).fetchone()
            _put(database, "loads", *key, *Load(*known or ()).plus(load))
    for stretch in new:
        _store_stay(database, disk, stretch)
    for counts, same in groupby(new, lambda stretch: stretch.counts):
        at = next(same).end
        for counter in counts.keys() & {*ERROR_COUNTERS, HAS_SMART}:
            _store_count(database, disk, counter, at, counts[counter])
    return new


def _number_of(database: Connection, disk: Identity) -> int:
    database.execute("INSERT OR IGNORE INTO disks VALUES (NULL, ?, ?, ?, ?, ?, ?)", disk)
    return int(database.execute("SELECT number FROM disks WHERE id = ?", (disk.id,)).fetchone()[0])


def _claim(database: Connection, disk: int, start: float, end: float) -> bool:
    """Mark a disk's time as stored, unless any of it is already."""
    before = database.execute(
        "SELECT since, until FROM watched WHERE disk = ? AND since < ? ORDER BY since DESC LIMIT 1",
        (disk, end),
    ).fetchone()
    if before and before[1] > start:
        return False
    _put(database, "watched", disk, before[0] if before and before[1] == start else start, end)
    return True


def _by_period(stretches: list[DiskRecord], seconds: int) -> Iterator[tuple[int, list[DiskRecord], Tally]]:
    for start, same in groupby(stretches, lambda stretch: int(stretch.start // seconds) * seconds):
        group, tally = list(same), Tally()
        for stretch in group:
            tally.add(stretch.tally)
        yield start, group, tally


def _add_to_row(
    database: Connection, table: str, start: int, disk: int, last: DiskRecord, tally: Tally
) -> None:
    """Add a tally to an hour or a day, which keeps the latest bay and counters that are known."""
    readings = [last.end, last.place.bay, *map(last.counts.get, COUNTERS)]
    row = database.execute(f"SELECT * FROM {table} WHERE start = ? AND disk = ?", (start, disk)).fetchone()
    if row:
        known, earlier = tally_from(row[2:]), list(row[-len(readings) :])
        known.add(tally)
        older, newer = (earlier, readings) if earlier[0] <= last.end else (readings, earlier)
        tally, readings = known, [old if new is None else new for old, new in zip(older, newer)]
    _put(
        database, table, start, disk, *tally.sums, tally.hottest_c, pack_latencies(tally.latencies), *readings
    )


def _store_stay(database: Connection, disk: int, stretch: DiskRecord) -> None:
    """Lengthen the stay before a stretch or the one after it, if that was in the same place."""
    since, until, place = stretch.start, stretch.end, stretch.place
    for side in ("<= ? ORDER BY since DESC", "> ? ORDER BY since"):
        row = database.execute(f"SELECT * FROM stays WHERE disk = ? AND since {side} LIMIT 1", (disk, since))
        if (stay := row.fetchone()) and _is_same_place(known := DiskPlace(*stay[3:]), place):
            older, newer = (known, place) if stay[2] <= until else (place, known)
            place = DiskPlace._make(new or old for old, new in zip(older, newer))
            since, until = min(since, stay[1]), max(until, stay[2])
            database.execute("DELETE FROM stays WHERE disk = ? AND since = ?", stay[:2])
            break
    _put(database, "stays", disk, since, until, *place)


def _is_same_place(one: DiskPlace, other: DiskPlace) -> bool:
    """Say whether a disk has stayed in its place.

    A new name is no move, and neither is a bay or a pool that could not be read.
    """
    pairs = (
        (one.host, other.host),
        (one.port, other.port),
        (one.bay_id, other.bay_id),
        (one.pool, other.pool),
    )
    return all(mine == theirs or not mine or not theirs for mine, theirs in pairs)


def _store_count(database: Connection, disk: int, counter: str, at: float, value: int) -> None:
    """Keep each change of a counter. Of one that keeps rising, keep one reading a day."""
    latest = database.execute(
        "SELECT at, value FROM counts WHERE disk = ? AND counter = ? AND at <= ? ORDER BY at DESC LIMIT 2",
        (disk, counter, at),
    ).fetchall()
    if latest and latest[0][1] == value:
        return
    if len(latest) == 2 and latest[1][1] < latest[0][1] < value and latest[0][0] // DAY_S == at // DAY_S:
        key = (disk, counter, latest[0][0])
        database.execute("DELETE FROM counts WHERE disk = ? AND counter = ? AND at = ?", key)
    _put(database, "counts", disk, counter, at, value)


def _store_space(database: Connection, space: Space) -> None:
    key, used = (space.host, space.pool, int(space.at // DAY_S)), space.allocated_bytes
    row = database.execute("SELECT * FROM spaces WHERE host = ? AND pool = ? AND day = ?", key).fetchone()
    latest = max(space[2:], row[3:6]) if row else space[2:]
    least, most = (min(used, row[6]), max(used, row[7])) if row else (used, used)
    _put(database, "spaces", *key, *latest, least, most)


def _store_scan(database: Connection, scan: ScanRecord) -> None:
    slack = _SAME_SCAN_WITHIN_S if scan.timed else _SAME_UNTIMED_SCAN_WITHIN_S
    row = database.execute(
        """SELECT rowid, * FROM scans WHERE host = ? AND pool = ? AND kind = ? AND vdev = ?
        AND (started = ? OR (started < ? AND last_seen > ? - CASE WHEN state IN ('running', 'paused') THEN ? ELSE 0 END))""",
        (*scan[:4], scan.started, scan.last_seen, scan.started, slack),
    ).fetchone()
    other_bytes_per_s = None
    if row:
        known, other_bytes_per_s = ScanRecord(*row[1:-1]), row[-1]
        older, newer = sorted(
            (known, scan), key=lambda each: (each.state in ("finished", "canceled"), each.last_seen)
        )
        scan = ScanRecord._make(old if new is None else new for old, new in zip(older, newer))
        scan = scan._replace(started=min(older.started, newer.started), timed=older.timed and newer.timed)
        database.execute("DELETE FROM scans WHERE rowid = ?", row[:1])
    if scan.state == "finished" and other_bytes_per_s is None:
        other_bytes_per_s = _written_during(database, scan)
    if scan.kind == "scrub" and not scan.size_bytes:  # zpool's text gives no size once it has finished
        space = database.execute(
            "SELECT allocated_bytes FROM spaces WHERE host = ? AND pool = ? AND day - ? BETWEEN 0 AND 1",
            (scan.host, scan.pool, scan.last_seen // DAY_S),
        ).fetchone()
        scan = scan._replace(size_bytes=space and space[0])
    _put(database, "scans", *scan, other_bytes_per_s)


def _written_during(database: Connection, scan: ScanRecord) -> int | None:
    """Return the bytes a second that went to a pool's disks in the hours of a scan. A scrub itself only reads."""
    (rate,) = database.execute(
        """SELECT sum(rate) FROM (SELECT sum(write_bytes) / sum(counted_seconds) AS rate FROM hours
        WHERE start > :from - 3600 AND start < :to AND disk IN
        (SELECT disk FROM stays WHERE host = :host AND pool = :pool AND since < :to AND until > :from) GROUP BY disk)""",
        {"from": scan.started, "to": scan.last_seen, "host": scan.host, "pool": scan.pool},
    ).fetchone()
    return None if rate is None else round(rate)


def _store_finding(database: Connection, found: FindingRecord) -> None:
    """Store a finding as one with any that it touches: another baytop, or an earlier run, may have seen it too."""
    rows = database.execute(
        """SELECT rowid, * FROM findings WHERE host = ? AND kind = ? AND subject = ? AND started <= ?
        AND last_seen >= ? - CASE WHEN ended THEN ? ELSE ? END""",
        (
            *found[:3],
            found.last_seen + _SAME_FINDING_WITHIN_S,
            found.started,
            _SAME_FINDING_WITHIN_S,
            _SAME_OPEN_FINDING_WITHIN_S,
        ),
    ).fetchall()
    for row in rows:
        known = FindingRecord(*row[1:])._replace(disks=tuple(json.loads(row[-1])))
        older, newer = sorted((known, found), key=lambda each: (each.last_seen, each.ended))
        words = max(newer, older, key=lambda each: SEVERITY_RANK.get(each.severity, 0))
        found = words._replace(
            started=min(older.started, newer.started), last_seen=newer.last_seen, ended=newer.ended
        )
        database.execute("DELETE FROM findings WHERE rowid = ?", row[:1])
    _put(database, "findings", *found[:-1], json.dumps(found.disks))


def _drop_old_hours(database: Connection, now: float) -> None:
    """Drop the hours that are left only as days. It counts days with data, so a clock that leaps drops none."""
    day = now
    for _ in range(DAYS_WITH_HOURS):
        (day,) = database.execute("SELECT max(start) FROM days WHERE start < ?", (day,)).fetchone()
        if day is None:
            return
    database.execute("DELETE FROM hours WHERE start < ?", (day,))
