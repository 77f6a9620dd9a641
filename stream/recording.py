"""Reads a recording from disk, with its rotated parts, while it may still be growing."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence

from baytop.engine.samples.base import Frame
from baytop.stream.chunks import (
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
from baytop.stream.codec import SegmentDecoder
from baytop.stream.store import Segment

_BLOCK = 1 << 20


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
            os.close(self.descriptor)
            raise
        self._splitter = ChunkSplitter(HEADER_BYTES)
        self._position = HEADER_BYTES

    def read(self, start: int, stop: int) -> bytes:
        try:
            return os.pread(self.descriptor, stop - start, start)
        except OSError as error:
            raise StreamError(f"cannot read the recording: {error.strerror}") from error

    def new_chunks(self) -> Iterator[Located]:
        while data := self.read(self._position, self._position + _BLOCK):
            self._position += len(data)
            yield from self._splitter.feed(data)
        yield from self._splitter.feed(b"", at_end=True)


class _FileSegment:
    def __init__(self, part: _Part, keyframe: Located, number: int) -> None:
        self.start = self.end = keyframe.chunk.time
        self.number = number
        self.count = 1
        self.first_byte, self.stop_byte = keyframe.start, keyframe.stop
        self._part = part

    def __len__(self) -> int:
        return self.count

    def chunks(self, skip: int = 0) -> list[Chunk]:
        found = ChunkSplitter().feed(self._part.read(self.first_byte, self.stop_byte))
        return [located.chunk for located in found if located.chunk.type in (KEYFRAME, FRAME)][skip:]


class Recording:
    """Opening checks every chunk's checksum and unpacks none."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.damaged_stretches = 0
        self.finished = False
        """It ends with a summary, as one does whose recorder was stopped."""
        self._segments: list[_FileSegment] = []
        self._summaries: list[tuple[_Part, int, int]] = []
        self._broken = True
        newest = _Part(path)
        self._parts = []
        for _, older in rotated_parts(path):
            with contextlib.suppress(StreamError):
                self._parts.append(_Part(older))
        self._parts.append(newest)
        for part in self._parts:
            if part.identity == newest.identity:
                self._index(part)
        if not self._segments:
            self.close()
            raise StreamError(f"{path} holds no samples" + (" that can be read" if self.warning else ""))

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def segments(self) -> Sequence[Segment]:
        return self._segments

    @property
    def warning(self) -> str:
        count = self.damaged_stretches
        places = "1 place" if count == 1 else f"{count} places"
        return (
            f"the recording is damaged in {places}; the rest of each such minute is missing" if count else ""
        )

    def take_summaries(self) -> Iterator[Chunk]:
        summaries, self._summaries = self._summaries, []
        for part, start, stop in summaries:
            yield from (located.chunk for located in ChunkSplitter().feed(part.read(start, stop)))

    def refresh(self) -> None:
        """Take in what has been written since, also after a rotation."""
        newest = self._parts[-1]
        self._index(newest)
        with contextlib.suppress(OSError, StreamError):
            if not os.path.samestat(os.stat(self.path), os.fstat(newest.descriptor)):
                part = _Part(self.path)
                if part.identity != newest.identity:
                    os.close(part.descriptor)
                    return
                self._index(newest)
                self._parts.append(part)
                self._index(part)

    def frames(self, on_progress: Callable[[float], None] = lambda fraction: None) -> Iterator[Frame]:
        """Every frame in order, without the keyframes that only restate."""
        latest = float("-inf")
        for done, segment in enumerate(self._segments):
            on_progress(done / len(self._segments))
            decoder = SegmentDecoder()
            try:
                for chunk in segment.chunks():
                    frame = decoder.decode(chunk.time, chunk.payload)
                    if frame.time > latest:
                        latest = frame.time
                        yield frame
            except Damage:
                self.damaged_stretches += 1
        on_progress(1.0)

    def close(self) -> None:
        while self._parts:
            os.close(self._parts.pop().descriptor)

    def _index(self, part: _Part) -> None:
        for located in part.new_chunks():
            kind, time, _ = located.chunk
            self.finished = kind == SUMMARY
            if located.after_damage:
                self.damaged_stretches += 1
                self._broken = True
            if kind == KEYFRAME:
                self._segments.append(_FileSegment(part, located, len(self._segments)))
                self._broken = False
            elif kind == FRAME and not self._broken:
                segment = self._segments[-1]
                segment.end, segment.stop_byte = time, located.stop
                segment.count += 1
            elif kind == SUMMARY:
                self._summaries.append((part, located.start, located.stop))
