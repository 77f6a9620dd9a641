"""The steady clock that a viewer shares with its samplers."""

import time

# Linux's monotonic clock stands still while a laptop sleeps, and its servers do not.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_OFFSET = time.time() - time.clock_gettime(_CLOCK)


def viewer_time() -> float:
    """Return the wall time at the start, plus what has passed since."""
    return time.clock_gettime(_CLOCK) + _OFFSET
