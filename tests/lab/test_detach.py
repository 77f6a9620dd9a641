"""`--detach` under a sudo that logs every program that is started, as TrueNAS's does."""

import json
import re

import pytest

from tests.support.waiting import wait_for

pytestmark = [pytest.mark.lab, pytest.mark.long]
FOLDER = "/tmp/detach"
SUDOERS = "/etc/sudoers.d/detach"
SUDO = f"cd {FOLDER} && sudo XDG_STATE_HOME={FOLDER} baytop"


@pytest.fixture(params=["trace", "dso"])
def sudo(lab, request):
    rules = f"Defaults log_subcmds\nDefaults intercept_type={request.param}\n"
    lab.run(f"mkdir {FOLDER} && cat >{SUDOERS} && chmod 440 {SUDOERS}", data=rules.encode())
    try:
        yield
    finally:
        lab.run(f"systemctl stop 'baytop-*'; rm -rf {SUDOERS} {FOLDER}", None)


def until_gone(lab, pid):
    wait_for(lambda: not lab.run(f"ls -d /proc/{pid}", None), 600)


def test_the_recorder_runs_programs_after_sudo_has_ended(lab, sudo):
    config = f'alert_command = ["touch", "{FOLDER}/told"]\nalert_on = "heartbeat"\nheartbeat_interval = "2s"'
    lab.run(f"cat >{FOLDER}/config.toml", data=config.encode())
    said = lab.run(f"{SUDO} record night --detach --config config.toml")
    pid = re.search(r"stop it:  kill (\d+)", said)[1]
    assert "baytop-record-" in lab.run(f"cat /proc/{pid}/cgroup")
    for _ in range(2):
        lab.run(f"rm -f {FOLDER}/told")
        wait_for(lambda: lab.run(f"ls {FOLDER}/told", None), 240)
    assert "could not be started" not in lab.run("baytop check", None)

    lab.run(f"kill {pid}")
    until_gone(lab, pid)
    report = json.loads(lab.run(f"baytop report {FOLDER}/night --format json"))
    assert report["disks"] and report["warnings"] == []
    wait_for(lambda: not lab.run("systemctl list-units --all --no-legend 'baytop-record-*'").strip(), 240)
    assert "already exists" in lab.run(f"{SUDO} record night --detach 2>&1", 1)


def test_a_burn_in_runs_to_its_end(lab, sudo):
    device = lab.run(f"truncate -s 64M {FOLDER}/file && losetup --find --show {FOLDER}/file").strip()
    try:
        lab.run("udevadm settle")
        command = f"{SUDO} burn-in {device} --yes --json"
        until_gone(lab, json.loads(lab.run(f"{command} --detach"))["pid"])
        sheet = json.loads(lab.run(f"cat {FOLDER}/baytop/burn-in/*.json"))
        assert (sheet["stage"], sheet["verdict"]) == ("done", "pass")
        [result] = json.loads(lab.run(command))["results"]
        assert (result["verdict"], result["bytes_read"], result["resumes"]) == ("pass", 64 << 20, 0)
    finally:
        lab.run(f"losetup -d {device}", None)


def test_without_systemd_it_refuses(lab, sudo):
    hidden = f"unshare -m sh -c 'mount -t tmpfs none /run/systemd && {SUDO} record night --detach' 2>&1"
    assert "log_subcmds" in lab.run(hidden, 1)
    lab.run(f"test ! -e {FOLDER}/night")
