"""A stretch of a stream, with nothing of what happened outside it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.facts import Facts
from baytop.engine.model.inventory.disk import IDLE_STATUSES
from baytop.engine.samples.base import Fact, Frame, Sample
from baytop.engine.samples.excerpt import BeforeCut
from baytop.engine.samples.kernel import KernelLine
from baytop.engine.samples.session import Event
from baytop.engine.samples.stress import StressRun
from baytop.engine.state import State
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.summary import Summary
from baytop.stream.recording.reader import FileSegment, Recording

WARM_UP_S = 600.0
"""Seconds before a stretch that the engine sees, so that it knows which disks are slow."""


class TimeRange(NamedTuple):
    start: float = float("-inf")
    end: float = float("inf")

    def holds(self, time: float) -> bool:
        return self.start <= time <= self.end


def segments_within(stretch: TimeRange, recording: Recording) -> list[FileSegment]:
    return [it for it in recording.segments if it.end >= stretch.start and it.start <= stretch.end]


def with_log_of(stretch: TimeRange, frames: Iterable[Frame], log: Iterable[LogEntry]) -> Iterator[Frame]:
    """Yield the frames up to the end of the stretch, with only the events that happened within it.

    A note can be written long after the moment that it marks, so notes are taken from the `log`.
    """
    notes = deque(entry for entry in log if entry.source == "note" and stretch.holds(entry.time))
    held: Frame | None = None  # until it is known not to be the last, which takes the remaining notes
    for frame in frames:
        if frame.time > stretch.end:
            break
        if held:
            yield held
        held = replace(frame, samples=[sample for sample in frame.samples if _belongs(sample, stretch)])
        while notes and notes[0].time <= frame.time:
            held.samples.append(_as_event(notes.popleft()))
    if held:
        held.samples += map(_as_event, notes)
        yield held


def starting_at(start: float, frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yields the frames from `start` on.

    The first also has the facts that still held then, and says which disks were slow, waking or dropped, so
    that an engine that starts there does not take them for hung or missing.
    """
    facts, rest = Facts(), iter(frames)
    earlier = State(history_seconds=0.0)
    waking: set[str] = set()
    for frame in rest:
        for sample in frame.samples:
            if isinstance(sample, Fact):
                facts.put(sample)
        apply_guarded(earlier, frame)
        waking = {
            disk.id
            for disk in earlier.disks
            if disk.probe_mode in IDLE_STATUSES or (disk.silent_for and disk.id in waking)
        }
        if frame.time >= start:
            if earlier.frames > 1:
                facts.put(_before_cut(earlier, waking))
                facts.put(earlier.gone_before())
            holding = [fact for fact in facts if not _ended_before(fact, start)]
            yield replace(
                frame,
                samples=[*holding, *(sample for sample in frame.samples if not isinstance(sample, Fact))],
            )
            break
    yield from rest


def summaries_within(stretch: TimeRange, summaries: Iterable[Summary]) -> Iterator[Summary]:
    """Yields the summaries inside a stretch. The last ends its findings, since the engine then starts afresh."""
    held: Summary | None = None
    for summary in summaries:
        if stretch.holds(summary.start) and stretch.holds(summary.end):
            if held:
                yield held
            held = replace(summary, log=tuple(entry for entry in summary.log if stretch.holds(entry.time)))
    if held:
        yield replace(
            held, findings=tuple(replace(found, end=found.end or held.end) for found in held.findings)
        )


def _before_cut(state: State, waking: set[str]) -> BeforeCut:
    dropouts = (found for found in state.findings.active if found.kind == "usb_dropout")
    dropped = tuple(disk_id for found in dropouts for disk_id in found.disks)
    return BeforeCut(state.time, tuple(state.slowness.verdicts), tuple(sorted(waking)), dropped)


def _belongs(sample: Sample, stretch: TimeRange) -> bool:
    if isinstance(sample, Event) and sample.source == "note":
        return False
    return not isinstance(sample, (Event, KernelLine)) or stretch.holds(sample.time)


def _as_event(note: LogEntry) -> Event:
    return Event(note.time, note.source, note.message)


def _ended_before(fact: Fact, start: float) -> bool:
    return isinstance(fact, StressRun) and fact.ended is not None and fact.ended < start
