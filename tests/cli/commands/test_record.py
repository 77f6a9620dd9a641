import json
import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from baytop.stream.format.chunks import StreamError
from baytop.stream.playback.recorded_host import ReplayFeed
from baytop.stream.recording.reader import Recording
from tests.support.command import BAYTOP, baytop
from tests.support.recordings import read_frames, state_after
from tests.support.waiting import wait_for

QUICK = ("--interval", "0.1")


@pytest.fixture
def path(tree, tmp_path):
    tree.add_disk("sda", "SERIAL-A")
    tree.add_disk("sdb", "SERIAL-B")
    return tmp_path / "night"


@pytest.fixture
def record(path):
    processes = []

    def start(*flags):
        processes.append(
            subprocess.Popen([*BAYTOP, "record", path, *QUICK, *flags], stderr=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def frames_so_far(path):
    try:
        return read_frames(path)
    except StreamError:
        return []


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_stops_after_the_given_time_even_between_two_samples(path):
    result = baytop("record", path, "--seconds", "0.6", "--interval", "60")
    assert (result.stdout, result.stderr.splitlines()[-1]) == ("", f"recording saved to {path}")
    state = state_after(read_frames(path))
    assert 0.25 < state.time - state.started < 50
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_cleanly(path, record, number):
    process = record()
    wait_for(lambda: frames_so_far(path))
    process.send_signal(number)
    assert process.wait(60) == 0
    with Recording(str(path)) as recording:
        assert recording.finished


def test_after_kill_9_all_that_was_written_opens_and_no_helper_is_left(path, record):
    process = record()
    seen = wait_for(lambda: len(frames := frames_so_far(path)) > 8 and frames)
    helpers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert read_frames(path)[: len(seen)] == seen
    report = json.loads(baytop("report", path, "--format", "json").stdout)
    assert ([disk["name"] for disk in report["disks"]], report["warnings"]) == (["sda", "sdb"], [])
    wait_for(lambda: all(is_gone(helper.pid) for helper in helpers))


def test_a_detached_recorder_says_how_to_stop_it_and_can_be_followed(path):
    pid = int(re.search(r"stop it:  kill (\d+)", baytop("record", path, "--detach", *QUICK).stdout)[1])
    try:
        assert os.getsid(pid) == pid
        feed = ReplayFeed(str(wait_for(lambda: frames_so_far(path) and path)))
        start = feed.newest.frames
        wait_for(lambda: feed.poll() and feed.newest.frames > start + 3)
        feed.close()
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_for(lambda: is_gone(pid))
    with Recording(str(path)) as recording:
        assert recording.finished


@pytest.mark.parametrize("flags", [(), ("--detach",)])
def test_a_failed_start_is_told_and_touches_no_file(path, flags):
    assert "no disk matches sdz" in baytop("record", path, "--disk", "sdz", *flags, status=2).stderr
    assert not path.exists()
    path.write_text("precious")
    assert "already exists" in baytop("record", path, *flags, status=1).stderr
    assert path.read_text() == "precious"


def test_the_metrics_file_replaces_nothing_else(path, command, tmp_path):
    (other := tmp_path / "other").write_text("precious")
    for metrics, status, words in (
        (path, 2, "itself"),
        (other, 1, "exists"),
        (other / "a/b", 1, "cannot write"),
    ):
        assert words in command("record", path, "--metrics-file", metrics, status=status).err
    assert other.read_text() == "precious"


def test_a_hung_disk_is_announced_alerted_once_and_counted_but_not_in_a_replay(
    path, tree, record, programs, private_home, tmp_path
):
    tree.hang("sdb")
    programs.add("notify", f'echo "$BAYTOP_KIND $BAYTOP_DISKS $BAYTOP_BAYS" >>{tmp_path}/alerts')
    config = Path(private_home, "config/baytop/config.toml")
    config.parent.mkdir(parents=True)
    config.write_text(
        f"alert_command = \"notify 'two words'\"\n[labels]\nSERIAL-B = '$(touch {tmp_path}/ran)'\n"
    )
    metrics, alerts = tmp_path / "baytop.prom", tmp_path / "alerts"
    process = record("--metrics-file", metrics, "--disk", "sdb")
    kind = wait_for(lambda: alerts.exists() and alerts.read_text()).split()[0]
    assert kind in ("slow_disk", "hung_disk")  # it may be taken for slow while it could be spinning up
    wait_for(lambda: re.search(r'baytop_findings{kind="(slow|hung)_disk"} 1\n', metrics.read_text()))
    process.terminate()
    assert f" {kind}: sdb" in process.communicate(timeout=60)[1]
    assert alerts.read_text().splitlines().count(f"{kind} sdb $(touch {tmp_path}/ran)") == 1
    assert (metrics.stat().st_mode & 0o777, (tmp_path / "ran").exists()) == (
        0o644 if os.geteuid() else 0o640,
        False,
    )

    calls = programs.calls("notify")
    assert "1 finding" in baytop("report", path).stdout
    feed = ReplayFeed(str(path))
    feed.seek(feed.playback.end)
    assert len(feed.findings()) == 1
    feed.close()
    assert (programs.calls("notify"), calls[0]) == (calls, "two words")
