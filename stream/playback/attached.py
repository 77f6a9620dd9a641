"""The feed of a viewer that is attached to the always-on recorder: its store, and then its live stream."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from baytop.engine.compat import bisect_left
from baytop.engine.samples.bays import Enclosures
from baytop.engine.samples.session import Notice
from baytop.engine.text.leds import describe_lit_leds
from baytop.stream.format.chunks import KEYFRAME, Chunk, StreamError
from baytop.stream.playback.live_host import LiveFeed
from baytop.stream.queues import call_within
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.ring_buffer import Ring, Segment
from baytop.stream.recording.store import recording_in
from baytop.stream.transport.attachment import Connection, RecorderLink

PAST_S = 86400.0
_OPEN_WAIT_S = 15.0


class _StoredSegment:
    """A minute that is read from the store when it is wanted."""

    def __init__(self, recording: Recording, like: Segment, number: int) -> None:
        self.start, self.end, self.number = like.start, like.end, number
        self._recording, self._count = recording, len(like)

    def __len__(self) -> int:
        return self._count

    def chunks(self, skip: int = 0) -> list[Chunk]:
        segments = self._recording.segments
        index = bisect_left(segments, self.start, key=lambda segment: segment.start)
        with contextlib.suppress(StreamError):
            for segment in segments[index : index + 2]:
                if segment.start == self.start and segment.end >= self.end:
                    return segment.chunks(skip)
        return []


class _StoreAndRing(Ring):
    """The live stream is in memory, so it goes on if the store hangs. Older minutes are in the store."""

    def __init__(self, recording: Recording, since: float, until: float) -> None:
        past = [segment for segment in recording.segments if segment.end >= since and segment.start < until]
        super().__init__(first_number=len(past))
        self._recording = recording
        self._stored = [_StoredSegment(recording, segment, number) for number, segment in enumerate(past)]
        self._all: Sequence[Segment] = self._stored
        self._stored_summaries = [chunk for chunk in recording.take_summaries() if chunk.time <= until]
        self._refreshing = threading.Lock()

    @property
    def segments(self) -> Sequence[Segment]:
        return self._all

    def add(self, chunk: Chunk, after_damage: bool = False) -> None:
        before = super().segments
        super().add(chunk, after_damage)
        if chunk.type == KEYFRAME:
            held, oldest = super().segments, max(self._recording.segments[0].start, chunk.time - PAST_S)
            dropped = (segment for segment in before if segment.number < held[0].number)
            stored = [
                *self._stored,
                *(_StoredSegment(self._recording, each, each.number) for each in dropped),
            ]
            self._stored = [segment for segment in stored if segment.end >= oldest]
            self._all = [*self._stored, *held]
            if self._refreshing.acquire(blocking=False):
                threading.Thread(target=self._refresh, name="store", daemon=True).start()

    def take_summaries(self) -> list[Chunk]:
        stored, self._stored_summaries = self._stored_summaries, []
        return [*stored, *super().take_summaries()]

    def close(self) -> None:
        if self._refreshing.acquire(timeout=0.1):
            self._recording.close()

    def _refresh(self) -> None:
        """Finds the new minutes, and lets go of the parts that the recorder has deleted."""
        with contextlib.suppress(StreamError, OSError):
            self._recording.refresh()
        self._refreshing.release()


class AttachedFeed(LiveFeed):
    def __init__(self, folder: Path, connection: Connection, read_only: bool = False) -> None:
        until = connection.greeting.clock_start
        since, path = (until or time.time()) - PAST_S, recording_in(folder)
        self._past: _StoreAndRing | None = None
        remark = ""
        try:
            self._past = call_within(
                _OPEN_WAIT_S,
                lambda: _StoreAndRing(Recording(path, window=(since, math.inf)), since, until or math.inf),
            )
        except TimeoutError:
            remark = "; its store does not answer, so the past is missing"
        except StreamError as error:
            remark = f"; the past is missing: {error}" if until and time.time() - until > 5 else ""
        super().__init__(RecorderLink(folder, connection, read_only), self._past)
        self._inherited = {found.id for found in self.newest.findings.active}
        selection = connection.greeting.settings.disks
        scope = f", which watches only {' '.join(selection)}" if selection else ""
        self.notify(Notice(f"attached to the recorder{scope}{remark}", ok=not remark))

    def poll(self) -> bool:
        changed = super().poll()
        # The recorder may hold a finding on evidence from before this engine's start, so it says when that ends.
        if self._inherited != self._held(self._inherited):
            self._summaries.restore(self.newest)
            self._inherited = self._held(self._inherited)
        return changed

    def close(self) -> list[str]:
        lines = super().close()
        if self._past:
            self._past.close()
        self.poll()  # an LED may have been lit by the last key
        return [*describe_lit_leds(self.newest.facts.latest(Enclosures).enclosures), *lines]

    def _held(self, finding_ids: Iterable[str]) -> set[str]:
        return set(filter(self.newest.findings.holds, finding_ids))
