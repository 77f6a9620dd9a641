"""Writes a monitor's or a recorder's status. The file outlasts it only if it dies."""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.collectors.state_files import make_private
from baytop.engine.protocol.serialize import from_plain, to_plain
from baytop.engine.samples.base import Sample
from baytop.engine.samples.mutes import Mutes
from baytop.engine.samples.session import RecordingStatus, SourceStatus
from baytop.engine.state import State
from baytop.stream.queues import call_within
from baytop.stream.status.public_status import public_status
from baytop.stream.status.runtime_folder import (
    make_runtime_folder,
    read_with_life,
    runtime_folder,
    write_held,
)
from baytop.stream.status.status import Status, has_started
from baytop.stream.status.status_line import PUBLIC_SUFFIX, STATUS_FILES

_EVERY_S = 5.0
_EXIT_WAIT_S = 1.0


class StatusFile(Source):
    name = "status file"
    period = 3600.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._statuses: list[Status] = []
        self._taken_at = float("-inf")
        self._revision = 0
        self._files: dict[Path, IO[str]] = {}
        self._writing = threading.Lock()

    def observe(self, state: State) -> None:
        revision = state.facts.revision_of(SourceStatus, Mutes, RecordingStatus)
        changed = state.findings.changes or revision != self._revision
        if (changed or state.time - self._taken_at >= _EVERY_S) and has_started(state):
            status = Status.of(state, self.machine.settings)
            self._statuses = [status] if os.geteuid() else [public_status(state, status), status]
            self._taken_at, self._revision = state.time, revision
            self.machine.wake(self.name)

    def read(self) -> Iterable[Sample]:
        root = self.machine.settings.root
        try:
            with self._writing:
                is_first = not self._files
                for status in self._statuses:
                    self._write(make_runtime_folder(root), status)
                if is_first and self._files:
                    self._tidy(runtime_folder(root))
        except OSError as error:
            raise Unavailable(
                f"cannot write in {runtime_folder(root)}: {error.strerror}; `baytop check` will look for itself"
            ) from error
        return ()

    def close(self) -> Iterable[str]:
        self._statuses = []
        with contextlib.suppress(OSError):
            call_within(_EXIT_WAIT_S, self._remove)
        return ()

    def _write(self, folder: Path, status: Status) -> None:
        suffix, mode = (PUBLIC_SUFFIX, 0o644) if status.is_public else (".json", 0o600)
        path = folder / f"status-{os.getpid()}{suffix}"
        previous = self._files.get(path)
        self._files[path] = write_held(path, json.dumps(to_plain(status)), mode)
        if previous:
            previous.close()

    def _remove(self) -> None:
        with self._writing:
            for path, file in self._files.items():
                path.unlink(missing_ok=True)
                file.close()

    def _tidy(self, folder: Path) -> None:
        make_private(folder, "alerts-*.json")
        for path in folder.glob(STATUS_FILES):
            text, is_alive = read_with_life(path) or (b"", True)
            if not is_alive and self._may_forget(text):
                path.unlink(missing_ok=True)

    def _may_forget(self, text: bytes) -> bool:
        """Say whether a dead baytop is not missed, or this one takes its place."""
        try:
            dead, settings = from_plain(Status, json.loads(text)), self.machine.settings
        except ValueError:
            return True
        return not dead.is_relied_on or (
            settings.role == "recorder" and (settings.always_on or not dead.store)
        )
