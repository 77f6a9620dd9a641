import json

from baytop.cli.reports.finding_json import finding_json
from baytop.cli.reports.plugin import CheckResult
from baytop.engine.findings.finding import Finding
from baytop.engine.samples.mutes import ConfigMutes
from baytop.engine.state import State
from baytop.stream.status.status import Status

FAULTED = Finding(
    "pool_degraded",
    "id0",
    "critical",
    "sda has faulted",
    command="zpool offline tank sda\n# Swap the disk in Slot 01.\nzpool replace tank sda",
    impact="tank is degraded",
    at_risk=("tank/photos", "VM 101"),
)


def test_a_finding_gives_its_impact_what_is_at_risk_and_its_steps():
    found = json.loads(json.dumps(finding_json(FAULTED)))
    assert (found["impact"], found["at_risk"]) == ("tank is degraded", ["tank/photos", "VM 101"])
    assert found["steps"] == [
        {"text": None, "command": "zpool offline tank sda"},
        {"text": "Swap the disk in Slot 01.", "command": None},
        {"text": None, "command": "zpool replace tank sda"},
    ]
    bare = finding_json(Finding("hot_disk", "id0", "warning", "sda is hot"))
    assert (bare["impact"], bare["at_risk"], bare["steps"], bare["command"]) == (None, (), [], None)


def test_check_gives_the_same_keys_as_a_report_but_for_the_times():
    (checked,) = json.loads(CheckResult.of([Status("nas", 0.0, (FAULTED,))], ConfigMutes()).as_json())[
        "findings"
    ]
    assert finding_json(FAULTED, State()).keys() - checked.keys() == {"start", "end"}
