"""One disk's stages, on a file. Read errors are simulated at `os.preadv`."""

import errno
import itertools
import json
import os
import threading
from dataclasses import replace

import pytest

from baytop.collectors.errors import Broken, Unavailable
from baytop.collectors.programs.running import Output
from baytop.controls.burn_in import bench as bench_module
from baytop.controls.burn_in import self_test
from baytop.controls.burn_in.bench import Bench
from baytop.controls.burn_in.procedure import burn_in
from baytop.controls.load.job import Device
from baytop.engine.burn_in.plan import untested
from baytop.engine.burn_in.sheet import Sheet, Stop
from baytop.engine.burn_in.verdict import judge
from baytop.engine.samples.disks import Disk
from tests.support.direct_io import needs_direct_io
from tests.support.self_testing_disk import SelfTestingDisk
from tests.support.waiting import wait_for

pytestmark = needs_direct_io
SIZE = (6 << 20) + 4096
DISK = Disk("S1", "sda", "MODEL", "S1", size_bytes=SIZE, sector_bytes=4096, transport="sata")


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setattr(self_test, "_SHORTEST_PAUSE_S", 0.001)
    (path := tmp_path / "disk").write_bytes(bytes(SIZE))

    def make(smartctl=None, disk=DISK):
        return Bench(Sheet(disk, 1.0), Device.of(disk, str(path)), smartctl or SelfTestingDisk())

    return make


@pytest.fixture
def on_read(monkeypatch):
    def install(hook):
        def read(descriptor, buffers, offset):
            hook(offset, offset + len(buffers[0]))
            return real(descriptor, buffers, offset)

        monkeypatch.setattr(os, "preadv", read)

    real = os.preadv
    return install


def run(bench, earlier=None):
    burn_in(bench, earlier, 55.0)
    return judge(bench.sheet, ())


def failing(is_bad):
    def hook(start, end):
        if is_bad(start, end):
            raise OSError(errno.EIO, "Input/output error")

    return hook


@pytest.mark.parametrize("protocol", ["ata", "scsi", "nvme"])
def test_a_sound_disk_passes_both_self_tests_and_is_read_to_its_last_byte(make, protocol):
    bench = make(disk := SelfTestingDisk(protocol))
    assert run(bench) == ("pass", [])
    assert (disk.commands, bench.sheet.bytes_read, untested(bench.sheet)) == (["short", "long"], SIZE, [])
    assert [test.state for test in bench.sheet.self_tests.values()] == ["passed", "passed"]


@pytest.mark.parametrize("protocol", ["ata", "scsi", "nvme"])
def test_a_failed_self_test_fails_with_its_sector(make, protocol):
    verdict, reasons = run(make(SelfTestingDisk(protocol, ["passed", "failed"])))
    assert verdict == "fail" and "long self-test failed at sector 4711" in reasons[0]


@pytest.mark.parametrize("protocol", ["ata", "nvme"])
def test_a_disk_without_self_tests_is_told_and_passes(make, protocol):
    bench = make(disk := SelfTestingDisk(protocol, offered=False))
    assert run(bench) == ("pass", [])
    assert len(untested(bench.sheet)) == 2 and not disk.commands


@pytest.mark.parametrize(("times", "verdict"), [(1, "pass"), (2, "suspect")])
def test_an_interrupted_self_test_is_tried_once_more(make, times, verdict):
    assert run(make(SelfTestingDisk(outcomes=["interrupted"] * times)))[0] == verdict


def test_an_old_pass_in_the_log_is_not_taken_for_this_test(make, monkeypatch):
    monkeypatch.setattr(self_test, "_TIME_TO_SHOW_S", 0.0)
    disk = SelfTestingDisk("scsi")
    disk.log, obey = [(2, 0), (1, 0)], disk.command
    disk.command = lambda _, *arguments, timeout: obey(_, "-i", timeout=timeout)
    run(bench := make(disk))
    assert [test.state for test in bench.sheet.self_tests.values()] == ["unavailable"] * 2


def test_sectors_that_are_reallocated_meanwhile_fail_it(make):
    disk = SelfTestingDisk()
    disk.while_running = lambda: setattr(disk, "reallocated", 8)
    assert run(make(disk)) == ("fail", ["its reallocated sectors grew from 0 to 8"])


def test_unreadable_sectors_are_placed_exactly_even_across_two_blocks(make, on_read):
    on_read(failing(lambda start, end: start < 258 * 4096 and end > 255 * 4096))
    verdict, reasons = run(bench := make())
    assert verdict == "fail" and "sectors 255 to 257 " in reasons[0]
    assert bench.sheet.finished and bench.sheet.bytes_read == SIZE - 3 * 4096


def test_a_read_that_works_the_second_time_is_suspect(make, on_read):
    on_read(failing(lambda start, end: (start, end) == (2 << 20, 3 << 20)))
    assert run(make()) == ("suspect", ["1 read failed and then worked, the first from sector 512"])


def test_a_disk_that_goes_offline_gets_no_bad_sectors_and_is_suspect_once_resumed(make, on_read):
    reached = []
    on_read(failing(lambda start, end: reached.append(start) or max(reached) >= 3 << 20))
    first = make()
    assert run(first)[0] == "fail"
    assert (first.sheet.unreadable, first.sheet.stop.cause) == ([], "dropped")
    on_read(lambda start, end: None)
    verdict, reasons = run(make(), first.sheet)
    assert verdict == "suspect" and reasons[0].startswith("before it was resumed")


def test_it_resumes_where_it_was_stopped(make, on_read):
    first, offsets = make(), []
    on_read(lambda start, end: start == 3 << 20 and first.halt(Stop("asked", "stop")))
    assert run(first) == ("suspect", ["not finished: stop"])
    on_read(lambda start, end: end - start > 4096 and offsets.append(start >> 20))
    second = make(disk := SelfTestingDisk(), replace(DISK, name="sdq"))
    assert run(second, first.sheet) == ("pass", [])
    assert (offsets, disk.commands, second.sheet.bytes_read) == ([4, 5], ["long"], SIZE)


def test_another_disk_in_the_same_dock_does_not_inherit_the_sheet(make):
    docked = replace(DISK, transport="usb")
    run(first := make(disk=docked))
    other = SelfTestingDisk()
    other.serial = "OWN2"
    run(make(other, docked), first.sheet)
    assert other.commands == ["short", "long"]


def test_a_hot_disk_is_not_started_and_one_that_gets_hot_has_its_self_test_aborted(make):
    disk = SelfTestingDisk()
    disk.celsius = 60
    assert "over the limit of 55" in run(make(disk))[1][0] and not disk.commands
    bench = make(disk := SelfTestingDisk())
    disk.while_running = lambda: bench.halt(Stop("guard", "hot")) or True
    assert run(bench) == ("suspect", ["not finished: hot"])
    assert disk.commands == ["short", "-X"]


def test_a_self_test_that_outlived_a_kill_is_taken_up_and_not_started_again(make):
    first = make(disk := SelfTestingDisk())
    disk.while_running = lambda: disk.running == 2 and not first.halt(Stop("error", "killed"))
    run(first)
    disk.while_running = lambda: None
    assert run(make(disk), first.sheet) == ("pass", [])
    assert disk.commands == ["short", "long"]


def test_a_read_that_hangs_fails_it_with_the_place(make, on_read, monkeypatch):
    monkeypatch.setattr(bench_module.Bench.waiting.__wrapped__, "__defaults__", (0.5,))
    bench, released = make(), threading.Event()
    on_read(lambda start, end: start == 2 << 20 and released.wait())
    threading.Thread(target=run, args=(bench,), daemon=True).start()
    wait_for(lambda: bench.give_up_if_hung() or bench.sheet.at_rest)
    verdict, reasons = judge(bench.sheet, ())
    released.set()
    assert verdict == "fail" and "to a read from sector 512" in reasons[0]


FAILED_OPEN = {
    "smartctl": {
        "exit_status": 2,
        "messages": [{"string": "Smartctl open device: /dev/sda failed: INQUIRY failed"}],
    }
}
FAILURES = {
    "crashed with signal 11": Output(-11, "", ""),
    "gave no JSON": Output(127, "", "error while loading shared libraries"),
    "could not open": Output(2, json.dumps(FAILED_OPEN), ""),
    "may not open": Output(2, json.dumps(FAILED_OPEN).replace("INQUIRY failed", "Permission denied"), ""),
    "could not be started": Broken("smartctl could not be started: Function not implemented"),
}


@pytest.mark.parametrize("words", FAILURES)
def test_no_disk_passes_if_any_one_call_of_smartctl_fails(make, words):
    def run_failing(call):
        disk, calls = SelfTestingDisk(), itertools.count()
        obey = disk.command

        def command(*arguments, timeout):
            if next(calls) != call:
                return obey(*arguments, timeout=timeout)
            if isinstance(FAILURES[words], Exception):
                raise FAILURES[words]
            return FAILURES[words]

        disk.command = command
        return *run(make(disk)), next(calls)

    verdict, _, count = run_failing(None)
    assert verdict == "pass" and count >= 8
    for call in range(count):
        verdict, reasons, _ = run_failing(call)
        assert verdict == "suspect" and any("smartctl failed" in each and words in each for each in reasons)


def test_a_machine_without_smartctl_is_told_what_was_not_tested(make):
    def command(*_, timeout):
        raise Unavailable("smartctl is not installed")

    disk = SelfTestingDisk()
    disk.command = command
    assert run(bench := make(disk)) == ("pass", [])
    assert "smartctl is not installed" in untested(bench.sheet)[0]
