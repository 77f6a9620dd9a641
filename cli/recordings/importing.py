"""Takes a recording into the history, with as little work as its minutes allow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from baytop.engine.compat import pairwise
from baytop.engine.model.past import has_lasting_id
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.session import HostInfo
from baytop.engine.units import printable
from baytop.stream.digest.minutes import Minutes
from baytop.stream.digest.summaries import is_long, summaries_of
from baytop.stream.history.database import writing
from baytop.stream.history.gatherer import EARLIEST_S, FindingRecords
from baytop.stream.history.importing import Imported, Watched, WholeMinute, import_frames
from baytop.stream.history.records import Batch, FindingRecord
from baytop.stream.history.storing import store
from baytop.stream.recording.excerpt import TimeRange
from baytop.stream.recording.reader import FileSegment, Recording


def import_recording(path: Path, recording: Recording, on_progress: Callable[[float], None]) -> Imported:
    """Store what the history lacks of a recording. It can be stopped, and run again. Raises `HistoryError`."""
    result, judging = Imported(), not is_long(recording, TimeRange())
    if not judging:
        _import_findings(path, recording)
    steps = _new_steps(recording, Watched(path), result, not judging, on_progress)
    return import_frames(path, steps, result, judging)


def _new_steps(
    recording: Recording,
    watched: Watched,
    result: Imported,
    by_totals: bool,
    on_progress: Callable[[float], None],
) -> Iterator[Frame | WholeMinute]:
    """Yield each minute that the history lacks: whole where its totals will do, and else frame by frame."""
    segments = recording.segments
    keyframes = pairwise(chain(map(recording.keyframe_of, segments), [None]))
    for done, (segment, (first, after)) in enumerate(zip(segments, keyframes)):
        on_progress(done / len(segments))
        if first is None or not _is_new(watched, result, segment, first):
            continue
        is_within_run = (
            done and after and (segments[done - 1].end, after.time) == (segment.start, segment.end)
        )
        minute = Minutes().of(segment) if by_totals and is_within_run else None
        if minute and after and watched.is_one_stretch(first.wall, after.wall):
            yield WholeMinute(first.wall, after, minute.totals)
        else:
            yield from recording.frames_in(segment)


def _import_findings(path: Path, recording: Recording) -> None:
    """The recorder has judged each minute, which is most of the work."""
    records, latest = FindingRecords(), dict[object, FindingRecord]()
    keyframes = map(recording.keyframe_of, recording.segments)
    host = next((printable(it.name) for frame in filter(None, keyframes) for it in frame.of(HostInfo)), "")
    for summary in (each for each in summaries_of(recording) if each.wall >= EARLIEST_S):
        for record in records.take(summary.findings, host, summary.wall, summary.wall - summary.end):
            latest[record.kind, record.subject, round(record.started)] = record
    with writing(path) as database:
        store(database, Batch(findings=list(latest.values())))


def _is_new(watched: Watched, result: Imported, segment: FileSegment, keyframe: Frame) -> bool:
    """Say whether the history lacks this minute for some disk, and else count it as known."""
    listed = [disk for it in keyframe.of(Inventory) for disk in it.disks if disk.selected and disk.present]
    ids = [printable(disk.id) for disk in listed if has_lasting_id(disk)]
    seconds = segment.end - segment.start
    if not (ids and all(watched.covers(disk_id, keyframe.wall, keyframe.wall + seconds) for disk_id in ids)):
        return True
    result.disks.update(ids)
    result.known_seconds += seconds * len(ids)
    result.disks_without_id = len(listed) - len(ids)
    return False
