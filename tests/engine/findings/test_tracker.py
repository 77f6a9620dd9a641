"""The life of a finding, with rules that report what the test tells them to."""

import pickle
from dataclasses import replace

import pytest

from baytop.engine.findings import catalog
from baytop.engine.findings.finding import Evidence
from baytop.engine.findings.kind import Harm, Kind, Limit, Tier
from baytop.engine.findings.muting import mute_for
from baytop.engine.findings.rule import Problem, Remedy, Rule, Subject, Unknown
from baytop.engine.samples.mutes import ConfigMutes, Mutes
from baytop.engine.samples.session import Limits, SourceStatus
from baytop.engine.text.headline import headline
from tests.support.simulation import START, Simulation, make_disk

CABLE = Kind("cable", Tier.LINK, does=Harm.ANY_IO)
ERRORS = Kind(
    "errors",
    Tier.DISK,
    does=Harm.HANGS,
    shows=Harm.FAILS,
    needs=("smart",),
    marks={"warning": "suspect"},
    limits={"count": Limit(5, "", "")},
)
PATIENT = Kind("patient", Tier.DISK, raise_after=20)
STUCK = Kind("stuck", Tier.SERVICE, shows=Harm.HANGS)


def problem(kind=ERRORS, disk="id0", severity="warning", **details):
    return Problem(
        kind, Subject("disk", disk), severity, f"{kind.name} on {disk}", **{"disks": (disk,), **details}
    )


class Told(Rule):
    kinds, every, reports = (CABLE, ERRORS, PATIENT, STUCK), 1, ()

    def evaluate(self, model):
        for report in self.reports:
            if isinstance(report, Exception):
                raise report
            yield report


class Script:
    def __init__(self):
        self.simulation = Simulation([make_disk(number) for number in range(3)])
        self.state, self.changes = self.simulation.state, []

    def run(self, seconds, *reports, sample=None):
        Told.reports = reports
        for second in range(seconds):
            self.simulation.run(1, None, *([sample] if sample and not second else []))
            self.changes += [(change.type, change.finding.id) for change in self.state.findings.changes]
        return self.state.findings

    @property
    def types(self):
        return [change for change, _ in self.changes]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.setattr(catalog, "RULES", (Told,))
    for kind in Told.kinds:
        monkeypatch.setitem(catalog.KINDS, kind.name, kind)
    return Script()


def test_a_fault_that_grows_and_is_cured_is_raised_escalated_and_resolved(script):
    for severity in ("info", "warning", "critical", "warning", "critical", "warning"):
        script.run(3, problem(severity=severity))
    assert script.state.findings.active[0].worst_severity == "critical"
    (ended,) = script.run(70).all
    assert script.types == ["raised", "escalated", "escalated", "resolved"]
    assert (ended.severity, ended.status, ended.start, ended.end) == (
        "critical",
        "resolved",
        START + 1,
        START + 19,
    )


def test_trouble_that_soon_returns_is_the_same_finding_and_later_a_new_one(script):
    for _ in range(3):
        script.run(5, problem())
        script.run(40)
    assert (script.types, len(script.state.findings.all)) == (["raised"], 1)
    script.run(30)
    first, second = script.run(1, problem()).all
    assert script.types == ["raised", "resolved", "raised"]
    assert first.id == second.id == "errors:id0" and first.episode != second.episode


def test_a_cause_takes_the_place_and_the_severity_of_its_effects(script):
    effects = [problem(disk=f"id{number}", severity="critical") for number in (0, 1)]
    findings = script.run(
        3, problem(CABLE, "port", disks=(), parts=("id0", "id1")), *effects, problem(disk="id2")
    )
    cause, other = findings.all
    assert (cause.severity, cause.explains, other.id) == (
        "critical",
        ("errors:id0", "errors:id1"),
        "errors:id2",
    )
    assert cause.evidence == ("as a result, errors on id0", "as a result, errors on id1")
    assert {found.explained_by for found in findings.explained} == {"cable:port"}


def test_a_finding_that_was_announced_and_then_explained_is_still_resolved(script):
    script.run(5, problem())
    script.run(5, problem(), problem(CABLE))
    assert [found.kind for found in script.run(70).all] == ["cable"]
    assert [change for change, key in script.changes if key == "errors:id0"] == [
        "raised",
        "explained",
        "resolved",
    ]


def test_an_effect_that_outlasts_its_cause_is_raised_then(script):
    script.run(5, problem(), problem(CABLE))
    script.run(1, problem())
    assert script.changes == [("raised", "cable:id0"), ("raised", "errors:id0")]


@pytest.mark.parametrize(
    "details", [{"latest": START + 9}, {"explainable": False}, {"disks": ("id0", "id1")}]
)
def test_what_a_cause_cannot_account_for_stands_beside_it(script, details):
    assert len(script.run(2, problem(CABLE, explains_until=START), problem(**details)).active) == 2


def test_a_chain_of_causes_ends_at_its_root(script):
    (root,) = script.run(
        2,
        problem(STUCK, "txg_sync", disks=(), parts=("id0", "id1"), anywhere=True),
        problem(),
        problem(CABLE),
    ).active
    assert (root.id, set(root.explains)) == ("cable:id0", {"errors:id0", "stuck:txg_sync"})


@pytest.mark.parametrize(
    ("reports", "sample"),
    [
        ([Unknown(ERRORS, Subject("disk", "id0"))], None),
        ([KeyError("sda")], None),
        ([], SourceStatus("smart", "stale")),
        ([], SourceStatus("smart", "unavailable", broken=True)),
        ([problem()], SourceStatus("smart", "unavailable", broken=True)),
    ],
)
def test_losing_the_data_is_not_a_cure(script, reports, sample):
    script.run(3, problem())
    (found,) = script.run(200, *reports, sample=sample).active
    assert (found.status, script.types) == ("unknown", ["raised", "unknown"])
    assert headline(script.state) == ("warning", "errors on id0 (as last seen; it cannot be checked now)")
    script.run(70, sample=SourceStatus("smart", "ok"))
    assert script.types == ["raised", "unknown", "resolved"]


def test_a_problem_is_only_suspected_until_its_time_is_up(script):
    assert not script.run(15, problem(PATIENT)).active
    assert headline(script.state) == ("unknown", "patient on id0")
    (found,) = script.run(15, problem(PATIENT)).active
    assert found.start == START + 1


def test_what_was_over_before_it_was_seen_is_listed_once_and_not_announced(script):
    findings = script.run(20, problem(start=START - 900, end=START - 100))
    assert ([found.end for found in findings.all], findings.active, script.changes) == ([START - 100], [], [])


def test_a_disk_is_marked_for_as_long_as_a_finding_says_so(script):
    script.run(1, problem(), problem(CABLE))
    assert [disk.health for disk in script.state.disks] == ["suspect", "ok", "ok"]
    script.run(1)
    assert {disk.health for disk in script.state.disks} == {"ok"}


def test_figures_are_kept_beside_their_sentences(script):
    figure = Evidence("7 errors", "errors", 7, "", 5)
    (found,) = script.run(1, problem(evidence=[figure, "in tank"])).active
    assert (found.evidence, found.measurements) == (("7 errors", "in tank"), (figure,))


def test_the_config_can_change_a_limit(script):
    assert ERRORS.limit(script.state, "count") == 5
    script.run(1, sample=Limits({"errors.count": 9}))
    assert ERRORS.limit(script.state, "count") == 9


def test_a_reader_that_skips_frames_misses_no_change_also_in_a_copy(script):
    script.run(1, problem())
    count = script.state.findings.change_count
    script.run(3, replace(problem(), severity="critical"), problem(disk="id1"))
    copy = pickle.loads(pickle.dumps(script.state))
    assert [change.type for change in copy.findings.changes_since(count)] == ["escalated", "raised"]


def test_a_cause_that_the_config_mutes_hides_no_effect(script):
    findings = script.run(3, problem(CABLE), problem(ERRORS), sample=ConfigMutes(kinds=("cable",)))
    assert [(found.kind, found.muted) for found in findings.active] == [("errors", False), ("cable", True)]


@pytest.mark.parametrize(
    "worse",
    [
        [problem(CABLE, severity="critical")],
        [problem(CABLE, disks=("id0", "id1"))],
        [problem(CABLE), problem(ERRORS)],
    ],
)
def test_a_mute_does_not_cover_more_severity_disks_or_effects(script, worse):
    (found,) = script.run(3, problem(CABLE)).active
    assert script.run(1, problem(CABLE), sample=Mutes((mute_for(found),))).muted
    assert not script.run(1, *worse).muted
    assert (script.types[:2], script.types[-1]) == (["raised", "muted"], "unmuted")


def test_a_cause_passes_on_how_to_repair_a_file_system_that_it_has_damaged(script):
    damage = Kind("damage", Tier.FILE_SYSTEM, shows=Harm.CORRUPTS)
    (found,) = script.run(
        1, problem(CABLE, remedy=Remedy("Reseat it.")), problem(damage, remedy=Remedy("Run fsck."))
    ).active
    assert found.advice == "Reseat it. Then, for the file system: Run fsck."
