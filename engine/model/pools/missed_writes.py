"""Remembers which members of a ZFS pool may have missed writes, from watching it and from its events.

One reading cannot tell. A disk that has come back is a plain ONLINE row until the resilver gets to a block
that it lacks, and that may be the last one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from baytop.engine.model.pools.members import ROLES_WITHOUT_DATA, WORKING
from baytop.engine.samples.pools import Pool, PoolHistory, Scan, Vdev

SETTLING_S = 30.0
"""ZFS starts a resilver within a few transaction groups of a member's return, if it needs one."""
_READING_AGE_S = 6.0
"""A change that is first seen now may be this old."""
_CLOCK_SLACK_S = 2.0
"""A scan's start is given in whole seconds."""
REPAIRS = ("resilver", "rebuild")


class Suspects(NamedTuple):
    names: frozenset[str] = frozenset()
    """The names of the members that were attached or away, and have not been resilvered since."""
    complete: bool = False
    """No other member can have missed a write."""


class MissedWrites:
    """Times are on the machine's own clock, as ZFS gives them."""

    def __init__(self) -> None:
        self._suspected: dict[str, float] = {}
        self._top_of: dict[str, str] = {}
        self._unsound: set[str] = set()
        self._events_seen: dict[str, float] = {}
        self._idle_since: float | None = None
        self._last_idle: float | None = None
        """When it was last seen with no resilver running or due."""
        self._watched_since_idle = False
        self._has_repaired = False
        self._missed = False
        self.due = float("inf")
        """When time alone will change the known."""

    def look(
        self, now: float, pool: Pool, scans: Iterable[Scan], history: PoolHistory | None, missed: bool
    ) -> Suspects:
        """Call it whenever one of these changes. `missed` says that readings have been missed."""
        repairs = [scan for scan in scans if scan.kind in REPAIRS]
        running = [scan for scan in repairs if scan.state in ("running", "paused")]
        if self._idle_since is not None and now >= self._idle_since + SETTLING_S and not self._missed:
            self._last_idle, self._watched_since_idle = now - _READING_AGE_S, True
        self._missed = missed
        self._watched_since_idle &= not missed
        self._note_events(self._note_members(now, pool), history)
        if running:
            self._idle_since, self._has_repaired = None, True
        else:
            if self._idle_since is None:
                ends = (min(now, scan.ended) for scan in repairs if scan.ended)
                self._idle_since = now if self._has_repaired else max(ends, default=float("-inf"))
            self._acquit(now, repairs)
        complete = bool(running) and (self._watched_since_idle or self._events_cover(running, history))
        settled = map(self._settled_at, self._suspected.values())
        self.due = float("inf") if running else min((at for at in settled if at > now), default=float("inf"))
        return Suspects(frozenset(self._suspected), complete)

    def _note_members(self, now: float, pool: Pool) -> list[Vdev]:
        tops = [
            top for top in (pool.root.children if pool.root else ()) if top.role not in ROLES_WITHOUT_DATA
        ]
        leaves, attached, top_of = [], set(), dict[str, str]()
        for top in tops:
            own = [vdev for vdev in top.walk() if not vdev.children]
            leaves += own
            top_of |= {leaf.name: top.name for leaf in own}
            if any(leaf.name in self._top_of for leaf in own):  # a whole new vdev lacks nothing
                attached |= {leaf.name for leaf in own} - self._top_of.keys()
        unsound = {
            leaf.name for leaf in leaves if leaf.state not in WORKING or leaf.deferred or leaf.write_errors
        }
        for name in attached | unsound | self._unsound:
            self._suspect(name, now - _READING_AGE_S)
        self._top_of, self._unsound = top_of, unsound
        self._suspected = {name: at for name, at in self._suspected.items() if name in top_of}
        return leaves

    def _note_events(self, leaves: list[Vdev], history: PoolHistory | None) -> None:
        for change in history.changes if history else ():
            if self._events_seen.get(change.path) != change.at:
                for leaf in leaves:
                    if _is_at(leaf, change.path):
                        self._events_seen[change.path] = change.at
                        self._suspect(leaf.name, change.at)

    def _suspect(self, name: str, at: float) -> None:
        self._suspected[name] = max(at, self._suspected.get(name, at))

    def _acquit(self, now: float, repairs: list[Scan]) -> None:
        """Clears those that a resilver has served, and those for which none came."""
        clean = [scan for scan in repairs if scan.state == "finished" and not scan.errors]
        for name, at in list(self._suspected.items()):
            served = any(
                scan.vdev in ("", self._top_of[name]) and at <= (scan.started or 0.0) + _CLOCK_SLACK_S
                for scan in clean
            )
            if name not in self._unsound and (served or now >= self._settled_at(at)):
                del self._suspected[name]

    def _settled_at(self, suspected_at: float) -> float:
        return max(suspected_at, self._idle_since or 0.0) + SETTLING_S

    def _events_cover(self, running: list[Scan], history: PoolHistory | None) -> bool:
        if history is None or history.since is None or history.repair_started is None:
            return False
        starts = [scan.started or 0.0 for scan in running]
        reaches_back = history.began_whole or history.since <= (self._last_idle or 0.0)
        caught_up = history.repair_started >= max(starts) - _CLOCK_SLACK_S
        return reaches_back and caught_up and history.since <= min(starts) + _CLOCK_SLACK_S


def _is_at(leaf: Vdev, path: str) -> bool:
    """Say whether a leaf is at a path.

    zpool's text leaves out the folder, and the partition that ZFS made on a whole disk.
    """
    if leaf.path or leaf.was:
        return path in (leaf.path, leaf.was)
    names = (leaf.name + partition for partition in ("", "1", "p1", "-part1"))
    return any(path == name or path.endswith(f"/{name}") for name in names)
