import pytest

from baytop.cli.reports.document import build_document
from baytop.cli.reports.layout import as_text
from baytop.cli.reports.sections import snapshot_sections
from baytop.engine.samples.hardware import Smart
from baytop.engine.samples.session import HostInfo, SourceStatus
from baytop.engine.text.bedtime import describe_bedtime, worst_bedtime
from tests.engine.model.scan_limits.scanning import Scanning, load, reading, writing
from tests.support.simulation import Second

PACED = load(reading(150, 0.5), writing(150, 0.99))
SOUND = [Smart(f"id{number}", passed=True) for number in range(4)]


def rebuilding(*samples, alerts="on", layout="raidz1-0", seconds=20, disks=PACED, mib=450):
    return (
        Scanning(HostInfo("nas", alerts=alerts), *samples, layout=layout).run(seconds, disks, mib=mib).state
    )


def line(state, width=1000):
    return describe_bedtime(state, worst_bedtime(state), width)


def test_with_no_redundancy_it_is_a_risk_and_every_survivor_must_stay():
    state = rebuilding(*SOUND, alerts="off")
    assert line(state).startswith("Can I go to bed? Risky: tank is done at ")
    assert line(state).endswith(
        "one more loss can destroy tank; do not pull sda, sdb and sdc; the survivors show no fault; no alert is set up"
    )


def test_yes_needs_redundancy_sound_survivors_and_an_alert_that_works():
    failing = SourceStatus("alert command", "unavailable", "exit status 1", broken=True)
    assert worst_bedtime(rebuilding(*SOUND, layout="mirror-0")).answer == "yes"
    assert worst_bedtime(rebuilding(*SOUND, layout="mirror-0", alerts="off")).answer == "risky"
    assert worst_bedtime(rebuilding(*SOUND, failing, layout="mirror-0")).answer == "risky"
    assert worst_bedtime(rebuilding(Smart("id0", passed=False), layout="mirror-0")).answer == "risky"


def test_a_failing_survivor_without_redundancy_is_a_no_and_is_named_first():
    state = rebuilding(Smart("id2", passed=False))
    assert line(state).startswith("Can I go to bed? No:") and "do not pull sdc, sda and sdb; sdc is" in line(
        state
    )


def test_what_was_not_read_is_not_called_well():
    assert "SMART is not read; it is not known whether an alert is set up" in line(rebuilding(alerts=None))


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"seconds": 2},
        {"mib": 1},
        {"alerts": "configured"},
        {"seconds": 40, "mib": 0, "disks": {"id1": Second(hung=True)}},
    ],
)
def test_all_five_facts_fit_in_80_columns(case):
    words = line(rebuilding(**case), 79)
    assert len(words) <= 79 and words.count("; ") == 4


def test_a_scrub_has_no_such_line():
    assert worst_bedtime(Scanning(kind="scrub").run(2, {}).state) is None


def test_the_snapshot_and_the_json_have_the_line_and_the_limit():
    state = rebuilding(*SOUND)
    (pool,) = build_document(state)["pools"]
    limit, text = pool["scans"][0]["limit"], as_text(snapshot_sections(state))
    assert (limit["kind"], list(limit), pool["limited_by"]) == ("target_disk", ["kind", "summary"], ("id3",))
    assert (pool["bedtime"]["next_loss"], pool["bedtime"]["keep"]) == ("fatal", ["id0", "id1", "id2"])
    assert limit["summary"] in text and pool["bedtime"]["summary"] in text
