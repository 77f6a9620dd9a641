"""The sheets in the state folder, each filed under its disk's identity."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import IO

from baytop.collectors.state_files import save_durably, state_folder, take_lock
from baytop.engine.burn_in.sheet import STAGES, Sheet, zones_of
from baytop.engine.protocol.serialize import from_plain
from baytop.engine.samples.disks import Disk


def path_of(disk: Disk) -> Path:
    # A loop device's id begins with its name, and ends with what tells its file.
    identity = f"loop-{disk.id.partition('-')[2] or disk.id}" if disk.transport == "loop" else disk.id
    digest = hashlib.sha256(json.dumps([identity, disk.model, disk.size_bytes]).encode()).hexdigest()
    return state_folder() / "burn-in" / f"{re.sub(r'[^0-9A-Za-z]+', '-', identity)[:60]}-{digest[:8]}.json"


def load_sheet(disk: Disk) -> Sheet | None:
    """Returns None if the disk has none. Raises OSError, or ValueError for a damaged one."""
    try:
        sheet = from_plain(Sheet, json.loads(path_of(disk).read_bytes()))
    except FileNotFoundError:
        return None
    edges = [(zone.start, zone.end) for zone in sheet.zones]
    expected = [(zone.start, zone.end) for zone in zones_of(disk.size_bytes)]
    if sheet.stage not in STAGES or (sheet.stage != "smart_before" and edges != expected):
        raise ValueError("its stage or its zones do not fit the disk")
    return sheet


def save_sheet(sheet: Sheet) -> None:
    """Raises OSError."""
    save_durably(path_of(sheet.disk), sheet)


def set_aside(disk: Disk) -> None:
    """Keeps a disk's last sheet under another name, so that its next burn-in starts anew."""
    if (path := path_of(disk)).exists():
        path.replace(path.with_suffix(".earlier"))


def claim(disk: Disk) -> IO[str] | None:
    """Returns a lock that holds until it is closed or its process ends; None if another burn-in has it."""
    path = path_of(disk).with_suffix(".lock")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = path.open("a")
    if not take_lock(lock):
        lock.close()
        return None
    return lock


def sign(lock: IO[str], pid: int) -> None:
    """Notes which process holds a lock, for `holder_of`."""
    lock.truncate(0)
    print(pid, file=lock, flush=True)


def holder_of(disk: Disk) -> str:
    return path_of(disk).with_suffix(".lock").read_text().strip()
