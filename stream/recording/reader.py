"""Reads a recording from disk, with its rotated parts, while it may still be growing."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence

from baytop.engine.compat import bisect_left
from baytop.engine.samples.base import Frame
from baytop.engine.units import counted
from baytop.stream.format.chunks import (
    FRAME,
    HEADER_BYTES,
    KEYFRAME,
    SUMMARY,
    Chunk,
    ChunkSplitter,
    Damage,
    Located,
    StreamError,
    read_header,
)
from baytop.stream.format.codec import SegmentDecoder
from baytop.stream.format.summary import Summary
from baytop.stream.recording.ring_buffer import Segment

_BLOCK_BYTES = 1 << 20


def rotated_parts(path: str) -> list[tuple[int, str]]:
    """`FILE.1`, `FILE.2` and so on with their numbers, oldest first."""
    folder, name = os.path.split(path)
    try:
        endings = [
            entry[len(name) + 1 :] for entry in os.listdir(folder or ".") if entry.startswith(name + ".")
        ]
    except OSError:
        return []
    return sorted((int(ending), f"{path}.{ending}") for ending in endings if ending.isdecimal())


class _Part:
    def __init__(self, path: str) -> None:
        try:
            self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise StreamError(f"cannot open {path}: {error.strerror}") from error
        try:
            if not stat.S_ISREG(os.fstat(self.descriptor).st_mode):
                raise StreamError(f"{path} is not a file")
            self.identity = read_header(self.read(0, HEADER_BYTES), path)
        except StreamError:
            self.close()
            raise
        self.splitter = ChunkSplitter(HEADER_BYTES)
        self._position = HEADER_BYTES

    def is_at(self, path: str) -> bool:
        try:
            return os.path.samestat(os.stat(path), os.fstat(self.descriptor))
        except OSError:
            return False

    def close(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def read(self, start: int, stop: int) -> bytes:
        try:
            return os.pread(self.descriptor, stop - start, start) if self.descriptor >= 0 else b""
        except OSError as error:
            raise StreamError(f"cannot read the recording: {error.strerror}") from error

    def new_chunks(self) -> Iterator[Located]:
        while data := self.read(self._position, self._position + _BLOCK_BYTES):
            self._position += len(data)
            yield from self.splitter.feed(data)
        yield from self.splitter.feed(b"", at_end=True)


class _FileSegment:
    def __init__(self, part: _Part, number: int, time: float, first_byte: int, stop_byte: int) -> None:
        self.start = self.end = time
        self.number = number
        self.count = 1
        self.first_byte, self.stop_byte = first_byte, stop_byte
        self.part = part

    def __len__(self) -> int:
        return self.count

    def chunks(self, skip: int = 0) -> list[Chunk]:
        found = ChunkSplitter().feed(self.part.read(self.first_byte, self.stop_byte))
        return [located.chunk for located in found if located.chunk.type in (KEYFRAME, FRAME)][skip:]


class Recording:
    """A recording's index. Opening checks every chunk's checksum and unpacks none."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.finished = False
        """It ends with a summary, as one does whose recorder was stopped."""
        self._segments: list[_FileSegment] = []
        self._summaries: list[tuple[_Part, int, int]] = []
        self._earlier_summaries: list[tuple[_Part, int, int]] = []
        self._open_segment: _FileSegment | None = None
        self._damaged_stretches = 0
        self._unreadable_segments: set[int] = set()
        self._parts: list[_Part] = []
        try:
            self._add_parts(_Part(path))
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
    def segments(self) -> Sequence[Segment]:
        return self._segments

    @property
    def warning(self) -> str | None:
        count = self._damaged_stretches + len(self._unreadable_segments)
        count += sum(part.splitter.in_damage for part in self._parts)
        if not count:
            return None
        return (
            f"the recording is damaged in {counted(count, 'place')}; the rest of each such minute is missing"
        )

    def take_summaries(self) -> Iterator[Chunk]:
        summaries, self._summaries = self._summaries, []
        for part, start, stop in summaries:
            yield from (located.chunk for located in ChunkSplitter().feed(part.read(start, stop)))

    def refresh(self) -> None:
        """Take in what has been written since, also after a rotation."""
        last = self._parts[-1]
        try:
            newest = None if last.is_at(self.path) else _Part(self.path)
        except StreamError:  # between the rename and the new header
            newest = None
        self._index(last)
        if newest and newest.identity == last.identity:
            self._add_parts(newest)
        elif newest:
            newest.close()
        self._drop_deleted_parts()

    def frames(
        self, on_progress: Callable[[float], None] = lambda fraction: None, since: float = float("-inf")
    ) -> Iterator[Frame]:
        """Every frame from the minute of `since` on, without the keyframes that only restate."""
        segments = self._segments[bisect_left(self._segments, since, key=lambda segment: segment.end) :]
        latest = float("-inf")
        for done, segment in enumerate(segments):
            on_progress(done / len(segments))
            decoder = SegmentDecoder()
            try:
                for chunk in segment.chunks():
                    frame = decoder.decode(chunk.time, chunk.payload)
                    if decoder.left_out:
                        self._unreadable_segments.add(segment.number)
                    if frame.time > latest:
                        latest = frame.time
                        yield frame
            except Damage:
                self._unreadable_segments.add(segment.number)

    def earlier_summaries(self) -> Iterator[Summary]:
        """Yields the summaries from before the first frame, which a recording that was begun late has."""
        for part, start, stop in self._earlier_summaries:
            for located in ChunkSplitter().feed(part.read(start, stop)):
                with contextlib.suppress(Damage):
                    yield Summary.from_chunk(located.chunk)

    def close(self) -> None:
        for part in self._parts:
            part.close()

    def _add_parts(self, newest: _Part) -> None:
        """Opens and indexes the newest part, and the earlier ones of this recording that are not yet open."""
        known = len(self._parts)
        for _, path in rotated_parts(self.path):
            if not any(part.is_at(path) for part in (*self._parts, newest)):
                with contextlib.suppress(StreamError):
                    if (part := _Part(path)).identity == newest.identity:
                        self._parts.append(part)
                    else:
                        part.close()
        self._parts.append(newest)
        for part in self._parts[known:]:
            self._open_segment = None
            self._index(part)

    def _drop_deleted_parts(self) -> None:
        """Closes the parts that were deleted. Held open, they would keep their space and break the cap."""
        while (
            self._parts[0] is not self._segments[-1].part and not os.fstat(self._parts[0].descriptor).st_nlink
        ):
            part = self._parts.pop(0)
            self._segments = [segment for segment in self._segments if segment.part is not part]
            part.close()

    def _index(self, part: _Part) -> None:
        kind = None
        for (kind, time, _), start, stop, after_damage in part.new_chunks():
            if after_damage:
                self._damaged_stretches += 1
                self._open_segment = None
            segment = self._open_segment
            if kind == FRAME and segment is not None and time >= segment.end:
                segment.end, segment.stop_byte = time, stop
                segment.count += 1
            elif kind == SUMMARY:
                self._summaries.append((part, start, stop))
                if not self._segments:
                    self._earlier_summaries.append((part, start, stop))
            elif kind in (KEYFRAME, FRAME) and self._segments and time < self._segments[-1].end:
                self._unreadable_segments.add(self._segments[-1].number)  # seeking needs time in order
                self._open_segment = None
            elif kind == KEYFRAME:
                number = self._segments[-1].number + 1 if self._segments else 0
                self._open_segment = _FileSegment(part, number, time, start, stop)
                self._segments.append(self._open_segment)
        if kind:
            self.finished = kind == SUMMARY
