"""`baytop export`."""

from __future__ import annotations

import csv
import heapq
import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import BinaryIO, NamedTuple

from baytop.cli.arguments import Options
from baytop.cli.errors import Failure, UsageError
from baytop.cli.recordings.choice import choose, frames_of, output_to, reading, redactor_for
from baytop.cli.recordings.hosts import HostChoices, HostsRedactor, choose_hosts
from baytop.cli.recordings.hosts_export import events_across, links_within
from baytop.cli.reports.rows import (
    COLUMNS,
    JUDGED_TABLES,
    Rows,
    as_cells,
    as_objects,
    events_by_minute,
    events_of,
    tables_of,
)
from baytop.cli.streams import tell
from baytop.engine.compat import fromisoformat
from baytop.engine.model.event_log import LogEntry
from baytop.engine.samples.base import Frame
from baytop.engine.state import State
from baytop.engine.times import iso_time
from baytop.stream.digest.summaries import is_long, summaries_of
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.chunks import new_identity, pack_header
from baytop.stream.format.encoder import SEGMENT_SECONDS, StreamEncoder
from baytop.stream.format.summary import Summary
from baytop.stream.recording.excerpt import (
    TimeRange,
    segments_within,
    starting_at,
    summaries_within,
    with_log_of,
)
from baytop.stream.recording.folder import host_file, links_file
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.redact import Redactor


class _Stream(NamedTuple):
    earlier: Iterator[Summary]
    frames: Iterator[Frame]
    """Those before `start` only warm the engine up."""
    start: float

    @classmethod
    def of(cls, recording: Recording, stretch: TimeRange, redactor: Redactor | None) -> _Stream:
        earlier, frames = summaries_within(stretch, recording.earlier_summaries()), frames_of(recording)
        if stretch != TimeRange():
            frames = with_log_of(stretch, frames, _notes_of(recording, stretch.start))
        if redactor:
            earlier, frames = map(redactor.redact_summary, earlier), redactor.redact(frames)
        return cls(earlier, frames, stretch.start)

    def on_common_clock(self, shift: float) -> _Stream:
        return self._replace(
            earlier=(replace(summary, wall=summary.end + shift) for summary in self.earlier),
            frames=(replace(frame, wall=frame.time + shift) for frame in self.frames),
        )


def run(options: Options) -> int:
    if options.format == "recording" and options.output in (None, "-") and sys.stdout.isatty():
        raise UsageError("a recording is not text: give --output FILE, or redirect it")
    if options.table and options.format != "csv":
        raise UsageError("--table goes with --format csv")
    if hosts := choose_hosts(options):
        _export_hosts(options, hosts)
        return 0
    choice = choose(options)
    with reading(choice) as recording, output_to(options.output) as output:
        stretch = choice.stretch
        stream = _Stream.of(recording, stretch, redactor_for(recording) if options.redact else None)
        if options.format == "recording":
            written = _write_recording(stream.earlier, starting_at(stream.start, stream.frames), output)
        elif (
            options.table == "events"
            and not (options.redact or options.from_frames)
            and is_long(recording, stretch)
        ):
            summaries = chain(stream.earlier, summaries_of(recording, stretch.start - SEGMENT_SECONDS))
            _write_rows(options, events_by_minute(summaries, stretch), output)
            written = bool(segments_within(stretch, recording))
        else:
            written = _write_rows(options, _rows(stream, _tables_for(options)), output)
        if not written:
            raise Failure(f"{choice.title} holds no samples that can be read in that time")
    return 0


def _export_hosts(options: Options, hosts: HostChoices) -> None:
    redactor = HostsRedactor(hosts) if options.redact else None
    with ExitStack() as opened:
        streams = {}
        for target, choice in hosts.choices.items():
            stream = _Stream.of(opened.enter_context(reading(choice)), choice.stretch, redactor)
            if options.format != "recording":
                stream = stream.on_common_clock(hosts.shifts[target])
            streams[redactor.redact_name(target) if redactor else target] = stream
        if options.format == "recording":
            _write_folder(options.output, streams, links_within(hosts, redactor))
            return
        own = [_rows(stream, _tables_for(options), name) for name, stream in streams.items()]
        rows = heapq.merge(*own, list(events_across(hosts, redactor)), key=lambda row: fromisoformat(row[0]))
        with output_to(options.output) as output:
            _write_rows(options, rows, output, ("host",))


def _notes_of(recording: Recording, since: float) -> Iterator[LogEntry]:
    summaries = chain(recording.earlier_summaries(), summaries_of(recording, since, judged_today=False))
    notes = {entry.identity: entry for each in summaries for entry in each.log if entry.source == "note"}
    yield from sorted(notes.values(), key=lambda note: note.time)


def _tables_for(options: Options) -> list[str]:
    return [options.table or "disks"] if options.format == "csv" else list(COLUMNS)


def _rows(stream: _Stream, names: list[str], target: str = "") -> Iterator[Rows]:
    earlier, frames, start = stream
    is_judged = any(name in JUDGED_TABLES for name in names)
    state, warned = State(120 if is_judged else 0, detecting=is_judged), False
    events_before = events_of(earlier) if "events" in names else []
    for frame in frames:
        if (fault := apply_guarded(state, frame)) and not warned:
            warned = True
            tell(f"warning: {fault}")
        if frame.time >= start:
            tables = tables_of(state, names)
            if events_before:
                later = [event for event in tables["events"] if event not in events_before]
                tables["events"], events_before = events_before + later, []
            yield iso_time(state.wall), target, tables
        else:
            state.log.take_changed()


def _write_recording(earlier: Iterator[Summary], frames: Iterator[Frame], output: BinaryIO) -> bool:
    encoder = StreamEncoder()
    output.write(pack_header(new_identity()))
    output.writelines(summary.to_chunk().pack() for summary in earlier)
    for frame in frames:
        output.writelines(chunk.pack() for chunk in encoder.encode(frame))
    output.writelines(chunk.pack() for chunk in encoder.finish())
    return encoder.state.frames > 0


def _write_folder(folder: str | None, streams: dict[str, _Stream], links: Frame) -> None:
    if folder is None or folder == "-":
        raise UsageError("a recording of several hosts is a folder: give --output")
    try:
        os.mkdir(folder, 0o700)
    except FileExistsError:
        raise Failure(f"{folder} already exists; baytop never overwrites a file") from None
    try:
        for target, stream in streams.items():
            with output_to(host_file(folder, target)) as output:
                _write_recording(stream.earlier, starting_at(stream.start, stream.frames), output)
        with output_to(links_file(folder)) as output:
            _write_recording(iter(()), iter([links]), output)
    except BaseException:
        shutil.rmtree(folder)
        raise


def _write_rows(
    options: Options, rows: Iterable[Rows], output: BinaryIO, host_column: tuple[str, ...] = ()
) -> bool:
    text, table, written = io.StringIO(), options.table or "disks", False
    writer = csv.writer(text)

    def flush() -> None:
        output.write(text.getvalue().encode(errors="replace"))
        text.seek(0)
        text.truncate()

    if options.format == "csv":
        writer.writerow(["time", *host_column, *COLUMNS[table]])
        flush()
    for time, target, tables in rows:
        written, host = True, {"target": target} if host_column else {}
        if options.format == "csv":
            first = [time, *as_cells((*host.values(),))]
            writer.writerows([first + as_cells(row) for row in tables.get(table, ())])
        else:
            objects = as_objects(tables)
            line = {"time": time, **host, **objects, "host": next(iter(objects["host"]), None)}
            text.write(f"{json.dumps(line)}\n")
        flush()
    return written
