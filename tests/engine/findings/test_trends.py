"""The rules that rest on the history, each with its harmless twins. All go through a real database."""

import random
from dataclasses import replace

import pytest

from baytop.engine.samples.disks import Hop
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.pools import Pool, Pools, PoolSpace
from baytop.stream.history.records import FindingRecord, ScanRecord, Space
from tests.support.long_life import (
    BEGINNING,
    DAY,
    HOST,
    HOUR,
    LongLife,
    doubling,
    judged,
    place,
    stretch,
    tally,
    write,
)
from tests.support.simulation import make_disk

TIB = 1 << 40
DISKS = [make_disk(number) for number in range(4)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.sqlite"


def found_on(day, path, disks=DISKS, *samples):
    return judged(path, BEGINNING + day * DAY, disks, *samples).findings.active


def test_of_ten_noisy_disks_the_one_that_doubles_is_named_and_no_other_ever(path):
    life, named = LongLife(10, slowing=doubling(3, 60)), set()
    for day in range(0, 120, 10):
        write(
            path, *(each for at in range(day, day + 10, 2) for each in life.day(at, BEGINNING + at * DAY, 4))
        )
        findings = found_on(day + 10, path, life.disks)
        named |= {found.id for found in findings}
    assert named == {findings[0].id} == {"disk_drift:id3"}
    assert findings[0].summary.startswith("sdd has grown 2.1x slower")  # with its ageing


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        pytest.param([(10, 0)] * 4, [(20, 0), *[(10, 0)] * 3], True, id="one doubles"),
        pytest.param([(10, 0)] * 4, [(40, 0), *[(20, 0)] * 3], True, id="one doubles beyond the rest"),
        pytest.param([(10, 5)] * 4, [(25, 100)] * 4, False, id="all under more load"),
        pytest.param([(10, 40)] * 4, [(25, 40)] * 4, False, id="all under a harder sort of load"),
        pytest.param([(10, 5)] * 4, [(25, 100), *[(10, 5)] * 3], False, id="one under more load"),
        pytest.param(
            [(10, 38)] * 4, [(20, 70), *[(10, 38)] * 3], False, id="one under more load of one level"
        ),
        pytest.param([(20, 0), *[(10, 0)] * 3], [(20, 0), *[(10, 0)] * 3], False, id="one was always slower"),
        pytest.param([(1, 0), *[(10, 0)] * 3], [(10, 0)] * 4, False, id="an empty one catches up"),
        pytest.param([(0.08, 0)] * 4, [(0.16, 0), *[(0.08, 0)] * 3], False, id="by microseconds"),
        pytest.param([(10, 0)], [(20, 0)], False, id="with no peer"),
    ],
)
def test_drift(path, before, after, named):
    for day, figures in ((0, before), (90, after)):
        write(path, *(stretch(number, BEGINNING + day * DAY, *each) for number, each in enumerate(figures)))
    assert [found.id for found in found_on(91, path)] == (["disk_drift:id0"] if named else [])


def test_one_bad_spell_under_a_rare_load_is_no_drift(path):
    for day, idle_ms in ((0, 10), (90, 25)):
        for number in range(4):
            at = BEGINNING + day * DAY
            idle = stretch(number, at, 10 if number else idle_ms, seconds=900)
            write(path, idle, stretch(number, at + HOUR, 12, 20))
    assert found_on(91, path) == []


def test_a_disk_that_is_slower_on_another_controller_has_not_drifted(path):
    write(path, *(stretch(number, BEGINNING) for number in range(4)))
    moved = stretch(0, BEGINNING + 90 * DAY, 20, where=place(0, port="usb0 2-1"))
    write(path, moved, *(stretch(number, BEGINNING + 90 * DAY) for number in range(1, 4)))
    assert found_on(91, path) == []


def test_growth_fades_and_does_not_follow_a_disk_to_another_cable(path):
    write(path, stretch(0, BEGINNING, counts={"reallocated": 1, "crc_errors": 0}))
    write(path, stretch(0, BEGINNING + DAY - 2 * HOUR, counts={"reallocated": 4, "crc_errors": 9}))
    smart = Smart("id0", passed=True, reallocated=4, crc_errors=9)

    def kinds(day, disk):
        return {found.kind for found in found_on(day, path, [disk], smart)}

    assert kinds(1, DISKS[0]) == {"disk_health", "link_errors"}
    assert kinds(1, make_disk(0, hops=[Hop("port", "ata2")])) == kinds(2, DISKS[0]) == {"disk_health"}
    assert kinds(32, DISKS[0]) == set()


def occupy(path, *troubles, days_each=40, bad_after=10 * DAY, where=None):
    """Put one disk after another in a bay. Return the findings when the last has been there for 20 days."""
    for number, kind in enumerate(troubles):
        since, last = BEGINNING + number * days_each * DAY, number == len(troubles) - 1
        until = since + (20 if last else days_each - 1) * DAY
        write(path, *(stretch(number, at, where=where or place(7)) for at in (since, until)))
        began = since + min(bad_after, until - since)
        if kind:
            write(
                path,
                findings=[
                    FindingRecord(
                        HOST, kind, f"id{number}", began, until, True, "warning", "", (f"id{number}",)
                    )
                ],
            )
    return [(found.severity, found.summary) for found in judged(path, until + HOUR, DISKS).findings.active]


@pytest.mark.parametrize(
    ("troubles", "expected"),
    [
        (["link_errors"] * 2, [("warning", "2 disks in a row have gone bad in Slot 07")]),
        (["disk_health"] * 3, [("warning", "3 disks in a row have gone bad in Slot 07")]),
        (["disk_health"] * 2, [("info", "2 disks in a row have gone bad in Slot 07, which may be chance")]),
        (["disk_health", None], []),
        (["link_errors", "link_errors", None], []),
        (["link_errors", None, "link_errors"], []),
        (["hot_disk"] * 3, []),
    ],
)
def test_a_bay(path, troubles, expected):
    assert occupy(path, *troubles) == expected


def test_a_cable(path):
    cable = place(0, bay=None, bay_id=None, port="0000:00:17.0 ata3")
    assert occupy(path, "link_errors", "link_errors", where=cable) == [
        ("warning", "2 disks in a row have gone bad on port 0000:00:17.0 ata3")
    ]


def test_a_dock_in_which_bad_disks_are_tested_is_not_to_blame(path):
    assert occupy(path, *["disk_health"] * 3, bad_after=30) == []


def test_disks_that_fail_after_years_do_not_blame_their_bay(path):
    assert occupy(path, *["disk_health"] * 3, days_each=900, bad_after=800 * DAY)[0][0] == "info"


def test_counters_that_grow_on_each_disk_in_a_bay_blame_it(path):
    for number in range(2):
        for day, count in ((0, 7), (5, 30)):
            at = BEGINNING + (10 * number + day) * DAY
            write(path, stretch(number, at, counts={"crc_errors": count}, where=place(7)))
    assert [found.id for found in found_on(16, path)] == ["bad_bay:shelf/Slot 07"]


def fill(path, percent_on, days=90):
    noise = random.Random(1)
    used = [round((percent_on(day) + noise.uniform(0, 0.2)) * TIB) for day in range(days)]
    write(
        path,
        spaces=[Space(HOST, "tank", BEGINNING + day * DAY, 100 * TIB, each) for day, each in enumerate(used)],
    )


@pytest.mark.parametrize(
    ("percent_on", "days_left"),
    [
        pytest.param(lambda day: 42.4 + day / 2, 20, id="steadily"),
        pytest.param(lambda day: 60 + max(0, day - 70), 18, id="lately"),
        pytest.param(lambda day: 44 + day // 7 * 3.5, 22, id="in weekly steps"),
        pytest.param(lambda day: 70 + day / 10, None, id="slowly"),
        pytest.param(lambda day: 88, None, id="not at all"),
        pytest.param(lambda day: 50 if day < 75 else 88, None, id="by one copy"),
        pytest.param(lambda day: min(85, 20 + day), None, id="and then stops"),
    ],
)
def test_a_pool_that_fills(path, percent_on, days_left):
    fill(path, percent_on)
    days = [found.measurements[0].value for found in found_on(89.5, path)]
    assert days == ([pytest.approx(days_left, abs=2)] if days_left else [])


@pytest.mark.parametrize("cycle", [7, 30, 45])
def test_a_pool_that_fills_and_empties_is_never_named(path, cycle):
    fill(path, lambda day: 50 + 38 * (day % cycle) / cycle, 150)
    assert [day for day in range(cycle, 150, 4) if found_on(day + 0.5, path)] == []


def test_new_space_or_an_export_ends_it_at_once_and_a_full_pool_explains_it(path):
    fill(path, lambda day: 42.4 + day / 2)
    tank = Pools("zfs", (Pool("tank", "ONLINE", "text"),))
    assert found_on(89.5, path, DISKS, tank, PoolSpace("tank", 200 * TIB, 87 * TIB)) == []
    assert found_on(89.5, path, DISKS, Pools("zfs")) == []
    (found,) = found_on(89.5, path, DISKS, tank, PoolSpace("tank", 100 * TIB, 91 * TIB))
    assert (found.kind, found.explains) == ("pool_full", ("pool_filling:tank",))


@pytest.mark.parametrize(
    ("hours", "changes", "named"),
    [
        pytest.param([10, 10, 11, 13, 17, 20], {}, True, id="slower"),
        pytest.param([10, 10, 11, 10, 10, 25], {}, False, id="once"),
        pytest.param([10, 10, 11, 13, 20, 20], {"size_bytes": 20 * TIB}, False, id="it holds more"),
        pytest.param([10, 10, 11, 13, 20, 20], {"timed": False}, False, id="paused"),
        pytest.param([10, 10, 11, 13, 20, 20], {"written": 50 << 20}, False, id="under more load"),
    ],
)
def test_scrubs(path, hours, changes, named):
    for month, took in enumerate(hours):
        start, late = BEGINNING + month * 30 * DAY, dict(changes if month >= 4 else {})
        meanwhile = replace(stretch(0, start), tally=tally(10, written_per_s=late.pop("written", 0)))
        scrub = ScanRecord(HOST, "tank", "scrub", "", start, start + took * HOUR, "finished", 10 * TIB)
        write(
            path,
            meanwhile,
            scans=[scrub._replace(**late)],
            spaces=[Space(HOST, "tank", start, 100 * TIB, TIB)],
        )
    summaries = [found.summary for found in found_on(152, path)]
    assert summaries == (["scrubs of tank have become 2.0x slower"] if named else [])
