"""`baytop export`."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

from baytop.cli.arguments import Options
from baytop.cli.errors import Failure, UsageError
from baytop.cli.recorded import frames_of, output_to
from baytop.cli.reports.rows import COLUMNS, FrameRows
from baytop.engine.samples.base import Frame
from baytop.engine.state import State
from baytop.engine.units import printable
from baytop.stream.chunks import pack_header
from baytop.stream.encoder import StreamEncoder
from baytop.stream.player import Player
from baytop.stream.recording import Recording

Stretch = tuple[float, float]


def run(options: Options) -> int:
    if options.format == "recording" and not options.output and sys.stdout.isatty():
        raise UsageError("a recording is not text: give --output FILE, or redirect it")
    with Recording(options.file) as recording, output_to(options.output) as output:
        stretch = _stretch(options, recording)
        frames = frames_of(recording, bool(options.redact))
        if options.format == "recording":
            _write_recording(frames, stretch, output)
        elif options.format == "jsonl":
            for time, tables in _rows(frames, stretch):
                output.write(json.dumps({"time": time, **tables, "host": tables["host"][0]}).encode() + b"\n")
        else:
            _write_csv(_rows(frames, stretch), options.table or "disks", output)
    return 0


def _stretch(options: Options, recording: Recording) -> Stretch:
    if options.start is None and options.end is None:
        return float("-inf"), float("inf")
    player, first, last = Player(recording), recording.segments[0].start, recording.segments[-1].end
    try:
        start = first if options.start is None else player.time_of(options.start)
        end = last if options.end is None else player.time_of(options.end)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if start > end or start > last or end < first:
        raise Failure("the recording holds nothing between --from and --to")
    return start, end


def _write_recording(frames: Iterator[Frame], stretch: Stretch, output: BinaryIO) -> None:
    encoder, begun = StreamEncoder(), False
    output.write(pack_header())
    for frame in frames:
        if frame.time < stretch[0]:
            encoder.skip(frame)
        elif frame.time <= stretch[1]:
            if not begun:
                encoder.forget_past()
            begun = True
            output.writelines(chunk.pack() for chunk in encoder.encode(frame))
        else:
            break
    output.writelines(chunk.pack() for chunk in encoder.finish())


def _rows(frames: Iterator[Frame], stretch: Stretch) -> Iterator[tuple[str, dict[str, list[dict[str, Any]]]]]:
    state = State(history_seconds=60)
    rows = FrameRows(state)
    for frame in frames:
        if frame.time > stretch[1]:
            break
        state.apply(frame)
        if frame.time >= stretch[0]:
            yield rows.time(), rows.tables()
        else:
            state.log.take_changed()


def spreadsheet_safe(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _write_csv(
    rows: Iterator[tuple[str, dict[str, list[dict[str, Any]]]]], table: str, output: BinaryIO
) -> None:
    text = io.TextIOWrapper(output, encoding="utf-8", errors="replace", newline="")
    writer = csv.DictWriter(text, ["time", *COLUMNS[table]])
    writer.writeheader()
    for time, tables in rows:
        writer.writerows(
            {"time": time} | {name: spreadsheet_safe(cell) for name, cell in row.items()}
            for row in tables[table]
        )
    text.detach()
