import pytest
from hypothesis import given, settings

from baytop.collectors.zfs.numbers import parse_duration, parse_size
from baytop.collectors.zfs.status_text import parse_status
from baytop.engine.samples.pools import Pools, Scans
from baytop.engine.text.pool_cards import cards_for
from tests.support.damage import damaged_text
from tests.support.simulation import Simulation
from tests.support.zpool_text import DATE, EPOCH, status

G = 1 << 30
RESILVER, SCRUB = (f"  scan: {kind} in progress since {DATE}\n" for kind in ("resilver", "scrub"))
SCANS = {
    "0.6": (
        RESILVER + "    20G scanned out of 80G at 100M/s, 1h10m to go\n    0 resilvered, 25.00% done",
        {
            "kind": "resilver",
            "issued": 20 * G,
            "total": 80 * G,
            "processed": 0,
            "reported_eta_s": 4200,
            "started": EPOCH,
        },
    ),
    "0.7, slow, with decimal commas": (
        SCRUB
        + "\t1,50G scanned out of 3G at 2,5M/s, (scan is slow, no estimated time)\n\t0B repaired, 50,00% done",
        {
            "issued": 3 * G // 2,
            "reported_percent": 50.0,
            "reported_eta_s": None,
            "reported_bytes_per_s": 2621440,
        },
    ),
    "0.8": (
        SCRUB
        + "\t9G scanned at 9M/s, 2G issued at 2M/s, 10G total\n\t0B repaired, 20.00% done, 2 days 00:00:07 to go",
        {"scanned": 9 * G, "issued": 2 * G, "reported_bytes_per_s": 2 << 20, "reported_eta_s": 172807},
    ),
    "2.2": (
        RESILVER
        + "\t9G / 10G scanned, 2G / 8G issued at 20M/s\n\t1G resilvered, 25.00% done, 00:05:07 to go",
        {"scanned": 9 * G, "issued": 2 * G, "total": 8 * G, "processed": G, "reported_eta_s": 307},
    ),
    "an underflowed time left": (
        SCRUB + "\t3G scanned out of 2G at 90M/s, 307445734561825860h15m to go\n\t0 repaired, 150.00% done",
        {"reported_percent": 150.0, "reported_eta_s": 307445734561825860 * 3600 + 900},
    ),
    "paused": (
        f"  scan: scrub paused since {DATE}\n\tscrub started on {DATE}\n"
        "\t4G scanned, 1G issued, 8G total\n\t0B repaired, 12.50% done",
        {"state": "paused", "started": EPOCH, "issued": G, "reported_percent": 12.5},
    ),
    "finished": (
        f"  scan: scrub repaired 12K in 1 days 00:00:01 with 3 errors on {DATE}",
        {"state": "finished", "processed": 12288, "errors": 3, "ended": EPOCH, "started": EPOCH - 86401},
    ),
    "canceled": (f"  scan: resilver canceled on {DATE}", {"kind": "resilver", "state": "canceled"}),
    "one line, running": (
        " scrub: resilver in progress for 0h5m, 12.50% done, 0h35m to go",
        {"kind": "resilver", "state": "running", "reported_percent": 12.5, "reported_eta_s": 2100},
    ),
    "one line, finished": (
        f" scrub: scrub completed after 1h0m with 0 errors on {DATE}",
        {"kind": "scrub", "state": "finished", "started": EPOCH - 3600},
    ),
    "rebuild with two totals": (
        f"  scan: resilver (draid1:4d:10c:1s-0) in progress since {DATE}\n"
        "\t396M / 964M scanned at 7M/s, 161M / 735M issued at 3M/s\n\t29M resilvered, 41.05% done, 00:01:21 to go",
        {"kind": "rebuild", "scanned": 396 << 20, "issued": 161 << 20, "total": 964 << 20},
    ),
    "rebuild": (
        f"  scan: resilver (draid2:4d:9c:1s-0) in progress since {DATE}\n"
        "\t6G scanned at 60M/s, 3G issued 30M/s, 12G total\n\t1G resilvered, 50.00% done, 00:01:42 to go",
        {
            "kind": "rebuild",
            "vdev": "draid2:4d:9c:1s-0",
            "scanned": 6 * G,
            "issued": 3 * G,
            "reported_eta_s": 102,
        },
    ),
    "removal": (
        f"remove: Evacuation of mirror in progress since {DATE}\n"
        "\t1G copied out of 4G at 8M/s, 25.00% done, 0h6m to go\n\t3K memory used for removed device mappings",
        {"kind": "remove", "issued": G, "total": 4 * G, "reported_eta_s": 360},
    ),
    "removal finished": (
        f"remove: Removal of vdev 1 copied 4G in 0h9m, completed on {DATE}",
        {"kind": "remove", "state": "finished", "processed": 4 * G},
    ),
    "expansion waiting": (
        f"expand: expansion of raidz1-0 in progress since {DATE}\n"
        "\t1G / 2G copied at 9M/s, 50.00% done, paused for resilver or clear",
        {"kind": "expand", "state": "paused", "vdev": "raidz1-0", "issued": G, "total": 2 * G},
    ),
    "error scrub": (
        f" scrub: error scrub in progress since {DATE}\n\t40.00% done, issued I/O for 4 error blocks",
        {"note": "error scrub", "state": "running", "reported_percent": 40.0},
    ),
}
EVERY_CLASS = """
    raidz2-0          DEGRADED 0 0 0
      sda             ONLINE   0 0 2.50K  (repairing)
      spare-1         DEGRADED 0 0 0
        replacing-0   DEGRADED 0 0 0
          4242424242  UNAVAIL  0 0 0  was /dev/sdb1/old
          sdb         ONLINE   0 0 0  block size: 512B configured, 4096B native  (resilvering)
        sdx           ONLINE   0 0 0
      sdc             FAULTED  7 9 0  too many errors
      /srv/my disk    ONLINE   0 0 0  (awaiting resilver)
    dedup
    sdd               ONLINE   0 0 0
    special
    mirror-2          ONLINE   0 0 0
      sde             ONLINE   0 0 0
      sdf             ONLINE   0 0 0
    logs
    sdg               ONLINE   0 0 0
    cache
    sdh               ONLINE   0 0 0
    spares
    sdx               INUSE    currently in use
    sdy               AVAIL
"""


@pytest.mark.parametrize(("lines", "expected"), SCANS.values(), ids=SCANS)
def test_each_wording_of_a_scan(lines, expected):
    (pool,), (scan,) = parse_status(status(scan=lines))
    assert {name: getattr(scan, name) for name in expected} == expected
    assert pool.not_understood == ()


def test_every_class_and_nested_members():
    (pool,), _ = parse_status(status(EVERY_CLASS, state="DEGRADED"))
    assert [top.role for top in pool.root.children] == [
        "data",
        "dedup",
        "special",
        "log",
        "cache",
        "spare",
        "spare",
    ]
    first, spare, faulted, file = pool.root.children[0].children
    old, new = spare.children[0].children
    assert (first.checksum_errors, first.note) == (2560, "(repairing)")
    assert (old.name, old.was, old.note) == ("4242424242", "/dev/sdb1/old", "")
    assert (new.resilvering, new.note) == (True, "block size: 512B configured, 4096B native")
    assert (faulted.read_errors, faulted.write_errors, faulted.note) == (7, 9, "too many errors")
    assert (file.name, file.deferred) == ("/srv/my disk", True)
    assert [(it.state, it.read_errors) for it in pool.root.children[-2:]] == [
        ("INUSE", None),
        ("AVAIL", None),
    ]


def test_several_pools_and_scans():
    lines = f"  scan: scrub canceled on {DATE}\n  scan: resilvered (mirror-0) 1G in 00:00:09 with 0 errors on {DATE}"
    pools, scans = parse_status(
        status(name="cache", scan=lines) + status(name="b", scan="  scan: none requested")
    )
    assert [(pool.name, pool.root.children[0].role) for pool in pools] == [("cache", "data"), ("b", "data")]
    assert [(scan.pool, scan.kind) for scan in scans] == [("cache", "scrub"), ("cache", "rebuild")]


def test_a_strange_line_is_shown_and_costs_nothing_else():
    lines = SCANS["2.2"][0] + "\n\t7 wombats fed\npolish: begun"
    (pool,), (scan,) = parse_status(status(scan=lines).replace("\nerrors", "\twhat is this\n\nerrors"))
    assert pool.not_understood == ("7 wombats fed", "polish: begun", "what is this")
    assert (scan.reported_percent, len(pool.root.children[0].children)) == (25.0, 2)


def test_a_state_that_is_not_known_keeps_its_place_in_the_tree():
    (pool,), _ = parse_status(status().replace("mirror-0  ONLINE", "mirror-0  DOZING"))
    assert [(top.state, len(top.children)) for top in pool.root.children] == [("DOZING", 2)]


def test_message_id_and_data_errors():
    errors = "List of errors unavailable: permission denied\n\nerrors: 12 data errors, use '-v' for a list"
    (pool,), _ = parse_status(status(scan="   see: https://example.org/msg/ZFS-8000-JQ", errors=errors))
    assert (pool.message_id, pool.data_errors) == ("ZFS-8000-JQ", 12)


def test_numbers():
    assert [*map(parse_size, ["0B", "512", "1.5K", "2,5M", "1E", "-", "G"])] == [
        0,
        512,
        1536,
        2621440,
        1 << 60,
        None,
        None,
    ]
    assert [*map(parse_duration, ["5h7m", "05:07:01", "1 days 00:00:00", "soon"])] == [
        18420,
        18421,
        86400,
        None,
    ]


@settings(max_examples=400)
@given(damaged_text(*(status(EVERY_CLASS, lines) for lines, _ in SCANS.values())))
def test_damaged_output_breaks_neither_the_parser_nor_the_engine(text):
    pools, scans = parse_status(text)
    machine = Simulation([], Pools("zfs", tuple(pools)))
    state = machine.run(2, None, Scans("zfs", tuple(scans), machine.time))
    for pool in state.pools.all:
        cards_for(state, pool)
        assert all(it.percent is None or 0 <= it.percent < 100 for it in pool.active_scans)
