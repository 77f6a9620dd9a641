"""A report reads a summary only as far as the peaks that it charts."""

from dataclasses import replace

import pytest

from baytop.engine.model.event_log import LogEntry
from baytop.stream.format.summary import Summary

LATENCIES = {"latency_ms": {"a\n}}": 8.5}}
OTHERS = {"await_ms": {"a": 3}, "ping_ms": {"": 0.3}}


@pytest.mark.parametrize(
    ("peaks", "kept"), [(OTHERS | LATENCIES, LATENCIES), (LATENCIES, LATENCIES), (OTHERS, OTHERS), ({}, {})]
)
def test_nothing_but_other_peaks_is_left_out(peaks, kept):
    note = LogEntry(time=5.0, last_time=5.0, source="note", message="two\nlines")
    summary = Summary(0.0, 60.0, 60.0, peaks, (note.with_code(),))
    assert Summary.from_chunk(summary.to_chunk()) == summary
    assert Summary.from_chunk(summary.to_chunk(), all_peaks=False) == replace(summary, peaks=kept)
