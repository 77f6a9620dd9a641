from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab.machine import Watch
from tests.lab.test_4_rebuilds import agree, both_readers
from tests.support.waiting import wait_for

pytestmark = pytest.mark.lab


def test_the_bay_of_a_pulled_disk_can_be_lit(lab):
    lab.run("baytop locate all off")
    with lab.screen() as terminal:
        terminal.type("/BAY10\r")
        terminal.until("/BAY10")
        lab.control("unplug", "BAY10")
        terminal.until(" gone")
        terminal.type("l")
        terminal.until("Slot 11: locate LED on")
        assert lab.lit_bays() == ["Slot 11"]
        terminal.type("L")
        wait_for(lambda: lab.lit_bays() == [])
    lab.run('[ -z "$(disk BAY10)" ] && baytop locate BAY10 on')
    assert lab.lit_bays() == ["Slot 11"]
    lab.run("baytop locate 'Slot 11' off; baytop locate 'Slot 12' on")
    assert lab.lit_bays() == ["Slot 12"]


@pytest.mark.long
def test_a_usb_crash_is_one_dropout_also_for_a_baytop_that_starts_afterwards(lab):
    with both_readers(lab, "usb-crash") as (watch, text):
        disks = [watch.disk(serial) for serial in ("USB0", "USB1")]
        old_names, probes = [disk.name for disk in disks], [disk.probe_histogram.count for disk in disks]
        lab.scenario("usb-crash")
        watch.until(
            lambda state: (
                all(disk.gone_since is None for disk in disks) and state.pools.get("backup").suspended
            )
        )
        watch.observe(10)
        agree(watch, text, "backup")
    assert sorted(watch.blamed) == [("pool_suspended", "USB0", "USB1"), ("usb_dropout", "USB0", "USB1")]
    assert [disk for disk in watch.state.disks if disk.info.transport == "usb"] == disks
    assert [disk.name for disk in disks] != old_names
    assert all(disk.probe_histogram.count > before for disk, before in zip(disks, probes))

    later = lab.json("snapshot")
    (dropout,) = (found for found in later["findings"] if found["kind"] == "usb_dropout")
    assert sorted(dropout["disks"]) == ["USB0", "USB1"]
    assert all(name in dropout["summary"] for name in old_names)
    (pool,) = (pool for pool in later["pools"] if pool["name"] == "backup")
    assert (pool["state"], pool["advice"][0]["command"]) == ("SUSPENDED", "zpool clear backup")


@pytest.mark.long
def test_a_stress_run_stops_when_its_disk_is_pulled(lab):
    with Watch(lab, "pulled", "--no-probe") as watch, ThreadPoolExecutor() as pool:
        run = pool.submit(lab.json, "stress seek USB0 --seconds 300 --yes", 1)
        watch.until(lambda state: state.disks and (io := watch.disk("USB0").io) and io.reads_per_s > 20)
        lab.control("unplug", "USB0")
        result = run.result()
    assert result["state"] == "stopped" and result["seconds"] < 100
