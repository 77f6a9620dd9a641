import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baytop.collectors.host import parse_cpu_list
from baytop.engine import units
from baytop.engine.times import parse_moment
from baytop.engine.units import parse_bytes
from tests.support.damage import damaged_text


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (units.format_bytes, {0: "0 B", 1000: "1.0 KiB", 412 << 20: "412 MiB"}),
        (units.format_rate, {3.4 * 2**30: "3.4 GiB/s"}),
        (units.format_ms, {0.002: "2 us", 0.08: "0.08 ms", 9.96: "10 ms", 999.6: "1.0 s", 14_000: "14 s"}),
        (units.format_duration, {41: "41 s", 240: "4 min", 3590: "1h00m", 11_400: "3h10m", 187_200: "2d4h"}),
        (units.format_count, {1925: "1925", 48_200: "48.2k", 99_960: "100k", 2e6: "2.0M"}),
        (units.format_link_speed, {480: "480 Mb/s", 2500: "2.5 Gb/s"}),
        (units.format_percent, {61.7: "62%"}),
        (units.format_celsius, {38: "38 °C"}),
    ],
)
def test_figures(function, expected):
    assert {value: function(value) for value in expected} == expected and function(None) == "--"


@given(st.floats(0, 1e9))
def test_figures_fit_their_columns(value):
    assert len(units.format_ms(value)) <= 7 and len(units.format_count(value)) <= 5


def test_lists():
    assert [units.listed(list(it)) for it in ("", "a", "abc", "abcdef")] == [
        "",
        "a",
        "a, b and c",
        "a, b, c and 3 more",
    ]


def test_outside_text_cannot_steer_the_terminal():
    assert units.printable("é\x1b[2J\t\u202e\x9b") == "é\\x1b[2J \\u202e\\x9b"


def test_sizes():
    assert [*map(units.parse_bytes, ["4096", "512m", "1.5 GiB"])] == [4096, 512 << 20, 3 << 29]
    with pytest.raises(ValueError, match="'-1G' is not a size"):
        units.parse_bytes("-1G")


@given(damaged_text("1.5GiB", "03:10", "2026-03-01 03:10:30", "+90s", "-5m", "0-3,8"))
def test_what_people_type_is_understood_or_refused(text):
    with contextlib.suppress(ValueError):
        assert parse_bytes(text) >= 0
    with contextlib.suppress(ValueError):
        assert math.isfinite(parse_moment(text, 1.8e9, 1.8e9 + 600))
    assert all(0 <= cpu < 10000 for cpu in parse_cpu_list(text))
