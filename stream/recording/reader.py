"""Reads recordings from disk, with their rotated parts, while the last may still be growing."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence

from baytop.engine.compat import bisect_left
from baytop.engine.samples.base import Frame
from baytop.engine.units import counted
from baytop.stream.format.chunks import FRAME, KEYFRAME, SUMMARY, TOTALS, Chunk, Damage, StreamError
from baytop.stream.format.codec import SegmentDecoder
from baytop.stream.format.summary import Summary
from baytop.stream.recording.parts import PartFile, open_parts

WHOLE = (-math.inf, math.inf)


class FileSegment:
    def __init__(self, part: PartFile, number: int, time: float, first_byte: int, stop_byte: int) -> None:
        self.start = self.end = time
        self.number = number
        self.count = 1
        self.first_byte, self.stop_byte = first_byte, stop_byte
        self.part = part
        self.endings: dict[bytes, tuple[int, int]] = {}
        """Where its totals and its summary are, by the type of chunk."""

    def __len__(self) -> int:
        return self.count

    def chunks(self, skip: int = 0) -> list[Chunk]:
        chunks = self.part.chunks_in(self.first_byte, self.stop_byte)
        return [chunk for chunk in chunks if chunk.type in (KEYFRAME, FRAME)][skip:]

    def ending(self, kind: bytes) -> Chunk:
        """Returns its totals or its summary. Raises `Damage` if it has none."""
        for chunk in self.part.chunks_in(*self.endings.get(kind, (0, 0))):
            return chunk
        raise Damage("the minute has no ending")


class Recording:
    """The index of one host's recordings, as one stream. Opening checks checksums and unpacks nothing."""

    def __init__(self, path: str, *others: str, window: tuple[float, float] = WHOLE) -> None:
        """With a `window` of time, it leaves out the minutes outside it, and reads next to none of them."""
        self.path = path
        """That of the latest recording, which is the one that may grow."""
        self._window = window
        self._latest = -math.inf
        self._overlaps = False
        self.finished = False
        """It ends with a summary, as one does whose recorder was stopped."""
        self._segments: list[FileSegment] = []
        self._summaries: list[tuple[PartFile, int, int]] = []
        self._earlier_summaries: list[tuple[PartFile, int, int]] = []
        self._open_segment: FileSegment | None = None
        self._damaged_stretches = 0
        self._unreadable_segments: set[int] = set()
        self._parts: list[PartFile] = []
        try:
            self._open((path, *others))
            if not self._segments:
                raise StreamError(f"{path} holds no samples" + (" that can be read" if self.warning else ""))
        except StreamError:
            self.close()
            raise

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def segments(self) -> Sequence[FileSegment]:
        return self._segments

    @property
    def warning(self) -> str | None:
        count = self._damaged_stretches + len(self._unreadable_segments)
        count += sum(part.splitter.in_damage for part in self._parts)
        if not count:
            return "the recordings overlap; the earlier is used for that time" if self._overlaps else None
        return (
            f"the recording is damaged in {counted(count, 'place')}; the rest of each such minute is missing"
        )

    def take_summaries(self) -> Iterator[Chunk]:
        summaries, self._summaries = self._summaries, []
        for part, start, stop in summaries:
            yield from part.chunks_in(start, stop)

    def refresh(self) -> None:
        """Take in what has been written since, also after a rotation."""
        last = self._parts[-1]
        if self.finished and self._window[1] < math.inf:
            return
        has_rotated = not last.is_at(self.path)
        self._index(last)
        if has_rotated:
            self._add_new_parts()
        self._drop_deleted_parts()

    def frames(
        self, on_progress: Callable[[float], None] = lambda fraction: None, since: float = float("-inf")
    ) -> Iterator[Frame]:
        """Yield every frame from the minute of `since` on, without the keyframes that only restate."""
        segments = self._segments[bisect_left(self._segments, since, key=lambda segment: segment.end) :]
        latest = float("-inf")
        for done, segment in enumerate(segments):
            on_progress(done / len(segments))
            for frame in self.frames_in(segment):
                if frame.time > latest:
                    latest = frame.time
                    yield frame

    def keyframe_of(self, segment: FileSegment) -> Frame | None:
        return next(self.frames_in(segment), None)

    def frames_in(self, segment: FileSegment) -> Iterator[Frame]:
        """Yield a segment's keyframe and frames, as far as they can be read."""
        decoder = SegmentDecoder()
        try:
            for chunk in segment.chunks():
                frame = decoder.decode(chunk.time, chunk.payload)
                if decoder.left_out:
                    self._unreadable_segments.add(segment.number)
                yield frame
        except Damage:
            self._unreadable_segments.add(segment.number)

    def earlier_summaries(self) -> Iterator[Summary]:
        """Yields the summaries from before the first frame, which a recording that was begun late has."""
        for part, start, stop in self._earlier_summaries:
            for chunk in part.chunks_in(start, stop):
                with contextlib.suppress(Damage):
                    yield Summary.from_chunk(chunk)

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def _open(self, paths: Sequence[str]) -> None:
        """Opens the parts that reach into the window, in the order of time."""
        recordings = []
        for path in paths:
            self._parts += (parts := open_parts(path))
            recordings.append((next(filter(None, map(PartFile.first_time, parts)), math.inf), path, parts))
        recordings.sort(key=lambda recording: recording[0])
        self.path = recordings[-1][1]
        wanted = [part for _, _, parts in recordings for part in self._within_window(parts)]
        for part in set(self._parts) - set(wanted):
            part.close()
        self._parts = wanted
        if wanted and self._window[0] > -math.inf:
            wanted[0].skip_to(self._window[0])
        for part in wanted:
            self._open_segment = None
            self._index(part)

    def _within_window(self, parts: list[PartFile]) -> list[PartFile]:
        start, end = self._window
        if self._window == WHOLE:
            return parts
        timed = [(time, part) for part in parts if (time := part.first_time()) is not None]
        ends = [*(time for time, _ in timed[1:]), math.inf]
        chosen = [part for (first, part), last in zip(timed, ends) if first <= end and last >= start]
        return [*chosen, parts[-1]] if end == math.inf and parts[-1] not in chosen else chosen

    def _add_new_parts(self) -> None:
        """Opens and indexes the parts that have been begun since the last look."""
        try:
            parts = open_parts(self.path)
        except StreamError:  # between the rename and the new header
            return
        last, known_until = self._parts[-1], self._latest
        for part in parts:
            first = part.first_time()
            is_new = part is parts[-1] if first is None else first >= known_until
            if is_new and part.identity == last.identity and not any(map(part.is_same, self._parts)):
                self._parts.append(part)
                self._open_segment = None
                self._index(part)
            else:
                part.close()

    def _drop_deleted_parts(self) -> None:
        """Closes the parts that were deleted. Held open, they would keep their space and break the cap."""
        while (
            self._parts[0] is not self._segments[-1].part and not os.fstat(self._parts[0].descriptor).st_nlink
        ):
            part = self._parts.pop(0)
            self._segments = [segment for segment in self._segments if segment.part is not part]
            part.close()

    def _index(self, part: PartFile) -> None:
        kind, (first, last) = None, self._window
        for (kind, time, _), start, stop, after_damage in part.new_chunks():
            if time > last:
                kind = SUMMARY  # no more will be taken in, so it is finished
                break
            if after_damage:
                self._damaged_stretches += time >= first
                self._open_segment = None
            segment = self._open_segment
            if kind == FRAME and segment is not None and time >= segment.end:
                self._latest, segment.end, segment.stop_byte = time, time, stop
                segment.count += 1
            elif kind in (SUMMARY, TOTALS) and time >= first:
                if segment and time == segment.end:
                    segment.endings[kind] = (start, stop)
                if kind == SUMMARY:
                    self._summaries.append((part, start, stop))
                    if not self._segments:
                        self._earlier_summaries.append((part, start, stop))
            elif kind in (KEYFRAME, FRAME) and time < self._latest:  # seeking needs time in order
                self._open_segment = None
                if self._segments[-1].part.identity == part.identity:
                    self._unreadable_segments.add(self._segments[-1].number)
                else:
                    self._overlaps = True
            elif kind == KEYFRAME:
                number = self._segments[-1].number + 1 if self._segments else 0
                if self._segments and self._segments[-1].end < first:
                    self._segments.pop()
                self._latest, self._open_segment = time, FileSegment(part, number, time, start, stop)
                self._segments.append(self._open_segment)
        if kind:
            self.finished = kind == SUMMARY
