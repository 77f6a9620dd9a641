import pytest

from tests.support.waiting import wait_for

pytestmark = [pytest.mark.lab, pytest.mark.long]
FOLDER = "/var/tmp/alerts"
CONFIG = f"""
alert_command = ["sh", "-c", 'echo "$BAYTOP_CHANGE $BAYTOP_SEVERITY $BAYTOP_ID" >>{FOLDER}/told']
alert_on = ["resolved", "unknown"]
probe = false
"""


@pytest.fixture
def pool(lab):
    """A raidz2 on files, whose members can be faulted without harm to the other pools."""
    lab.run(f"mkdir {FOLDER} && cd {FOLDER} && touch told && cat >config.toml", data=CONFIG.encode())
    lab.run(f"cd {FOLDER} && truncate -s 80M 1 2 3 4 && zpool create -m none grow raidz2 {FOLDER}/[1-4]")
    yield
    lab.run(f"cd {FOLDER}; kill $(cat pid); zpool destroy -f grow; rm -r {FOLDER} /var/run/baytop", None)
    lab.run("rm -f ~/.local/state/baytop/alerts-*")


def test_a_fault_that_grows_and_is_cured_around_a_restart_is_told_exactly_thrice(lab, pool):
    def record(name):
        pid = lab.run(f"baytop record {FOLDER}/{name} --detach --config {FOLDER}/config.toml").split()[-1]
        lab.run(f"echo {pid} >{FOLDER}/pid")
        wait_for(lambda: lab.run(f"ls /var/run/baytop/status-{pid}.json", None), 120)
        return pid

    def told():
        return [line.split() for line in lab.run(f"sleep 2; grep grow {FOLDER}/told", None).splitlines()]

    lab.run(f"zpool offline -f grow {FOLDER}/1")
    first = record("first")
    wait_for(told, 120)
    lab.run(f"kill {first}; while kill -0 {first} 2>/dev/null; do sleep 0.2; done")
    second = record("second")
    wait_for(lambda: lab.run(f"grep -l ':grow' /var/run/baytop/status-{second}.json", None), 60)
    lab.run(f"zpool offline -f grow {FOLDER}/2")
    wait_for(lambda: len(told()) > 1, 120)
    verdict = lab.json("check", 2)
    assert verdict["recorders"] == [int(second)]
    lab.run("zpool clear grow")
    wait_for(lambda: len(told()) > 2, 180)
    changes, severities, ids = zip(*told())
    assert (changes, severities) == (("raised", "escalated", "resolved"), ("warning", "critical", "critical"))
    assert set(ids) == {"pool_degraded:grow"}
