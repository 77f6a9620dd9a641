"""Runs a whole recording through the engine, and keeps what the final state would not show."""

from dataclasses import dataclass, field

from baytop.cli.errors import Failure
from baytop.cli.recorded import frames_of
from baytop.engine.history import History
from baytop.engine.samples.hardware import PhyErrors
from baytop.engine.samples.stress import StressRun
from baytop.engine.state import State
from baytop.stream.recording import Recording

CHART_STEPS = 300
_MOST_RUNS = 20


@dataclass
class Digest:
    state: State
    peaks: History = field(default_factory=History)
    """The whole recording, in at most `CHART_STEPS` steps."""
    runs: list[StressRun] = field(default_factory=list)
    new_phy_errors: int = 0
    warning: str = ""
    _rate_sums: dict[str, tuple[float, int]] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return self.state.time - self.state.started

    @property
    def scan_rates(self) -> dict[str, float]:
        """The mean rate of each scan while it ran, by `pool kind`."""
        return {name: total / count for name, (total, count) in self._rate_sums.items()}

    def note_frame(self) -> None:
        state = self.state
        for pool in state.pools.all:
            for progress in pool.scans:
                if progress.bytes_per_s is not None:
                    total, count = self._rate_sums.get(name := f"{pool.name} {progress.title}", (0.0, 0))
                    self._rate_sums[name] = (total + progress.bytes_per_s, count + 1)
        run = state.stress
        if run.ended is not None and run not in self.runs:
            self.runs = [*self.runs[-_MOST_RUNS:], run]

    def note_peaks(self, since: float) -> None:
        self.peaks.begin(since, self.state.time)
        for metric, values in self.state.history.peaks_since(since).items():
            self.peaks.put(metric, values)


def digest_recording(path: str, redact: bool = False) -> Digest:
    with Recording(path) as recording:
        step = max(0.0, recording.segments[-1].end - recording.segments[0].start) / CHART_STEPS
        digest = Digest(state := State(history_seconds=2 * step + 60))
        since = recording.segments[0].start
        for frame in frames_of(recording, redact):
            if state.frames and frame.time - state.time > 2 * max(
                step, state.host.interval + 1
            ):  # a gap stays one
                digest.note_peaks(since)
                since = frame.time - state.host.interval
            state.apply(frame)
            digest.note_frame()
            for errors in frame.of(PhyErrors):
                growth = state.hardware.phy_growth.values()
                digest.new_phy_errors += sum(count for it in growth for at, count in it if at == errors.at)
            if state.time - since >= step:
                digest.note_peaks(since)
                since = state.time
        if not state.frames:
            raise Failure(f"{path} holds no samples that can be read")
        digest.note_peaks(since)
        digest.warning = recording.warning
    return digest
