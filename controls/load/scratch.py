"""Scratch directories. A lock tells one that is in use from one that a crash has left behind."""

import contextlib
import fcntl
import os
import re
import stat
import tempfile
from pathlib import Path

from baytop.controls.load.job import Job, LoadError
from baytop.engine.units import format_bytes

_PREFIX = "baytop-scratch-"
_OUR_FILE = re.compile(r"stream-[0-9]+")
_KEPT_FREE_SHARE = 0.05


class Scratch:
    def __init__(self, job: Job) -> None:
        directory, size_bytes = job.plan.directory, job.plan.size_bytes
        real = os.path.realpath(directory)
        try:
            if f"{real}/".startswith("/dev/") or not stat.S_ISDIR(os.stat(real).st_mode):
                raise LoadError(
                    f"{directory} is not a directory outside /dev: baytop writes only to scratch files"
                )
            if job.mounts.holder_of(real) != job.mounts.holder_of(
                directory
            ):  # the wrong disks would be guarded
                raise LoadError(
                    f"{directory} leads to {real}, which is on other disks; name that path instead"
                )
            for left in Path(real).glob(f"{_PREFIX}*"):
                _remove_if_abandoned(str(left))
            space = os.statvfs(real)
            free = space.f_bavail * space.f_frsize
            if size_bytes > free - min(free / 2, _KEPT_FREE_SHARE * space.f_blocks * space.f_frsize):
                raise LoadError(
                    f"{directory} has {format_bytes(free)} free, too little for {format_bytes(size_bytes)} "
                    "and a margin; choose a smaller size"
                )
            self.path = tempfile.mkdtemp(prefix=_PREFIX, dir=real)
            self._lock = os.open(os.path.join(self.path, "lock"), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            with contextlib.suppress(OSError):  # some file systems have no locks
                fcntl.flock(self._lock, fcntl.LOCK_EX)
        except OSError as error:
            raise LoadError(f"cannot use {directory}: {error.strerror}") from error
        self._note = Path(job.journal, os.path.basename(self.path))
        with contextlib.suppress(OSError):
            self._note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._note.symlink_to(self.path)

    def stream_path(self, number: int) -> str:
        return os.path.join(self.path, f"stream-{number}")

    def allows_direct_io(self) -> bool:
        try:
            os.close(os.open(os.path.join(self.path, "lock"), os.O_RDONLY | os.O_DIRECT))
        except OSError:
            return False
        return True

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            _remove_streams(self.path)
            os.close(self._lock)  # NFS keeps a stand-in for a file that is removed while open
            _remove_rest(self.path)
            self._note.unlink()


def sweep(journal: Path) -> list[str]:
    """Removes what crashed runs have left, and returns where that was."""
    removed = []
    for note in journal.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            path = os.readlink(note)
            if os.path.basename(path) == note.name and _remove_if_abandoned(path):
                removed.append(path)
            if not os.path.lexists(path):
                note.unlink()
    return removed


def _remove_if_abandoned(path: str) -> bool:
    try:
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
            return False
        with open(os.path.join(path, "lock"), "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _remove_streams(path)
        _remove_rest(path)
    except OSError:
        return False
    return True


def _remove_streams(path: str) -> None:
    for name in filter(_OUR_FILE.fullmatch, os.listdir(path)):
        os.unlink(os.path.join(path, name))


def _remove_rest(path: str) -> None:
    os.unlink(os.path.join(path, "lock"))
    os.rmdir(path)
