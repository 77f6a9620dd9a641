from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given, settings

from baytop.collectors.zfs.libzfs_config import parse_configs
from baytop.collectors.zfs.status_json import needs_guids, parse_json
from baytop.collectors.zfs.status_text import parse_status
from tests.collectors.zfs.one_pool import CONFIG, JSON, NOW, TEXT, G, config_vdev, json_status, json_vdev
from tests.support.damage import damaged_json

REBUILD = {
    "start_time": 5,
    "scanned": 8 * G,
    "issued": 3 * G,
    "rebuilt": G,
    "to_scan": 16 * G,
    "pass_scanned": 8 * G,
}


def rows(pool):
    return [replace(vdev, path="", children=len(vdev.children)) for vdev in pool.root.walk()]


@pytest.mark.parametrize("read", [lambda: parse_json(JSON, None, NOW), lambda: parse_configs([CONFIG], NOW)])
def test_agrees_with_the_text(read):
    ((pool,), (scan,)), ((text_pool,), (text_scan,)) = read(), parse_status(TEXT)
    assert rows(pool) == rows(text_pool)
    assert (pool.name, pool.state, pool.data_errors) == ("tank", "DEGRADED", 0)
    assert scan.reported_bytes_per_s == pytest.approx(text_scan.reported_bytes_per_s, rel=0.01)
    assert replace(scan, rounded=True, errors=None, reported_bytes_per_s=0) == replace(
        text_scan, reported_bytes_per_s=0
    )


def test_json_takes_from_guids_the_states_that_names_get_wrong():
    def draid(name, state, pair):
        spare = json_vdev(pair, "DEGRADED", json_vdev("sdb", "FAULTED"), json_vdev("draid1-0-0"))
        return json_vdev(name, state, json_vdev("sda"), spare)

    stats = {"rebuild_stats": {"draid1:1d:3c:1s-0": {"state": "ACTIVE", "pass_time": 80 * 10**9, **REBUILD}}}
    named = json_status(draid("draid1:1d:3c:1s-0", "", "spare-1"), scan_stats=stats)
    assert needs_guids(named) and not needs_guids(JSON)
    (pool,), (scan,) = parse_json(named, json_status(draid("11", "DEGRADED", "12")), NOW)
    (top,) = pool.root.children
    assert (top.name, top.state) == ("draid1:1d:3c:1s-0", "DEGRADED")
    assert [vdev.name for vdev in top.walk() if vdev.resilvering] == ["draid1-0-0"]
    assert (scan.kind, scan.vdev, scan.reported_percent, scan.reported_eta_s) == ("rebuild", top.name, 50, 80)


def test_json_needs_guids_when_a_name_occurs_twice():
    top_vdevs = (
        json_vdev(f"mirror-{n}", "ONLINE", json_vdev("spare-0", "ONLINE", json_vdev(f"d{n}"))) for n in (0, 1)
    )
    assert needs_guids(json_status(*top_vdevs))


def test_json_expansion_removal_and_error_scrub():
    expansion = {
        "name": "raidz1",
        "expanding_vdev": 2,
        "state": "SCANNING",
        "start_time": NOW - 10,
        "to_reflow": 400,
        "reflowed": 100,
    }
    status = json_status(
        raidz_expand_stats=expansion,
        removal_stats={"name": "sdq", "state": "FINISHED", "copied": 9},
        scan_stats={"err_scrub_state": "ERRORSCRUBBING", "err_scrub_examined": 1, "err_scrub_to_examine": 3},
    )
    assert [
        (it.kind, it.state, it.vdev, it.reported_percent, it.reported_eta_s)
        for it in parse_json(status, None, NOW)[1]
    ] == [
        ("scrub", "running", "", 25, None),
        ("remove", "finished", "sdq", None, None),
        ("expand", "running", "raidz1-2", 25, 30),
    ]
    assert parse_json(json_status(raidz_expand_stats={"state": "NONE"}), None, NOW)[1] == []


def test_libzfs_sees_a_rebuild_and_a_suspension():
    stats = {"org.openzfs:rebuild_stats": [1, 5, 0, 0, 8 * G, 3 * G, G, 16 * G, 0, 80_000, 8 * G, 3 * G]}
    disks = [config_vdev(f"/dev/disk/by-id/wwn-0x{n}-part1") for n in range(5)]
    draid = config_vdev("draid", id=0, nparity=1, draid_ndata=3, draid_nspares=1, children=disks, **stats)
    config = {"name": "tank", "suspended": 0, "vdev_tree": config_vdev("root", children=[draid])}
    (pool,), (scan,) = parse_configs([config], NOW)
    assert (pool.state, pool.root.children[0].children[4].name) == ("SUSPENDED", "wwn-0x4")
    assert (scan.vdev, scan.processed, scan.reported_eta_s) == ("draid1:3d:5c:1s-0", G, 80)


def test_libzfs_before_2_2_skips_nothing_and_later_has_error_scrubs():
    old, new = deepcopy(CONFIG), deepcopy(CONFIG)
    del old["vdev_tree"]["scan_stats"][15:]
    new["vdev_tree"]["scan_stats"][15:] = [3, 4, NOW, 0, 1, 1, 0]
    assert parse_configs([old], NOW)[1][0].total == 10 * G
    assert [(it.note, it.reported_percent) for it in parse_configs([new], NOW)[1]] == [
        ("", 25),
        ("error scrub", 50),
    ]


@settings(max_examples=300)
@given(damaged_json(JSON), damaged_json(JSON))
def test_damaged_json(status, twin):
    needs_guids(status)
    assert all(isinstance(pool.state, str) for pool in parse_json(status, twin, NOW)[0])


@settings(max_examples=300)
@given(damaged_json(CONFIG))
def test_damaged_config(config):
    assert len(parse_configs([config], NOW)[0]) == 1
