"""`baytop burn-in`, on a stand-in machine."""

import json
import signal
import subprocess

import psutil
import pytest

from baytop.collectors.state_files import state_folder
from tests.support.command import BAYTOP, baytop
from tests.support.direct_io import needs_direct_io
from tests.support.linux_tree import DISK_BYTES
from tests.support.waiting import wait_for

pytestmark = needs_direct_io


def finished_serials():
    sheets = (json.loads(path.read_text()) for path in state_folder().glob("burn-in/*.json"))
    return [sheet["disk"]["serial"] for sheet in sheets if sheet.get("stage") == "done"]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [("", 2, "pass --yes"), ("--yes --read-only", 1, "read-only"), ("--yes --host=127.0.0.1", 2, "--detach")],
)
def test_refusals(tree, command, flags, status, words):
    tree.add_disk("sda", "A")
    assert words in command("burn-in", "sda", *flags.split(), status=status).err


def test_a_hung_disk_holds_up_no_other_and_a_killed_run_resumes_under_new_names(tree, programs):
    programs.printing("smartctl", "{}")
    tree.add_disk("sda", "GOOD")
    tree.add_disk("sdb", "HUNG")
    tree.hang("sdb")
    command = ["burn-in", "GOOD", "HUNG", "--yes", "--json"]
    with subprocess.Popen([*BAYTOP, *command], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: finished_serials() == ["GOOD"])
            first.send_signal(signal.SIGHUP)
            children = psutil.Process(first.pid).children()
        finally:
            first.kill()
    assert first.returncode == -signal.SIGKILL and children
    wait_for(lambda: not tree.processes("burn_in.process"))
    tree.remove_disk("sda")
    tree.remove_disk("sdb")
    tree.add_disk("sda", "HUNG")
    tree.add_disk("sdb", "GOOD")
    tree.hang("sdb")  # it has finished, so it is not read again

    second = baytop(*command)
    keys = ("name", "serial", "verdict", "reasons", "bytes_read", "resumes")
    assert [[result[key] for key in keys] for result in json.loads(second.stdout)["results"]] == [
        ["sdb", "GOOD", "pass", [], DISK_BYTES, 0],
        ["sda", "HUNG", "pass", [], DISK_BYTES, 1],
    ]
    assert "badblocks" in second.stderr


def test_a_detached_run_is_followed_and_stops_for_a_disk_that_drops(tree, programs):
    programs.printing("smartctl", "{}")
    tree.add_disk("sda", "DROPS")
    tree.hang("sda")
    assert "in the background" in baytop("burn-in", "sda", "--yes", "--detach").stdout
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BAYTOP, "burn-in", "sda", "--yes"], **pipes) as follower:
        assert "already burning" in follower.stderr.readline()
        assert "reading the surface" in next(line for line in follower.stderr if "SMART" not in line)
        tree.remove_disk("sda")
        output, _ = follower.communicate()
    assert follower.returncode == 1 and "sda: fail (unfinished)" in output and "dropped" in output


def test_a_smartctl_that_crashes_slowly_is_told_once_and_does_not_pass(tree, programs):
    programs.add("smartctl", "sleep 3; kill -SEGV $$")
    tree.add_disk("sda", "NEW")
    result = baytop("burn-in", "sda", "--yes", status=1)
    assert "sda: suspect" in result.stdout and "crashed with signal 11" in result.stdout
    lines = result.stderr.splitlines()
    assert len([line for line in lines if "reading SMART" in line and "again" not in line]) == 1
