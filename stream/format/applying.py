"""Keeps a frame that trips the engine from ending a recording, a replay or a report."""

from __future__ import annotations

from baytop.engine.samples.base import Frame
from baytop.engine.state import State
from baytop.stream.format.chunks import BAD_DATA


def apply_guarded(state: State, frame: Frame) -> str | None:
    """Applies a frame. Returns a line for the user if that succeeded only in part."""
    try:
        state.apply(frame)
    except BAD_DATA as error:
        return f"some figures and findings may be missing: {type(error).__name__}: {error}"[:200]
    return None
