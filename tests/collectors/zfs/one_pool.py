"""One degraded pool in the middle of a resilver, as each of the three readers is told of it."""

from tests.support.zpool_text import DATE, EPOCH, status

G = 1 << 30
NOW = EPOCH + 100
TEXT = status(
    """
    raidz1-0       DEGRADED 0 0 0
      sda          ONLINE   0 0 3
      replacing-1  DEGRADED 0 0 0
        77         UNAVAIL  0 0 0  was /dev/sdb1
        sdd        ONLINE   0 0 0  (resilvering)
      sdc          DEGRADED 5 6 0  too many errors
    special
    sdg            ONLINE   0 0 0
    logs
    nvme0n1        ONLINE   0 0 0
    cache
    sde            UNAVAIL  0 0 0  cannot open
    spares
    sdf            AVAIL
    """,
    f"  scan: resilver in progress since {DATE}\n"
    "\t9G / 10G scanned, 2G / 8G issued at 20.5M/s\n\t1G resilvered, 25.00% done, 00:05:00 to go",
    "DEGRADED",
)


def json_vdev(name, state="ONLINE", *children, errors=(0, 0, 0), **more):
    counts = dict(zip(("read_errors", "write_errors", "checksum_errors"), errors))
    vdev = {"name": name, **({"state": state} if state else {}), **counts, **more}
    return vdev | ({"vdevs": by_name(*children)} if children else {})


def by_name(*vdevs):
    return {vdev["name"]: vdev for vdev in vdevs}


def json_status(*top_vdevs, **more):
    pool = {"name": "tank", "state": "DEGRADED", "error_count": 0, **more}
    pool["vdevs"] = by_name(json_vdev("tank", "DEGRADED", *top_vdevs))
    return {"output_version": {"command": "zpool status"}, "pools": {"tank": pool}}


SCAN = {
    "start_time": EPOCH, "end_time": 0, "to_examine": 10 * G, "examined": 9 * G, "skipped": 2 * G,
    "processed": G, "errors": 0, "bytes_per_scan": 9 * G, "pass_start": EPOCH, "scrub_pause": 0,
    "scrub_spent_paused": 0, "issued_bytes_per_scan": 2 * G, "issued": 2 * G,
}  # fmt: skip
JSON = json_status(
    json_vdev(
        "raidz1-0",
        "DEGRADED",
        json_vdev("sda", errors=(0, 0, 3)),
        json_vdev(
            "replacing-1",
            "DEGRADED",
            json_vdev("77", "CANT_OPEN", not_present=1, was="/dev/sdb1"),
            json_vdev("sdd", scan_processed=G),
        ),
        json_vdev("sdc", "DEGRADED", errors=(5, 6, 0), aux="ERR_EXCEEDED"),
    ),
    special=by_name(json_vdev("sdg")),
    logs=by_name(json_vdev("nvme0n1")),
    l2cache=by_name(json_vdev("sde", "CANT_OPEN", aux="OPEN_FAILED")),
    spares={"sdf": {"name": "sdf", "state": "AVAIL"}},
    scan_stats={"function": "RESILVER", "state": "SCANNING", **SCAN},
)


def config_vdev(kind, state=7, aux=0, errors=(0, 0, 0), repaired=0, **more):
    stats = [0, state, aux, *[0] * 17, *errors, 0, 0, 0, repaired, *[0] * 18]
    if kind.startswith("/"):
        return {"type": "disk", "path": kind, "whole_disk": 1, "vdev_stats": stats, **more}
    return {"type": kind, "vdev_stats": stats, **more}


_REPLACING = [config_vdev("/dev/sdb1", 4, 1, not_present=1, guid=77), config_vdev("/dev/sdd1", repaired=G)]
_MEMBERS = [
    config_vdev("/dev/sda1", errors=(0, 0, 3)),
    config_vdev("replacing", 6, id=1, children=_REPLACING),
    config_vdev("/dev/sdc1", 6, 11, (5, 6, 0)),
]
CONFIG = {
    "name": "tank",
    "error_count": 0,
    "vdev_tree": config_vdev(
        "root",
        6,
        id=0,
        children=[
            config_vdev("raidz", 6, id=0, nparity=1, children=_MEMBERS),
            config_vdev("/dev/nvme0n1p1", is_log=1, alloc_bias="log"),
            config_vdev("indirect", id=2),
            config_vdev("/dev/sdg1", alloc_bias="special"),
        ],
        l2cache=[config_vdev("/dev/sde1", 4, 1)],
        spares=[config_vdev("/dev/sdf1")],
        scan_stats=[2, 1, *SCAN.values(), *[0] * 7],
    ),
}
