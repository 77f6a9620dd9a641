"""Sets up the standard streams, any of which may be closed, full or without a reader."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

from baytop.engine.units import printable


class _Messages(io.FileIO):
    """Standard error. No work is given up because a message about it cannot be written."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def _open_if_closed(name: str, descriptor: int, access: int) -> None:
    """Put /dev/null in a closed stream's place, or the next file to be opened would take it."""
    if getattr(sys, name) is None:
        os.dup2(os.open(os.devnull, access), descriptor)
        os.set_inheritable(descriptor, True)
        stream = os.fdopen(descriptor, "w" if descriptor else "r", closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def prepare_streams() -> None:
    _open_if_closed("stdin", 0, os.O_RDONLY)
    _open_if_closed("stdout", 1, os.O_RDONLY)  # so that a result that goes nowhere is still a failure
    _open_if_closed("stderr", 2, os.O_WRONLY)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    messages = io.BufferedWriter(_Messages(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(messages, sys.stderr.encoding, "replace", line_buffering=True)


def finish_output() -> None:
    """Write what is left, or else drop it, so that Python does not fail on it at exit."""
    try:
        sys.stdout.flush()
    except (OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def tell(line: str) -> None:
    """Print a line that is not a command's result."""
    print(printable(line), file=sys.stderr, flush=True)
