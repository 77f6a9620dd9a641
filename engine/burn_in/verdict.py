"""Judges a burn-in sheet, by itself and against the others of its model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median_high, median_low

from baytop.engine.burn_in.sheet import BLOCK_BYTES, Sheet, Unreadable, Verdict
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.stress import NO_ANSWER_SECONDS
from baytop.engine.units import counted, format_bytes, format_ms, format_rate, listed

_SLOW_SHARE = 0.7
_SURE_LOSS_S = 5.0
"""A read that is behind by less than this in all may only have met a busy CPU, unless it is very slow."""
_VERY_SLOW_SHARE = 0.4
_VERY_SLOW_LOSS_S_PER_BLOCK = 0.005
_DIP_SHARE = 0.5
_SLOW_SEEK_TIMES = 1.5
_SLOW_SEEK_EXCESS_MS = 5.0
_STUMBLE_MS = 500.0
_STUMBLE_TIMES = 5.0
_STUMBLING_ZONES = 3
_NVME_TOO_HOT = 0x02
_DEFECTS = {
    "reallocated": "reallocated sectors",
    "pending": "pending sectors",
    "uncorrectable": "uncorrectable sectors",
    "media_errors": "media errors",
    "failed_reads": "uncorrectable reads",
}

Reason = tuple[Verdict, str]


def judge(sheet: Sheet, run: Sequence[Sheet]) -> tuple[Verdict, list[str]]:
    """Returns the verdict and its reasons, worst first. A burn-in that is not finished never passes."""
    found = [*_surface(sheet), *_self_tests(sheet), *_smart(sheet), *_mishaps(sheet)]
    if not sheet.use:
        found += [*_uneven(sheet), *_against(sheet, peers_of(sheet, run))]
    found.sort(key=lambda reason: reason[0] != "fail")
    return found[0][0] if found else "pass", [words for _, words in found]


def peers_of(sheet: Sheet, run: Sequence[Sheet]) -> list[Sheet]:
    """Returns the idle disks of its model, size and bus whose whole surface has been read."""
    return [
        other
        for other in run
        if other is not sheet and not other.use and _is_measured(other) and _model(other) == _model(sheet)
    ]


def describe_place(sheet: Sheet, bad: Unreadable) -> str:
    first, last = bad.start // sheet.disk.sector_bytes, (bad.end - 1) // sheet.disk.sector_bytes
    sectors = f"sector {first}" if first == last else f"sectors {first} to {last}"
    return f"{'' if bad.exact else 'some of '}{sectors} (byte {bad.start}, {format_bytes(bad.start)} in)"


def _model(sheet: Sheet) -> tuple[object, ...]:
    disk = sheet.disk  # a loop device's model is only the name of its file
    return ("loop",) if disk.transport == "loop" else (disk.model, disk.size_bytes, disk.transport)


def _is_measured(sheet: Sheet) -> bool:
    return sheet.covered_bytes == sheet.disk.size_bytes and sheet.bytes_per_s is not None


def _surface(sheet: Sheet) -> Iterator[Reason]:
    if sheet.unreadable:
        yield "fail", f"unreadable: {listed([describe_place(sheet, bad) for bad in sheet.unreadable], 6)}"
    if sheet.given_up:
        yield (
            "fail",
            f"the read was given up after {format_bytes(sheet.covered_bytes)}: too much is unreadable",
        )
    if sheet.retried:
        sector = sheet.retried[0] // sheet.disk.sector_bytes
        reads = counted(len(sheet.retried), "read")
        yield "suspect", f"{reads} failed and then worked, the first from sector {sector}"


def _self_tests(sheet: Sheet) -> Iterator[Reason]:
    for name, test in sheet.self_tests.items():
        if test.state == "failed":
            yield "fail", f"its {name} self-test failed{_at(test.sector)}: {test.words}"
        elif test.state == "interrupted":
            yield "suspect", f"its {name} self-test did not complete: {test.words}"
    log = sheet.after.self_tests if sheet.after else None
    if log and log.failed and not any(test.state == "failed" for test in sheet.self_tests.values()):
        yield "fail", f"its log holds a failed self-test{_at(log.failed.sector)}: {log.failed.result}"


def _at(sector: int | None) -> str:
    return "" if sector is None else f" at sector {sector}"


def _smart(sheet: Sheet) -> Iterator[Reason]:
    before, last = sheet.before, sheet.after or sheet.before
    if last is None:
        return
    if sheet.stage == "done" and sheet.after is None:
        yield "suspect", "it gave its SMART data before the tests, but not after them"
    yield from _own_verdict(last if last.passed is False or before is None else before)
    for name, words in _DEFECTS.items():
        old, new = getattr(before, name, None), getattr(last, name)
        if old is not None and new is not None and new > old:
            yield "fail", f"its {words} grew from {old} to {new}"
        elif new:
            yield "fail" if name == "pending" else "suspect", f"SMART counts {words}: {new}"
    if before and before.crc_errors is not None and (last.crc_errors or 0) > before.crc_errors:
        grown = f"from {before.crc_errors} to {last.crc_errors}"
        yield "suspect", f"its CRC errors grew {grown}, which is most often the cable or the backplane"


def _own_verdict(smart: Smart) -> Iterator[Reason]:
    if smart.critical_warning == _NVME_TOO_HOT:
        yield "suspect", "it warns of its own temperature"
    elif smart.passed is False:
        causes = listed(smart.failing_attributes or ())
        yield "fail", "its own SMART health check has FAILED" + (f" ({causes})" if causes else "")


def _mishaps(sheet: Sheet) -> Iterator[Reason]:
    stop = sheet.stop
    if stop and stop.cause in ("hung", "dropped"):
        yield "fail", f"{stop.words}; rule out its cable, power and controller"
    elif not sheet.finished:
        yield "suspect", f"not finished: {stop.words if stop else 'it was interrupted'}"
    if sheet.smartctl_failure:
        yield "suspect", f"smartctl failed, so its health is not known for sure: {sheet.smartctl_failure}"
    for earlier in dict.fromkeys(sheet.earlier_stops):
        yield "suspect", f"before it was resumed, {earlier.words}"
    if sheet.kernel_errors and not sheet.unreadable:
        counts = [f"{count} {code}" for code, count in sheet.kernel_errors.items()]
        yield "suspect", f"the kernel logged errors for it: {listed(counts)}"


def _uneven(sheet: Sheet) -> Iterator[Reason]:
    """Finds the places where it is slow by its own standard."""
    waits = [(zone.worst_ms or 0.0, f"from {format_bytes(zone.start)} on") for zone in sheet.zones]
    waits += [(sheet.seeks.max_ms or 0.0, "in the seek test")] if sheet.seeks else []
    worst_ms, where = max(waits, default=(0.0, ""))
    if worst_ms >= 1000 * NO_ANSWER_SECONDS:
        yield "suspect", f"one read took {format_ms(worst_ms)}, {where}"
    if sheet.disk.rotating is False:  # flash reads what was never written faster than the rest
        return
    for index, zone in enumerate(sheet.zones):
        around = sheet.zones[max(0, index - 1) : index] + sheet.zones[index + 1 : index + 2]
        usual = min(filter(None, (other.bytes_per_s for other in around)), default=None)
        rate = zone.bytes_per_s
        if rate and usual and rate < _DIP_SHARE * usual and zone.seconds * (1 - rate / usual) >= _SURE_LOSS_S:
            span = f"from {format_bytes(zone.start)} to {format_bytes(zone.end)}"
            yield "suspect", f"slow {span}: {format_rate(rate)}, against {format_rate(usual)} beside it"


def _against(sheet: Sheet, peers: Sequence[Sheet]) -> Iterator[Reason]:
    rate = sheet.bytes_per_s
    if not (peers and rate and _is_measured(sheet)):
        return
    others = f"for {counted(len(peers), 'other')} of its model"
    usual = median_low(peer.bytes_per_s or 0.0 for peer in peers)
    loss_s_per_byte = 1 / rate - 1 / usual
    if (rate < _SLOW_SHARE * usual and loss_s_per_byte * sheet.disk.size_bytes >= _SURE_LOSS_S) or (
        rate < _VERY_SLOW_SHARE * usual and loss_s_per_byte * BLOCK_BYTES >= _VERY_SLOW_LOSS_S_PER_BLOCK
    ):
        yield "suspect", f"slow: it reads at {format_rate(rate)}, against {format_rate(usual)} {others}"
    seek_ms = sheet.seeks.p50_ms if sheet.seeks else None
    peer_seeks = [peer.seeks.p50_ms for peer in peers if peer.seeks and peer.seeks.p50_ms is not None]
    if seek_ms and peer_seeks:
        usual_ms = median_high(peer_seeks)
        if seek_ms > max(_SLOW_SEEK_TIMES * usual_ms, usual_ms + _SLOW_SEEK_EXCESS_MS):
            yield "suspect", f"slow seeks: {format_ms(seek_ms)}, against {format_ms(usual_ms)} {others}"
    usual_worst_ms = median_high(max(zone.worst_ms or 0.0 for zone in peer.zones) for peer in peers)
    limit_ms = max(_STUMBLE_MS, _STUMBLE_TIMES * usual_worst_ms)
    if (count := sum((zone.worst_ms or 0.0) > limit_ms for zone in sheet.zones)) >= _STUMBLING_ZONES:
        worst = f"the worst is {format_ms(usual_worst_ms)} {others}"
        yield "suspect", f"reads took over {format_ms(limit_ms)} in {count} zones; {worst}"
