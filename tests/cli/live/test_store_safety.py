"""`baytop record` deletes nothing of the store by default, and alerts whatever state the store is in."""

import json
import os
import shutil
import sqlite3
import subprocess

import pytest

from baytop.cli.arguments import parse_arguments
from baytop.cli.config import load_config
from baytop.cli.live.attaching import attach
from baytop.collectors.state_files import state_folder, store_folder
from baytop.engine.samples.session import RecordingStatus
from tests.cli.commands.test_record import frames_so_far
from tests.support.command import BAYTOP, baytop
from tests.support.recordings import read_frames
from tests.support.waiting import wait_for

BRIEFLY = ("record", "--seconds", "0.3", "--interval", "0.1")


@pytest.fixture(autouse=True)
def disk(tree):
    tree.add_disk("sda", "SERIAL-A")


def add_parts(count, mib):
    for number in range(1, count + 1):
        with open(store_folder() / f"store.baytop.{number}", "wb") as part:
            part.truncate(mib << 20)


def older_parts():
    return len(list(store_folder().glob("store.baytop.*")))


def test_only_a_smaller_max_size_shrinks_the_store(command):
    baytop(*BRIEFLY, "--max-size", "20G")
    add_parts(20, 121)
    assert "(the last 20 GiB are kept)" in baytop(*BRIEFLY).stderr
    assert older_parts() == 20
    if os.geteuid() == 0:  # or the service's store is another one
        assert "keeps up to 20 GiB" in command("service", "systemd").out
    assert "holds 2.4 GiB, so --max-size deletes" in baytop(*BRIEFLY, "--max-size", "500M").stderr
    assert older_parts() == 4
    assert "(the last 500 MiB are kept)" in baytop(*BRIEFLY).stderr


def test_a_store_that_remembers_no_cap_is_not_shrunk():
    baytop(*BRIEFLY)
    (store_folder() / "max-size").unlink()
    add_parts(20, 121)
    assert "(the last 3.0 GiB are kept)" in baytop(*BRIEFLY).stderr
    assert older_parts() == 20


def test_it_alerts_without_a_store_and_records_all_once_it_has_one(tree, programs, tmp_path):
    state_folder().parent.mkdir()
    state_folder().touch()  # unlike a mode, this stops root too
    tree.hang("sda")
    programs.add("page", "")
    (config := tmp_path / "config.toml").write_text('alert_command = "page"\nlimits.hung_disk.seconds = 0.5')
    words = [*BAYTOP, "record", "--interval", "0.1", "--config", config]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert any(line.startswith("warning: cannot keep a store in") for line in recorder.stderr)
            wait_for(lambda: programs.calls("page"))
            assert f"(pid {recorder.pid}) already keeps" in baytop("record", status=1).stderr
            state_folder().unlink()
            assert any("is being written again" in line for line in recorder.stderr)
            options = parse_arguments([])
            attach(options, load_config(options).settings).close()
        finally:
            recorder.terminate()
        recorder.communicate()
    assert recorder.returncode == 0
    frames = read_frames(store_folder() / "store.baytop")
    problems = [status.problem for frame in frames for status in frame.of(RecordingStatus)]
    assert any("cannot keep a store" in problem for problem in problems) and not problems[-1]
    assert json.loads(baytop("report", "--format", "json").stdout)["findings"][0]["kind"] == "hung_disk"


def test_a_recording_that_never_began_is_a_failure():
    shutil.rmtree(state_folder().parent, ignore_errors=True)
    state_folder().parent.touch()
    assert "cannot keep a store" in baytop(*BRIEFLY, status=1).stderr.splitlines()[-1]


def test_a_broken_source_is_told_once():
    state_folder().mkdir(parents=True)
    database = sqlite3.connect(state_folder() / "history.sqlite")
    database.execute("PRAGMA user_version = 999")
    database.close()
    assert lines_until_ended("newer baytop") == 1


def test_a_program_that_fails_is_told_once(programs):
    programs.add("smartctl", "kill -SEGV $$")
    assert lines_until_ended("warning: smart: ") == 1


def lines_until_ended(words):
    """Counts the recorder's lines that have those words, from the first of them to its end."""
    with subprocess.Popen([*BAYTOP, "record", "--interval", "0.1"], stderr=subprocess.PIPE, text=True) as it:
        try:
            assert any(words in line for line in it.stderr)
            wait_for(lambda: len(frames_so_far(store_folder() / "store.baytop")) > 15)
        finally:
            it.terminate()
        return 1 + sum(words in line for line in it.stderr)
