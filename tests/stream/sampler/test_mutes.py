"""Mutes, from the command or the config to the engine, the outputs and the alerts."""

import os

import pytest

from baytop.cli.reports.document import build_document
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.sections import snapshot_sections
from baytop.collectors.zfs.pools import ZpoolSource
from baytop.engine.findings.finding import Evidence, Finding
from baytop.engine.findings.muting import has_worsened
from baytop.engine.protocol.commands import MuteFinding, UnmuteFinding
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.text.headline import headline
from baytop.engine.text.prometheus import render_metrics
from baytop.stream.sampler.mutes import MuteKeeper, SavedMute, mutes_path, read_mutes
from baytop.stream.status.absence import Visibility
from tests.support.watcher import Inbox, Watcher
from tests.support.zpool_text import install_zpool, status

HOT = "hot_disk:SERIAL-A"


@pytest.fixture
def inbox(tree, programs):
    tree.add_disk("sda", "SERIAL-A", rotating=True)
    tree.add_disk("sdb", "SERIAL-B", rotating=True)
    return Inbox(programs)


@pytest.fixture
def watcher(tree, inbox):
    watcher = Watcher(tree)
    watcher.heat(sda=60)
    return watcher


def muted(watcher):
    return [found.id for found in watcher.state.findings.muted]


def test_what_is_muted_stays_in_sight_as_muted(watcher):
    assert watcher.send(MuteFinding(HOT)).message.startswith("muted until it gets worse")
    state = watcher.state
    assert headline(state) == ("info", "nothing but 1 muted finding: sda is too hot: 60 °C")
    assert [found["muted"] for found in build_document(state)["findings"]] == [True]
    assert "; muted until it gets worse" in as_text(snapshot_sections(state))
    metrics = render_metrics(state).splitlines()
    assert {'baytop_findings{kind="hot_disk"} 0', 'baytop_findings_muted{kind="hot_disk"} 1'} <= set(metrics)
    level, text = headline(watcher.heat(sdb=56))
    assert (level, text[:14], text[-9:]) == ("warning", "sdb is too hot", "(1 muted)")


def test_a_mute_reaches_another_baytop_and_so_does_its_end(tree, watcher):
    watcher.send(MuteFinding(HOT))
    other = Watcher(tree)
    other.heat(sda=60)
    assert muted(other) == [HOT]
    other.send(UnmuteFinding(HOT))
    watcher.step()
    assert muted(other) == muted(watcher) == []


@pytest.mark.parametrize("seconds", [None, 7200])
def test_getting_worse_ends_a_mute_for_good_and_alerts(watcher, inbox, seconds):
    watcher.send(MuteFinding(HOT, seconds))
    watcher.heat(sda=62)
    assert muted(watcher) == [HOT]
    watcher.heat(sda=75)
    watcher.heat(sda=60)
    assert (muted(watcher), read_mutes(), inbox.changes) == ([], {}, ["raised", "escalated"])


def test_a_timed_mute_holds_through_a_return_which_is_alerted_when_it_ends(watcher, inbox):
    watcher.send(MuteFinding(HOT, 3600))
    watcher.heat(sda=30)
    watcher.run(120)
    watcher.heat(sda=60)
    assert (muted(watcher), inbox.changes) == ([HOT], ["raised", "resolved"])
    watcher.step(3600)
    watcher.run()
    assert (muted(watcher), inbox.changes) == ([], ["raised", "resolved", "raised"])


@pytest.mark.parametrize("restart", [False, True])
def test_an_untimed_mute_ends_with_its_finding(tree, watcher, restart):
    watcher.send(MuteFinding(HOT))
    if restart:
        watcher.close()
        watcher = Watcher(tree)
    watcher.heat(sda=30)
    watcher.run(120)
    assert read_mutes() == {}


def test_a_mute_holds_at_once_while_the_state_folder_cannot_be_written(watcher):
    mutes_path().parent.mkdir(parents=True, exist_ok=True)
    (obstacle := mutes_path().with_suffix(".new")).mkdir()
    watcher.send(MuteFinding(HOT))
    assert muted(watcher) == [HOT]
    assert "holds only in this baytop" in watcher.notices[-1].message
    os.rmdir(obstacle)
    watcher.step()
    assert (list(read_mutes()), list(watcher.sources[MuteKeeper].close())) == ([HOT], [])


@pytest.mark.parametrize(
    "config",
    [
        ConfigMutes(kinds=("hot_disk",)),
        ConfigMutes(subjects=("sda",)),
        ConfigMutes(subjects=("SERIAL-A",)),
        ConfigMutes(findings=("hot_disk:sda",)),
    ],
)
def test_the_config_mutes_even_a_critical(tree, inbox, config):
    watcher = Watcher(tree, mute=config)
    watcher.heat(sda=90)
    assert (muted(watcher), inbox.changes) == ([HOT], [])
    assert "the config mutes it" in watcher.send(UnmuteFinding(HOT)).message


def data_errors(programs, count, members=(0, 0)):
    rows = [f"  {name} ONLINE 0 0 {errors}" for name, errors in zip(("sda", "sdb"), members)]
    text = status("\n".join(["mirror-0 ONLINE 0 0 0", *rows]))
    install_zpool(programs, text.replace("No known data errors", f"{count} data errors, use '-v' for a list"))


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("members", [(0, 0), (40, 40)], ids=["its own count", "an effect's count"])
def test_a_mute_ends_with_an_alert_when_a_count_grows_much_worse(tree, programs, inbox, restarted, members):
    data_errors(programs, 1, members)
    watcher = Watcher(tree, ZpoolSource)
    (found,) = watcher.run().findings.active
    watcher.send(MuteFinding(found.id))
    data_errors(programs, 3, members)
    watcher.run()
    assert (muted(watcher), inbox.changes) == ([found.id], ["raised"])
    data_errors(programs, 200_000, members)
    if restarted:
        watcher.close()
        watcher = Watcher(tree, ZpoolSource)
    watcher.run()
    assert (muted(watcher), read_mutes(), inbox.changes) == ([], {}, ["raised", "escalated"])


@pytest.mark.parametrize(
    ("name", "unit", "then", "now", "is_worse"),
    [
        ("reallocated", "", 8, 17, False),
        ("reallocated", "", 8, 18, True),
        ("corrected", "errors", 500, 999, False),
        ("corrected", "errors", 500, 1000, True),
        ("latency", "ms", 100, 900, False),
        ("failed_probes", "", 8, 900, False),
    ],
)
def test_what_is_much_worse_for_a_mute_that_was_saved_without_counts(name, unit, then, now, is_worse):
    def found(value):
        return Finding("any", "A", "warning", "", measurements=(Evidence("", name, value, unit),))

    assert has_worsened(found(now), SavedMute(found(then), Visibility()).mute) == is_worse
