"""The names that commit d8c3127 released, and the files that it wrote. These tests pass on it."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.released.d8c3127 import machine, observe
from tests.released.pins import assert_kept, assert_new_fields_have_defaults
from tests.support.command import BAYTOP, baytop
from tests.support.direct_io import needs_direct_io
from tests.support.waiting import wait_for

DEGRADED, DAMAGED, HUNG = "pool_degraded:SERIAL-B", "disk_health:SERIAL-C", "hung_disk:SERIAL-D"


def kept(name, table):
    assert_kept(f"d8c3127/{name}/", {f"d8c3127/{name}{path}": value for path, value in table.items()})


@pytest.fixture
def state_folder(private_home):
    return shutil.copytree(observe.FOLDER / "state", private_home / "state/baytop")


@pytest.fixture
def watching(tree, programs):
    return machine.build(tree, programs)


@contextmanager
def recorder(*arguments):
    with subprocess.Popen([*BAYTOP, "record", *arguments], stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()
    assert process.returncode == 0


def alerted(programs):
    return [value for name, value in machine.told(programs) if name == "BAYTOP_ID"]


@pytest.mark.parametrize("name", ["flags", "samples", "config", "actions", "kinds", "metrics", "other_json"])
def test_names_stay(name):
    kept(name, getattr(observe, name)())


def test_new_fields_of_samples_have_defaults():
    today = {f"d8c3127/samples{path}": default for path, default in observe.samples().items()}
    assert_new_fields_have_defaults("d8c3127/samples", today)


@pytest.mark.parametrize("name", observe.RECORDINGS | observe.SEVERAL_HOSTS)
def test_a_report_keeps_its_keys_and_ids(name):
    kept(f"report/{name}", observe.report(name))


@pytest.mark.parametrize("name", ["store", "rack"])
def test_a_recording_opens_whole(name):
    kept(f"rows/{name}", observe.rows(name))


def test_snapshot_and_check_keep_their_keys(watching):
    kept("live_json", observe.live_json(watching))


def test_the_history_opens_whole(state_folder):
    kept("history", observe.history())


def test_the_burn_in_sheet_opens_whole(state_folder):
    kept("sheet", observe.sheet())


@needs_direct_io
def test_a_burn_in_keeps_its_keys(watching):
    kept("burn_in_json", observe.burn_in_json(watching))


def test_a_recorder_goes_on_with_the_store_and_the_history(state_folder, watching):
    before = baytop("export", "--format", "csv").stdout.splitlines()
    baytop("record", "--seconds", "2", *watching)
    after = baytop("export", "--format", "csv").stdout.splitlines()
    assert after[: len(before)] == before and len(after) > len(before)
    assert observe.printed("report", "--format", "json")["warnings"] == []
    assert observe.printed("history", "--json")["since"] == "2027-01-02T14:33:12.949+00:00"


def test_the_mute_holds(state_folder, watching):
    findings = observe.printed("check", "--json", *watching, status=2)["findings"]
    assert {found["id"]: found["muted"] for found in findings} == {DEGRADED: False, DAMAGED: True}


def test_what_the_ledger_holds_is_not_alerted_again(state_folder, watching, tree, programs):
    (state_folder / "mutes.json").unlink()
    with recorder(*watching):
        wait_for(lambda: "sdc" in "".join(programs.calls("smartctl")) and programs.calls("zpool"))
        tree.add_disk("sdd", "SERIAL-D")
        tree.hang("sdd")
        wait_for(lambda: HUNG in alerted(programs))
    assert alerted(programs) == [HUNG]


def test_alerts_keep_their_variables(watching, programs):
    with recorder(*watching):
        wait_for(lambda: {DEGRADED, DAMAGED} <= set(alerted(programs)))
    kept("alert", {f"/{name}": "variable" for name, _ in machine.told(programs) if name != "BAYTOP_ROOT"})
