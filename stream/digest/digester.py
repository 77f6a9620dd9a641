"""Goes through a recording for a report: by the totals of each minute where it can, and else by frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from baytop.engine.model.event_log import EventLog, LogEntry
from baytop.engine.model.stalls.incident import StallIncident
from baytop.engine.samples.base import Frame
from baytop.engine.series.history import History
from baytop.engine.series.metrics import HOST, LATENCY_MS
from baytop.engine.state import State
from baytop.stream.digest.digest import CHART_STEPS, Digest
from baytop.stream.digest.finding_book import MOST_FINDINGS, FindingBook
from baytop.stream.digest.minutes import Minute, Minutes, RedactedMinutes, summary_of
from baytop.stream.format.applying import apply_guarded
from baytop.stream.format.chunks import StreamError
from baytop.stream.format.encoder import CLOCK_STEP_S
from baytop.stream.format.summary import Summary
from baytop.stream.format.totals import MergedTotals
from baytop.stream.format.totals_counter import TotalsCounter, install
from baytop.stream.playback.summary_index import SummaryIndex
from baytop.stream.recording.excerpt import WARM_UP_S, TimeRange, segments_within, summaries_within
from baytop.stream.recording.reader import FileSegment, Recording
from baytop.stream.recording.redact import Redactor

_SHORT_WARM_UP_S = 170.0
_WARM_UP_BEFORE_A_GAP_S = 50.0
_SETTLING_S = 110.0
"""For so long after a sampler's start its own engine knows less than one that has seen what came before."""
_CHARTED_BY_MINUTE_FROM_S = 3600.0
_CHARTED_BY_MINUTE_FROM_BYTES = 3 << 20


class Digester:
    def __init__(
        self,
        recording: Recording,
        stretch: TimeRange,
        redactor: Redactor | None,
        on_progress: Callable[[float], None],
    ) -> None:
        self._totals = MergedTotals()
        self._peaks = History()
        self._warning: str | None = None
        self._recording, self._stretch, self._redactor = recording, stretch, redactor
        self._minutes = RedactedMinutes(redactor) if redactor else Minutes()
        self._segments = recording.segments
        self._counted = segments_within(stretch, recording)
        if not self._counted:
            raise StreamError("the recording holds no samples between --from and --to: that time is in a gap")
        start = max(stretch.start, self._counted[0].start)
        self._seconds = min(stretch.end, self._counted[-1].end) - start
        self._step = self._seconds / CHART_STEPS
        self._index, self._book = SummaryIndex(), FindingBook()
        self._started: float | None = None
        self._done_until = -math.inf
        self._is_scanning = True
        self._seams: list[float] = []
        """Where one engine's account gives way to another's."""
        self._clocks: list[tuple[float, float]] = []
        self._unmerged_peaks, self._peaks_since = History(), start
        self._on_progress = on_progress

    @property
    def is_too_short_to_chart_by_minute(self) -> bool:
        size = sum(segment.stop_byte - segment.first_byte for segment in self._counted)
        return self._seconds < _CHARTED_BY_MINUTE_FROM_S and size < _CHARTED_BY_MINUTE_FROM_BYTES

    def run(self, by_totals: bool) -> Digest:
        earlier = self._recording.earlier_summaries()
        for summary in earlier if self._stretch == TimeRange() else summaries_within(self._stretch, earlier):
            self._index.add(self._redactor.redact_summary(summary) if self._redactor else summary)
        # The last minutes are played in any case.
        is_brief = self._seconds <= WARM_UP_S and self._segments[0].start > self._stretch.start - WARM_UP_S
        by_totals &= self._redactor is None or self._redactor.can_redact_sentences
        state = self._go_by_totals() if by_totals and not is_brief else self._play(self._counted, WARM_UP_S)
        if self._started is None:
            raise StreamError(f"{self._recording.path} holds no samples that can be read")
        install(self._totals, state)
        state.restore_clock(self._started, self._clocks[:-1])
        state.gaps = [gap for gap in self._totals.gaps if gap[0] >= state.started]
        self._drop_doubled_incidents(state)
        self._keep_to_stretch(state)
        if forgotten := state.findings.forgotten + self._book.forgotten:
            self._warning = f"the oldest {forgotten} findings are left out: the limit is {MOST_FINDINGS}"
        sums = self._totals.sums
        return Digest(
            state,
            self._peaks,
            self._totals.runs,
            {name: total / count for name, (total, count) in sums["scans"].items() if count},
            int(sums["phys"].get(HOST, [0])[0]),
            state.gaps,
            self._recording.warning or self._warning,
        )

    def _go_by_totals(self) -> State:
        before = [segment for segment in self._segments if segment.end < self._stretch.start][-1:]
        follows_on = bool(before) and before[0].end == self._counted[0].start
        if follows_on and (minute := self._minutes.of(before[0])):
            self._book.add(minute.summary)
        waiting: list[FileSegment] = []
        settled_at, previous_end, minute = math.inf, -math.inf, None
        for segment in self._counted:
            if segment.start > previous_end:
                is_restart = segment.number > self._segments[0].number and not (
                    follows_on and segment is self._counted[0]
                )
                settled_at = math.nextafter(segment.start, math.inf) + _SETTLING_S * is_restart
                self._minutes.begin_run(segment)
            previous_end = segment.end
            is_whole = segment.start >= settled_at and segment.end <= self._stretch.end
            minute = self._minutes.of(segment) if is_whole else None
            if minute and waiting:
                is_after_gap = waiting[0].start > self._done_until > -math.inf
                self._play(waiting, _WARM_UP_BEFORE_A_GAP_S if is_after_gap else _SHORT_WARM_UP_S)
                waiting, minute = [], self._minutes.of(segment)  # now with what was just played
            if minute and segment is not self._counted[-1]:
                self._show_progress(segment)
                self._take_minute(minute)
            else:
                waiting.append(segment)
        if minute:
            self._book.add(minute.summary)
        recorded = self._book.all
        # With the recorder's findings at hand, only a scan's outlook needs a long look back.
        state = self._play(waiting, WARM_UP_S if self._is_scanning else _SHORT_WARM_UP_S)
        if minute:
            state.findings.adopt(self._minutes.at_end(recorded))
        return state

    def _take_minute(self, minute: Minute) -> None:
        summary, totals = minute
        self._totals.add(totals)
        self._is_scanning = bool(totals.sums["scans"].keys)
        self._book.add(summary)
        self._index.add(replace(summary, peaks={}, findings=()))
        self._note_clock(summary.end, summary.wall)
        self._unmerged_peaks.begin(summary.start, summary.end)
        # The machine's peaks come from the totals, since a summary has only three digits.
        peaks = {metric: {HOST: value} for metric, value in totals.highs.get("host", {}).items()}
        peaks[LATENCY_MS] = summary.peaks.get(LATENCY_MS, {}) | peaks.get(LATENCY_MS, {})
        for metric, values in peaks.items():
            self._unmerged_peaks.put(metric, values)
        self._done_until = summary.end
        if summary.end - self._peaks_since >= self._step:
            self._merge_peaks()

    def _merge_peaks(self) -> None:
        if self._unmerged_peaks.tracks:
            self._note_peaks(self._unmerged_peaks, self._done_until)
            self._unmerged_peaks = History()

    def _note_peaks(self, history: History, until: float) -> None:
        self._peaks.begin(self._peaks_since, until)
        for metric, values in history.peaks_since(self._peaks_since).items():
            self._peaks.put(metric, values)
        self._peaks_since = until

    def _note_clock(self, time: float, wall: float) -> None:
        if self._clocks and abs(wall - time - self._clocks[-1][1]) <= 2 * CLOCK_STEP_S:
            self._clocks.pop()
        self._clocks.append((time, wall - time))

    def _play(self, segments: Sequence[FileSegment], warm_up_s: float) -> State:
        """Runs a new engine through some segments, after those before them, and takes what it counted."""
        self._merge_peaks()
        state = State(history_seconds=2 * self._step + 120, most_ended=MOST_FINDINGS)
        counter = None
        for frame in self._frames(segments, warm_up_s):
            if frame.time <= self._done_until or frame.time < self._stretch.start:
                apply_guarded(state, frame)
                continue
            if counter is None:
                counter = TotalsCounter(state)
                if state.frames:
                    self._hand_over(state, segments)
            self._count(state, counter, frame)
        if counter:
            self._note_peaks(state.history, state.time)
            self._totals.add(counter.take({}))
            self._book.replace_all(state.findings.all)
            self._minutes.note_played(state.findings.all)
            self._index.add(replace(Summary.take(state, state.time), peaks={}, findings=()))
            self._done_until = state.time
            self._seams += (segments[0].start, state.time)
        return state

    def _frames(self, segments: Sequence[FileSegment], warm_up_s: float) -> Iterator[Frame]:
        first, latest = segments[0], -math.inf
        since = max(first.start, self._stretch.start) - warm_up_s
        earlier = [segment for segment in self._segments if segment.number < first.number]
        # However long a gap is, the engine must see both its sides.
        warm_up = [segment for segment in earlier if segment.end > since] or earlier[-2:]
        for segment in (*warm_up, *segments):
            self._show_progress(segment)
            frames = self._recording.frames_in(segment)
            for frame in self._redactor.redact(frames) if self._redactor else frames:
                if latest < frame.time <= self._stretch.end:
                    latest = frame.time
                    yield frame

    def _count(self, state: State, counter: TotalsCounter, frame: Frame) -> None:
        if state.frames and frame.time - state.time > 2 * max(self._step, state.host.interval + 1):
            self._note_peaks(state.history, state.time)  # so that a gap stays one
            self._peaks_since = frame.time - state.host.interval
        self._warning = apply_guarded(state, frame) or self._warning
        counter.observe(frame)
        self._note_clock(frame.time, frame.wall)
        if self._started is None:
            self._started = self._peaks_since = frame.time
            if self._index.start is not None:
                self._index.restore(state)
        if state.time - self._peaks_since >= self._step:
            self._note_peaks(state.history, state.time)

    def _hand_over(self, state: State, segments: Sequence[FileSegment]) -> None:
        """Gives an engine that has warmed up what happened before. It is trusted with what it has found too."""
        own = state.findings.all
        held = {found.id for found in own if found.end is None}
        known = self._book.all
        if self._started is None:
            state.log.take_changed()
            known += [found for found in own if found.id not in {each.id for each in known}]
        else:
            state.log = EventLog()
            self._index.restore(state)
        if self._started is not None or self._book.all:
            ends = [state.time, *(segment.end for segment in segments)]
            restarts = (segment.start for segment, end in zip(segments, ends) if segment.start > end)
            soon = math.nextafter(state.time, math.inf)
            state.restore_findings(
                (replace(found, end=found.end or soon) if found.id in held else found for found in known),
                next(restarts, math.inf),
            )

    def _drop_doubled_incidents(self, state: State) -> None:
        """Keep each incident once.

        Two engines can date an incident differently that was going on where they meet.
        """
        kept: list[StallIncident] = []
        seams = self._seams[1:-1]
        for incident in state.stalls.incidents.all:
            overlaps = kept and incident.start < kept[-1].end
            if not (overlaps and any(abs(incident.start - seam) <= _SHORT_WARM_UP_S for seam in seams)):
                kept.append(incident)
        state.stalls.incidents.restore(kept, math.inf)

    def _keep_to_stretch(self, state: State) -> None:
        stretch = self._stretch
        if stretch == TimeRange():
            return
        state.log.merge(self._later_notes())
        state.log.entries = [entry for entry in state.log.entries if stretch.holds(entry.time)]
        incidents = state.stalls.incidents
        incidents.restore([each for each in incidents.all if stretch.holds(each.time)], math.inf)
        starts = self._starts_before()
        state.findings.adopt(
            replace(found, start=min(found.start, starts.get(found.id, found.start)))
            if found.start and found.start < stretch.start
            else found
            for found in state.findings.all
            if found.end is None or found.end >= stretch.start
        )

    def _starts_before(self) -> dict[str, float]:
        """Return when the findings began that held just before the stretch. A warm-up may start after that."""
        before = [segment for segment in self._segments if segment.end < self._stretch.start][-1:]
        summary = summary_of(before[0]) if before else None
        findings = summary.findings if summary else ()
        held = (self._redactor.redact_judged(found) if self._redactor else found for found in findings)
        return {found.id: found.start for found in held if found.start and found.end is None}

    def _later_notes(self) -> Iterator[LogEntry]:
        """Yield the notes that were added later. A note can be written after the moment that it marks."""
        for segment in self._segments:
            if segment.end > self._stretch.end and (summary := summary_of(segment)):
                summary = self._redactor.redact_summary(summary) if self._redactor else summary
                yield from (entry for entry in summary.log if entry.source == "note")

    def _show_progress(self, segment: FileSegment) -> None:
        done = (segment.number - self._counted[0].number) / len(self._counted)
        self._on_progress(max(done, 0))
