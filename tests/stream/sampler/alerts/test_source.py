"""Alerts from real sources and rules on a stand-in tree, across restarts."""

import pytest

from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.findings.finding import Finding
from baytop.engine.samples.pools import Scan, Scans
from baytop.engine.samples.session import SourceStatus
from baytop.engine.text.headline import headline
from baytop.stream.sampler.absence import Absences, Viewpoint
from baytop.stream.sampler.mutes import MuteKeeper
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


def test_a_slow_disk_is_given_time_to_be_found_again(tree, inbox):
    watcher = Watcher(tree)
    absences, slow = Absences(watcher.machine.settings), Finding("slow_disk", "SERIAL-sda", "warning", "slow")
    verdicts = [
        list(absences.review(watcher.step(seconds), [(slow, Viewpoint())])) for seconds in (1, 110, 60, 20)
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
