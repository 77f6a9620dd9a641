"""Reads a recording for a command, and writes that command's result."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from baytop.cli.errors import Failure
from baytop.cli.session import tell
from baytop.cli.status_line import StatusLine
from baytop.engine.samples.base import Frame
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.redact import Redactor


@contextmanager
def reading(path: str) -> Iterator[Recording]:
    """Afterwards it warns of any damage that was met."""
    with Recording(path) as recording:
        yield recording
        if recording.warning:
            tell(f"warning: {path}: {recording.warning}")


def frames_of(recording: Recording, doing: str = "reading", since: float = float("-inf")) -> Iterator[Frame]:
    name = os.path.basename(recording.path)
    with StatusLine() as status:
        yield from recording.frames(lambda done: status.show(f"{doing} {name}: {done:.0%}"), since)


def redactor_for(recording: Recording) -> Redactor:
    return Redactor(frames_of(recording, "finding identifiers in"), recording.earlier_summaries())


@contextmanager
def output_to(path: str | None) -> Iterator[BinaryIO]:
    """Standard output, or a new file that is private to its owner and is removed if the command fails."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        return
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise Failure(f"{path} already exists; baytop never overwrites a file") from None
    try:
        with open(descriptor, "wb") as file:
            yield file
    except BaseException:
        os.unlink(path)
        raise
