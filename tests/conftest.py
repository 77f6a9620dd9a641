import os
import signal
import time

import pytest
from hypothesis import HealthCheck, settings

os.environ["TZ"] = "UTC"
time.tzset()
# Under nohup or `&` these are ignored, and the programs that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the user's own config or state, or an SSH client that it could ping."""
    home = tmp_path_factory.mktemp("home")
    for name in ("CONFIG", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    for name in ("SSH_CONNECTION", "NO_COLOR", "LC_ALL", "LC_CTYPE", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "C.UTF-8")
    return home


@pytest.fixture
def programs(tmp_path, monkeypatch):
    from tests.support.programs import StandInPrograms

    return StandInPrograms(tmp_path / "bin", monkeypatch)


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """A stand-in Linux machine, which every baytop that the test starts will sample."""
    from tests.support.linux_tree import LinuxTree

    monkeypatch.setenv("BAYTOP_ROOT", str(tmp_path / "root"))
    return LinuxTree(tmp_path / "root")


@pytest.fixture
def rig(tree):
    """Makes a `Rig` of some sources on the stand-in machine, and ends their children afterwards."""
    from tests.support.rig import Rig

    made = []

    def make(*kinds, **settings):
        made.append(Rig(tree, *kinds, **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()
