"""Several hosts, through a stand-in ssh that runs each one's sampler here."""

import json
import signal
import time
from statistics import median

import pytest

from baytop.cli.config import Config
from baytop.cli.live.session import live_session
from baytop.cli.main import run
from baytop.engine.protocol.commands import AddNote
from baytop.engine.protocol.settings import Settings
from tests.support.command import BAYTOP, baytop
from tests.support.far_hosts import FarHosts
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

QUICK = ("--seconds", "0.4", "--interval", "0.2")


@pytest.fixture
def far(tmp_path, programs, tree):
    tree.add_disk("sda", serial="")
    return FarHosts(tmp_path / "far", programs)


@pytest.fixture
def session_of(far, tree, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def start(*targets, **settings):
        return live_session(Config(Settings(interval=0.2, root=str(tree.root), **settings), targets=targets))

    return start


def until(session, condition):
    return wait_for(lambda: (session.wait(0.05), condition())[1])


def states(session):
    return [feed.link_state[0] for feed in session.feeds.values()]


def test_a_snapshot_has_each_host_and_tells_of_those_that_refuse_or_hang(far, tmp_path):
    far.refuse("locked", "locked: Permission denied (publickey,password).")
    far.hang("stuck")
    config = tmp_path / "config.toml"
    config.write_text(
        '[groups]\nrack = ["local", "locked", "stuck"]\n[limits.host_unreachable]\nseconds = 600\n'
    )
    line = baytop("check", "--group", "rack", "--config", config, "--timeout", "4", status=2).stdout
    assert line.startswith("BAYTOP CRITICAL - locked cannot be reached: locked: Permission denied")
    seen = json.loads(
        baytop("snapshot", "--json", "--local", "--host", "nas", "--host", "locked", *QUICK).stdout
    )
    assert list(seen) == ["schema", "hosts", "findings"]
    assert [(host["target"], len(host["disks"])) for host in seen["hosts"]] == [
        ("local", 1),
        ("nas", 1),
        ("locked", 0),
    ]
    assert seen["hosts"][2]["level"] == "critical"
    assert [(found["kind"], found["hosts"]) for found in seen["findings"]] == [
        ("host_unreachable", ["locked"])
    ]
    assert "password" in seen["findings"][0]["advice"]
    assert all("BatchMode=yes" in call for call in far.calls)


def test_cutting_one_of_three_leaves_the_others_live_alerts_once_and_mends_itself(
    session_of, far, programs, tmp_path
):
    told = tmp_path / "told"
    told.touch()
    programs.add(
        "tell", f'[ "$BAYTOP_KIND" != host_unreachable ] || echo "$BAYTOP_CHANGE $BAYTOP_HOST" >>{told}'
    )
    settings = {
        "alert_command": ("tell",),
        "alert_on": ("resolved",),
        "limits": {"host_unreachable.seconds": 0.1},
    }
    with session_of("a", "b", "c", **settings) as session:
        until(session, lambda: states(session) == ["up"] * 3)
        far.cut("b")
        until(session, lambda: states(session) == ["up", "lost", "up"])
        frames = {target: feed.newest.frames for target, feed in session.feeds.items()}
        until(
            session, lambda: all(session.feeds[target].newest.frames > frames[target] + 3 for target in "ac")
        )
        until(session, lambda: session.latest.headline.text.startswith("b cannot be reached"))
        until(session, lambda: "raised b" in told.read_text())
        far.mend("b")
        until(session, lambda: states(session) == ["up"] * 3 and not session.fleet.findings.active)
        assert abs(session.feeds["b"].newest.time - session.now) < 3
    # With so short a limit, a host may also be missed while it first connects.
    changes = [line for line in told.read_text().splitlines() if line.endswith(" b")]
    assert changes in (["raised b", "resolved b", "raised b", "resolved b"][:count] for count in range(1, 5))


def test_an_event_lines_up_between_clocks_five_minutes_apart(session_of, far):
    far.set_clock("fast", "+300")
    with session_of("local", "fast") as session:
        until(session, lambda: states(session) == ["up"] * 2)
        for _ in range(5):
            for target in session.feeds:
                session.send_to(target, AddNote(f"at {time.time()}"))
            count = len(notes(session, "local"))
            until(
                session,
                lambda count=count: len(notes(session, "local")) == len(notes(session, "fast")) > count,
            )
        clock = session.latest.member("fast").clock
        apart = median(
            abs(here - there) for here, there in zip(notes(session, "local"), notes(session, "fast"))
        )
    assert apart < 0.1
    assert abs(clock.ahead - 300) <= clock.error + 0.005


def notes(session, target):
    return [entry.time for entry in session.events_of(target) if entry.source == "note"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("doctor --host a --host b", "`doctor` works on one host at a time"),
        ("locate sda on --host a --local", "`locate` works on one host at a time"),
        ("snapshot --group rack", "the config has no group `rack`"),
        ("snapshot --host local --local", "use --local"),
        ("record x --host a --host b --max-size 2M", "at least 3M"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_connection(far, capsys, arguments, message):
    assert run(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert far.calls == []


def test_the_monitor_shows_and_records_each_host(far, tmp_path):
    night = tmp_path / "night"
    with Terminal([*BAYTOP, "--local", "--host", "nas", "--record", night]) as terminal:
        terminal.until("nas")
        wait_for(lambda: sum(file.stat().st_size > 500 for file in night.iterdir()) >= 2)
        terminal.type("q")
        wait_for(lambda: b"recording saved to" in terminal.output)
    hosts = json.loads(baytop("report", night, "--format", "json").stdout)["hosts"]
    assert [host["target"] for host in hosts] == ["local", "nas"]


@pytest.mark.parametrize("hosts", [(), ("--host", "nas"), ("--local", "--host", "nas")])
def test_a_recorder_reminds_of_a_lit_led_and_a_snapshot_does_not(far, tree, tmp_path, hosts):
    tree.add_enclosure(["sda"])
    assert baytop("locate", "Slot 01", "on").stderr == ""
    assert "LED" not in baytop("snapshot", *hosts, *QUICK).stderr
    assert "LED left on: Slot 01" in baytop("record", tmp_path / "night", *hosts, "--seconds", "3").stderr
