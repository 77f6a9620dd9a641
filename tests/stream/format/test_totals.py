"""Totals survive being packed, and merge to what counting every value gives."""

import random
import zlib

import pytest

from baytop.engine.series.histogram import Histogram
from baytop.stream.format.chunks import Damage
from baytop.stream.format.columns import Columns, RunningSums
from baytop.stream.format.latencies import Latencies
from baytop.stream.format.totals import SUM_COUNTS, MergedTotals, Totals


def totals_of(latencies=None, **sums):
    return Totals(
        sums={group: Columns.of(sums.get(group, {})) for group in SUM_COUNTS},
        latencies={"disks": Latencies.of(latencies or {}), "targets": Latencies.of({})},
    )


def test_merged_histograms_are_those_of_all_the_values():
    chance = random.Random(1)
    minutes = [
        {"a": [8.0] * 70_000, "b": [0.5]},
        {"b": [chance.lognormvariate(2, 2) for _ in range(600)], "a": [0.0, 8.0, 30_000.0]},
        {},
        {"a": [0.02, 9.0]},
    ]
    merged = MergedTotals()
    for minute in minutes:
        merged.add(Totals.from_chunk(totals_of(minute).to_chunk(0.0)))
    for key in ("a", "b", "never seen"):
        expected, found = Histogram(), merged.histogram("disks", key)
        for minute in minutes:
            for value in minute.get(key, ()):
                expected.add(value)
        assert found.items() == expected.items()
        assert (found.count, found.minimum, found.maximum) == (
            expected.count,
            expected.minimum,
            expected.maximum,
        )


def test_sums_follow_keys_that_come_go_and_change_places():
    merged = MergedTotals()
    for rows in (
        {"a": [1, 2], "b": [10, 20]},
        {"a": [1, 2], "b": [10, 20]},
        {"b": [10, 20], "a": [1, 2]},
        {},
        {"c": [0.1, 2**52], "a": [1, -2]},
        {"c": [0.2, 1], "a": [1, 2]},
    ):
        merged.add(Totals.from_chunk(totals_of(scans=rows).to_chunk(0.0)))
    assert merged.sums["scans"] == {"a": (5, 6), "b": (30, 60), "c": (0.1 + 0.2, 2**52 + 1)}


def test_a_forgotten_key_counts_from_zero():
    sums, minute = RunningSums(), Columns.of({"a": [1], "b": [2]})
    sums.add(minute)
    sums.forget(["a"])
    sums.add(minute)
    assert sums.by_key() == {"a": (1,), "b": (4,)}


@pytest.mark.parametrize(
    "row", [(-1, 1, 0, 1), (2, 1, 0, 1), (1, 1, 1e12, 1), (1, 1, -1e12, 1), (1, 1, 0, -1), (1, 1, 0, 2)]
)
def test_a_row_of_latencies_that_cannot_be_is_damage(row):
    totals = totals_of()
    totals.latencies["disks"] = Latencies(Columns(["a"], row), b"\x01")
    with pytest.raises(Damage):
        Totals.from_chunk(totals.to_chunk(0.0))


@pytest.mark.parametrize("rows", [{"a": [float("nan")]}, {"a": [1e31]}, {"a": []}, {7: [1]}])
def test_sums_that_cannot_be_are_damage(rows):
    with pytest.raises(Damage):
        Totals.from_chunk(totals_of(phys=rows).to_chunk(0.0))


def test_totals_that_are_cut_anywhere_are_damage():
    chunk = totals_of({"a": [1.0, 2.0]}, phys={"": [3]}).to_chunk(0.0)
    whole = zlib.decompress(chunk.payload)
    for length in range(len(whole)):
        with pytest.raises(Damage):
            Totals.from_chunk(chunk._replace(payload=zlib.compress(whole[:length])))
