"""The folder in which the baytops of one machine find each other. It is apart from the storage that they watch."""

from __future__ import annotations

import fcntl
import json
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import IO


def runtime_folder(root: str, user: int | None = None) -> Path:
    """Return a user's folder. It depends on no variable, so cron, sudo and a service agree on it."""
    user = os.geteuid() if user is None else user
    return Path(root, "var/run/baytop" if user == 0 else f"tmp/baytop-{user}")


def digest(text: str) -> str:
    """Return a hash that can be matched against a text without revealing it."""
    import hashlib  # it loads OpenSSL, which a calm machine with no alert command can do without

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def ledger_name(command: Sequence[str]) -> str:
    """There is a ledger for each alert command, since another command may tell someone else."""
    return f"alerts-{digest(json.dumps(list(command)))}.json"


def is_owned_by(folder: Path, user: int) -> bool:
    """Say whether it is a folder in which only that user can write: anyone could have made one in /tmp."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == user and not status.st_mode & 0o022


def make_runtime_folder(root: str) -> Path:
    """Return this user's folder, made if need be. Anyone may list root's. Raises OSError."""
    folder, user = runtime_folder(root), os.geteuid()
    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if user == 0:
            folder.chmod(0o755)
    if not is_owned_by(folder, user):
        raise PermissionError(0, "someone else can write in it", str(folder))
    return folder


def write_held(path: Path, text: str, mode: int = 0o600) -> IO[str]:
    """Replace a file in one step, and return it locked. It `is_held` until it is closed."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    file = open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8")  # noqa: SIM115
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.write(text)
        file.flush()
        os.fchmod(file.fileno(), mode)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        file.close()
        raise
    return file


def read_with_life(path: Path) -> tuple[bytes, bool] | None:
    """Return what `write_held` wrote, and whether its process lives. None if it cannot be read."""
    while True:
        try:
            with path.open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return file.read(), True
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # or it has just been replaced
                    return file.read(), False
        except OSError:
            return None


def is_held(path: Path) -> bool:
    """Say whether the process that wrote it lives."""
    found = read_with_life(path)
    return found is not None and found[1]


def remove_abandoned(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        if not is_held(path):
            path.unlink(missing_ok=True)
