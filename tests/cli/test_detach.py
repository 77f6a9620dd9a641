"""`--detach` reports success only once the child works. tests/lab has the real sudo and systemd."""

import json
import os
import subprocess
import sys

import pytest

from baytop.cli import detach
from baytop.collectors.state_files import state_folder
from tests.support.command import baytop
from tests.support.direct_io import needs_direct_io
from tests.support.recordings import read_frames
from tests.support.waiting import wait_for


@pytest.fixture
def under_sudo(tree, programs, tmp_path, monkeypatch):
    tree.add_disk("sda", "SERIAL-A")
    programs.printing("smartctl", "{}")
    monkeypatch.setenv("SUDO_INTERCEPT_FD", "64")
    monkeypatch.setattr(detach, "_SYSTEMD_FOLDER", str(tmp_path / "run/systemd/system"))
    monkeypatch.setattr(sys, "argv", ["-c"])
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def with_systemd(under_sudo, programs, tmp_path, monkeypatch):
    """Like systemd, it runs the unit's command elsewhere, with none of the caller's environment or output."""
    (tmp_path / "run/systemd/system").mkdir(parents=True)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    programs.add(
        "systemd-run", 'while [ "$1" != /bin/sh ]; do shift; done; cd /; env -i "$@" >/dev/null 2>&1'
    )


@pytest.mark.parametrize("words", ["record night", "burn-in sda --yes"])
def test_without_systemd_it_refuses_and_says_what_to_run(under_sudo, command, tmp_path, words):
    said = command(*words.split(), "--detach", status=1)
    assert "log_subcmds" in said.err and "tmux" in said.err and not said.out
    assert not (tmp_path / "night").exists()


def test_systemd_runs_the_recorder_in_this_folder(with_systemd, command, programs, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "it's $secret\n")
    words = ("record", "a $b", "--detach", "--seconds", "0.5", "--interval", "0.1")
    assert f"recording to {tmp_path}/a $b in the background" in command(*words).out
    assert wait_for(lambda: read_frames(tmp_path / "a $b"))
    assert "secret" not in programs.calls("systemd-run")[0]
    assert "already exists" in command(*words, status=1).err
    assert "no disk matches" in command(*words, "--disk", "sdz", status=2).err
    assert os.listdir(tmp_path / "run") == ["systemd"]


@needs_direct_io
def test_systemd_runs_a_burn_in_that_was_confirmed_once(with_systemd, command):
    said = command("burn-in", "sda", "--yes", "--detach", "--json")
    assert json.loads(said.out)["pid"] and said.err.count("badblocks") == 1
    wait_for(lambda: any('"pass"' in path.read_text() for path in state_folder().glob("burn-in/*.json")))


def test_a_failure_of_systemd_run_is_passed_on(with_systemd, command, programs):
    programs.add("systemd-run", "echo Failed to connect to bus >&2; exit 1")
    assert "Failed to connect to bus" in command("record", "night", "--detach", status=1).err


@pytest.mark.parametrize(
    ("work", "words"),
    [("os.kill(os.getpid(), 9)", "ended before it had begun"), ("os.execv('/none', ['x'])", "No such file")],
)
def test_a_child_that_dies_is_a_failure(work, words):
    script = f"import os\nfrom baytop.cli.detach import detach\ndetach(lambda started: {work})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1 and words in result.stderr.splitlines()[-1]


def test_a_detached_recorder_says_that_it_has_no_store(tree):
    tree.add_disk("sda", "SERIAL-A")
    state_folder().parent.touch()
    said = baytop("record", "--detach", "--seconds", "0.5", "--interval", "0.1")
    assert "cannot keep a store" in said.stderr and "recording to" not in said.stdout
