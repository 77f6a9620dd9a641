"""The rolling store: one recording that the always-on recorder goes on with at every start."""

from __future__ import annotations

import contextlib
import math
import os
from pathlib import Path

from baytop.collectors.state_files import load_state, save_durably, take_lock
from baytop.engine.samples.base import Frame
from baytop.stream.format.chunks import HEADER_BYTES, StreamError, new_identity, pack_header
from baytop.stream.recording.parts import PartFile, last_frame_of, parts_of, rotated_parts
from baytop.stream.recording.writer import SMALLEST_CAP_BYTES, share_like_folder

DEFAULT_CAP_BYTES = 1 << 30
_CAP_FILE = "max-size"
_SHORTEST_GAP_S = 0.1
_LONGEST_GAP_S = 366 * 86400.0
"""Beyond this, one of the two readings of the clock is taken to be wrong."""
_LOCK_WAIT_S = 2.0
"""A recorder that has just been told to stop needs a moment."""


def recording_in(folder: Path) -> str:
    return str(folder / "store.baytop")


def size_of(folder: Path) -> int:
    path, size = recording_in(folder), 0
    for part in (path, *(older for _, older in rotated_parts(path))):
        with contextlib.suppress(OSError):
            size += os.path.getsize(part)
    return size


def cap_of(folder: Path) -> int:
    """Returns the cap that a store has unless another is asked for. It is never less than the store holds."""
    remembered = load_state(folder / _CAP_FILE, int)
    size = size_of(folder) - HEADER_BYTES  # a part that is begun after a power cut comes on top of the cap
    has_older_parts = bool(rotated_parts(recording_in(folder)))
    if remembered >= SMALLEST_CAP_BYTES and (size <= remembered or not has_older_parts):
        return remembered
    return max(1, math.ceil(size / DEFAULT_CAP_BYTES)) * DEFAULT_CAP_BYTES


def remember_cap(folder: Path, cap: int) -> None:
    """Raises OSError."""
    save_durably(folder / _CAP_FILE, cap)


def last_frame_in(folder: Path) -> Frame | None:
    """Returns None if the store has no frame that can be read."""
    with contextlib.suppress(StreamError), parts_of(recording_in(folder)) as parts:
        return last_frame_of(parts)
    return None


def continue_clock(last: Frame, now: float) -> float:
    """Returns where the steady clock goes on: after the last frame, whatever the machine's clock says."""
    gaps = (now - last.wall, now - last.time)
    gap = next((gap for gap in gaps if 0 < gap < _LONGEST_GAP_S), 0.0)
    return last.time + max(gap, _SHORTEST_GAP_S)


class HeldStore:
    """The store, made ready to be appended to, and locked until `release` or the end of this process."""

    def __init__(self, folder: Path) -> None:
        """It may block. Raises `StreamError`."""
        self.folder, self.path = folder, recording_in(folder)
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            with contextlib.ExitStack() as on_failure:
                self._lock = _lock_store(folder)
                on_failure.callback(self.release)
                self._mend()
                with parts_of(self.path) as parts:
                    self.last_frame = last_frame_of(parts)
                    for part in parts:
                        share_like_folder(part.descriptor, str(folder))
                on_failure.pop_all()
        except OSError as error:
            raise StreamError(f"cannot keep a store in {folder}: {error.strerror}") from error

    def release(self) -> None:
        os.close(self._lock)

    def _mend(self) -> None:
        """Undoes what a power cut can leave: half a chunk at the end, or a newest part with no header."""
        try:
            newest = PartFile(self.path)
        except StreamError:
            self._begin_part()
            return
        with contextlib.closing(newest):
            os.truncate(self.path, max((found.stop for found in newest.new_chunks()), default=HEADER_BYTES))

    def _begin_part(self) -> None:
        older, identity = rotated_parts(self.path), new_identity()
        for _, path in older:
            with contextlib.suppress(StreamError), contextlib.closing(PartFile(path)) as part:
                identity = part.identity
        if os.path.lexists(self.path) and os.lstat(self.path).st_size:  # kept until its turn to be deleted
            os.rename(self.path, f"{self.path}.{older[-1][0] + 1 if older else 1}")
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
            file.write(pack_header(identity))


class AlreadyRunning(StreamError):
    def __init__(self, pid: object, folder: object) -> None:
        super().__init__(
            f"a recorder (pid {pid}) already keeps the store in {folder}; `baytop` attaches to it"
        )


def _lock_store(folder: Path) -> int:
    lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if not take_lock(lock, _LOCK_WAIT_S):
        pid = os.read(lock, 20).decode(errors="replace").strip()
        os.close(lock)
        raise AlreadyRunning(pid or "unknown", folder)
    with contextlib.suppress(OSError):  # the disk may be full
        os.write(lock, f"{os.getpid():<20}".encode())
    return lock
