from pathlib import Path

import pytest

import baytop.cli
from baytop.engine.model.pools.time_left import Range, format_range
from benchmarks.time_left import score, watch

DEMO = Path(baytop.cli.__file__).parent / "demos" / "rebuild.baytop"
LAB = Path(__file__).with_name("lab-scans.baytop")
"""Recorded in the lab: two md recoveries, a resilver whose speed is halved, and two scrubs."""


@pytest.mark.parametrize(
    ("path", "count", "every", "widest"), [(DEMO, 1, 5, 6.0), (LAB, 5, 20, 1.1)], ids=["demo", "lab"]
)
def test_nine_ranges_in_ten_hold_in_straight_play_and_after_a_seek(path, count, every, widest):
    scans = watch(path, seek_every=every)
    assert len(scans) == count
    for way in ("straight", "sought"):
        result = score(scans, way)
        assert result.held >= 0.9 and result.answered > 0.55 and result.width < widest


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(78.9, 92.1, "78 s to 93 s"), (179, 181, "2 min to 4 min"), (0, 119.6, "up to 2 min")],
)
def test_the_words_round_outwards(low, high, words):
    assert format_range(Range(low, high)) == words
