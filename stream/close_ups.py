"""The history of single past minutes, interval by interval."""

from baytop.engine.history import History
from baytop.stream.cursor import Cursor, HasTime
from baytop.stream.store import Segment, Store

_CACHED_SEGMENTS = 20


class CloseUps:
    """Decoding a quarter of an hour in one go would freeze the screen, so it is spread over many turns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[tuple[int, int], History] = {}
        self._wanted: tuple[tuple[int, int], Cursor, float] | None = None

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def of(self, segment: Segment) -> History | None:
        """None until `go_on` has decoded it."""
        key = (segment.number, len(segment))
        if (history := self._cache.pop(key, None)) is not None:
            self._cache[key] = history
        elif self._wanted is None:
            self._wanted = (key, Cursor(self._store, segment, detecting=False), segment.end)
        return history

    def go_on(self, has_time: HasTime) -> bool:
        """True when one more minute is ready."""
        if self._wanted is None:
            return False
        key, cursor, end = self._wanted
        if not cursor.reach(end, has_time):
            return False
        self._cache[key], self._wanted = cursor.state.history, None
        if len(self._cache) > _CACHED_SEGMENTS:
            del self._cache[next(iter(self._cache))]
        return True
