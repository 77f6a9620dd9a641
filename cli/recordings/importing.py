"""Takes a recording into the history, with as little work as its minutes allow."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from baytop.engine.model.past import has_lasting_id
from baytop.engine.samples.base import Frame
from baytop.engine.samples.disks import Inventory
from baytop.engine.samples.session import HostInfo
from baytop.engine.units import printable
from baytop.stream.digest.summaries import is_long, summaries_of
from baytop.stream.history.database import writing
from baytop.stream.history.gatherer import EARLIEST_S, FindingRecords
from baytop.stream.history.importing import Imported, Watched, import_frames
from baytop.stream.history.records import Batch, FindingRecord
from baytop.stream.history.storing import store
from baytop.stream.recording.excerpt import TimeRange
from baytop.stream.recording.reader import FileSegment, Recording


def import_recording(path: Path, recording: Recording, on_progress: Callable[[float], None]) -> Imported:
    """Store what the history lacks of a recording. It can be stopped, and run again. Raises `HistoryError`."""
    result, judging = Imported(), not is_long(recording, TimeRange())
    if not judging:
        _import_findings(path, recording)
    frames = recording.frames(on_progress, is_wanted=partial(_is_new, Watched(path), result))
    return import_frames(path, frames, result, judging)


def _import_findings(path: Path, recording: Recording) -> None:
    """The recorder has judged each minute, which is most of the work."""
    records, latest = FindingRecords(), dict[object, FindingRecord]()
    keyframes = (next(recording.frames_in(segment), None) for segment in recording.segments)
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
