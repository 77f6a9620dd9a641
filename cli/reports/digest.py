"""What a recording comes to: the engine's last state, with the figures of the whole time."""

from __future__ import annotations

from dataclasses import dataclass

from baytop.cli.recorded import Choice, reading, redactor_for
from baytop.cli.reports.digesting import CHART_STEPS, Digester
from baytop.engine.samples.stress import StressRun
from baytop.engine.series.history import History
from baytop.engine.series.metrics import HOST
from baytop.engine.state import State
from baytop.stream.recording.redact import Redactor

__all__ = ["CHART_STEPS", "Digest", "digest_recording"]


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


def digest_recording(
    source: str | Choice, redact: bool | Redactor = False, from_frames: bool = False, for_charts: bool = False
) -> Digest:
    """Sums up a recording by its totals where it has them, unless it is to be `from_frames`."""
    choice = Choice.of([source]) if isinstance(source, str) else source
    with reading(choice) as recording:
        # Only the frames say which texts identify someone.
        redactor = redactor_for(recording) if redact is True else redact or None
        digester = Digester(recording, choice.stretch, redactor)
        by_totals = not (redact or from_frames or (for_charts and digester.is_too_short_to_chart_by_minute))
        state, totals = digester.run(by_totals), digester.totals
        return Digest(
            state,
            digester.peaks,
            totals.runs,
            {name: total / count for name, (total, count) in totals.sums["scans"].items() if count},
            int(totals.sums["phys"].get(HOST, [0])[0]),
            state.gaps,
            recording.warning or digester.warning,
        )
