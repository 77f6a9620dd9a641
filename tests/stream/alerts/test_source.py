"""Alerts from real sources and rules on a stand-in tree, across restarts."""

import time
from functools import partial

import pytest

from baytop.collectors.linux.disks import LinuxDisks
from baytop.collectors.linux.kernel_log import KernelLog
from baytop.collectors.linux.lvm import LvmSource
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.findings.finding import Evidence, Finding
from baytop.engine.samples.hardware import Smart, Temperature
from baytop.engine.samples.pools import Scan, Scans
from baytop.engine.samples.session import RecordingStatus, SourceStatus
from baytop.engine.text.headline import headline
from baytop.stream.alerts.alert import Alert, variables_for
from baytop.stream.sampler.mutes import MuteKeeper
from baytop.stream.status.absence import Absences, Visibility
from baytop.stream.status.status_file import StatusFile
from tests.support.watcher import Inbox, Watcher
from tests.support.zpool_text import install_zpool, status

DISKS = ("sda", "sdb", "sdc", "sdd")
FILES = tuple(f"/var/tmp/member-{number}" for number in range(4))


@pytest.fixture
def inbox(tree, programs):
    for name in DISKS:
        tree.add_disk(name, f"SERIAL-{name}", rotating=True)
    return Inbox(programs)


def raidz2(programs, *faulted, members=DISKS):
    state = "DEGRADED" if faulted else "ONLINE"
    rows = [f"  {name} {'FAULTED' if name in faulted else 'ONLINE'} 0 0 0" for name in members]
    install_zpool(programs, status("\n".join([f"raidz2-0 {state} 0 0 0", *rows]), state=state))


def test_a_fault_that_grows_and_is_cured_around_a_restart_is_raised_escalated_and_resolved(
    tree, programs, inbox
):
    raidz2(programs, FILES[0], members=FILES)
    first = Watcher(tree, ZpoolSource)
    first.run()
    first.close()
    second = Watcher(tree, ZpoolSource)
    second.run(120)
    assert inbox.changes == ["raised"]
    raidz2(programs, *FILES[:2], members=FILES)
    second.run()
    raidz2(programs, members=FILES)
    second.run(240)
    assert inbox.changes == ["raised", "escalated", "resolved"]
    assert (len(set(inbox.column(1))), inbox.column(2)) == (1, ["warning", "critical", "critical"])


@pytest.mark.parametrize("pulled_while_watched", [True, False])
def test_a_disk_that_is_still_missing_after_a_restart_is_neither_raised_nor_resolved(
    tree, programs, inbox, pulled_while_watched
):
    raidz2(programs, *([] if pulled_while_watched else ["sda"]))
    first = Watcher(tree, ZpoolSource)
    first.run()
    tree.remove_disk("sda")
    raidz2(programs, "sda")
    if pulled_while_watched:
        first.run(30)
    first.close()
    told = inbox.changes
    assert set(told) == {"raised"}
    second = Watcher(tree, ZpoolSource)
    second.run(240)
    assert (inbox.changes, len(second.state.findings.active)) == (told, 1)
    raidz2(programs, members=DISKS[1:])
    second.run(240)
    assert inbox.changes == told + ["resolved"] * len(told)


@pytest.fixture
def told_of_heat(tree, inbox):
    earlier = Watcher(tree)
    earlier.heat(sda=60)
    earlier.close()
    assert inbox.changes == ["raised"]


def test_a_cure_while_none_ran_is_resolved_only_once_the_disk_has_been_read(tree, inbox, told_of_heat):
    watcher = Watcher(tree)
    watcher.run(600)
    watcher.heat(sdb=30)
    watcher.run(600)
    watcher.heat(sda=30)
    assert inbox.changes == ["raised"]
    watcher.run(90)
    assert (inbox.changes, inbox.column(1)[1]) == (["raised", "resolved"], "hot_disk:SERIAL-sda")


def test_a_baytop_that_watches_other_disks_resolves_nothing(tree, inbox, told_of_heat):
    other = Watcher(tree, disks=("sdb",))
    other.heat(sdb=30)
    other.run(600)
    assert inbox.changes == ["raised"]


def test_a_baytop_does_not_resolve_what_another_still_sees(tree, inbox):
    seeing, blind = Watcher(tree), Watcher(tree)
    seeing.heat(sda=60)
    blind.heat(sda=50)
    blind.run(600)
    assert inbox.changes == ["raised"]
    seeing.close()
    blind.run(120)
    assert inbox.changes == ["raised", "resolved"]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_disk_that_has_gone_is_not_called_cured(tree, inbox, restarted):
    watcher = Watcher(tree)
    watcher.heat(sda=60)
    tree.remove_disk("sda")
    if restarted:
        watcher.close()
        watcher = Watcher(tree)
        watcher.heat(sdb=30)
    watcher.run(600)
    assert inbox.changes == ["raised", "ended"]


def test_a_pool_that_has_gone_is_not_called_cured(tree, programs, inbox):
    raidz2(programs, "sda")
    watcher = Watcher(tree, ZpoolSource)
    watcher.run()
    install_zpool(programs, "no pools available\n")
    watcher.run(600)
    assert inbox.changes == ["raised", "ended"]


@pytest.mark.parametrize(("is_removed", "change"), [(False, "resolved"), (True, "ended")])
def test_a_thin_pool_is_cured_by_room_and_ends_when_the_last_is_removed(
    tree, programs, inbox, is_removed, change
):
    tree.add_mapping("dm-0", "pve-data_tdata", "LVM-x", "sda")
    status = "pve-data-tpool: 0 4096 thin-pool 7 10/100 {}/1000 - rw"
    programs.printing("dmsetup", status.format(900))
    watcher = Watcher(tree, LvmSource)
    watcher.run()
    programs.printing("dmsetup", status.format(100))
    if is_removed:
        tree.path("/sys/block/sda/holders/dm-0").unlink()
    watcher.run(1200)
    assert inbox.changes == ["raised", change]


def test_what_fades_by_age_is_not_called_cured(tree, inbox):
    tree.log("Out of memory: Killed process 4711 (smbd) total-vm:9kB, anon-rss:9kB, file-rss:0kB", ago=5)
    watcher = Watcher(tree, KernelLog)
    watcher.run()
    watcher.run(30 * 86400)
    assert inbox.changes == ["raised", "ended"]


def test_an_end_that_is_no_cure_is_worded_so():
    alert = Alert(
        "resolved", Finding("hot_disk", "A", "warning", "sda is hot"), "nas", 0.0, caveat="it has gone"
    )
    message = variables_for([alert])["BAYTOP_MESSAGE"]
    assert message == "nas: no longer seen, and not known to be cured: sda is hot\n- it has gone"


def test_a_finding_that_goes_with_its_source_is_resolved_only_when_that_is_back(tree, inbox):
    watcher = Watcher(tree)
    watcher.heat(sda=60)
    watcher.emit(Smart("SERIAL-sda", problem="no answer"))
    watcher.emit(Temperature("SERIAL-sda"))
    watcher.run(600)
    assert "resolved" not in inbox.changes
    watcher.heat(sda=30)
    watcher.run(600)
    assert inbox.changes[-1] == "resolved"


def checksum_errors(programs, count):
    rows = [f"  {name} ONLINE 0 0 {count if name == 'sdd' else 0}" for name in DISKS]
    install_zpool(programs, status("\n".join(["raidz2-0 ONLINE 0 0 0", *rows])))


def test_a_baytop_of_one_disk_leaves_the_others_to_the_recorder(tree, programs, inbox):
    checksum_errors(programs, 0)
    service = Watcher(tree, ZpoolSource, StatusFile, role="recorder")
    service.run(30)
    checksum_errors(programs, 56)
    burn_in = Watcher(tree, ZpoolSource, disks=("sda",))
    assert burn_in.run().findings.active and inbox.changes == []
    service.close()
    burn_in.run()
    checksum_errors(programs, 0)
    burn_in.run(600)
    assert inbox.changes == ["raised", "resolved"]


def test_a_pool_that_is_read_before_the_disks_are_listed_is_not_told_of_twice(tree, programs, inbox):
    checksum_errors(programs, 56)
    service, second = Watcher(tree, ZpoolSource), Watcher(tree, ZpoolSource)
    service.run()
    lister = second.sources.pop(LinuxDisks)
    assert [found.id for found in second.run(6).findings.active] == ["vdev_errors:tank/sdd"]
    second.sources[LinuxDisks] = lister
    second.run(600)
    service.run(600)
    assert inbox.changes == ["raised"]


def test_what_was_told_of_an_unlisted_member_is_not_resolved_while_it_holds(tree, programs, inbox):
    checksum_errors(programs, 56)
    blind = Watcher(tree, ZpoolSource)
    del blind.sources[LinuxDisks]
    blind.run(60)
    blind.close()
    assert inbox.column(1) == ["vdev_errors:tank/sdd"]
    Watcher(tree, ZpoolSource).run(600)
    assert set(inbox.changes) == {"raised"}


def test_a_baytop_without_probes_does_not_resolve_failed_probes(tree, inbox):
    watcher = Watcher(tree, probe=False)
    failed = (Evidence("", "failed_probes", 8),)
    found = Finding("disk_health", "SERIAL-sda", "critical", "", disks=("SERIAL-sda",), measurements=failed)
    could_see = partial(Absences(watcher.machine.settings).could_see, watcher.run(), found)
    assert (could_see(Visibility(probing=True)), could_see(Visibility())) == (False, True)


@pytest.mark.parametrize(("faulted", "state"), [((), "ONLINE"), (("sda",), "DEGRADED")])
def test_the_end_of_a_rebuild_has_its_time_and_the_state_that_the_pool_settles_in(
    tree, programs, inbox, faulted, state
):
    raidz2(programs, "sda")
    watcher = Watcher(tree, ZpoolSource, alert_on=("rebuild_ended",))
    ended = watcher.run().wall
    watcher.emit(Scans("md", (Scan("tank", "resilver", "finished", ended=ended),)))
    watcher.run(6)
    raidz2(programs, *faulted)
    watcher.run(60)
    assert inbox.column(3)[-1].endswith(
        f"{time.strftime('%H:%M', time.localtime(ended))}, and tank is {state}"
    )


def test_a_heartbeat_tells_of_a_recording_that_is_being_lost(tree, inbox):
    watcher = Watcher(tree, alert_on=("heartbeat",), role="recorder")
    watcher.emit(RecordingStatus("/night", problem="no space"))
    watcher.run()
    assert inbox.column(2) == ["warning"]
    assert inbox.column(3) == ["baytop is watching: the recording is not being written: no space"]


def test_a_slow_disk_is_given_time_to_be_found_again(tree, inbox):
    watcher = Watcher(tree)
    absences, slow = Absences(watcher.machine.settings), Finding("slow_disk", "SERIAL-sda", "warning", "slow")
    verdicts = [
        list(absences.review(watcher.step(seconds), [(slow, Visibility())])) for seconds in (1, 110, 60, 20)
    ]
    assert verdicts == [[], [], [(slow, False)], [(slow, True)]]


def test_losing_the_source_is_told_once_as_unknown_and_not_as_a_cure(tree, inbox):
    watcher = Watcher(tree)
    watcher.heat(sda=60)
    watcher.emit(SourceStatus("smart", "unavailable", "smartctl crashes", broken=True))
    watcher.run(600)
    assert inbox.changes == ["raised", "unknown"]


def test_mutes_that_are_never_read_hold_up_no_alert(tree, inbox):
    watcher = Watcher(tree)
    del watcher.sources[MuteKeeper]
    watcher.heat(sda=60)
    assert inbox.changes == ["raised"]


def test_a_failed_delivery_is_shown_until_it_has_been_made(tree, inbox):
    inbox.fail()
    watcher = Watcher(tree)
    state = watcher.heat(sda=60)
    assert headline(state).text.endswith("; alerts are not being delivered")
    assert "no route to the relay; 1 alert will be tried again" in state.source("alert command").detail
    inbox.work()
    watcher.run(60)
    assert (inbox.changes, state.source("alert command").state) == (["raised"], "ok")
    assert [notice.ok for notice in watcher.notices] == [False, True]


@pytest.mark.parametrize("alert_on", [(), ("rebuild_ended",)])
def test_the_end_of_a_rebuild_is_told_once_and_only_if_asked_for(tree, programs, inbox, alert_on):
    watchers = [Watcher(tree, alert_on=alert_on) for _ in range(2)]
    now = watchers[0].time
    old = Scan("attic", "resilver", "finished", started=now - 9000, ended=now - 8000)
    running = Scan("tank", "resilver", "running", started=now - 7200)
    done = Scan("tank", "resilver", "finished", started=now - 7200, ended=now, errors=3)
    for scan in (running, done):
        for watcher in watchers:
            watcher.emit(Scans("zfs", (old, scan)))
            watcher.run()
    expected = ["the resilver of tank has finished after 2h00m, with 3 errors"] if alert_on else []
    assert [summary.partition(";")[0] for summary in inbox.column(3)] == expected


@pytest.mark.parametrize(("role", "beats"), [("recorder", 3), ("monitor", 0)])
def test_only_a_recorder_sends_heartbeats(tree, inbox, role, beats):
    Watcher(tree, alert_on=("heartbeat",), heartbeat_interval=250, role=role).run(840)
    assert inbox.changes == ["heartbeat"] * beats


def test_a_reboot_that_empties_the_log_ends_a_finding_only_once_it_would_have_faded(tree, inbox):
    tree.log("PANIC: zfs: adding existent segment to range tree")
    before = Watcher(tree, KernelLog)
    before.run()
    before.close()
    tree.write("/dev/kmsg", b"")
    tree.write("/proc/stat", f"btime {int(before.time) + 1}")
    after = Watcher(tree, KernelLog)
    after.run(6 * 86400)
    assert (inbox.changes, after.state.findings.active) == (["raised"], [])
    after.run(2 * 86400)
    assert inbox.changes == ["raised", "ended"]
