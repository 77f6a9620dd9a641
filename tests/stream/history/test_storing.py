from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from baytop.stream.history.archive import open_archive
from baytop.stream.history.records import Batch, FindingRecord, ScanRecord, Space
from baytop.stream.history.storing import DAYS_WITH_HOURS
from baytop.stream.history.tally import pack_latencies, percentile_ms, unpack_latencies
from tests.support.long_life import BEGINNING, DAY, HOST, HOUR, place, stretch, write

NOW = BEGINNING + 100 * DAY


@given(st.dictionaries(st.integers(-160, 200), st.integers(1, 2**31), max_size=20))
def test_a_histogram_is_stored_exactly(counts):
    assert unpack_latencies(pack_latencies(Counter(counts))) == counts


def test_old_hours_are_left_as_days_with_the_same_figures(path):
    for day in range(DAYS_WITH_HOURS + 3):
        write(
            path, *(stretch(0, BEGINNING + day * DAY + hour * HOUR, ms) for hour, ms in enumerate([4, 4, 64]))
        )
    with open_archive(path, NOW) as archive:
        days, hours = archive.days(archive.lives[0]), archive.hours(archive.lives[0])
    assert (len(days), len(hours)) == (DAYS_WITH_HOURS + 3, 3 * DAYS_WITH_HOURS)
    assert days[0].tally.latencies == sum((hour.tally.latencies for hour in hours[:3]), Counter())
    assert days[0].tally.sums.seconds == 3 * HOUR
    assert percentile_ms(days[0].tally.latencies, 50) < 6 < 50 < percentile_ms(days[0].tally.latencies, 90)


def test_a_clock_that_leaps_ahead_drops_nothing_and_its_rows_are_left_out(path):
    write(path, stretch(0, BEGINNING, counts={"pending": 0}))
    write(path, stretch(0, BEGINNING + 4000 * DAY, 99.0, counts={"pending": 5}))
    write(path, stretch(0, BEGINNING + HOUR, counts={"pending": 0}))
    with open_archive(path, NOW) as archive:
        (life,) = archive.lives
        assert archive.has_future
        assert (life.last_seen, len(archive.hours(life)), life.grown()) == (BEGINNING + 2 * HOUR, 2, {})


def test_moves_are_kept_but_not_a_new_name_or_a_bay_that_could_not_be_read(path):
    places = [place(0), place(0, name="sdz"), place(0, bay=None, bay_id=None), place(5, name="sdq")]
    write(path, *(stretch(0, BEGINNING + hour * HOUR, where=where) for hour, where in enumerate(places)))
    with open_archive(path, NOW) as archive:
        stays = [(stay.title, stay.until - stay.since) for stay in archive.lives[0].stays]
    assert stays == [("Slot 00", 3 * HOUR), ("Slot 05", HOUR)]


def test_growth_outlasts_a_cleared_counter_and_needs_no_order(path):
    for hour, count in [(3, 0), (4, 2), (0, 1), (1, 5), (2, 7)]:
        write(path, stretch(0, BEGINNING + hour * HOUR, counts={"checksum_errors": count}))
    with open_archive(path, NOW) as archive:
        assert archive.lives[0].grown() == {"checksum_errors": 8}


def test_a_finding_that_two_runs_saw_is_one_and_keeps_its_worst(path):
    first = FindingRecord(
        HOST, "disk_health", "id0", BEGINNING, BEGINNING + 60, False, "critical", "bad", ("id0",)
    )
    second = first._replace(
        started=BEGINNING + HOUR, last_seen=BEGINNING + 2 * HOUR, ended=True, severity="warning"
    )
    later = first._replace(started=BEGINNING + 5 * HOUR, last_seen=BEGINNING + 6 * HOUR)
    write(path, findings=[first, second, first, later])
    with open_archive(path, NOW) as archive:
        assert archive.findings == [first._replace(last_seen=second.last_seen, ended=True), later]


def test_a_scrub_is_one_row_and_takes_its_size_from_the_pool_if_it_has_none(path):
    running = ScanRecord(HOST, "tank", "scrub", "", BEGINNING, BEGINNING + 60, "running")
    finished = running._replace(last_seen=BEGINNING + HOUR, state="finished", errors=0)
    write(
        path, spaces=[Space(HOST, "tank", BEGINNING, 1000, 400)], scans=[running, finished, running, finished]
    )
    with open_archive(path, NOW) as archive:
        assert archive.pools[0].scans == [finished._replace(size_bytes=400)]


def test_a_batch_that_waits_is_joined_by_the_hour_and_bounded():
    batch = Batch([stretch(0, BEGINNING + 60 * minute, seconds=60) for minute in range(150)])
    batch.shrink(2)
    assert [(each.start - BEGINNING, each.tally.sums.seconds) for each in batch.stretches] == [
        (HOUR, HOUR),
        (2 * HOUR, 1800),
    ]
