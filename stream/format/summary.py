"""What one minute came to. Summaries are a cache: the frames alone give the same."""

import json
import zlib
from array import array
from dataclasses import replace

from baytop.engine.findings.finding import Finding
from baytop.engine.frozen import frozen
from baytop.engine.model.event_log import LogEntry
from baytop.engine.model.legacy import serials_in_evidence
from baytop.engine.model.stalls.incident import StallIncident
from baytop.engine.protocol.serialize import from_plain, to_plain
from baytop.engine.series.history import Peaks
from baytop.engine.series.metrics import LATENCY_MS
from baytop.engine.state import State
from baytop.stream.format.chunks import BAD_DATA, LATEST_TIME_S, SUMMARY, Chunk, Damage, unpack
from baytop.stream.format.codec import to_json

_CLOCK_SLACK_S = 3600.0


@frozen
class Summary:
    start: float
    end: float
    wall: float
    """The machine's clock at `end`."""
    peaks: Peaks
    log: tuple[LogEntry, ...] = ()
    """The entries that began or grew."""
    findings: tuple[Finding, ...] = ()
    """Those that held at some time in this minute."""
    incidents: tuple[StallIncident, ...] = ()
    """Those that began or grew."""

    @classmethod
    def take(cls, state: State, start: float) -> "Summary":
        """Summarises what has changed in a state since the last summary was taken from it."""
        peaks, findings = state.history.peaks_since(start), state.findings.take_changed()
        log, incidents = state.log.take_changed(), state.stalls.incidents.take_changed()
        return cls(start, state.time, state.wall, peaks, log, findings, incidents)

    def to_chunk(self) -> Chunk:
        peaks = {
            metric: {key: _three_digits(value) for key, value in values.items()}
            for metric, values in self.peaks.items()
        }
        plain: dict[str, object] = {"start": self.start, "wall": self.wall}
        plain |= {"log": to_plain(self.log), "findings": to_plain(self.findings)}
        if self.incidents:
            plain["incidents"] = to_plain(self.incidents)
        return Chunk(SUMMARY, self.end, zlib.compress(_with_peaks(plain, peaks).encode()))

    @classmethod
    def from_chunk(cls, chunk: Chunk, all_peaks: bool = True) -> "Summary":
        """Unpack a summary.

        Without `all_peaks` it may leave out all but the latencies, which saves most of the time.
        """
        text = unpack(zlib.decompressobj(), chunk.payload)
        if not all_peaks and (line_end := text.find(b"\n")) >= 0:
            text = text[:line_end] + b"}}"
        try:
            plain = json.loads(text)
            for values in plain["peaks"].values():
                if not abs(sum(array("f", list(values.values())))) < 1e30:
                    raise ValueError("a peak is out of range")
            start = from_plain(float, plain["start"])
            if not -LATEST_TIME_S < start <= chunk.time:
                raise ValueError("the start is out of range")
            return cls(
                start,
                chunk.time,
                from_plain(float, plain["wall"]),
                plain["peaks"],
                tuple(entry.with_code() for entry in from_plain(tuple[LogEntry, ...], plain["log"])),
                tuple(map(_upgraded, from_plain(tuple[Finding, ...], plain["findings"]))),
                _checked(from_plain(tuple[StallIncident, ...], plain.get("incidents", [])), chunk.time),
            )
        except BAD_DATA as error:
            raise Damage(str(error)) from error


def _with_peaks(plain: dict[str, object], peaks: Peaks) -> str:
    """Returns JSON that ends with the peaks, and breaks its line after those of the latencies."""
    others = {metric: values for metric, values in peaks.items() if metric != LATENCY_MS}
    if LATENCY_MS not in peaks or not others:
        return to_json(plain | {"peaks": peaks})
    first_line = to_json(plain | {"peaks": {LATENCY_MS: peaks[LATENCY_MS]}}).removesuffix("}}")
    return first_line + "\n," + to_json(others).removeprefix("{") + "}"


def _checked(incidents: tuple[StallIncident, ...], end: float) -> tuple[StallIncident, ...]:
    for incident in incidents:
        times = [incident.time, *(time for stall in incident.stalls for time in (stall.start, stall.end))]
        if not (incident.stalls and min(times) > -LATEST_TIME_S and max(times) <= end + _CLOCK_SLACK_S):
            raise ValueError("an incident is out of range")
    return incidents


def _upgraded(found: Finding) -> Finding:
    """Give a finding of baytop 1.0, which has no type of subject, what today's have."""
    if found.subject_type:
        return found
    by_disk = found.kind in ("usb_dropout", "hot_disk") and found.disks
    return replace(
        found,
        subject=found.disks[0] if by_disk else found.subject,
        status="active" if found.end is None else "resolved",
        worst_severity=found.severity,
        serials=serials_in_evidence(found.evidence),
    )


def _three_digits(value: float) -> float:
    rounded = float(f"{value:.3g}")
    return int(rounded) if rounded.is_integer() else rounded
