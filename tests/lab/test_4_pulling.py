"""Pulls every disk that baytop says can go during a resilver, and reads the data back.

The resilvers are held at their start. A pull detaches the loop device; the pool is then imported from the rest,
read-only, so that no byte comes from a cache and the disk can go back for the next pull.
"""

import json
from typing import NamedTuple

import pytest

from baytop.cli.reports.document import build_document
from tests.lab.machine import Watch
from tests.lab.scratch_pools import (
    IMAGES,
    SUSPEND_SCANS,
    create,
    disk_options,
    loop,
    loops,
    plug,
    scratch_disks,
)

pytestmark = [pytest.mark.lab, pytest.mark.long]


class Trial(NamedTuple):
    layout: str
    away: tuple
    """The disks that are offline while the data is written."""
    change: str
    can_lose: int
    can_go: tuple
    must_stay: tuple


TRIALS = {
    "attached": Trial(loop(0), (), f"zpool attach -f attached {loops(0, 1)}", 0, (1,), (0,)),
    "replaced": Trial(
        f"raidz2 {loops(2, 3, 4, 5)}",
        (5,),
        f"zpool replace -f replaced {loops(5, 6)}",
        1,
        (2, 3, 4, 5, 6),
        (),
    ),
    "returned": Trial(f"mirror {loops(7, 8)}", (7,), f"zpool online returned {loop(7)}", 0, (7,), (8,)),
    "twice": Trial(
        f"raidz2 {loops(9, 10, 11, 12)}",
        (11, 12),
        f"zpool replace -f twice {loops(11, 13)}; zpool replace -f twice {loops(12, 14)}",
        0,
        (11, 12, 13, 14),
        (9, 10),
    ),
}
DISKS = 15
NEVER_PULLED = set(TRIALS["twice"].must_stay)
"""OpenZFS 2.1 panics when that pool is imported without one of these."""


def verdicts(document):
    pulls = {f"/dev/{disk['name']}": disk["pull"] for disk in document["disks"]}
    return {number: (pulls.get(loop(number)) or {}).get("verdict") for number in range(DISKS)}


def margins(document):
    return {pool["name"]: pool["can_lose"] for pool in document["pools"] if pool["name"] in TRIALS}


def reads_back_without(lab, name, pulled):
    trial = TRIALS[name]
    others = " ".join(
        f"-d {loop(number)}" for number in (*trial.can_go, *trial.must_stay) if number != pulled
    )
    script = f"""
        losetup -d {loop(pulled)}; while losetup {loop(pulled)} >/dev/null 2>&1; do sleep 0.1; done
        zpool import -o readonly=on -o cachefile=none {others} {name} && cmp {IMAGES}/data /{name}/data && echo intact
        zpool export {name}; {plug(pulled)}"""
    return "intact" in lab.run(script)


def test_the_pool_survives_each_pull_that_baytop_allows_and_not_those_that_it_refuses(lab):
    expected = {number: "can_go" for trial in TRIALS.values() for number in trial.can_go}
    expected |= {number: "keep" for trial in TRIALS.values() for number in trial.must_stay}
    with scratch_disks(lab, DISKS, TRIALS):
        lab.run(f"head -c 4M /dev/urandom >{IMAGES}/data; echo 1 >{SUSPEND_SCANS}")
        for name, trial in TRIALS.items():
            offline = f"zpool offline {name} {loops(*trial.away)}" if trial.away else "true"
            write = f"cp {IMAGES}/data /{name}; zpool sync {name}"
            lab.run(f"set -e; {create(name, trial.layout)}; {offline}; {write}; {trial.change}")

        # baytop starts only now, so what it knows comes from ZFS's events.
        for reader in ("auto", "text"):
            options = f"--no-probe {disk_options(DISKS)}"
            with Watch(lab, f"pulling-{reader}", options, f'pool_reader = "{reader}"') as watch:
                watch.until(lambda state: verdicts(build_document(state)) == expected, 60)
            assert margins(build_document(watch.state)) == {name: it.can_lose for name, it in TRIALS.items()}

        # Without root there are no events. It knows less, and must promise no more.
        command = f"python3 /tmp/baytop.pyz snapshot --json --no-probe --seconds 8 {disk_options(DISKS)}"
        unprivileged = json.loads(
            lab.run(
                f"install -m 644 /root/baytop.pyz /tmp; cd /; runuser -u nobody -- env HOME=/tmp {command}"
            )
        )
        assert all(
            verdict in (expected[number], "wait") for number, verdict in verdicts(unprivileged).items()
        )
        assert margins(unprivileged)["replaced"] is None

        lab.run(f"zpool export {' '.join(TRIALS)}")
        survived = {
            number: reads_back_without(lab, name, number)
            for name, trial in TRIALS.items()
            for number in (*trial.can_go, *trial.must_stay)
            if number not in NEVER_PULLED
        }
        assert survived == {number: expected[number] == "can_go" for number in expected.keys() - NEVER_PULLED}
