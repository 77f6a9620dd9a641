from dataclasses import replace
from itertools import permutations

import pytest

from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.samples.pools import Pool, Pools, PoolSpace, Scan, Scans, Vdev
from baytop.stream.history.archive import open_archive
from baytop.stream.history.importing import import_frames
from baytop.stream.history.tally import Tally
from tests.support.simulation import START, Second, Simulation, make_disk

NOW = START + 86400
LOAD = {"id0": Second(probe_ms=8, reads=10, writes=2, await_ms=5)}


def frames(first, last, offset=0.0):
    """Return what one baytop saw in those seconds."""
    simulation = Simulation([make_disk(0)])
    simulation.time += first - 1 + offset
    return [simulation.frame(LOAD) for _ in range(first, last + 1)]


def total(path):
    with open_archive(path, NOW) as archive:
        tally = Tally()
        for hour in archive.hours(archive.lives[0]):
            tally.add(hour.tally)
    return round(tally.sums.seconds, 3), sum(tally.latencies.values()), tally.sums.writes


def test_the_same_frames_count_once(path):
    assert import_frames(path, frames(0, 200)).new_seconds == 200
    again = import_frames(path, frames(0, 200))
    assert (again.new_seconds, again.known_seconds) == (0, 200)
    assert total(path) == (200, 200, 400)


@pytest.mark.parametrize("spans", [*permutations([(0, 95), (33, 150), (140, 200)])])
def test_overlapping_recordings_add_up_to_the_whole_in_any_order(path, spans):
    for span in spans:
        import_frames(path, frames(*span))
    assert total(path) == (200, 200, 400)


def test_a_clock_that_is_set_back_counts_no_time_twice(path):
    simulation, seen = Simulation([make_disk(0)]), []
    for second in range(300):
        simulation.clock_offset = -120.0 if second > 180 else 0.0
        seen.append(simulation.frame(LOAD))
    import_frames(path, seen)
    assert total(path) == (180, 181, 362)  # with the frame in which it was set


def test_nothing_is_kept_until_the_clock_is_set(path):
    simulation, seen = Simulation([make_disk(0)]), []
    for second in range(200):
        simulation.clock_offset = -START if second < 99 else 0.0
        seen.append(simulation.frame(LOAD))
    assert import_frames(path, seen).clock_unset
    assert total(path) == (100, 100, 200)


def test_a_gap_is_not_counted_as_watched(path):
    simulation = Simulation([make_disk(0)])
    seen = [simulation.frame(LOAD) for _ in range(21)]
    simulation.time += 1000
    import_frames(path, seen + [simulation.frame(LOAD) for _ in range(21)])
    assert total(path)[0] == 40


def test_a_disk_whose_id_is_not_its_own_gets_no_history(path):
    ids = ["port-0000:00:14.0-2-1-0:0:0", "sdb", "SERIAL007", "naa.WWN003", "loop1-0badf00d"]
    disks = [*(make_disk(number, id=disk_id) for number, disk_id in enumerate(ids)), make_disk(9)]
    simulation = Simulation(disks)
    assert import_frames(path, [simulation.frame() for _ in range(5)]).disks_without_id == len(ids)
    with open_archive(path, NOW) as archive:
        assert [life.disk.id for life in archive.lives] == ["id9"]


def test_an_hour_has_temperature_and_counters_and_the_pool_its_space_and_scans(path):
    root = Vdev("tank", "ONLINE", children=(Vdev("sda", "ONLINE", checksum_errors=3, path="/dev/sda"),))
    scrub = Scan("tank", "scrub", "running", started=START - 500, total=400)
    check = Scan("md0", "scrub", "running", total=77)
    simulation = Simulation(
        [make_disk(0)],
        *(Smart("id0", reallocated=4), Temperature("id0", 41.0), PoolSpace("tank", 1000, 400)),
        *(Pools("zfs", (Pool("tank", "ONLINE", "text", root),)), Scans("zfs", (scrub,))),
        *(Pools("md", (Pool("md0", "ONLINE", "md"),)), Scans("md", (check,))),
    )
    later = (
        Scans("zfs", (replace(scrub, state="finished", total=None, ended=START + 130, errors=0),)),
        Scans("md"),
        Smart("id0", reallocated=6),
    )
    import_frames(path, [simulation.frame(None, *(later if second == 130 else ())) for second in range(200)])
    with open_archive(path, NOW) as archive:
        (life,), (array, pool) = archive.lives, archive.pools
        (hour,) = archive.hours(life)
        assert (hour.tally.hottest_c, hour.counts) == (41.0, {"reallocated": 6, "checksum_errors": 3})
        assert (life.place.pool, life.grown()) == ("tank", {"reallocated": 2})
        assert {found.kind for found in life.findings} == {"disk_health", "vdev_errors"}
        assert [(day.size_bytes, day.allocated_bytes) for day in pool.space] == [(1000, 400)]
        assert [(scan.state, scan.last_seen - scan.started, scan.size_bytes) for scan in pool.scans] == [
            ("finished", 630, 400)
        ]
        assert [(scan.state, scan.size_bytes) for scan in array.scans] == [("ended", 77)]
