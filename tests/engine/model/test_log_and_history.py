from baytop.engine.model.event_log import EventLog
from baytop.engine.samples.session import Event
from baytop.engine.series.history import History


def test_a_burst_is_one_entry_in_its_most_severe_words():
    log = EventLog()
    log.add(Event(10, "kernel", "reset", "warning", ("a",), "ata1"), 2)
    log.add(Event(19, "kernel", "died", "critical", ("b",), "ata1"))
    log.add(Event(28, "kernel", "up", "info", (), "ata1"))
    log.add(Event(39, "kernel", "again", "info", (), "ata1"))
    log.add(Event(1, "zfs", "from before"))
    assert [(it.time, it.message, it.count, it.disks) for it in log.entries] == [
        (1, "from before", 1, ()), (10, "died", 4, ("a", "b")), (39, "again", 1, ()),
    ]  # fmt: skip


def test_the_log_is_bounded_and_notes_outlast_a_flood():
    log = EventLog()
    log.add(Event(0, "note", "pulled bay 6"))
    for second in range(1, 5000):
        log.add(Event(second, "kernel", "x" * 900))
    assert len(log.entries) <= 2000 and log.entries[0].message == "pulled bay 6"
    assert (log.entries[-1].time, len(log.entries[-1].message)) == (4999, 500)


def test_merging_keeps_the_fuller_entry():
    short, full = EventLog(), EventLog()
    short.add(Event(1, "kernel", "x", burst="b"))
    full.add(Event(1, "kernel", "x", burst="b"), 5)
    short.merge(full.take_changed())
    assert [it.count for it in short.entries] == [5] and full.take_changed() == ()


def history_of(*values):
    history = History()
    for second, value in enumerate(values):
        history.begin(second, second + 1)
        history.put("ms", {"a": value} if value is not None else {"b": 1})
    return history


def test_a_series_keeps_peaks_and_leaves_gaps():
    history = history_of(1, 9, -1, None, 2, 0)
    assert history.recent("ms", "a", 5) == [9, -1, -1, 2, 0]
    assert history.series("ms", "a", 0, 8, 4) == [9, None, 2, None]
    assert history.series("ms", "a", 0, 2, 4) == [1, 1, 9, 9]
    assert history.series("other", "a", 0, 8, 2) == [None, None]
    assert history.peaks_since(2) == {"ms": {"a": 2, "b": 1}}


def test_old_rows_are_coarsened_or_forgotten():
    history = history_of(1, 9, 3, 4, 2, 0)
    assert history.tracks["ms"].coarsened(4, 2).recent("a", 9) == [9, 4, 2, 0]
    history.forget_before(4.5)
    assert history.recent("ms", "a", 9) == [2, 0]


def test_events_that_were_merged_in_are_not_counted_again_when_they_are_played():
    events = [Event(time, "zfs", "scrub finish", burst="scrub") for time in (1, 5, 9, 13)]
    events.insert(1, Event(2, "note", "once"))
    full, played, joined_late = EventLog(), EventLog(), EventLog()
    for event in events[:-1]:
        full.add(event)
    joined_late.add(events[2])
    for log, rest in ((played, events), (joined_late, events[3:])):
        log.merge(full.entries)
        for event in rest:
            log.add(event)
        assert [(it.time, it.count) for it in log.entries] == [(1, 4), (2, 1)]
