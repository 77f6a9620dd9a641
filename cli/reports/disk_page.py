"""One disk's page, for its seller or a forum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

from baytop.cli.reports.burn_in import sheet_json, sheet_sections
from baytop.cli.reports.document import Json, build_document
from baytop.cli.reports.layout import Section, Table
from baytop.cli.reports.sections import describe_period, finding_block
from baytop.engine.burn_in.sheet import Sheet
from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.inventory.disk import DiskState
from baytop.engine.model.inventory.smr import smr_evidence
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.smart_details import SmartDetails
from baytop.engine.series.histogram import percentile
from baytop.engine.state import State
from baytop.engine.text.hardware import describe_lack_of_smart, describe_path, describe_smart
from baytop.engine.times import format_moment
from baytop.engine.units import UNKNOWN_TEXT, counted, format_bytes, format_celsius, format_ms

_MOST_ERRORS = 40
_ATTRIBUTE_HEADS = ("id", "name", "value", "worst", "threshold", "raw", "failed")


class DiskPage(NamedTuple):
    state: State
    disk: DiskState
    sheet: Sheet | None


def page_sections(page: DiskPage) -> list[Section]:
    state, disk, sheet = page
    own = (found for found in state.findings.all if disk.id in found.disks)
    findings = [finding_block(state, found).without_remedy() for found in own]
    return [
        Section(f"Disk {disk.title}", list(_identity(state, disk))),
        Section("Findings", findings),
        *_smart(state, disk),
        _errors(state, disk),
        _latency(state, disk),
        *(sheet_sections(sheet) if sheet else [Section("Burn-in", ["this user has no sheet for it here"])]),
    ]


def page_document(page: DiskPage) -> Json:
    state, disk, sheet = page
    whole, details = build_document(state), state.facts.get(SmartDetails, disk.id)
    title, peers = _peers(state, disk)
    return {
        **next(entry for entry in whole["disks"] if entry["id"] == disk.id),
        "firmware": (details and details.firmware) or None,
        "smart_details": details and _details_json(details),
        "findings": [found for found in whole["findings"] if disk.id in found["disks"]],
        "events": [event for event in whole["events"] if disk.id in event["disks"]],
        "peers": {
            "are": title,
            "count": len(peers),
            **dict(zip(("p50_ms", "p99_ms", "max_ms"), _usual(peers))),
        },
        "burn_in": sheet and sheet_json(sheet),
    }


def _details_json(details: SmartDetails) -> Json:
    return {
        "attributes": [dict(zip(_ATTRIBUTE_HEADS, row)) for row in details.attributes],
        "counters": dict(details.counters),
        "self_tests": list(map(asdict, details.self_tests)),
        "errors": list(map(asdict, details.errors)),
        "error_count": details.error_count,
    }


def _identity(state: State, disk: DiskState) -> Iterator[str]:
    info, smart = disk.info, state.facts.get(Smart, disk.id)
    details = state.facts.get(SmartDetails, disk.id) or SmartDetails(disk.id)
    facts = {
        "model": (smart and smart.model) or info.model or UNKNOWN_TEXT,
        "family": details.family,
        "serial": info.serial or UNKNOWN_TEXT,
        "WWN": info.wwn,
        "firmware": details.firmware or UNKNOWN_TEXT,
        "size": f"{format_bytes(info.size_bytes)} ({info.size_bytes} bytes, in sectors of {info.sector_bytes})",
        "SMR": smr_evidence(state, disk),
        "bus": info.transport,
        "path": "; ".join(" > ".join(describe_path(state, disk, path)) for path in info.paths),
        "pool": ", ".join(filter(None, (disk.pool, disk.vdev, disk.failed_as))),
        "hottest": (hottest := state.hardware.hottest.get(disk.id)) and format_celsius(hottest),
        "state": disk.remark(state.time),
        "watched": f"{describe_period(state)}, on {state.host.name}",
    }
    return (f"{name}: {value}" for name, value in facts.items() if value)


def _cell(value: object) -> str:
    return UNKNOWN_TEXT if value is None else str(value)


def _smart(state: State, disk: DiskState) -> Iterator[Section]:
    summary, details = describe_smart(state.facts.get(Smart, disk.id)), state.facts.get(SmartDetails, disk.id)
    if details is None:
        lack = (
            "it is asleep, and baytop does not wake it"
            if disk.health == "asleep"
            else describe_lack_of_smart(state, disk)
        )
        yield Section("SMART", [*filter(None, [summary]), f"no table or logs: {lack or 'none were read'}"])
        return
    if details.attributes:
        table = Table(
            _ATTRIBUTE_HEADS, [list(map(_cell, row)) for row in details.attributes], (0, 2, 3, 4, 5)
        )
    else:
        table = Table(("counter", "value"), details.counters, (1,))
    yield Section("SMART", list(filter(None, [summary])), table)
    tests = [
        (test.test, test.words or test.outcome, _cell(test.power_on_hours), _cell(test.sector))
        for test in details.self_tests
    ]
    heads = ("test", "result", "at hour", "sector")
    yield Section("Its self-test log", [] if tests else ["no entry was read"], Table(heads, tests, (2, 3)))
    if details.error_count is not None:
        errors = [(_cell(error.number), _cell(error.power_on_hours), error.words) for error in details.errors]
        count = f"{counted(details.error_count, 'error')} in its life"
        yield Section("Its error log", [count], Table(("number", "at hour", "error"), errors, (0, 1)))


def _errors(state: State, disk: DiskState) -> Section:
    def row(entry: LogEntry) -> tuple[str, ...]:
        return format_moment(state.wall_at(entry.time)), entry.source, str(entry.count), entry.message

    entries = [entry for entry in state.log.entries if disk.id in entry.disks and entry.severity != "info"]
    lines = [] if entries else ["none was logged in this time"]
    lines += [f"the last {_MOST_ERRORS} of {len(entries)}"] if len(entries) > _MOST_ERRORS else []
    lines += [f"{counted(disk.probe_errors, 'probe')} failed"] if disk.probe_errors else []
    lines += [
        f"{source.name}: {source.detail}"
        for source in state.sources
        if source.name == "kernel log" and source.state != "ok"
    ]
    for pool in state.pools.all:
        for vdev in (leaf.vdev for leaf in pool.leaves() if disk.id in leaf.disks):
            counts = (vdev.read_errors, vdev.write_errors, vdev.checksum_errors)
            if any(counts):
                lines.append(
                    f"{pool.name} counts read, write and checksum errors: {', '.join(map(_cell, counts))}"
                )
    rows = list(map(row, entries[-_MOST_ERRORS:]))
    return Section("Errors seen by the host", lines, Table(("time", "source", "count", "event"), rows, (2,)))


def _peers(state: State, disk: DiskState) -> tuple[str, list[DiskState]]:
    """Returns the probed disks that are most like it, and what they have in common."""
    others = [other for other in state.disks if other is not disk and other.probe_histogram.count]
    model = [other for other in others if other.info.model == disk.info.model]
    vdev = [other for other in others if disk.vdev and (other.pool, other.vdev) == (disk.pool, disk.vdev)]
    groups = {
        "of its model in its vdev": [other for other in model if other in vdev],
        "of its model": model,
        "of other models in its vdev": vdev,
    }
    return next(((title, group) for title, group in groups.items() if group), ("like it", []))


def _usual(peers: list[DiskState]) -> list[float | None]:
    """Returns the median peer's p50, p99 and longest probe."""
    figures = [peer.period_figures() for peer in peers]
    return [percentile(sorted(filter(None, (row[at] for row in figures))), 50) for at in range(3)]


def _latency(state: State, disk: DiskState) -> Section:
    title, peers = _peers(state, disk)
    rows = [(disk.name, *map(format_ms, disk.period_figures()))]
    if peers:
        rows.append((f"median of {counted(len(peers), 'other')} {title}", *map(format_ms, _usual(peers))))
    lines = [f"from {counted(disk.probe_histogram.count, 'small uncached read')}"]
    lines += [] if peers else ["no disk like it was probed"]
    return Section("Latency", lines, Table(("disk", "p50", "p99", "longest"), rows, (1, 2, 3)))
