"""The files that make up recordings: finding them, and looking at their ends without reading the rest."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator

from baytop.engine.samples.base import Frame
from baytop.engine.samples.session import HostInfo
from baytop.stream.format.chunks import (
    FRAME,
    HEADER_BYTES,
    KEYFRAME,
    MAGIC,
    Chunk,
    ChunkSplitter,
    Damage,
    Located,
    StreamError,
    read_header,
)
from baytop.stream.format.codec import SegmentDecoder

_BLOCK_BYTES = 1 << 17  # so that a block stays in the CPU's cache while it is checked
_GLANCE_BYTES = 1 << 16


def rotated_parts(path: str) -> list[tuple[int, str]]:
    """List `FILE.1`, `FILE.2` and so on with their numbers, oldest first."""
    folder, name = os.path.split(path)
    try:
        endings = [
            entry[len(name) + 1 :] for entry in os.listdir(folder or ".") if entry.startswith(name + ".")
        ]
    except OSError:
        return []
    return sorted((int(ending), f"{path}.{ending}") for ending in endings if ending.isdecimal())


class PartFile:
    """One open file."""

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

    def is_same(self, other: PartFile) -> bool:
        return os.path.sameopenfile(self.descriptor, other.descriptor)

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
        """Yields the chunks that it has not yielded before."""
        while data := self.read(self._position, self._position + _BLOCK_BYTES):
            self._position += len(data)
            yield from self.splitter.feed(data)
        yield from self.splitter.feed(b"", at_end=True)

    def skip_to(self, time: float) -> None:
        """Have `new_chunks` begin at a keyframe shortly before a time, and read little of what lies before."""
        low, high = self._position, os.fstat(self.descriptor).st_size
        while high - low > _GLANCE_BYTES:
            middle = (low + high) // 2
            found = next((it for it in self._located_from(middle) if it.chunk.type == KEYFRAME), None)
            low, high = (found.start, high) if found and found.chunk.time < time else (low, middle)
        self._position, self.splitter = low, ChunkSplitter(low)

    def chunks_from(self, position: int = HEADER_BYTES) -> Iterator[Chunk]:
        """Yields the sound chunks from a byte on, and reads little beyond those that are taken."""
        return (located.chunk for located in self._located_from(position))

    def _located_from(self, position: int) -> Iterator[Located]:
        splitter = ChunkSplitter(position)
        while data := self.read(position, position + _GLANCE_BYTES):
            position += len(data)
            yield from splitter.feed(data)
        yield from splitter.feed(b"", at_end=True)

    def chunks_in(self, start: int, stop: int) -> list[Chunk]:
        return [located.chunk for located in ChunkSplitter().feed(self.read(start, stop))]

    def first_time(self) -> float | None:
        return next((chunk.time for chunk in self.chunks_from() if chunk.type == KEYFRAME), None)

    def first_frame(self) -> Frame | None:
        return next(_readable_frames(self.chunks_from()), None)

    def last_frame(self) -> Frame | None:
        size, tail_bytes, last = os.fstat(self.descriptor).st_size, _GLANCE_BYTES, None
        while last is None and tail_bytes < 4 * (size + _GLANCE_BYTES):
            for frame in _readable_frames(self.chunks_from(max(HEADER_BYTES, size - tail_bytes))):
                last = frame if last is None or frame.time > last.time else last
            tail_bytes *= 4
        return last


def _readable_frames(chunks: Iterable[Chunk]) -> Iterator[Frame]:
    decoder = None
    for chunk in chunks:
        decoder = SegmentDecoder() if chunk.type == KEYFRAME else decoder
        if decoder and chunk.type in (KEYFRAME, FRAME):
            try:
                yield decoder.decode(chunk.time, chunk.payload)
            except Damage:
                decoder = None


def open_parts(path: str) -> list[PartFile]:
    """Opens a recording's parts, oldest first. The caller closes them. Raises `StreamError`."""
    newest, parts = PartFile(path), []
    for _, older in rotated_parts(path):
        with contextlib.suppress(StreamError):
            if (part := PartFile(older)).identity == newest.identity and not newest.is_at(older):
                parts.append(part)
            else:
                part.close()
    return [*parts, newest]


@contextlib.contextmanager
def parts_of(path: str) -> Iterator[list[PartFile]]:
    parts = open_parts(path)
    try:
        yield parts
    finally:
        for part in parts:
            part.close()


def last_frame_of(parts: list[PartFile]) -> Frame | None:
    return next(filter(None, map(PartFile.last_frame, reversed(parts))), None)


def host_of(path: str) -> str | None:
    """Returns the name of the machine that a recording is of; None if it holds no samples that say."""
    with parts_of(path) as parts:
        frames = filter(None, map(PartFile.first_frame, reversed(parts)))
        return next((host.name for frame in frames for host in frame.of(HostInfo)), None)


def find_recordings(places: Iterable[str]) -> list[str]:
    """Returns the recordings among files and folders, each once: a rotated part goes with its recording."""
    paths = [
        path for place in places for path in (_recordings_in(place) if os.path.isdir(place) else [place])
    ]
    by_file = {os.path.realpath(path): path for path in paths}
    return [path for real, path in by_file.items() if not _is_part_of_one(real, by_file)]


def _recordings_in(folder: str) -> list[str]:
    try:
        paths = sorted(entry.path for entry in os.scandir(folder) if entry.is_file())
    except OSError as error:
        raise StreamError(f"cannot open {folder}: {error.strerror}") from error
    found = [path for path in paths if (_header(path) or b"").startswith(MAGIC)]
    if not found:
        raise StreamError(f"{folder} is a folder with no recording in it that can be read")
    return found


def _is_part_of_one(path: str, others: Iterable[str]) -> bool:
    base, _, ending = path.rpartition(".")
    return ending.isdecimal() and base in others and _header(base) == _header(path)


def _header(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as file:
        return file.read(HEADER_BYTES)
    return None
