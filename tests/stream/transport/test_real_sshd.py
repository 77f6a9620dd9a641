"""`--host` through OpenSSH's own client and server, on loopback, to a Python 3.9 with nothing installed."""

import getpass
import json
import os
import shutil
import socket
import subprocess

import pytest

from tests.support.command import baytop
from tests.support.pythons import find_python
from tests.support.waiting import wait_for

_SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
SetEnv HOME={folder} XDG_CACHE_HOME={folder}/cache XDG_STATE_HOME={folder}/state
"""
_CLIENT = """
HostName 127.0.0.1
Port {port}
User {user}
IdentityFile {folder}/user
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {folder}/known
StrictHostKeyChecking accept-new
BatchMode yes
"""


@pytest.fixture
def server(tmp_path, programs):
    """Starts an sshd with keys of its own, to which `ssh` then leads. Returns its home folder."""
    sshd, ssh = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin"), shutil.which("ssh")
    if not (sshd and ssh):
        pytest.skip("OpenSSH is not installed")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # Debian leaves this to the service
    (folder := tmp_path / "server").mkdir(mode=0o700)
    with socket.create_server(("127.0.0.1", 0)) as free:
        values = {"port": free.getsockname()[1], "folder": folder, "user": getpass.getuser()}
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "sshd_config").write_text(_SERVER.format(**values))
    (folder / "ssh_config").write_text(_CLIENT.format(**values))
    programs.add("ssh", f'exec {ssh} -F {folder}/ssh_config "$@"')
    (log := folder / "log").touch()
    with subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", log]) as process:
        try:
            wait_for(lambda: "Server listening" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield folder
        finally:
            process.terminate()


def test_a_python_3_9_server_is_sampled_and_recorded(server, programs, tree, tmp_path):
    programs.add("bare-python", f'exec {find_python("3.9")} -S "$@"')
    tree.add_disk("sda", serial="FAR1")
    far = ("--host", "nas", "--remote-python", programs.folder / "bare-python")
    baytop("snapshot", *far, "--seconds", "0.5", "--interval", "0.1", "--record", tmp_path / "night")
    report = json.loads(baytop("report", tmp_path / "night", "--format", "json").stdout)
    assert [(disk["serial"], disk["probe"]["count"] > 0) for disk in report["disks"]] == [("FAR1", True)]
    states = {source["name"]: source["state"] for source in report["sources"]}
    assert (states["cpu"], states["disk counters"]) == ("ok", "ok")
    (copy,) = (server / "cache/baytop").iterdir()
    assert list(copy.glob("baytop/engine/__pycache__/*.cpython-39.pyc"))
    assert {path.relative_to(copy).parts[0] for path in copy.rglob("*.so")} == {"bundled-psutil"}
    subprocess.run([programs.folder / "bare-python", "-c", "import sh, pyudev, tomli"], cwd=copy, check=True)
