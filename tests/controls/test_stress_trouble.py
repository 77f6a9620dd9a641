"""One disk of a run hangs or fails."""

import errno
import json
import os
import threading
import time

import pytest

from baytop.controls.load import meter, reads
from baytop.controls.load.job import Device, Job
from baytop.controls.load.reads import Reads
from baytop.engine.protocol.commands import StartStress, StopStress
from baytop.engine.samples.stress import StressPlan
from baytop.engine.stress.plan import ON_DISKS
from baytop.engine.text.stress_table import stress_table
from tests.support.command import baytop
from tests.support.direct_io import needs_direct_io

M = 1 << 20
HANG_SECONDS = 0.3
pytestmark = needs_direct_io


@pytest.fixture
def read_with(machine, monkeypatch):
    """Runs a load on sda and sdb, on a shorter patience. `fault` comes before each read of sda."""
    monkeypatch.setattr(meter, "NO_ANSWER_SECONDS", HANG_SECONDS)
    monkeypatch.setattr(reads, "_GRACE_SECONDS", HANG_SECONDS + 0.05)
    monkeypatch.setattr(reads, "_BLINK_SECONDS", 0.01)
    paths, preadv = [machine.path(f"/dev/{name}") for name in ("sda", "sdb")], os.preadv

    def run(kind, fault, awake=True, seconds=0.2):
        calls = []

        def faulty(descriptor, *arguments):
            if os.fstat(descriptor).st_ino == paths[0].stat().st_ino:
                calls.append(None)
                fault(len(calls))
            return preadv(descriptor, *arguments)

        monkeypatch.setattr(os, "preadv", faulty)
        devices = (Device(path.name, path.name, str(path), M, 512, 0, awake) for path in paths)
        load = Reads(Job(StressPlan(kind, seconds), tuple(devices)))
        load.run()
        assert load.error is None
        return load.rows()

    return run


@pytest.mark.parametrize("kind", ON_DISKS)
@pytest.mark.parametrize("from_read", [1, 3])
def test_a_disk_that_hangs_has_it_in_its_row(read_with, kind, from_read):
    released = threading.Event()
    try:
        hung, sound = read_with(kind, lambda number: number >= from_read and released.wait())
    finally:
        released.set()
    assert hung.errors == 1 and hung.max_ms >= 1000 * hung.no_answer_s >= 1000 * HANG_SECONDS
    assert hung.bytes_per_s is None or hung.bytes_per_s <= 2 * M / HANG_SECONDS
    assert sound.transferred_bytes > 0 and (sound.errors, sound.no_answer_s) == (0, None)


@pytest.mark.parametrize(
    ("awake", "at_read", "named"), [(False, 1, False), (True, 1, True), (False, 2, True)]
)
def test_a_hang_that_passes_is_remembered_but_a_spin_up_is_none(read_with, awake, at_read, named):
    row, _ = read_with("read", lambda number: number == at_read and time.sleep(HANG_SECONDS + 0.05), awake)
    assert (row.no_answer_s is not None) == named


@pytest.mark.parametrize("kind", ON_DISKS)
def test_one_disks_error_leaves_the_other_its_whole_run(read_with, kind):
    def fail(number):
        if number > 2:
            raise OSError(errno.EIO, "Input/output error")

    failed, sound = read_with(kind, fail)
    assert (failed.errors, failed.error) == (1, "cannot read sda: Input/output error")
    assert sound.errors == 0 and sound.seconds > 0.1
    assert bool(sound.alone_bytes_per_s) == (kind == "survey")


def test_a_survey_names_the_hung_disk_and_judges_the_rest(watch, machine):
    machine.add_disk("sdc", "SDC")
    watch.step()
    machine.hang("sda")
    assert watch.send(StartStress(StressPlan("survey", 0.3, ("SDA", "SDB", "SDC")))).ok
    watch.step_until(lambda state: state.stress.stage == "waking")
    watch.step_until(lambda state: state.stress.state != "running")
    run = watch.state.stress
    assert (run.state, run.stage, run.suspects[0]) == ("finished", None, "SDA")
    assert run.verdict[0].startswith("sda gave no answer for ") and len(run.verdict) > 1
    heads, rows = stress_table(run)
    assert heads[1] == "trouble" and rows[0][1].startswith("no answer for ") and rows[1][1] == ""
    assert watch.state.log.entries[-1].severity == "warning"


def test_the_command_gives_the_other_disks_result_and_fails(machine):
    os.truncate(machine.path("/dev/sda"), 0)
    result = baytop("stress", "seek", "--seconds", "0.5", "--interval", "0.2", "--yes", "--json", status=1)
    report = json.loads(result.stdout)
    assert (report["state"], report["suspects"]) == ("finished", ["SDA"])
    assert report["verdict"] == ["cannot read sda: it returned less than was asked, as a removed disk does"]
    assert [row["errors"] for row in report["results"]] == [1, 0] and report["results"][1]["seconds"] > 0.4


def test_a_disk_whose_error_the_kernel_logs_is_left_alone_while_the_other_goes_on(watch, machine):
    assert watch.send(StartStress(StressPlan("blink", 600, ("SDA", "SDB")))).ok
    machine.log("I/O error, dev sda, sector 3")
    watch.step_until(lambda state: state.stress.rows and state.stress.rows[0].error)
    before = watch.state.stress.rows
    watch.step_until(lambda state: state.stress.rows[1].operations > before[1].operations)
    assert watch.state.stress.rows[0].operations <= before[0].operations + 1
    watch.send(StopStress())
    watch.step_until(lambda state: state.stress.state == "stopped")
    assert watch.state.stress.verdict == ("sda logged an error: I/O error, dev sda, sector 3",)
