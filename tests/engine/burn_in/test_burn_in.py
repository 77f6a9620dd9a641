from dataclasses import replace

import pytest

from baytop.engine.burn_in.plan import describe_progress
from baytop.engine.burn_in.sheet import Seeks, Sheet, zones_of
from baytop.engine.burn_in.verdict import judge
from baytop.engine.samples.disks import Disk
from baytop.engine.samples.hardware import Smart


def sheet(mb_per_s=250, size=4 << 40, model="A", seek_ms=12.0, **more):
    """A finished one, whose speed halves from the edge to the hub."""
    zones = [
        replace(
            zone,
            covered_bytes=(length := zone.end - zone.start),
            timed_bytes=length,
            seconds=length / (mb_per_s * 1e6 * (1 - zone.start / size / 2)),
            worst_ms=40.0,
        )
        for zone in zones_of(size)
    ]
    disk = Disk("id", "sda", model, size_bytes=size, rotating=True)
    return Sheet(disk, 0.0, stage="done", zones=zones, seeks=Seeks(50, seek_ms, 30.0, 40.0), **more)


def verdicts(*sheets):
    return [judge(each, sheets)[0] for each in sheets]


def test_only_a_disk_well_behind_its_own_model_is_slow():
    assert verdicts(sheet(), sheet(215), sheet(150), sheet(240)) == ["pass", "pass", "suspect", "pass"]
    assert verdicts(sheet(), sheet(100, model="B"), sheet(100, use="mounted")) == ["pass"] * 3
    assert verdicts(sheet(), sheet(seek_ms=14), sheet(seek_ms=25)) == ["pass", "pass", "suspect"]


def test_the_noise_of_a_short_read_is_not_slowness():
    assert verdicts(sheet(4000, 8 << 20), sheet(500, 8 << 20)) == ["pass", "pass"]
    assert verdicts(sheet(4000, 8 << 20), sheet(50, 8 << 20)) == ["pass", "suspect"]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"seconds": 9000.0}, "slow from 1.0 TiB"), ({"worst_ms": 7000.0}, "one read took 7.0 s")],
)
def test_a_slow_place_is_named(change, words):
    uneven = sheet()
    uneven.zones[5] = replace(uneven.zones[5], **change)
    verdict, (reason,) = judge(uneven, ())
    assert verdict == "suspect" and reason.startswith(words)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"crc_errors": 9}, {"crc_errors": 9}, "pass"),
        ({"crc_errors": 9}, {"crc_errors": 10}, "suspect"),
        ({"reallocated": 8}, {"reallocated": 8}, "suspect"),
        ({"pending": 1}, {"pending": 1}, "fail"),
        ({"media_errors": 0}, {"media_errors": 1}, "fail"),
        ({"passed": True}, {"passed": False}, "fail"),
        ({"passed": True}, {"passed": False, "critical_warning": 2}, "suspect"),
    ],
)
def test_smart_before_and_after(before, after, verdict):
    assert verdicts(sheet(before=Smart("id", **before), after=Smart("id", **after))) == [verdict]


def test_the_time_left_counts_the_rest_of_the_surface_and_the_long_self_test():
    halfway = sheet(size=3_600_000_000_000, expected_s={"long": 36000.0})
    halfway.stage, halfway.zones[10:] = "surface", zones_of(halfway.disk.size_bytes)[10:]
    assert describe_progress(halfway, 0.0).endswith("%, 185 MiB/s, about 12h15m left")
