"""Reads a recording for a command, and writes that command's result."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from baytop.cli.errors import Failure
from baytop.cli.session import tell
from baytop.cli.status_line import StatusLine
from baytop.engine.samples.base import Frame
from baytop.stream.recording import Recording
from baytop.stream.redact import Redactor


def frames_of(recording: Recording, redact: bool = False) -> Iterator[Frame]:
    name = os.path.basename(recording.path)
    with StatusLine() as status:
        frames = recording.frames(lambda done: status.show(f"reading {name}: {done:.0%}"))
        if redact:
            known = recording.damaged_stretches
            redactor = Redactor(
                recording.frames(lambda done: status.show(f"finding identifiers: {done:.0%}"))
            )
            recording.damaged_stretches, frames = known, redactor.redact(frames)
        yield from frames
    if recording.warning:
        tell(f"warning: {recording.warning}")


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
