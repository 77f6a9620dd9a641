"""The history of single past minutes, interval by interval."""

from baytop.engine.history import History
from baytop.stream.cursor import Cursor
from baytop.stream.store import Segment, Store

_CACHED_SEGMENTS = 20
_DISK_FRAMES_AT_ONCE = 16_000
"""Three minutes of 90 disks."""


class CloseUps:
    """Decoding a quarter of an hour in one go would freeze the screen, so it is spread over several turns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[tuple[int, int], History] = {}
        self._spent = 0
        self._refused = False

    def next_turn(self) -> bool:
        """True if a minute had to be refused in the last turn."""
        refused, self._refused, self._spent = self._refused, False, 0
        return refused

    def of(self, segment: Segment) -> History | None:
        """None when this turn has done its share."""
        key = (segment.number, len(segment))
        history = self._cache.pop(key, None)
        if history is None:
            if self._spent >= _DISK_FRAMES_AT_ONCE:
                self._refused = True
                return None
            cursor = Cursor(self._store, segment, detecting=False)
            cursor.advance(segment.end)
            history = cursor.state.history
            self._spent += cursor.state.frames * len(cursor.state.disks)
        self._cache[key] = history
        if len(self._cache) > _CACHED_SEGMENTS:
            del self._cache[next(iter(self._cache))]
        return history
