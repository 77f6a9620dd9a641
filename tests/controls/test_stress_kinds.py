import ctypes
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import zlib

import pytest
from hypothesis import given

from baytop.controls.load.job import Device, Job
from baytop.controls.load.programs import Iperf, parse_fio
from baytop.controls.load.reads import Reads
from baytop.engine.protocol.commands import StartStress, StopStress
from baytop.engine.samples.stress import FIO_PRESETS, StressPlan
from tests.support.command import baytop
from tests.support.damage import damaged_json, damaged_text
from tests.support.direct_io import needs_direct_io
from tests.support.waiting import wait_for

M = 1 << 20
pytestmark = needs_direct_io
FIO = {
    "jobs": [
        {"error": 0, "read": {"io_bytes": 8192, "total_ios": 2, "runtime": 500, "clat_ns": {"max": 3000000}}}
    ]
}
IPERF = "[  5]   0.00-2.00   sec  2 MBytes  8000 Kbits/sec    0   639 KBytes"


def finish(watch, plan):
    assert watch.send(StartStress(plan)).ok
    watch.step_until(lambda state: state.stress.state != "running")
    return watch.state.stress


@pytest.fixture
def opened_for_writing(machine):
    """Asks the kernel, which tells of every such open in any process."""
    if sys.platform != "linux":
        pytest.skip("needs inotify")
    libc, modify_or_close_write = ctypes.CDLL(None), 0x2 | 0x8
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        for name in ("sda", "sdb"):
            assert (
                libc.inotify_add_watch(
                    events.fileno(), bytes(machine.path(f"/dev/{name}")), modify_or_close_write
                )
                > 0
            )
        yield lambda: bool(events.read(4096))


@pytest.mark.parametrize(("kind", "size"), [("read", M), ("seek", 4096), ("survey", M), ("blink", 4096)])
def test_reads_never_open_a_disk_for_writing(watch, machine, opened_for_writing, kind, size):
    run = finish(watch, StressPlan(kind, 1.0 if kind == "blink" else 0.5, ("SDA", "SDB")))
    assert (run.state, [row.disk for row in run.rows]) == ("finished", ["SDA", "SDB"])
    for row in run.rows:
        assert row.transferred_bytes > 0 and row.transferred_bytes % size == 0 and row.errors == 0
        assert 0 < row.p50_ms <= row.p99_ms <= row.max_ms
        assert (row.alone_bytes_per_s is not None) == bool(run.verdict) == (kind == "survey")
    assert [it.split(":")[0] for it in watch.messages] == ["started", f"{kind} run finished"]
    assert not opened_for_writing()
    machine.path("/dev/sda").open("r+b").close()
    assert opened_for_writing()


@pytest.mark.parametrize(("region", "first"), [("start", 0), ("middle", 45), ("end", 90)])
def test_a_sequential_read_keeps_to_its_region_of_the_disk(region, first):
    device = Device("id", "sda", "", 100 * M + 512, 512, 0)
    offsets = Reads(Job(StressPlan("read", region=region)))._offsets(device, M)
    assert [next(offsets) // M for _ in range(101 - first)] == [*range(first, 100), first]


def test_a_survey_wakes_every_disk_before_it_times_any(monkeypatch):
    devices = tuple(Device(name, name, "", 100 * M, 512, 0) for name in ("sda", "sdb"))
    survey, all_asked, reads = Reads(Job(StressPlan("survey", 0.5), devices)), threading.Barrier(2), []

    def read(device, meter, seconds):
        if not seconds:
            all_asked.wait(60)  # they spin up together, not in turn
        reads.append(survey.phase.words)
        meter.count(M, meter.began)

    monkeypatch.setattr(survey, "_read", read)
    survey.run()
    assert reads[:4] == ["waking the disks"] * 2 + ["sda alone (1 of 2)", "sdb alone (2 of 2)"]
    assert [meter.transferred for meter in survey.meters] == [M, M]


def test_writes_are_incompressible_stay_within_their_size_and_are_removed(watch, folder):
    def files_at_full_size():
        return [it for it in folder.glob("*/stream-*") if it.stat().st_size == 4 * M]

    watch.send(StartStress(StressPlan("write", 60, directory=str(folder), streams=2, size_bytes=9 * M)))
    watch.step_until(
        lambda state: (
            len(state.stress.rows) == 2 and all(it.transferred_bytes > 4 * M for it in state.stress.rows)
        )
    )
    first, second = (it.read_bytes() for it in files_at_full_size())
    assert len(zlib.compress(first[:M])) > M
    assert len({data[at : at + 4096] for data in (first, second) for at in range(0, 4 * M, 4096)}) == 2048
    watch.send(StopStress())
    wait_for(lambda: watch.step().stress.state == "stopped" and os.listdir(folder) == ["stream-0"])
    assert watch.state.stress.loaded_disks == ("SDA",)


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
@pytest.mark.parametrize("preset", FIO_PRESETS)
def test_fio_presets(watch, folder, preset):
    run = finish(watch, StressPlan("fio", 0.3, directory=str(folder), size_bytes=8 * M, preset=preset))
    sides = ["read", "write"] if preset == "mixed" else [preset.removeprefix("rand").removeprefix("sync")]
    assert (run.state, run.reason, [row.name for row in run.rows]) == (
        "finished",
        "",
        [f"fio {it}s" for it in sides],
    )
    assert {row.transferred_bytes // row.operations for row in run.rows} == {
        4 * M if preset in ("read", "write") else 4096
    }
    assert os.listdir(folder) == ["stream-0"]


def test_fio_that_fails_says_why(watch, folder, programs):
    programs.add("fio", "echo 'note: by the way'; echo 'fio: engine libaio not loadable'; exit 1")
    run = finish(watch, StressPlan("fio", 1, directory=str(folder), size_bytes=8 * M, preset="read"))
    assert (run.state, run.reason) == ("failed", "fio failed: fio: engine libaio not loadable")
    assert os.listdir(folder) == ["stream-0"]


@pytest.mark.skipif(not shutil.which("iperf3"), reason="needs iperf3")
def test_iperf3(watch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        plan = StressPlan("iperf3", 1, streams=2, server="127.0.0.1", port=port)
        refused = finish(watch, plan)
    assert refused.state == "failed" and "unable to connect" in refused.reason
    command = ["iperf3", "--server", "--one-off", "--forceflush", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening" in line for line in server.stdout)
            run = finish(watch, plan)
        finally:
            server.kill()
    assert run.state == "finished" and run.rows[0].transferred_bytes > M


def test_the_command_prints_its_result(machine):
    result = baytop("stress", "seek", "sdb", "--seconds", "0.5", "--interval", "0.2", "--yes", "--json")
    report = json.loads(result.stdout)
    assert (report["state"], [it["disk"] for it in report["results"]]) == ("finished", ["SDB"])
    assert "Nothing is written." in result.stderr


def test_the_figures_of_fio_and_iperf3():
    (row,) = parse_fio(FIO)
    assert (row.name, row.bytes_per_s, row.max_ms, row.p50_ms) == ("fio reads", 16384, 3, None)
    load = Iperf(Job(StressPlan("iperf3", server="nas")))
    load._take(IPERF)
    assert [(it.transferred_bytes, it.bytes_per_s) for it in load.rows()] == [(2_000_000, 1_000_000)]


@given(damaged_json(FIO), damaged_text(IPERF))
def test_damaged_output(document, line):
    load = Iperf(Job(StressPlan("iperf3")))
    load._take(line)
    assert len(parse_fio(document)) <= 1 and len(load.rows()) <= 1
