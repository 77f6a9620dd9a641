"""Findings across hosts. Each host has its own sampler, at the far end of a real ssh."""

import json
import time

import pytest

from tests.lab.two_machines import Recorders, clock_ahead, hosted_disk, lead_ssh_to_the_lab, nfs_client
from tests.support.command import baytop

pytestmark = [pytest.mark.lab, pytest.mark.long]
_STALLS_AND_PAUSES_S = [
    (2.5, 4),
    (1.5, 3),
    (3, 6),
    (2, 3),
    (1.5, 5),
    (3, 4),
    (2, 7),
    (2.5, 3),
    (2, 5),
    (3, 4),
]


def report(*paths):
    return json.loads(baytop("report", *paths, "--format", "json").stdout)


def test_slow_nfs_is_tied_to_the_log_device_and_then_to_the_network(lab, programs):
    lead_ssh_to_the_lab(programs)
    paths = {lab.folder / f"nfs-{name}.baytop": ("--host", name) for name in ("nas", "client")}
    with nfs_client(lab), Recorders(paths) as recorders:
        recorders.observe(22)
        lab.control("throttle", "NVME0", "--iops", 4)
        recorders.observe(28)
        lab.control("throttle", "NVME0")
        recorders.observe(35)
        lab.run("tc qdisc replace dev lab0 root netem delay 200ms")
        recorders.observe(28)
    on_log, on_network = report(*paths)["findings"]
    assert on_log["kind"] == "server_slow"
    assert "/mnt/nfs" in on_log["summary"]
    assert "log device nvme0n1" in on_log["summary"]
    assert on_network["kind"] == "network_slow"


def test_a_guests_stalls_are_tied_to_the_device_under_its_disk(lab, programs, tmp_path):
    lead_ssh_to_the_lab(programs)
    with clock_ahead(lab, 300), hosted_disk(lab, tmp_path) as (device, stall):
        paths = {
            lab.folder / "hosted-guest.baytop": ("--host", "guest"),
            lab.folder / "hosted-hypervisor.baytop": ("--disk", device),
        }
        with Recorders(paths) as recorders:
            recorders.observe(25)
            for seconds, pause in _STALLS_AND_PAUSES_S:
                stall(seconds)
                time.sleep(pause)
    findings = report(*paths)["findings"]
    assert {found["kind"] for found in findings} == {"hypervisor_slow"}
    assert all(device in found["summary"] for found in findings)
