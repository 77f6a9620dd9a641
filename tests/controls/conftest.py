import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.kernel_log import KernelLog
from baytop.collectors.mounts import MountSource
from baytop.controls.linux_leds import LinuxBays
from baytop.controls.stress import StressRunner


@pytest.fixture
def folder(tmp_path):
    """For scratch files. It holds a file of the user's, which must be all that is left."""
    path = tmp_path / "data: mine"
    path.mkdir()
    (path / "stream-0").write_text("the user's")
    return path


@pytest.fixture
def machine(tree, folder):
    """Two disks, the first of which holds the folder."""
    for name in ("sda", "sdb"):
        tree.add_disk(name, name.upper())
    tree.write("/proc/self/mounts", f"/dev/sda {folder.parent} ext4 rw 0 0")
    tree.log()
    return tree


@pytest.fixture
def watch(rig, machine):
    started = rig(LinuxDisks, MountSource, KernelLog, StressRunner)
    started.step()
    return started


@pytest.fixture
def no_real_tools(monkeypatch, programs):
    monkeypatch.setattr("baytop.controls.leds._READ_BACK_PAUSE_S", 0)
    programs.add("ledctl", "echo 'ledctl: /dev/sdz: device not supported' >&2")


@pytest.fixture
def bays(rig, no_real_tools):
    def start(*samples):
        watch = rig(LinuxDisks, LinuxBays, role="monitor")
        for sample in samples:
            watch.emit(sample)
        watch.step()
        return watch

    return start
