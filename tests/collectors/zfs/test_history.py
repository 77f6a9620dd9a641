import pytest

from baytop.collectors.zfs.events import EventReader
from tests.engine.model.pools.zfs_printers import as_events

START = 1_772_445_600
ONLINE = ("vdev_online", {"vdev_path": "/dev/sdb1"})
ABORTED = ("history_event", {"history_internal_name": "scan aborted, restarting"})


def history(*steps):
    """A step is an event's name, that with its fields, a number of seconds to wait, or a line."""
    reader, now = EventReader(), START
    for step in steps:
        if isinstance(step, int):
            now += step
        elif isinstance(step, str) and " " in step:
            reader.take(step)
        else:
            for line in as_events([(now, *((step, {}) if isinstance(step, str) else step))]):
                reader.take(line)
    (fact,) = reader.history.news()
    return fact


@pytest.mark.parametrize(
    ("before", "began_whole"),
    [
        ([], False),
        (["pool_create"], True),
        (["scrub_start"], True),
        (["pool_import", 100], True),
        (["pool_import", 5], False),
        (["pool_import", 5, "resilver_start", 100], False),
        (["pool_import", 100, ABORTED], False),
        (["pool_import", 100, "resilver_finish", 5], False),
        (["resilver_finish", 100], True),
        (["resilver_finish", 5, "resilver_start", 100], False),
        ([("resilver_finish", {"resilver_type": "sequential"}), 100], False),
        (["pool_create", "dropped 12 events"], False),
    ],
)
def test_the_events_vouch_for_the_other_members_only_if_they_reach_back_to_a_whole_pool(before, began_whole):
    fact = history(*before, ONLINE, "resilver_start")
    assert (fact.began_whole, [change.path for change in fact.changes]) == (began_whole, ["/dev/sdb1"])
