import json

import pytest

from tests.lab.machine import HOME, Watch
from tests.support.command import snapshot

pytestmark = pytest.mark.lab


def test_host_brings_its_own_sampler(lab, programs):
    vm = json.loads((HOME / "run" / "state.json").read_text())
    options = f"-F none -i {vm['key']} -p {vm['port']} -q -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    programs.add("ssh", f'PATH=${{PATH#*:}} exec ssh {options} "$@"')
    seen = snapshot("--host", "root@127.0.0.1", "--interval", "1")
    disks = {disk["serial"]: disk for disk in seen["disks"]}
    assert seen["host"] == "nas-lab"
    assert (disks["BAY05"]["bay"], disks["BAY05"]["pool"], disks["BAY05"]["numa_node"]) == (
        "Slot 06",
        "tank",
        0,
    )
    assert [disks[serial]["pool"] for serial in ("SMR0", "CMR0", "USB0", "NVME0", "BAY10")] == [
        "md0",
        "vault",
        "backup",
        "tank",
        None,
    ]
    assert [node["node"] for node in seen["numa"]] == [0, 1]
    assert {device["driver"] for device in seen["usb"] if device["parent"]} == {"uas"}


def test_the_single_file_runs_the_screen_and_keys_light_the_right_bay(lab):
    with lab.screen() as terminal:
        terminal.type("/BAY05\r")
        terminal.until("/BAY05")
        terminal.type("l")
        terminal.until("Slot 06: locate LED on")
        assert lab.lit_bays() == ["Slot 06"]
    assert b"locate LED left on: Slot 06" in terminal.output
    lab.run("baytop locate all off")
    assert lab.lit_bays() == []


@pytest.mark.long
def test_a_healthy_machine_gets_no_finding(lab):
    lab.run("head -c 300M /dev/zero >/tank/filler; zpool sync tank")
    with Watch(lab, "healthy") as watch:
        watch.settle(20)
        lab.run("timeout 30 sh -c 'while :; do zpool scrub -w tank; done'", None)
        lab.run("baytop stress read tank --seconds 25 --yes")
        busy = "--rw=randread --direct=1 --ioengine=libaio --iodepth=32 --runtime=25 --time_based"
        lab.run(f"fio --thread --readonly --name=busy --filename=$(disk BAY10) {busy}")
        watch.observe(5)
    lab.run("zpool wait -t scrub tank; rm /tank/filler")
    assert [found.summary for found in watch.state.findings.all] == []


def test_disks_can_be_wiped_and_pools_exported_while_it_watches(lab):
    with Watch(lab, "watched") as watch:
        watch.settle(2)
        lab.run(
            "set -e; for i in $(seq 10); do wipefs -a $(disk BAY10); blockdev --rereadpt $(disk BAY10); done"
        )
        lab.run("set -e; zpool export vault; zpool import -d /dev vault")
        lab.run("set -e; mdadm --stop /dev/md0; mdadm --assemble /dev/md0 $(disk SMR0 SMR1)")
        watch.until(lambda state: [pool.state for pool in state.pools.all] == ["ONLINE"] * 4)
