import subprocess
import sys

import pytest

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]
SCRIPT = """
import queue, subprocess, sys
from baytop.collectors.machine import Machine
from baytop.collectors.mounts import MountSource
from baytop.engine.protocol.settings import Settings

machine, woken = Machine(Settings()), queue.SimpleQueue()
machine.wake = woken.put
list(MountSource(machine).read())
while woken.empty():  # the watcher may not have begun at the first one
    subprocess.run(["mount", "-t", "tmpfs", "none", sys.argv[1]], check=True)
print(woken.get(), woken.get())
"""


def test_a_new_mount_has_the_mounts_and_the_disks_read_at_once(tmp_path):
    trial = ["sh", "-c", '"$@"', "sh", *PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "none", str(tmp_path)]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    command = [*PRIVATE_MOUNTS, sys.executable, "-c", SCRIPT, str(tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, timeout=60).stdout == "mounts disks\n"
