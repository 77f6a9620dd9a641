"""On real block devices, which a stand-in tree cannot imitate."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.loop_devices import loop_devices
from tests.support.command import baytop, snapshot


@pytest.fixture
def device():
    with ExitStack() as stack:
        try:
            (path,) = stack.enter_context(loop_devices(1, 16 << 20))
        except OSError as error:
            pytest.skip(f"no loop device can be made: {error}")
        yield path


def sectors_written(path):
    return Path(f"/sys/block/{os.path.basename(path)}/stat").read_text().split()[6]


def test_probes_are_left_out_of_an_idle_disks_figures(device):
    subprocess.run(["sh", "-c", "udevadm settle"], capture_output=True)  # udev reads a new disk
    (disk,) = snapshot("--disk", device, "--seconds", "4", "--interval", "0.5")["disks"]
    assert disk["probe"]["count"] >= 3 and disk["probe"]["errors"] == 0
    assert disk["io"]["reads_per_s"] < 1 and disk["io"]["writes_per_s"] == 0  # the probes are 2 a second


def test_a_run_writes_nothing_and_write_refuses_the_device(device, tmp_path):
    before, options = sectors_written(device), ("--disk", device, "--interval=0.2", "--seconds=0.5", "--yes")
    report = json.loads(baytop("stress", "read", device, "--json", *options).stdout)
    assert report["results"][0]["transferred_bytes"] >= 1 << 20
    (tmp_path / "link").symlink_to(device)
    for target in (device, tmp_path / "link"):
        assert "under /dev" in baytop("stress", "write", target, *options, status=2).stderr
    assert sectors_written(device) == before
