"""Keeps a Prometheus text file for node_exporter's textfile collector."""

from __future__ import annotations

import contextlib
import os
import pwd
from collections.abc import Iterable
from functools import cache

from baytop.collectors.errors import Unavailable
from baytop.collectors.machine import Machine
from baytop.collectors.source import Source
from baytop.engine.samples.base import Sample
from baytop.engine.samples.session import Notice
from baytop.engine.state import State
from baytop.engine.text.prometheus import render_metrics

_RENDER_EVERY_S = 10.0
_OPENING = b"# HELP baytop_"
_EXPORTER_USERS = ("node_exporter", "node-exporter", "prometheus")


def may_replace(path: str) -> bool:
    """Say whether nothing is there, or only the metrics of an earlier run."""
    if not os.path.isfile(path):
        return not os.path.lexists(path)
    with open(path, "rb") as file:
        return file.read(len(_OPENING)) in (b"", _OPENING)


@cache
def _exporter_user() -> int | None:
    for name in _EXPORTER_USERS:
        with contextlib.suppress(KeyError):
            return pwd.getpwnam(name).pw_uid
    return None


def _admit_the_exporter(descriptor: int, folder: str) -> bool:
    """Let node_exporter read the file. Root's labels hold serials and addresses, so not everyone may.

    Returns False if no reader but root could be found.
    """
    if os.geteuid():
        os.fchmod(descriptor, 0o644)
        return True
    place = os.stat(folder)
    user = (place.st_uid if place.st_uid and not place.st_gid else _exporter_user()) or place.st_uid
    os.fchmod(descriptor, 0o640)
    try:
        os.fchown(descriptor, user, place.st_gid)
    except OSError:  # as on a file system without owners
        return False
    return bool(user or place.st_gid)


class MetricsFile(Source):
    name = "metrics file"
    period = 3600.0

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._text: str | None = None
        self._problem: str | None = None
        self._rendered_at = float("-inf")

    def observe(self, state: State) -> None:
        if state.frames <= 3 or state.findings.changes or state.time - self._rendered_at >= _RENDER_EVERY_S:
            self._text, self._rendered_at = render_metrics(state), state.time
            self.machine.wake(self.name)

    def read(self) -> Iterable[Sample]:
        if not self._text:
            return ()
        path = self.machine.settings.metrics_file
        draft = f"{path}.{os.getpid()}.tmp"  # renamed into place, so that no scrape sees half a file
        try:
            if not may_replace(path):
                raise OSError(0, "it exists, and does not hold baytop's metrics")
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
                is_readable = _admit_the_exporter(file.fileno(), os.path.dirname(path) or ".")
                file.write(self._text)
            os.replace(draft, path)
        except OSError as error:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            previous, self._problem = self._problem, f"cannot write {path}: {error.strerror}"
            if self._problem != previous:
                self.machine.emit(Notice(self._problem, ok=False))
            raise Unavailable(self._problem) from error
        self._problem, said = None, self.detail
        self.detail = (
            "" if is_readable else f"only root can read {path}: give its folder to node_exporter's group"
        )
        if self.detail and not said:
            self.machine.emit(Notice(self.detail, ok=False))
        return ()
