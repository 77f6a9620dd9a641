"""Turns the long waits of disks and pings into incidents."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from baytop.engine.model.context import Context
from baytop.engine.model.host.network import Network, Target
from baytop.engine.model.latency.slowness import STALL_MS, Slowness
from baytop.engine.model.stalls.companions import Companions
from baytop.engine.model.stalls.disk_stall import OpenStall, is_late, is_plainly_at_work
from baytop.engine.model.stalls.incident import Incidents, Stall, StallIncident
from baytop.engine.samples.base import Frame

_TOGETHER_INTERVALS = 1.5
_LATE_NEWS_S = 6.0
"""Syncs, kernel lines and writers are reported up to this long after they happen."""
_PING_TIMES_THE_USUAL = 5.0
_MOST_GLIMPSES = 32


class Stalls:
    def __init__(self, slowness: Slowness, network: Network, companions: Companions) -> None:
        self.incidents = Incidents()
        self.glimpses: dict[str, deque[float]] = {}
        """By disk, the middles of its latest frames with an odd wait. A probe may meet only the end of a stall."""
        self._slowness, self._network, self._companions = slowness, network, companions
        self._on_disks: dict[str, OpenStall] = {}
        self._on_targets: dict[str, Stall] = {}
        self._recent: list[StallIncident] = []

    def update(self, context: Context, frame: Frame) -> None:
        self._companions.update(context, frame)
        for disk_id in self._slowness.outliers:
            if disk_id not in self.glimpses:
                self.glimpses[disk_id] = deque(maxlen=_MOST_GLIMPSES)
            self.glimpses[disk_id].append(context.time - context.elapsed / 2)
        ended = [*self._follow_disks(context), *self._follow_pings(context)]
        if ended:
            self._add(context, ended)
        for index, incident in enumerate(self._recent):
            if not incident.companions or context.time - incident.time >= _LATE_NEWS_S:
                self._recent[index] = self._accompanied(context, incident)
        self._recent = [incident for incident in self._recent if context.time - incident.time < _LATE_NEWS_S]

    def _follow_disks(self, context: Context) -> Iterator[Stall]:
        """Yield the stalls that have ended."""
        earlier, self._on_disks = self._on_disks, {}
        for disk, window, reading in self._slowness.long_waits:
            if disk.id not in earlier and is_plainly_at_work(disk, window, reading):
                continue
            stall = earlier.get(disk.id) or OpenStall(context, disk, window, reading)
            stall.extend(context, reading)
            earlier[disk.id] = stall
            if stall.goes_on(reading):
                self._on_disks[disk.id] = earlier.pop(disk.id)
        yield from filter(None, (stall.close() for stall in earlier.values()))

    def _follow_pings(self, context: Context) -> Iterator[Stall]:
        """Yield the stalls that have ended."""
        earlier, self._on_targets = self._on_targets, {}
        for name, target in self._network.targets.items():
            if stall := _ping_stall(context, target):
                if known := earlier.pop(name, None):
                    stall = replace(stall, start=known.start, ms=max(stall.ms, known.ms))
                self._on_targets[name] = stall
        yield from earlier.values()

    def _add(self, context: Context, stalls: list[Stall]) -> None:
        time = context.time
        if self._recent and time - self._recent[-1].time <= _TOGETHER_INTERVALS * context.host.interval:
            joined = self._recent.pop()
            time, stalls = joined.time, [*joined.stalls, *stalls]
        incident = StallIncident(time, tuple(sorted(stalls, key=lambda stall: -stall.ms)))
        self._recent.append(incident)
        self.incidents.put(incident)

    def _accompanied(self, context: Context, incident: StallIncident) -> StallIncident:
        companions = self._companions.of(context, incident)
        if companions and companions != incident.companions:
            incident = replace(incident, companions=companions)
            self.incidents.put(incident)
        return incident


def _ping_stall(context: Context, target: Target) -> Stall | None:
    """Return the stall that the latest replies show, if any."""
    slow = [reply for reply in target.new_replies if reply.ms > STALL_MS]
    usual_ms = (target.histogram.percentile(10) or 0.0) if slow else 0.0
    slow = [reply for reply in slow if reply.ms > _PING_TIMES_THE_USUAL * usual_ms]
    if not slow:
        return None
    longest_ms = max(reply.ms for reply in slow)
    return Stall(
        round(min(reply.sent for reply in slow), 3),
        round(max(reply.sent + reply.ms / 1000 for reply in slow), 3),
        round(longest_ms),
        target=target.info.name,
        grade="spike" if is_late(context, longest_ms) else "freeze",
    )
