"""Four loop devices on device-mapper: one with unreadable sectors, one slow, and two sound."""

import json
import time

import pytest

pytestmark = [pytest.mark.lab, pytest.mark.long]
SECTORS = 64 << 11
BAD_START = 100_000
BAD_COUNT = 8
FOLDER = "/tmp/burn-in"
BURN_IN = f"XDG_STATE_HOME={FOLDER} baytop burn-in"


def attach(lab, base):
    def delayed(start, end, ms):
        return f"{start} {end - start} delay {base} {start} {ms}\n"

    bad_end = BAD_START + BAD_COUNT
    tables = (
        delayed(0, BAD_START, 40) + f"{BAD_START} {BAD_COUNT} error\n" + delayed(bad_end, SECTORS, 40),
        delayed(0, SECTORS, 250),
        delayed(0, SECTORS, 40),
        delayed(0, SECTORS, 40),
    )
    return [
        lab.run(
            f"dmsetup create burn{number} && losetup --direct-io=on -r --find --show /dev/mapper/burn{number}",
            data=table.encode(),
        ).strip()
        for number, table in enumerate(tables)
    ]


@pytest.fixture
def devices(lab):
    make = f"mkdir -p {FOLDER} && truncate -s {SECTORS * 512} {FOLDER}/file"
    base = lab.run(f"modprobe dm-delay && {make} && losetup --find --show {FOLDER}/file").strip()
    try:
        yield attach(lab, base)
    finally:
        lab.run(
            "for map in /dev/mapper/burn?; do losetup -d $(losetup -nO NAME -j $map); "
            f"dmsetup remove --retry $map; done; losetup -d {base}; rm -rf {FOLDER}",
            None,
        )


def covered_bytes(lab, device):
    for line in lab.run(f"awk 1 {FOLDER}/baytop/burn-in/*.json", None).splitlines():
        sheet = json.loads(line)
        if device == f"/dev/{sheet['disk']['name']}":
            return sum(zone.get("covered_bytes", 0) for zone in sheet["zones"])
    return 0


def test_a_run_that_is_killed_and_resumed_tells_the_bad_disk_and_the_slow_one(lab, devices):
    command, slow = f"{BURN_IN} {' '.join(devices)} --yes", devices[1]
    lab.run("udevadm settle")
    pid = json.loads(lab.run(f"{command} --detach --json"))["pid"]
    deadline = time.monotonic() + 120
    while covered_bytes(lab, slow) < SECTORS * 512 // 3:
        assert time.monotonic() < deadline
    lab.run(f"kill -9 {pid}")
    assert covered_bytes(lab, slow) < SECTORS * 512

    results = json.loads(lab.run(f"{command} --json", 1))["results"]
    print([(result["verdict"], result["reasons"], result["bytes_per_s"]) for result in results])
    assert [result["verdict"] for result in results] == ["fail", "suspect", "pass", "pass"]
    assert f"sectors {BAD_START} to {BAD_START + BAD_COUNT - 1}" in results[0]["reasons"][0]
    assert results[1]["reasons"][0].startswith("slow") and results[1]["resumes"] == 1
    assert [result["bytes_read"] // 512 for result in results] == [SECTORS - BAD_COUNT, *[SECTORS] * 3]
