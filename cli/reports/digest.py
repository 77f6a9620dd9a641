"""Runs a whole recording through the engine, and keeps what the final state would not show."""

from __future__ import annotations

from dataclasses import dataclass, field

from baytop.cli.errors import Failure
from baytop.cli.recorded import frames_of, reading, redactor_for
from baytop.engine.samples.base import Frame
from baytop.engine.samples.hardware import PhyErrors
from baytop.engine.samples.stress import StressRun
from baytop.engine.series.history import History
from baytop.engine.state import State
from baytop.stream.format.applying import apply_guarded
from baytop.stream.playback.summary_index import SummaryIndex
from baytop.stream.recording.reader import Recording
from baytop.stream.recording.redact import Redactor

CHART_STEPS = 300
_MOST_RUNS = 100
_MOST_FINDINGS = 50_000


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

    def take(self, frame: Frame) -> None:
        state = self.state
        self.warning = apply_guarded(state, frame) or self.warning
        for errors in frame.of(PhyErrors):
            growth = state.hardware.phy_growth.values()
            self.new_phy_errors += sum(count for it in growth for at, count in it if at == errors.at)
        for pool in state.pools.all:
            for progress in pool.scans:
                if progress.bytes_per_s is not None:
                    name = f"{pool.name} {progress.title}"
                    total, count = self._rate_sums.get(name, (0.0, 0))
                    self._rate_sums[name] = (total + progress.bytes_per_s, count + 1)
        run = state.stress
        if run.ended is not None and run not in self.runs:
            self.runs = [*self.runs, run][-_MOST_RUNS:]

    def note_peaks(self, since: float) -> None:
        self.peaks.begin(since, self.state.time)
        for metric, values in self.state.history.peaks_since(since).items():
            self.peaks.put(metric, values)


def digest_recording(path: str, redact: bool = False) -> Digest:
    with reading(path) as recording:
        redactor = redactor_for(recording) if redact else None
        earlier = _before_the_frames(recording, redactor)
        since = recording.segments[0].start
        step = (recording.segments[-1].end - since) / CHART_STEPS
        digest = Digest(state := State(history_seconds=2 * step + 120, most_ended=_MOST_FINDINGS))
        frames = frames_of(recording)
        for frame in redactor.redact(frames) if redactor else frames:
            if state.frames and frame.time - state.time > 2 * max(step, state.host.interval + 1):
                digest.note_peaks(since)  # so that a gap stays one
                since = frame.time - state.host.interval
            digest.take(frame)
            if state.frames == 1:
                earlier.restore(state)
                state.started = frame.time  # the figures cover only the frames
            if state.time - since >= step:
                digest.note_peaks(since)
                since = state.time
        if not state.frames:
            raise Failure(f"{path} holds no samples that can be read")
        digest.note_peaks(since)
        if state.findings.forgotten:
            digest.warning = (
                f"the oldest {state.findings.forgotten} findings are left out: the limit is {_MOST_FINDINGS}"
            )
        digest.warning = recording.warning or digest.warning
    return digest


def _before_the_frames(recording: Recording, redactor: Redactor | None) -> SummaryIndex:
    overview = SummaryIndex()
    for summary in recording.earlier_summaries():
        overview.add(redactor.redact_summary(summary) if redactor else summary)
    return overview
