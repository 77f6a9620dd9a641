"""Notices the end of each resilver and rebuild."""

from __future__ import annotations

from collections.abc import Iterator

from baytop.engine.samples.pools import Pools, Scan, Scans
from baytop.engine.state import State
from baytop.engine.times import format_moment
from baytop.engine.units import counted, format_duration
from baytop.stream.alerts.alert import Alert, notice

_RUNNING = ("running", "paused")
_SETTLING_S = 30.0
"""A pool is still degraded at the end of a rebuild, until it has let go of the member that was replaced."""


class RebuildEnds:
    def __init__(self) -> None:
        self._revision = 0
        self._scans: dict[tuple[str, str, str], Scan] = {}
        self._settling: list[tuple[Scan, float]] = []
        """Each with the time at which its end was seen."""

    def among(self, state: State) -> Iterator[Alert]:
        """Yield a notice for each that has ended, once its pool is whole or has had time to become so."""
        ended, self._settling = [*self._settling, *((scan, state.time) for scan in self._ended(state))], []
        for scan, seen_at in ended:
            pool = state.pools.get(scan.pool)
            if pool and pool.state != "ONLINE" and state.time - seen_at < _SETTLING_S:
                self._settling.append((scan, seen_at))
            else:
                yield _ending(state, scan, scan.ended or state.wall_at(seen_at))

    def _ended(self, state: State) -> Iterator[Scan]:
        """Yield those that have ended since the last call, even if they were never seen running."""
        revision = state.facts.revision_of(Scans, Pools)
        if revision == self._revision:
            return
        self._revision, before = revision, self._scans
        self._scans = {
            (scan.pool, scan.vdev, scan.kind): scan
            for family in state.facts.all(Scans).values()
            for scan in family.scans
            if scan.kind in ("resilver", "rebuild")
        }
        for key in sorted(before.keys() | self._scans.keys()):
            old, new = before.get(key), self._scans.get(key)
            if new and new.state in _RUNNING:
                continue
            is_recent = new is not None and (new.ended or 0.0) >= state.wall_at(state.started)
            if old and old.state in _RUNNING:
                yield new or old
            elif new and is_recent and (old is None or old.ended != new.ended):
                yield new


def _ending(state: State, scan: Scan, ended: float) -> Alert:
    """Describe a rebuild's end. md lists only running ones, so the outcome comes from the pool's state."""
    pool = state.pools.get(scan.pool)
    summary = f"the {scan.kind} of {scan.pool} "
    summary += {"finished": "has finished", "canceled": "was canceled"}.get(scan.state, "has ended")
    if scan.started and scan.ended:
        summary += f" after {format_duration(scan.ended - scan.started)}"
    if scan.errors is not None:
        summary += f", with {counted(scan.errors, 'error')}"
    summary += f"; it ended at {format_moment(ended, state.wall, seconds=False)}"
    summary += f", and {scan.pool} is {pool.state if pool else 'gone'}"
    subject = "/".join(filter(None, [scan.pool, scan.vdev]))
    went_badly = scan.errors or scan.state == "canceled" or pool is None
    return notice(
        "rebuild_ended", subject, summary, state.host.name, state.wall, "warning" if went_badly else "info"
    )
