import time
from datetime import datetime

import pytest

from baytop.engine.times import format_moment, is_offset, iso_time, parse_moment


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


@pytest.mark.parametrize(
    "text",
    [
        "",
        "noon",
        "25:00",
        "3:61",
        "5y",
        "0001-01-01",
        "1e9",
        "13pm",
        "-1h30",
        "3h10",
        "2027-01-01 03.10",
        "-2h ago",
        "3p",
    ],
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="is not a time; write it like"):
        parse_moment(text, 1e9, 1e9 + 60)


def test_the_date_is_shown_when_it_is_not_today(berlin):
    moment = at("2026-03-28 23:30")
    assert [format_moment(moment, today) for today in (moment, moment + 3600, None)] == [
        "23:30:00", "Mar 28 23:30:00", "2026-03-28 23:30:00",
    ]  # fmt: skip
    assert iso_time(moment) == "2026-03-28T23:30:00.000+01:00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2h ago", "2027-01-02 10:00"),
        ("1 Hour 30 minutes ago", "2027-01-02 10:30"),
        ("-1h30m", "2027-01-01 18:30"),
        ("-1H30M", "2027-01-01 18:30"),
        ("-2H", "2027-01-01 18:00"),
        ("+1.5 hours", "2027-01-01 01:30"),
        ("-5", "2027-01-01 19:59:55"),
        ("3pm", "2027-01-01 15:00"),
        ("3:10 P.M.", "2027-01-01 15:10"),
        ("12am", "2027-01-01 00:00"),
        ("12:30pm", "2027-01-01 12:30"),
        ("Yesterday 3pm", "2027-01-01 15:00"),
        ("today", "2027-01-02 00:00"),
        ("2027-01-01 3:10", "2027-01-01 03:10"),
        ("2027-1-1T3:10:05", "2027-01-01 03:10:05"),
        ("2027-01-01\xa0 3pm", "2027-01-01 15:00"),
        ("2027-01-01 03:10:05.5", "2027-01-01 03:10:05.500"),
    ],
)
def test_times_as_people_type_them(text, expected):
    start, end, now = at("2027-01-01 00:00"), at("2027-01-01 20:00"), at("2027-01-02 12:00")
    assert parse_moment(text, start, end, now) == at(expected)
    assert is_offset(text) == (text[0] in "+-")


@pytest.mark.parametrize(
    ("text", "alternatives"),
    [
        ("2h", "'2h ago', or '-2h' from the end, or '+2h' from the start"),
        ("0310", "03:10, or +310s from the start"),
        ("03.10", "03:10, or +3.1s from the start"),
        ("7", "07:00, or +7s from the start"),
        ("90", "a time of day like 03:10, or +90s from the start"),
        ("-2M", "'-2min' for minutes, or '-60d' for months"),
    ],
)
def test_a_time_that_can_be_read_two_ways_is_refused_with_both(text, alternatives):
    with pytest.raises(ValueError, match="more than one way") as refusal:
        parse_moment(text, 1e9, 1e9 + 60)
    assert str(refusal.value).endswith(f"write {alternatives}")
