"""What a recording comes to: the engine's last state, with the figures of the whole time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from baytop.engine.fleet.fleet import HostFinding
from baytop.engine.fleet.member import FleetHost
from baytop.engine.fleet.overview import Overview
from baytop.engine.samples.stress import StressRun
from baytop.engine.series.history import History
from baytop.engine.state import State

CHART_STEPS = 300


@dataclass
class Digest:
    state: State
    peaks: History
    """The whole time, in about `CHART_STEPS` steps: the machine's metrics, and each disk's latency."""
    runs: list[StressRun]
    scan_rates: dict[str, float]
    """The mean rate of each scan while it ran, by `pool kind`."""
    new_phy_errors: int
    gaps: list[tuple[float, float]]
    """From when until when nothing was recorded."""
    warning: str | None

    @property
    def seconds(self) -> float:
        return self.state.seconds_between(self.state.started, self.state.time)

    @property
    def missing_seconds(self) -> float:
        """The length of all gaps, without what a wrong clock has added to them."""
        added = self.state.time - self.state.started - self.seconds
        return sum(end - start for start, end in self.gaps) - added


class HostsDigest(NamedTuple):
    overview: Overview
    across: list[HostFinding]
    digests: dict[FleetHost, Digest]
    """Of the hosts that have samples."""

    @property
    def worst_first(self) -> list[tuple[FleetHost, Digest]]:
        return [(member, self.digests[member]) for member, _ in self.overview.rows if member in self.digests]
