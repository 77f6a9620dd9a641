import time
from datetime import datetime

import pytest

from baytop.engine.times import format_moment, iso_time, parse_moment


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture
def berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("23:30", "2026-03-28 23:30+01:00"),
        ("3:10:30", "2026-03-29 03:10:30+02:00"),
        ("21:00", "2026-03-28 21:00+01:00"),
        ("+5h", "2026-03-29 04:00+02:00"),
        (" -90 s", "2026-03-29 05:58:30+02:00"),
        ("2026-03-29T01:00", "2026-03-29 01:00+01:00"),
        ("2026-03-29T01:00Z", "2026-03-29 03:00+02:00"),
        ("2026-03-29T01:00:00.5-0130", "2026-03-29 02:30:00.500+00:00"),
        ("20260329T0100+03", "2026-03-29 01:00+03:00"),
    ],
)
def test_times_in_a_night_across_midnight_and_the_start_of_summer_time(berlin, text, expected):
    assert parse_moment(text, at("2026-03-28 22:00"), at("2026-03-29 06:00")) == at(expected)


@pytest.mark.parametrize("text", ["", "noon", "25:00", "3:61", "5y", "0001-01-01", "1e9"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="is not a time; write it like"):
        parse_moment(text, 1e9, 1e9 + 60)


def test_the_date_is_shown_when_it_is_not_today(berlin):
    moment = at("2026-03-28 23:30")
    assert [format_moment(moment, today) for today in (moment, moment + 3600, None)] == [
        "23:30:00", "Mar 28 23:30:00", "2026-03-28 23:30:00",
    ]  # fmt: skip
    assert iso_time(moment) == "2026-03-28T23:30:00.000+01:00"
