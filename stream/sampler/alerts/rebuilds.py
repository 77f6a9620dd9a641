"""Notices the end of each resilver and rebuild."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from baytop.engine.samples.pools import Pools, Scan, Scans
from baytop.engine.state import State
from baytop.engine.units import counted, format_duration
from baytop.stream.sampler.alerts.alert import Alert, notice

_RUNNING = ("running", "paused")


class RebuildEnds:
    def __init__(self) -> None:
        self._revision = 0
        self._scans: dict[tuple[str, str, str], Scan] = {}

    def among(self, state: State) -> Iterator[Alert]:
        """Yield a notice for each that has ended since the last call, even if it was never seen running."""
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
                yield _ending(state, new or old)
            elif new and is_recent and (old is None or old.ended != new.ended):
                yield _ending(state, new)


def _ending(state: State, scan: Scan) -> Alert:
    """Word an end. md lists only what runs, so its pool's state has to say how it went."""
    pool = state.pools.get(scan.pool)
    summary = f"the {scan.kind} of {scan.pool} "
    summary += {"finished": "has finished", "canceled": "was canceled"}.get(scan.state, "has ended")
    if scan.started and scan.ended:
        summary += f" after {format_duration(scan.ended - scan.started)}"
    if scan.errors is not None:
        summary += f", with {counted(scan.errors, 'error')}"
    summary += f"; {scan.pool} is {pool.state if pool else 'gone'}"
    alert = notice(
        "rebuild_ended", "/".join(filter(None, [scan.pool, scan.vdev])), summary, state.host.name, state.wall
    )
    went_badly = scan.errors or scan.state == "canceled" or pool is None
    return replace(alert, finding=replace(alert.finding, severity="warning")) if went_badly else alert
