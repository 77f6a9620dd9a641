import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import pytest

from baytop.controls.load.job import Job, LoadError
from baytop.controls.load.scratch import Scratch, sweep
from baytop.controls.stress import StressRunner
from baytop.engine.protocol.commands import StartStress, StopStress
from baytop.engine.samples.hardware import Temperature
from baytop.engine.samples.pools import Pool, Pools, Vdev
from baytop.engine.samples.stress import StressPlan
from tests.support.command import BAYTOP, baytop
from tests.support.direct_io import needs_direct_io
from tests.support.waiting import wait_for

M = 1 << 20
LOAD = "baytop.controls.load.process"
BLINK = StressPlan("blink", 600, ("SDA",))
pytestmark = needs_direct_io
needs_fio = pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")


def start(watch, plan=BLINK):
    assert watch.send(StartStress(plan)).ok
    watch.step_until(lambda state: state.stress.rows)


def reason_for_ending(watch, machine):
    watch.step_until(lambda state: state.stress.state != "running")
    wait_for(lambda: not machine.processes(LOAD))
    return watch.state.stress.reason


def writing(folder):
    return StressPlan("write", 600, directory=str(folder), size_bytes=4 * M)


def scratch_in(folder, size, journal):
    return Scratch(Job(replace(writing(folder), size_bytes=size), (), str(journal)))


def assert_ends_promptly(gone):
    """Two seconds, and more on a machine that has more work than processors."""
    began = time.monotonic()
    wait_for(gone)
    assert time.monotonic() - began < 2 * max(1, os.getloadavg()[0] / os.cpu_count())


def test_stop_ends_the_load_and_only_one_run_goes_at_a_time(watch, machine):
    start(watch)
    assert watch.send(StartStress(BLINK)).message == "a stress run is already going"
    assert len(machine.processes(LOAD)) == 1
    watch.send(StopStress())
    assert_ends_promptly(lambda: not machine.processes(LOAD))
    assert reason_for_ending(watch, machine) == "stopped by the user"


def test_quit_ends_even_a_load_that_ignores_it(watch, machine):
    start(watch)
    machine.processes(LOAD)[0].suspend()
    assert watch.close() == ["the stress run was stopped"]
    assert_ends_promptly(lambda: not machine.processes(LOAD))


@pytest.mark.parametrize(
    ("kind", "victim", "number"),
    [
        ("write", "viewer", signal.SIGINT),
        ("write", "viewer", signal.SIGHUP),
        ("write", "viewer", signal.SIGKILL),
        ("write", "all of baytop", signal.SIGKILL),
        pytest.param("fio", "viewer", signal.SIGKILL, marks=needs_fio),
        pytest.param("fio", "all of baytop", signal.SIGKILL, marks=needs_fio),
    ],
)
def test_the_load_ends_with_baytop_and_its_files_go(machine, folder, rig, kind, victim, number):
    arguments = [
        kind,
        *(["randwrite"] if kind == "fio" else []),
        str(folder),
        "--size",
        "4M",
        "--seconds",
        "600",
        "--yes",
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*BAYTOP, "stress", *arguments, "--interval", "0.2"], preexec_fn=_heed_signals, **quiet
    ) as viewer:
        try:
            wait_for(lambda: any(it.stat().st_size for it in folder.glob("*/stream-*")))
            if victim == "viewer":
                viewer.send_signal(number)
            else:
                for process in sorted(machine.processes("baytop."), key=lambda found: -found.pid):
                    process.suspend()
                for process in machine.processes("baytop."):
                    process.kill()
            assert_ends_promptly(
                lambda: not machine.processes(LOAD) and not machine.processes("--name=baytop")
            )
        finally:
            viewer.kill()
    if victim != "viewer":
        assert len(os.listdir(folder)) == 2
        next_start = rig(StressRunner)
        next_start.step_until(lambda state: state.log.entries)
        assert "which an interrupted run had left" in next_start.messages[0]
    assert os.listdir(folder) == ["stream-0"]


def _heed_signals():
    """A test run that was started in the background hands down an order to ignore these."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def test_a_silent_viewer_ends_it_even_between_frames(watch, machine):
    start(watch)
    watch.machine.viewer_seen = watch.machine.clock.now() - 10
    assert_ends_promptly(lambda: not machine.processes(LOAD))
    assert reason_for_ending(watch, machine) == "the viewer has gone silent"


def test_a_hot_disk_ends_it_and_prevents_the_next(watch, machine):
    start(watch)
    watch.emit(Temperature("SDB", 99))
    watch.emit(Temperature("SDA", 75))
    assert watch.step() and watch.step().stress.state == "running"
    watch.emit(Temperature("SDA", 76))
    assert reason_for_ending(watch, machine) == "sda is at 76 °C, over the limit of 75 °C"
    assert watch.state.stress.rows[0].max_temperature_c == 76
    assert not watch.send(StartStress(BLINK)).ok


@pytest.mark.parametrize("returns", [False, True])
def test_a_disk_that_drops_ends_it(watch, machine, folder, returns):
    start(watch, writing(folder))
    machine.remove_disk("sda")
    if returns:
        machine.add_disk("sdc", "SDA", address="0:0:9:0")
    assert reason_for_ending(watch, machine) == ("sda came back as sdc" if returns else "sda has dropped")


def test_an_error_in_the_kernels_log_ends_it_but_not_an_old_one_or_anothers(watch, machine):
    machine.log("I/O error, dev sda, sector 1")
    watch.step()
    watch.step()
    start(watch)
    machine.log("I/O error, dev sdb, sector 2")
    assert watch.step() and watch.step().stress.state == "running"
    machine.log("I/O error, dev sda, sector 3")
    assert reason_for_ending(watch, machine).startswith("sda logged an error: I/O error, dev sda")


def test_a_fault_of_an_hba_ends_it(watch, machine):
    start(watch)
    machine.log("mpt3sas_cm0: fault_state(0x2623)!")
    assert reason_for_ending(watch, machine).startswith("a disk controller logged an error: mpt3sas_cm0")


def test_a_pool_that_suspends_ends_the_writes_to_it(watch, machine, folder):
    start(watch, writing(folder))
    root = Vdev("tank", children=(Vdev("sda", "ONLINE"),))
    watch.emit(Pools("zfs", (Pool("tank", "SUSPENDED", "text", root),)))
    assert reason_for_ending(watch, machine) == "tank is suspended"


def test_a_short_read_ends_it(watch, machine):
    start(watch)
    os.truncate(machine.path("/dev/sda"), 0)
    assert (
        reason_for_ending(watch, machine)
        == "cannot read sda: it returned less than was asked, as a removed disk does"
    )


def test_a_disk_that_has_taken_the_name_is_not_read(watch, machine):
    os.replace(machine.path("/dev/sdb"), machine.path("/dev/sda"))
    watch.sources[StressRunner].handle(StartStress(BLINK))
    assert reason_for_ending(watch, machine) == "cannot read sda: another disk has taken its name"
    assert watch.state.stress.state == "failed"


def test_the_time_limit_holds_on_a_hung_disk(watch, machine):
    machine.hang("sda")
    watch.send(StartStress(replace(BLINK, kind="read", seconds=0.2)))
    reason_for_ending(watch, machine)
    assert watch.state.stress.rows[0].bytes_per_s is None


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["read"], 2, "pass --yes"),
        (["read", "--yes", "--read-only"], 1, "read-only"),
        (["write", "/dev/baytop-no-such-device", "--yes"], 2, "under /dev"),
    ],
)
def test_the_command_refuses(machine, arguments, status, words):
    assert words in baytop("stress", *arguments, "--interval", "0.2", status=status).stderr


def test_scratch_refuses_what_is_no_directory_leads_into_dev_or_is_too_small(tmp_path, folder):
    (tmp_path / "link").symlink_to("/dev/baytop-no-such-folder")
    for path in (tmp_path / "link", folder / "stream-0"):
        with pytest.raises(LoadError, match="not a directory outside /dev"):
            scratch_in(path, M, tmp_path / "journal")
    with pytest.raises(LoadError, match="choose a smaller size"):
        scratch_in(folder, 1 << 60, tmp_path / "journal")
    assert os.listdir(folder) == ["stream-0"]


def test_the_sweep_spares_a_run_that_is_going_and_files_that_are_not_ours(tmp_path, folder):
    journal = tmp_path / "journal"
    scratch = scratch_in(folder, M, journal)
    for name in ("stream-0", "notes"):
        (folder / scratch.path / name).touch()
    assert sweep(journal) == [] and os.path.exists(scratch.stream_path(0))
    scratch.remove()
    assert os.listdir(scratch.path) == ["notes"]


def test_a_link_to_other_disks_is_refused_since_the_wrong_ones_would_be_guarded(watch, machine, folder):
    machine.write("/proc/self/mounts", f"/dev/sda / ext4 rw 0 0\n/dev/sdb {folder.parent}/far ext4 rw 0 0")
    (far := folder.parent / "far").mkdir()
    (link := folder.parent / "link").symlink_to(far)
    watch.step()
    assert watch.send(StartStress(writing(link))).ok
    assert (
        reason_for_ending(watch, machine)
        == f"{link} leads to {far}, which is on other disks; name that path instead"
    )
    assert os.listdir(far) == []
