"""Incidents through a recording: seeks, reports, redaction and the keys."""

import json

import pytest

from baytop.cli.recordings.digests import digest_recording
from baytop.cli.reports.document import build_document, to_json
from baytop.cli.reports.html import as_html
from baytop.engine.samples.kernel import KernelLine
from baytop.stream.playback.recorded_host import ReplayFeed
from tests.support.recordings import write_recording
from tests.support.screen import open_screen
from tests.support.simulation import START
from tests.support.stalling import Stalling, every, period_of


@pytest.fixture(scope="module")
def machine():
    machine = Stalling(2).freeze(every(120, 5, 58.9)).stall_pings([179])
    machine.samples[180].append(KernelLine(START + 180, "<b>reset</b> of SERIAL0001", "ata_reset"))
    return machine.until(700)


@pytest.fixture(scope="module")
def path(machine, tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("stalls") / "stalls.baytop", machine.frames)


def test_a_seek_keeps_the_earlier_incidents_and_their_finding(machine, path):
    feed = ReplayFeed(path)
    assert feed.newest.stalls.incidents.all == machine.incidents and len(machine.incidents) == 5
    feed.seek(START + 500)
    assert feed.state.stalls.incidents.all == machine.incidents[:4]
    (found,) = feed.state.findings.active
    assert period_of(found) == pytest.approx(120, abs=1) and found.evidence[0].startswith("4 stalls in 6 min")
    feed.close()


def test_reports_have_them(path):
    digest = digest_recording(path)
    second = json.loads(to_json(build_document(digest.state)))["incidents"][1]
    assert {(stall["disk"], stall["target"]) for stall in second["stalls"]} == {("id1", None), (None, "vm")}
    assert [(other["kind"], other["name"]) for other in second["meanwhile"]] == [("kernel", "ata_reset")]
    assert "Stalls over 250 ms" in as_html([digest]) and "<b>reset" not in as_html([digest])


def test_they_are_redacted(path):
    incidents = json.dumps(build_document(digest_recording(path, redact=True).state)["incidents"])
    assert "reset" in incidents and "SERIAL0001" not in incidents and '"vm"' not in incidents


async def test_n_steps_through_stalls_and_findings(path):
    feed = ReplayFeed(path)
    feed.seek(START + 100)
    async with open_screen(feed, (120, 36)) as screen:
        await screen.press("8", "n")
        assert screen.line_with("stall 2 of 5: sdb", "pings to vm 930 ms")
        assert screen.line_with("meanwhile kernel: <b>reset</b>")
        await screen.press("N")
        assert screen.line_with("stall 1 of 5")
        await screen.press("N")
        assert screen.line_with("finding 1 of 1: recurring_stall, sdb")
