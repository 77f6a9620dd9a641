"""Unraid's /proc/mdstat, and any other that is not md's."""

import pytest

from baytop.collectors.errors import Broken
from baytop.collectors.linux.mdraid import MdSource
from tests.support.cases import examine, warnings, words
from tests.support.host_cases import only

NO_SECOND_PARITY = {29: ("DISK_NP_DSBL", "")}
WHOLE = {
    0: ("DISK_OK", "sda"),
    1: ("DISK_OK", "sdb"),
    2: ("DISK_OK", "sdc"),
    3: ("DISK_NP", ""),
    **NO_SECOND_PARITY,
}


@pytest.fixture
def look(rig, tree):
    for letter in "abcd":
        tree.add_disk(f"sd{letter}", letter.upper())

    def look(slots=(), **values):
        values = {"mdState": "STARTED", "mdNumDisabled": 1, "mdResyncAction": "check P", **values}
        for slot, (status, name) in {**WHOLE, **dict(slots)}.items():
            values |= {f"rdevStatus.{slot}": status, f"rdevName.{slot}": name, f"diskId.{slot}": name.upper()}
        tree.write("/proc/mdstat", "".join(f"{key}={value}\n" for key, value in values.items()))
        return examine(rig, MdSource)

    return look


def test_an_empty_slot_for_a_second_parity_disk_is_no_loss(look):
    state = look()
    assert warnings(state) == [] and state.pools.get("array").can_lose == 1


def test_an_array_without_parity_is_whole_and_can_lose_nothing(look):
    state = look({0: ("DISK_NP_DSBL", "")})
    assert warnings(state) == [] and state.pools.get("array").can_lose == 0


@pytest.mark.parametrize(("parity", "severity"), [({}, "critical"), ({29: ("DISK_OK", "sdd")}, "warning")])
def test_a_disabled_disk(look, parity, severity):
    state = look({2: ("DISK_DSBL", "sdc"), **parity})
    found = only(state)
    assert warnings(state) == [("pool_degraded", "sdc")] and found.severity == severity
    assert "disk2 is disabled and emulated" in words(found) and "mdadm" not in words(found)


def test_a_disk_that_was_missing_at_boot_goes_by_its_slot(look):
    found = only(look({2: ("DISK_NP_MISSING", "")}, mdState="DISABLE_DISK"))
    assert found.summary == "disk2 is missing in array: no redundancy left"


@pytest.mark.parametrize(("running", "scan_state"), [(4000, "running"), (0, "paused")])
def test_a_parity_check(look, running, scan_state):
    state = look(mdResync=running, mdResyncSize=4000, mdResyncPos=1000)
    (progress,) = state.pools.get("array").scans
    assert (progress.scan.kind, progress.scan.state, progress.percent) == ("scrub", scan_state, 25)
    assert warnings(state) == []


def test_a_disk_that_is_being_rebuilt_is_no_redundancy_yet(look):
    state = look({1: ("DISK_INVALID", "sdb")}, mdResyncAction="recon D1", mdResync=4000, mdResyncPos=1)
    assert state.pools.get("array").can_lose == 0 and only(state).advice == "It is being replaced."


@pytest.mark.parametrize(("corrected", "expected"), [(0, [("md_mismatch",)]), (1, [])])
def test_sync_errors_count_unless_they_were_corrected(look, corrected, expected):
    state = look(sbSyncErrs=5, mdResyncCorr=corrected)
    assert warnings(state) == expected and not any(found.command for found in state.findings.active)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("mdState=STOPPED\nrdevStatus.1=DISK_OK\n", "not started"),
        ("mdState=STARTED\nrdevStatus.1=DISK_ODD\n", "DISK_ODD"),
        ("volume 1: bad\n", "does not understand: volume 1"),
        ("Personalities : [raid1]\nmd0 : sleeping sda[0]\n", "does not understand: md0"),
    ],
)
def test_what_cannot_be_judged_is_a_blind_spot(rig, tree, text, reason):
    tree.write("/proc/mdstat", text)
    with pytest.raises(Broken, match=reason):
        list(MdSource(rig().machine).read())
