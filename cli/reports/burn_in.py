"""Burn-in sheets, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from baytop.cli.reports.document import Json, smart_json
from baytop.cli.reports.layout import Section, Table
from baytop.engine.burn_in.plan import WRITES_UNTESTED, untested
from baytop.engine.burn_in.sheet import Sheet
from baytop.engine.burn_in.verdict import describe_place, judge
from baytop.engine.text.hardware import describe_smart
from baytop.engine.times import format_moment, iso_time
from baytop.engine.units import counted, format_bytes, format_celsius, format_ms, format_rate


def burn_in_document(sheets: Sequence[Sheet]) -> Json:
    results = [
        {"name": sheet.disk.name, "serial": _serial(sheet) or None, **sheet_json(sheet)} for sheet in sheets
    ]
    return {"schema": 1, "results": results, "untested": WRITES_UNTESTED}


def sheet_json(sheet: Sheet) -> Json:
    """Returns all but the disk's names, so that a redacted report can hold it."""
    (verdict, reasons), sector = _verdict(sheet), sheet.disk.sector_bytes
    return {
        "verdict": verdict,
        "reasons": reasons,
        "bytes_read": sheet.bytes_read,
        "finished": sheet.finished,
        "model": sheet.disk.model or None,
        "size_bytes": sheet.disk.size_bytes,
        "sector_bytes": sector,
        "started": iso_time(sheet.started),
        "ended": sheet.ended and iso_time(sheet.ended),
        "resumes": sheet.resumes,
        "bytes_per_s": sheet.bytes_per_s,
        "zones": [
            {"start": zone.start, "end": zone.end, "bytes_per_s": zone.bytes_per_s, "worst_ms": zone.worst_ms}
            for zone in sheet.zones
        ],
        "unreadable": [
            {"sector": bad.start // sector, "sectors": (bad.end - bad.start) // sector, "exact": bad.exact}
            for bad in sheet.unreadable
        ],
        "seeks": sheet.seeks and asdict(sheet.seeks),
        "self_tests": {name: test.state for name, test in sheet.self_tests.items()},
        "smart_before": smart_json(sheet.before),
        "smart_after": smart_json(sheet.after),
        "max_temperature_c": sheet.hottest_c,
        "untested": untested(sheet),
    }


def result_sections(sheets: Sequence[Sheet]) -> list[Section]:
    heads = ("disk", "serial", "verdict", "read", "speed", "worst read", "seek", "hottest")
    rows = [
        (
            *(sheet.disk.name, _serial(sheet), _label(sheet), format_bytes(sheet.bytes_read)),
            format_rate(sheet.bytes_per_s),
            format_ms(max(filter(None, (zone.worst_ms for zone in sheet.zones)), default=None)),
            format_ms(sheet.seeks and sheet.seeks.p50_ms),
            format_celsius(sheet.hottest_c),
        )
        for sheet in sheets
    ]
    lacking: dict[str, list[str]] = {}
    for sheet in sheets:
        for line in untested(sheet):
            lacking.setdefault(line, []).append(sheet.disk.name)
    steps = ["`baytop report --disk DISK` gives a disk's whole sheet, with its zones."]
    if not all(sheet.finished for sheet in sheets):
        steps.append("The same command goes on with the disks that have not finished.")
    return [
        Section("Burn-in", table=Table(heads, rows, range(3, 8))),
        *(Section(f"{sheet.disk.name}: {_label(sheet)}", _verdict(sheet)[1]) for sheet in sheets),
        Section(
            "Not tested",
            [*(f"{', '.join(names)}: {line}" for line, names in lacking.items()), WRITES_UNTESTED],
        ),
        Section("Next", steps),
    ]


def sheet_sections(sheet: Sheet) -> list[Section]:
    """Returns one disk's whole sheet. It holds no serial."""
    rows = [
        (
            format_bytes(zone.start),
            format_bytes(zone.end),
            format_rate(zone.bytes_per_s),
            format_ms(zone.worst_ms),
        )
        for zone in sheet.zones
    ]
    return [
        Section(f"Burn-in: {_label(sheet)}", [*_verdict(sheet)[1], *_measured(sheet)]),
        Section("Burn-in: unreadable", [describe_place(sheet, bad) for bad in sheet.unreadable]),
        Section("Burn-in: zones", table=Table(("from", "to", "speed", "worst read"), rows, range(4))),
    ]


def _measured(sheet: Sheet) -> Iterator[str]:
    end = f" to {format_moment(sheet.ended)}" if sheet.ended else ""
    resumed = f", resumed {counted(sheet.resumes, 'time')}" if sheet.resumes else ""
    yield f"from {format_moment(sheet.started)}{end}{resumed}"
    size, rate = format_bytes(sheet.disk.size_bytes), format_rate(sheet.bytes_per_s)
    yield f"surface: {format_bytes(sheet.bytes_read)} of {size} read, at {rate}"
    if seeks := sheet.seeks:
        yield f"seeks: {seeks.count}, median {format_ms(seeks.p50_ms)}, longest {format_ms(seeks.max_ms)}"
    for name, test in sheet.self_tests.items():
        if test.state != "unavailable":
            yield f"{name} self-test: {test.state}"
    for when, smart in (("before", sheet.before), ("after", sheet.after)):
        if smart:
            yield f"SMART {when}: {describe_smart(smart)}"
    if sheet.hottest_c:
        yield f"hottest: {format_celsius(sheet.hottest_c)}"
    yield from (f"not tested: {line}" for line in (*untested(sheet), "writing"))


def _verdict(sheet: Sheet) -> tuple[str, list[str]]:
    """Returns the verdict that the run gave. A sheet that has none yet is judged alone."""
    return (sheet.verdict, sheet.reasons) if sheet.verdict else judge(sheet, ())


def _label(sheet: Sheet) -> str:
    verdict = _verdict(sheet)[0]
    return verdict if sheet.finished else f"{verdict} (unfinished)"


def _serial(sheet: Sheet) -> str:
    """Returns the serial on the disk's label, which a USB bridge hides from the kernel."""
    disk = sheet.disk
    return (sheet.own_serial or disk.serial) if disk.transport == "usb" else (disk.serial or sheet.own_serial)
